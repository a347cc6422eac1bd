//! Preserves a text file's byte order mark, encoding and line endings when it is saved.

use std::{
    collections::{HashMap, VecDeque},
    fs, io,
    path::Path,
};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::{Document, FileError, write_file_durably};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Writes `document` durably in the encoding of the file that it replaces. Symlinks are followed.
pub fn save_document(document: &Document) -> Result<(), FileError> {
    let path = fs::canonicalize(&document.path).unwrap_or_else(|_| document.path.clone());
    let text = document.text.trim_start_matches(BYTE_ORDER_MARK);
    let marked = || format!("{BYTE_ORDER_MARK}{text}");
    let encode_utf16 =
        |to_bytes: fn(u16) -> [u8; 2]| marked().encode_utf16().flat_map(to_bytes).collect();
    let bytes: Vec<u8> = match read_marked_encoding(&path)? {
        None => text.into(),
        Some(encoding) if encoding == UTF_16LE => encode_utf16(u16::to_le_bytes),
        Some(encoding) if encoding == UTF_16BE => encode_utf16(u16::to_be_bytes),
        Some(_) => marked().into(),
    };
    write_file_durably(&path, bytes)
}

/// Returns the encoding declared by the byte order mark of the file at `path`.
fn read_marked_encoding(path: &Path) -> Result<Option<&'static Encoding>, FileError> {
    match fs::read(path) {
        Ok(bytes) => Ok(Encoding::for_bom(&bytes).map(|(encoding, _)| encoding)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(FileError::from_io(path, "read", &error)),
    }
}

/// Returns `new` with the line endings of `old`. An unchanged line keeps its line ending, and any
/// other line uses the most frequent line ending in `old`.
pub fn restore_line_endings(old: &str, new: &str) -> String {
    let crlf_count = old.matches("\r\n").count();
    if crlf_count == 0 {
        return new.to_owned();
    }
    let default_ending = if 2 * crlf_count >= old.matches('\n').count() { "\r\n" } else { "\n" };
    let mut endings: HashMap<&str, VecDeque<&str>> = HashMap::new();
    for (content, ending) in split_lines(old).filter(|(_, ending)| !ending.is_empty()) {
        endings.entry(content).or_default().push_back(ending);
    }
    let mut restored = String::with_capacity(new.len() + crlf_count);
    for (content, ending) in split_lines(new) {
        restored.push_str(content);
        if !ending.is_empty() {
            let old_ending = endings.get_mut(content).and_then(VecDeque::pop_front);
            restored.push_str(old_ending.unwrap_or(default_ending));
        }
    }
    restored
}

/// Splits `text` into pairs of line content and line ending.
fn split_lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_inclusive('\n').zip(text.lines()).map(|(line, content)| line.split_at(content.len()))
}
