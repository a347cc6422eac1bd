//! The engine's error type. A tool's own failure is an `Answer`, never an `EngineError`.

use crate::{
    file::FileError,
    model::ModelError,
    project::{ValidationError, edit::EditError},
    store::StoreError,
};

/// A failure of the request or of the engine.
#[derive(Debug, Clone, thiserror::Error)]
pub enum EngineError {
    /// The scenario, call or response is invalid.
    #[error(transparent)]
    ValidationError(#[from] ValidationError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("there is no {what} `{name}`")]
    NotFound { what: &'static str, name: String },
    /// The request is valid, but conflicts with the current state.
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl EngineError {
    pub fn not_found(what: &'static str, name: &str) -> Self {
        Self::NotFound { what, name: name.to_owned() }
    }
}

impl From<EditError> for EngineError {
    fn from(error: EditError) -> Self {
        match error {
            EditError::NotFound { kind_name: what, name } => Self::NotFound { what, name },
            EditError::AlreadyExists { .. }
            | EditError::Ambiguous(_)
            | EditError::Referenced { .. }
            | EditError::Rejected(_)
            | EditError::Stale { .. } => Self::Conflict(error.to_string()),
            EditError::ValidationError(validation_error) => validation_error.into(),
            EditError::File(error) => error.into(),
        }
    }
}
