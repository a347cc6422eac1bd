//! Writes an editor's changes to disk, one at a time or as a transaction over several files.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::{DefinitionEditor, EditError};
use crate::file::{Document, FileError, remove_file_durably, save_document};

/// The new text of each changed file, in write order. `None` deletes the file.
pub(super) type StagedFiles = IndexMap<PathBuf, Option<String>>;

impl DefinitionEditor {
    /// Runs `work` with its saves staged in memory, and writes the files in order only if `work`
    /// succeeds. Lookups do not find files created in the transaction. Transactions do not nest.
    pub fn run_transaction<T, E: From<EditError>>(
        &self,
        work: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        *self.staged.lock() = Some(StagedFiles::new());
        let result = work();
        let staged = self.staged.lock().take().unwrap_or_default();
        let output = result?;
        commit_staged_files(staged).map_err(EditError::from)?;
        Ok(output)
    }

    /// Reads `path` with any staged change applied. A missing file is read as empty.
    pub(super) fn read_file(&self, path: &Path) -> Result<Document, FileError> {
        let staged = self.staged.lock().as_ref().and_then(|files| files.get(path).cloned());
        let text = staged.map_or_else(|| read_text(path), Ok)?;
        Ok(Document::new(path, text.unwrap_or_default()))
    }

    /// Writes or stages `text` at `path`. A `text` of `None` deletes the file.
    pub(super) fn write_file(&self, path: &Path, text: Option<String>) -> Result<(), FileError> {
        match &mut *self.staged.lock() {
            Some(files) => {
                files.insert(path.to_owned(), text);
                Ok(())
            }
            None => write_text(path, text),
        }
    }
}

fn commit_staged_files(staged: StagedFiles) -> Result<(), FileError> {
    let mut originals = Vec::new();
    let result = staged.into_iter().try_for_each(|(path, text)| {
        let original = read_text(&path)?;
        write_text(&path, text).map(|()| originals.push((path, original)))
    });
    result.inspect_err(|_| {
        for (path, original) in originals.into_iter().rev() {
            write_text(&path, original).unwrap_or_else(|error| tracing::error!("{error}"));
        }
    })
}

fn read_text(path: &Path) -> Result<Option<String>, FileError> {
    path.exists().then(|| Ok(Document::read(path)?.text)).transpose()
}

fn write_text(path: &Path, text: Option<String>) -> Result<(), FileError> {
    text.map_or_else(|| remove_file_durably(path), |text| save_document(&Document::new(path, text)))
}
