//! The validation error for a definition from a file or a request.

use std::fmt;

use crate::file::{Document, FileError, suggest_name};

/// An error message, its location in the definition, and an optional fix.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub struct ValidationError {
    /// A JSON Pointer into the definition.
    pub pointer: String,
    pub message: String,
    pub fix: Option<String>,
}

impl ValidationError {
    pub fn new(pointer: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { pointer: pointer.into(), message: message.to_string(), fix: None }
    }

    /// Creates an error for a `name` that is not in `valid_names`. `kind_name` is a noun such as
    /// "tool".
    pub fn from_unknown_name<'k>(
        pointer: impl Into<String>,
        kind_name: &str,
        name: &str,
        valid_names: impl IntoIterator<Item = &'k String>,
    ) -> Self {
        let fix = suggest_name(name, valid_names.into_iter().map(String::as_str));
        Self { fix, ..Self::new(pointer, format!("there is no {kind_name} named `{name}`")) }
    }

    pub fn with_fix(self, fix: String) -> Self {
        Self { fix: Some(fix), ..self }
    }

    /// Prefixes `pointer` with `parent`, the definition's location in its enclosing definition.
    pub fn with_pointer_prefix(self, parent: &str) -> Self {
        Self { pointer: format!("{parent}{}", self.pointer), ..self }
    }

    pub fn into_file_error(self, document: &Document) -> FileError {
        document.build_error_at(&self.pointer, self.message).with_fix(self.fix)
    }
}

impl fmt::Display for ValidationError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.pointer.is_empty() {
            write!(f, "{}: ", self.pointer)?;
        }
        f.write_str(&self.message)?;
        self.fix.iter().try_for_each(|fix| write!(f, "; {fix}"))
    }
}
