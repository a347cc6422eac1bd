//! Lists a project's files and detects changes to them.

use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use walkdir::WalkDir;

use crate::file::FileError;

const DEFINITION_EXTENSIONS: &[&str] = &["yaml", "yml", "json", "jsonl"];

/// A file's path, modification time and size.
pub type FileFingerprint = (PathBuf, Option<SystemTime>, u64);

/// Returns `path` if it is a file, or else the YAML and JSON files under it, sorted by name.
pub fn list_definition_files(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut files = Vec::new();
    for entry in walk_directory(path) {
        let entry = entry.map_err(|error| to_file_error(path, error))?;
        let extension = entry.path().extension().unwrap_or_default().to_ascii_lowercase();
        let is_included = entry.depth() == 0
            || DEFINITION_EXTENSIONS.iter().any(|supported| extension == *supported);
        if is_included && !entry.file_type().is_dir() {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// Like [`list_definition_files`], but returns an empty list if `directory` does not exist.
pub fn list_optional_directory(directory: &Path) -> Result<Vec<PathBuf>, FileError> {
    if directory.exists() { list_definition_files(directory) } else { Ok(Vec::new()) }
}

/// Reads the fingerprint of every file below `paths`, for change detection.
pub fn read_fingerprints(paths: impl IntoIterator<Item = PathBuf>) -> Vec<FileFingerprint> {
    let files = paths.into_iter().flat_map(|path| walk_directory(&path)).flatten();
    let read_fingerprint = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
        Some((entry.into_path(), metadata.modified().ok(), metadata.len()))
    };
    files.filter_map(read_fingerprint).collect()
}

pub(super) fn walk_directory(
    path: &Path,
) -> impl Iterator<Item = Result<walkdir::DirEntry, walkdir::Error>> + use<> {
    let is_visible = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible)
}

fn to_file_error(root: &Path, error: walkdir::Error) -> FileError {
    match error.io_error() {
        Some(cause) => FileError::from_io(error.path().unwrap_or(root), "read", cause),
        None => FileError::from_io(root, "read", &error.into()),
    }
}
