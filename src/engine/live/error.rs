//! The error type for live calls.

use std::{error::Error, time::Duration};

/// A live call error. Secrets are redacted before the error is returned from the `live` module.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum LiveError {
    /// The target is missing or invalid. Nothing was sent.
    #[error("{0}")]
    Setup(String),
    /// The arguments would alter the request's path or headers. Nothing was sent.
    #[error("{0}")]
    Arguments(String),
    /// No usable response was received. The call may have reached the tool.
    #[error("{0}")]
    NoResponse(String),
}

impl LiveError {
    pub(super) fn from_cause(error: &(dyn Error + 'static)) -> Self {
        Self::NoResponse(format!(
            "no response was received: {}",
            crate::http::get_root_cause(error)
        ))
    }

    pub(super) fn from_timeout(limit: Duration) -> Self {
        Self::NoResponse(format!(
            "no response was received within {limit:?} (the target's `timeout`)"
        ))
    }

    pub(super) fn from_size_limit(limit: usize) -> Self {
        Self::NoResponse(format!("the response exceeds `max_bytes` ({limit} bytes)"))
    }

    pub(super) fn map_message(mut self, transform: impl FnOnce(&str) -> String) -> Self {
        let (Self::Setup(text) | Self::Arguments(text) | Self::NoResponse(text)) = &mut self;
        *text = transform(text);
        self
    }
}
