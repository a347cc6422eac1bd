//! Reads and writes a scenario's `records.json` and `handlers.js`, and detects manual edits.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{CompilationResult, CompiledScenario, SourceFingerprint, input::compute_short_hash};
use crate::{
    file::{Document, FileError, FilePosition, write_file_durably, write_json_durably},
    generate::recordings::to_file_stem,
    project::{Records, parse_script},
    text::collapse_whitespace,
    world::handler::TYPE_DECLARATIONS,
};

const FORMAT: u64 = 1;
const RECORDS: &str = "records.json";
const HANDLERS: &str = "handlers.js";

/// The directory `compiled/NAME/`, which may not exist.
#[derive(Debug, Clone)]
pub struct CompiledDirectory(PathBuf);

/// The parsed content of a compiled directory.
#[derive(Debug, Clone)]
pub struct SavedCompilation {
    pub compiled: CompiledScenario,
    pub fingerprint: SourceFingerprint,
    /// The name of the model that generated the files.
    pub model: String,
    pub edited: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordsFile {
    records: Records,
    #[serde(default)]
    open_kinds: Vec<String>,
    written_by: String,
    made_from: SourceFingerprint,
    /// The hash of both files' generated content, used to detect manual edits.
    as_written: String,
    format: u64,
}

impl CompiledDirectory {
    pub fn from_scenario_name(root: &Path, name: &str) -> Self {
        Self(root.join("compiled").join(to_file_stem(name)))
    }

    /// Returns the directory for scenarios that share `external_systems`, such as table rows. Its
    /// `_` prefix cannot collide with a scenario's name.
    pub fn from_text_key(root: &Path, key: &impl Serialize) -> Self {
        Self(root.join("compiled").join(format!("_{}", compute_short_hash(key))))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn records_path(&self) -> PathBuf {
        self.0.join(RECORDS)
    }

    pub fn read_files(&self) -> Result<Option<SavedCompilation>, FileError> {
        if !self.records_path().exists() && !self.0.join(HANDLERS).exists() {
            return Ok(None);
        }
        let RecordsFile { records, open_kinds, written_by, made_from, as_written, .. } =
            self.read_records_file()?;
        let handlers = parse_script(&Document::read(&self.0.join(HANDLERS))?)?;
        let compiled = CompiledScenario { records, open_kinds, handlers };
        let edited = hash_content(&compiled) != as_written;
        Ok(Some(SavedCompilation { compiled, fingerprint: made_from, model: written_by, edited }))
    }

    pub fn write_files(&self, compilation: &CompilationResult) -> Result<(), FileError> {
        let CompilationResult { compiled, fingerprint, report, .. } = compilation.clone();
        let source = format!(
            "/// <reference path=\"../handlers.d.ts\" />\n\
             // Written by the model {} through `mockwright compile`. Edit it freely.\n\n{}",
            collapse_whitespace(&report.model),
            compiled.handlers.source()
        );
        let compiled = CompiledScenario { handlers: source.into(), ..compiled };
        write_file_durably(&self.0.with_file_name("handlers.d.ts"), TYPE_DECLARATIONS)?;
        write_file_durably(&self.0.join(HANDLERS), compiled.handlers.source())?;
        let file = RecordsFile {
            as_written: hash_content(&compiled),
            records: compiled.records,
            open_kinds: compiled.open_kinds,
            written_by: report.model,
            made_from: fingerprint,
            format: FORMAT,
        };
        write_json_durably(&self.records_path(), &file)
    }

    /// Replaces the stored fingerprint, and leaves the records and handlers unchanged.
    pub fn update_fingerprint(&self, fingerprint: SourceFingerprint) -> Result<(), FileError> {
        write_json_durably(
            &self.records_path(),
            &RecordsFile { made_from: fingerprint, ..self.read_records_file()? },
        )
    }

    fn read_records_file(&self) -> Result<RecordsFile, FileError> {
        let Document { path, text } = Document::read(&self.records_path())?;
        let file: RecordsFile = serde_json::from_str(&text).map_err(|error| {
            let position = FilePosition::from_text(&text, error.line(), error.column());
            let fix =
                "fix the JSON, or regenerate the file with `mockwright compile --force`".to_owned();
            FileError::new(&path, error).with_position(Some(position)).with_fix(fix)
        })?;
        if file.format != FORMAT {
            return Err(FileError::new(
                path,
                format!(
                    "unsupported `format` {}: expected {FORMAT}; upgrade to a newer Mockwright",
                    file.format
                ),
            ));
        }
        Ok(file)
    }
}

/// Hashes `compiled` with whitespace normalised, so that reformatting does not count as an edit.
fn hash_content(compiled: &CompiledScenario) -> String {
    compute_short_hash(&(
        &compiled.records,
        &compiled.open_kinds,
        collapse_whitespace(compiled.handlers.source()),
    ))
}
