//! One scenario's recording: a JSON Lines file with an in-memory index.

use std::{
    collections::{HashMap, HashSet},
    fs,
    io::Write,
    ops::Range,
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::{RecordedAnswer, RecordingLine, ScenarioKey, line::FORMAT};
use crate::{
    file::{Document, FileError, FilePosition, write_file_atomically},
    json,
};

const MAX_FILE_BYTES: u64 = 2 << 30;

/// The text of a recording file, indexed for constant-time lookup.
#[derive(Debug, Default)]
pub struct RecordingFile {
    pub path: PathBuf,
    text: String,
    /// `(size, modification_time)` of the file when `text` was read, or `None` if it is missing.
    file_version: Option<(u64, SystemTime)>,
    lines: Vec<LineIndex>,
    /// Line indices by the context id XOR the hash of the call's key.
    answers: HashMap<u64, Vec<usize>>,
    /// Line indices by `after`. Scenario lines and answers with no context are under `None`.
    children: HashMap<Option<u64>, Vec<usize>>,
    context_ids: HashSet<u64>,
    /// The latest recorded clock of each scenario, keyed by `ScenarioKey::hash_without_clock`.
    clocks: HashMap<u64, String>,
}

#[derive(Debug)]
struct LineIndex {
    range: Range<usize>,
    answer_key: Option<u64>,
}

impl RecordingFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, ..Self::default() }
    }

    pub fn parse(Document { path, text }: Document) -> Result<Self, FileError> {
        let mut file = Self { text, ..Self::new(path) };
        file.index_lines_from(0).map(|()| file)
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    pub fn get_text(&self, index: usize) -> &str {
        &self.text[self.lines[index].range.clone()]
    }

    pub fn get_line(&self, index: usize) -> RecordingLine {
        serde_json::from_str(self.get_text(index)).unwrap_or_default()
    }

    pub fn get_answer(&self, index: usize) -> Option<RecordedAnswer> {
        self.get_line(index).to_answer().ok()?
    }

    pub fn get_answer_key(&self, index: usize) -> Option<u64> {
        self.lines[index].answer_key
    }

    pub(super) fn find_answers(&self, key: u64) -> &[usize] {
        self.answers.get(&key).map_or(&[], Vec::as_slice)
    }

    pub(super) fn find_children(&self, context_id: Option<u64>) -> &[usize] {
        self.children.get(&context_id).map_or(&[], Vec::as_slice)
    }

    pub(super) fn has_context(&self, id: u64) -> bool {
        self.context_ids.contains(&id)
    }

    pub(super) fn find_clock(&self, key: &ScenarioKey) -> Option<&String> {
        self.clocks.get(&key.hash_without_clock())
    }

    pub(super) fn is_outdated(&self) -> bool {
        self.file_version != read_file_version(&self.path)
    }

    /// Re-reads the file after an external write. Returns false if existing lines changed.
    pub(super) fn reload(&mut self) -> Result<bool, FileError> {
        let file_version = read_file_version(&self.path);
        let text = file_version
            .map(|_| Document::read_file_with_limit(&self.path, MAX_FILE_BYTES))
            .transpose()?;
        let text = text.map(|document| document.text).unwrap_or_default();
        let is_appended = self.text.ends_with('\n') && text.starts_with(&self.text);
        if !is_appended {
            *self = Self::new(self.path.clone());
        }
        let start = std::mem::replace(&mut self.text, text).len();
        match self.index_lines_from(start) {
            Ok(()) => self.file_version = file_version,
            Err(error) => {
                *self = Self::new(self.path.clone());
                return Err(error);
            }
        }
        Ok(is_appended)
    }

    /// Appends `lines` to the file. The caller must hold the recordings lock.
    pub(super) fn append(&mut self, lines: &[RecordingLine]) -> Result<(), FileError> {
        let mut added: String = lines.iter().map(|line| json::to_string(line) + "\n").collect();
        if self.text.trim().is_empty() {
            added.insert_str(0, &format_header());
        } else if !self.text.ends_with('\n') {
            added.insert(0, '\n');
        }
        let start = self.text.len();
        // The sizes differ if the file is missing, or was saved with a BOM or in UTF-16.
        if self.file_version.is_some_and(|(size, _)| size == start as u64) {
            append_text(&self.path, &added, start as u64)
                .map_err(|error| FileError::from_io(&self.path, "write", &error))?;
        } else {
            write_file_atomically(&self.path, self.text.clone() + &added)?;
        }
        self.text += &added;
        self.file_version = read_file_version(&self.path);
        self.index_lines_from(start)
    }

    /// Deletes the answers at `indices` and the lines that no remaining answer depends on. The
    /// caller must hold the recordings lock.
    pub(super) fn delete_answers(&mut self, indices: &HashSet<usize>) -> Result<(), FileError> {
        let (mut needed_ids, mut kept) = (HashSet::new(), Vec::new());
        for index in (0..self.lines.len()).rev().filter(|index| !indices.contains(index)) {
            let RecordingLine { body, after, id } = self.get_line(index);
            if body.contains_key("model") || id.is_some_and(|id| needed_ids.contains(&id)) {
                needed_ids.extend(after);
                kept.extend(["\n", self.get_text(index)]);
            }
        }
        match kept.into_iter().rev().collect::<String>() {
            text if text.is_empty() => fs::remove_file(&self.path)
                .map_err(|error| FileError::from_io(&self.path, "remove", &error))?,
            text => write_file_atomically(&self.path, format_header() + &text)?,
        }
        self.reload().map(drop)
    }

    fn index_lines_from(&mut self, start: usize) -> Result<(), FileError> {
        let (text, mut offset) = (std::mem::take(&mut self.text), start);
        let indexed = text[start..].split_inclusive('\n').try_for_each(|line| {
            let range = offset..offset + line.trim_end().len();
            offset += line.len();
            self.index_line(&text[range.clone()], range.clone()).map_err(|message| {
                let line_number = text[..range.start].matches('\n').count() + 1;
                let position = FilePosition::from_text(&text, line_number, 1);
                FileError::new(&self.path, message).with_position(Some(position))
            })
        });
        self.text = text;
        indexed
    }

    fn index_line(&mut self, text: &str, range: Range<usize>) -> Result<(), String> {
        let describe = |error: serde_json::Error| {
            format!("corrupt recording line: {error}; restore or delete the line")
        };
        if text.is_empty() {
            return Ok(());
        }
        let line: RecordingLine = serde_json::from_str(text).map_err(describe)?;
        match line.body.get("format") {
            Some(format) if *format == FORMAT => return Ok(()),
            Some(format) => {
                return Err(format!(
                    "unsupported `format` {format}: expected {FORMAT}; upgrade to a newer Mockwright"
                ));
            }
            None => {}
        }
        let (index, answer) = (self.lines.len(), line.to_answer().map_err(describe)?);
        let answer_key = answer.zip(line.after).map(|(mut answer, after)| {
            answer.call.arguments = json::canonicalize(&answer.call.arguments);
            after ^ answer.call.hash()
        });
        if let Some(key) = answer_key {
            self.answers.entry(key).or_default().push(index);
        }
        self.clocks.extend(line.to_scenario().map(|key| (key.hash_without_clock(), key.clock)));
        self.children.entry(line.after).or_default().push(index);
        self.context_ids.extend(line.id);
        self.lines.push(LineIndex { range, answer_key });
        Ok(())
    }
}

fn format_header() -> String {
    format!("{{\"format\":{FORMAT}}}\n")
}

fn read_file_version(path: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

/// Appends `text` to `path`. On failure, truncates the file to `original_size`, so that a full disk
/// leaves no partial line.
fn append_text(path: &Path, text: &str, original_size: u64) -> std::io::Result<()> {
    let mut file = fs::File::options().append(true).open(path)?;
    file.write_all(text.as_bytes()).inspect_err(|_| _ = file.set_len(original_size))
}
