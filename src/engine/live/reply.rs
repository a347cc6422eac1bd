//! Parses a live tool's output into a result.

use serde_json::{Value, json};

use crate::world::Reply;

/// Parses `text` as JSON if `is_json` is true or `text` starts with `{` or `[`. Falls back to a
/// string, or to null if `text` is blank.
pub(super) fn parse_result(text: &str, is_json: bool) -> Value {
    let trimmed = text.trim_start_matches('\u{feff}').trim();
    let parsed =
        (is_json || trimmed.starts_with(['{', '['])).then(|| serde_json::from_str(trimmed));
    match parsed {
        Some(Ok(value)) => value,
        _ if trimmed.is_empty() => Value::Null,
        _ => text.trim_end_matches(['\r', '\n']).into(),
    }
}

/// Builds an error reply from `text`. Plain text is wrapped in an `error` field.
pub(super) fn build_error_reply(status: u16, text: &str) -> Reply {
    let result = match parse_result(text, false) {
        Value::Null => json!({"error": "The call failed"}),
        Value::String(message) => json!({ "error": message }),
        body => body,
    };
    Reply { status, result }
}
