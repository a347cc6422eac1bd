//! The errors and warnings that `check` reports, with their source locations.

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
};

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    file::{Document, FileError},
    project::ValidationError,
};

/// The maximum number of findings per file with a line number. Each lookup reparses the file.
const MAX_LOCATED_PER_FILE: usize = 50;

/// A finding's severity. An error causes a failed or misleading run. A warning may be intentional.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// An error or warning reported by `check`.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    pub severity: Severity,
    /// The machine-readable category, such as `unknown_tool`.
    pub code: &'static str,
    pub file: PathBuf,
    pub line: Option<usize>,
    pub message: String,
    pub fix: Option<String>,
    /// The finding with a source excerpt, for terminal output.
    #[serde(skip)]
    pub shown: FileError,
}

/// Collects findings, deduplicating those that several scenarios produce.
#[derive(Debug, Default)]
pub struct FindingCollector {
    pub(super) all: Vec<Finding>,
    seen: HashMap<PathBuf, HashSet<String>>,
}

impl FindingCollector {
    pub fn add_error(
        &mut self,
        code: &'static str,
        document: &Document,
        validation_error: ValidationError,
    ) {
        self.add_located_finding(Severity::Error, code, document, validation_error);
    }

    pub fn add_warning(
        &mut self,
        code: &'static str,
        document: &Document,
        validation_error: ValidationError,
    ) {
        self.add_located_finding(Severity::Warning, code, document, validation_error);
    }

    pub fn add_finding(&mut self, severity: Severity, code: &'static str, error: FileError) {
        self.all.push(Finding {
            severity,
            code,
            file: error.path.clone(),
            line: error.position.as_ref().map(|position| position.line),
            message: error.message.clone(),
            fix: error.fix.clone(),
            shown: error,
        });
    }

    fn add_located_finding(
        &mut self,
        severity: Severity,
        code: &'static str,
        document: &Document,
        validation_error: ValidationError,
    ) {
        let seen = self.seen.entry(document.path.clone()).or_default();
        if seen.insert(validation_error.to_string()) {
            let error = match seen.len() {
                ..=MAX_LOCATED_PER_FILE => validation_error.into_file_error(document),
                _ => FileError::new(&document.path, validation_error),
            };
            self.add_finding(severity, code, error);
        }
    }
}
