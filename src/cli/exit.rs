//! Maps verdicts and errors to process exit codes.

use std::{io::ErrorKind, process::ExitCode};

use crate::{
    engine::{EngineError, Verdict},
    file::FileError,
    model::{ModelError, ModelRequestError},
    project::ValidationError,
    store::StoreError,
};

/// A command's exit status. When several apply, the last variant in this list is reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success,
    Waiting,
    ExecutionFailed,
    CheckFailed,
    InvalidInput,
}

/// An error that aborts a command.
#[derive(Debug, thiserror::Error)]
pub enum CliError {
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Engine(#[from] EngineError),
}

impl CliError {
    pub fn to_exit_status(&self) -> Exit {
        match self {
            Self::Usage(_) => Exit::InvalidInput,
            Self::Engine(EngineError::ValidationError(_) | EngineError::NotFound { .. }) => {
                Exit::InvalidInput
            }
            Self::Engine(EngineError::Model(
                ModelError::Setup(_) | ModelError::ForwardingUnsupported { .. },
            )) => Exit::InvalidInput,
            Self::Engine(EngineError::File(FileError {
                io: None | Some(ErrorKind::NotFound),
                ..
            })) => Exit::InvalidInput,
            Self::Failed(_) | Self::Engine(_) => Exit::ExecutionFailed,
        }
    }
}

impl From<FileError> for CliError {
    fn from(error: FileError) -> Self {
        Self::Engine(error.into())
    }
}

impl From<StoreError> for CliError {
    fn from(error: StoreError) -> Self {
        Self::Engine(error.into())
    }
}

impl From<crate::export::ExportError> for CliError {
    fn from(error: crate::export::ExportError) -> Self {
        match error {
            crate::export::ExportError::Setup(message) => Self::Usage(message.into()),
            other => Self::Failed(other.to_string()),
        }
    }
}

impl From<ModelRequestError> for CliError {
    fn from(error: ModelRequestError) -> Self {
        match error {
            ModelRequestError::Model(error) => Self::Engine(error.into()),
            invalid => Self::Failed(invalid.to_string()),
        }
    }
}

impl From<ValidationError> for CliError {
    fn from(error: ValidationError) -> Self {
        Self::Engine(error.into())
    }
}

impl From<Verdict> for Exit {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Passed => Self::Success,
            Verdict::Waiting => Self::Waiting,
            Verdict::NotGraded => Self::ExecutionFailed,
            Verdict::Failed => Self::CheckFailed,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::ExecutionFailed => 1,
            Exit::InvalidInput => 2,
            Exit::Waiting => 3,
            Exit::CheckFailed => 100,
        })
    }
}
