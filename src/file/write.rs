//! Atomic and durable file writes, which never leave a partially written file.

use std::{
    fs,
    io::{self, Write},
    path::Path,
};

use serde::Serialize;

use super::FileError;

#[derive(Clone, Copy, PartialEq)]
enum WriteDurability {
    Cached,
    Synced,
}

/// Replaces `path` atomically, creating its directory if needed. Does not sync to disk.
pub fn write_file_atomically(path: &Path, content: impl AsRef<[u8]>) -> Result<(), FileError> {
    write_stream_atomically(path, |file| file.write_all(content.as_ref()))
}

/// Like [`write_file_atomically`], but `write` streams content that is too large to buffer in memory.
pub fn write_stream_atomically(
    path: &Path,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> Result<(), FileError> {
    replace_file(path, WriteDurability::Cached, write)
        .map_err(|error| FileError::from_io(path, "write", &error))
}

/// Like [`write_file_atomically`], but returns only after the new file is synced to disk.
pub fn write_file_durably(path: &Path, content: impl AsRef<[u8]>) -> Result<(), FileError> {
    replace_file(path, WriteDurability::Synced, |file| file.write_all(content.as_ref()))
        .map_err(|error| FileError::from_io(path, "write", &error))
}

/// Writes indented JSON, which diffs line by line. Does not sync to disk.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    write_file_atomically(path, format_json(path, value)?)
}

/// Like [`write_json`], but returns only after the new file is synced to disk.
pub fn write_json_durably(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    write_file_durably(path, format_json(path, value)?)
}

fn format_json(path: &Path, value: &impl Serialize) -> Result<String, FileError> {
    Ok(serde_json::to_string_pretty(value).map_err(|error| FileError::new(path, error))? + "\n")
}

/// Deletes a file, and returns only after the deletion is synced to disk.
pub fn remove_file_durably(path: &Path) -> Result<(), FileError> {
    let result = fs::remove_file(path).and_then(|()| path.parent().map_or(Ok(()), sync_directory));
    result.map_err(|error| FileError::from_io(path, "remove", &error))
}

/// Syncs a directory's entries to disk, on platforms and file systems that support it.
pub fn sync_directory(directory: &Path) -> io::Result<()> {
    if !cfg!(unix) {
        return Ok(());
    }
    // Joining `.` converts the empty parent of a relative path to the current directory.
    fs::File::open(directory.join("."))?.sync_all().or_else(|error| match error.kind() {
        io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}

/// Checks that `path` is writable, so that a caller can fail before expensive work.
pub fn check_path_writable(path: &Path) -> Result<(), FileError> {
    let result = std::path::absolute(path).and_then(|path| create_sibling_temp_file(&path));
    result.map(drop).map_err(|error| FileError::from_io(path, "write", &error))
}

fn create_sibling_temp_file(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let directory = path.parent().unwrap_or(path);
    fs::create_dir_all(directory)?;
    // `File::create_new` gives default permissions, whereas a temporary file is owner-only.
    tempfile::Builder::new().make_in(directory, |path| fs::File::create_new(path))
}

fn replace_file(
    path: &Path,
    durability: WriteDurability,
    write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>,
) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let new_directory_count = path.ancestors().skip(1).take_while(|path| !path.exists()).count();
    let mut file = create_sibling_temp_file(&path)?;
    if let Ok(old) = fs::metadata(&path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    let mut buffered = io::BufWriter::new(file.as_file_mut());
    write(&mut buffered)?;
    buffered.into_inner()?;
    if durability == WriteDurability::Cached {
        return Ok(file.persist(&path).map(drop)?);
    }
    // Sync the content before the rename, or a power failure can leave an empty file.
    file.as_file().sync_all()?;
    file.persist(&path)?;
    path.ancestors().skip(1).take(new_directory_count + 1).try_for_each(sync_directory)
}

/// Writes a `.gitignore` that ignores everything in `directory`, unless one exists.
pub fn write_gitignore(directory: &Path) -> Result<(), FileError> {
    let ignore = directory.join(".gitignore");
    if !ignore.exists() {
        write_file_atomically(&ignore, "*\n")?;
    }
    Ok(())
}

/// Blocks until this process holds an exclusive lock on `path`. Dropping the file releases it.
///
/// The lock belongs to the inode, so `path` must never be replaced or deleted.
pub fn lock_file(path: &Path) -> Result<fs::File, FileError> {
    let create = |_| fs::File::options().append(true).create(true).open(path);
    let opened = fs::File::open(path).or_else(create);
    let locked = opened.and_then(|file| file.lock().map(|()| file));
    locked.map_err(|error| {
        let is_read_only = matches!(
            error.kind(),
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
        );
        let fix = is_read_only.then(|| "the directory and its files must be writable".to_owned());
        FileError::from_io(path, "lock", &error).with_fix(fix)
    })
}
