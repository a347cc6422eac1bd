//! Counts a tool's calls by argument name and value.

use std::collections::HashMap;

use serde_json::Value;

use crate::json;

/// Call counts by argument name and value. Handlers use the counts to detect retries, since a
/// failed call changes no record.
#[derive(Debug, Clone, Default)]
pub struct ArgumentCounter(HashMap<u64, u64>);

impl ArgumentCounter {
    pub fn record_call(&mut self, arguments: &Value) {
        json::iter_entries(arguments)
            .for_each(|entry| *self.0.entry(json::derive_seed(&entry)).or_default() += 1);
    }

    /// Returns the 1-based index of the next call whose argument `name` equals `value`.
    pub(super) fn get_next_ordinal(&self, name: &str, value: &Value) -> u64 {
        self.0.get(&json::derive_seed(&(name, value))).map_or(1, |calls| calls + 1)
    }
}
