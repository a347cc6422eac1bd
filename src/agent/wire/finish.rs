//! Detects model replies that the provider filtered, truncated or left empty.

use serde_json::Value;

use crate::{engine::ModelTurn, json, model::Api};

pub const EMPTY_REPLY: &str = "the agent's reply is empty";

/// The finish reasons that indicate success. Providers report dozens of failures as finish reasons
/// with status 200, so this is an allowlist.
const NORMAL_FINISH_REASONS: [&str; 13] = [
    "",
    "stop",
    "stop_sequence",
    "end",
    "end_turn",
    "eos",
    "eos_token",
    "complete",
    "completed",
    "tool_calls",
    "tool_call",
    "tool_use",
    "function_call",
];

/// Returns the reason that `turn`, which was parsed from `reply`, is incomplete.
pub fn find_incomplete_reason(reply: &Value, turn: &ModelTurn) -> Option<String> {
    let finish_reason = match turn.api {
        Api::Chat => reply["choices"][0]["finish_reason"].as_str(),
        Api::Responses => {
            reply["incomplete_details"]["reason"].as_str().or(reply["status"].as_str())
        }
    };
    let is_normal = |reason: &&str| {
        NORMAL_FINISH_REASONS.iter().any(|normal_reason| normal_reason.eq_ignore_ascii_case(reason))
    };
    match finish_reason.filter(|reason| !is_normal(reason)) {
        Some(reason) => {
            Some(format!("the provider ended the agent's reply with finish reason `{reason}`"))
        }
        None => is_empty(turn).then(|| EMPTY_REPLY.to_owned()),
    }
}

/// Whether the turn has no output apart from reasoning.
pub fn is_empty(turn: &ModelTurn) -> bool {
    let is_non_text_output = |item: &Value| match turn.api {
        Api::Chat => item["audio"].is_object() || !json::as_list(&item["images"]).is_empty(),
        Api::Responses => !matches!(item["type"].as_str(), Some("message" | "reasoning")),
    };
    turn.text.trim().is_empty()
        && turn.calls.is_empty()
        && !turn.items.iter().any(is_non_text_output)
}
