//! Errors from editing a definition. A failed edit leaves the file unchanged.

use crate::{
    file::FileError,
    project::{AmbiguousReference, ValidationError},
};

/// A rejected or failed edit.
#[derive(Debug, Clone, thiserror::Error)]
pub enum EditError {
    #[error("the {kind_name} `{name}` does not exist")]
    NotFound { kind_name: &'static str, name: String },
    #[error("the {kind_name} `{name}` already exists")]
    AlreadyExists { kind_name: &'static str, name: String },
    #[error("the {kind_name} `{name}` has changed since it was read; read it again")]
    Stale { kind_name: &'static str, name: String },
    #[error(transparent)]
    Ambiguous(#[from] AmbiguousReference),
    #[error("the {kind_name} `{name}` is still referenced by {}; update these references first", references.join(", "))]
    Referenced { kind_name: &'static str, name: String, references: Vec<String> },
    /// The callback passed to [`super::DefinitionEditor::with_validator`] rejected the edit.
    #[error("{0}")]
    Rejected(String),
    #[error(transparent)]
    ValidationError(#[from] ValidationError),
    /// The file cannot be read or written, or would be invalid.
    #[error(transparent)]
    File(#[from] FileError),
}
