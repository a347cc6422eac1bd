//! The status and result of a tool call.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A status and a result, before `hidden_outputs` are removed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub status: u16,
    pub result: Value,
}

impl Reply {
    pub fn is_error(&self) -> bool {
        self.status >= 400
    }
}
