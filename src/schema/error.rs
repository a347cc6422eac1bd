//! An error located by a JSON Pointer in a schema or its enclosing document.

use std::fmt;

/// An error at `pointer` in a document.
#[derive(Debug, Clone)]
pub(crate) struct LocatedError {
    pub pointer: String,
    pub message: String,
}

impl LocatedError {
    pub fn new(pointer: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { pointer: pointer.into(), message: message.to_string() }
    }

    pub fn unresolved_reference(pointer: impl Into<String>, reference: &str) -> Self {
        let reason = match reference.starts_with('#') {
            true => "cannot be resolved",
            false => "is external, which is not supported; copy its target into this document",
        };
        Self::new(pointer, format!("the reference `{reference}` {reason}"))
    }
}

impl fmt::Display for LocatedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pointer.as_str() {
            "" => write!(f, "{}", self.message),
            pointer => write!(f, "{} (at {pointer} in the schema)", self.message),
        }
    }
}
