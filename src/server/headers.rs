//! HTTP headers shared by all tool-call transports.

use axum::http::{HeaderMap, HeaderName};

use crate::{
    engine::{Answer, Call, TraceParent},
    json,
};

pub const OUTCOME_HEADER: HeaderName = HeaderName::from_static("x-mockwright-outcome");
const SOURCE_HEADER: HeaderName = HeaderName::from_static("x-mockwright-source");
const CALL_HEADER: HeaderName = HeaderName::from_static("x-mockwright-call");
/// The header that disables retries in OpenAI's clients, regardless of the status code.
pub const NO_RETRY: (&str, &str) = ("x-should-retry", "false");

pub fn get_idempotency_key(headers: &HeaderMap) -> Option<String> {
    headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()).into_owned())
}

pub fn parse_traceparent(headers: &HeaderMap) -> Option<TraceParent> {
    TraceParent::parse(headers.get("traceparent")?.to_str().ok()?)
}

/// Returns `call` with the idempotency key and `traceparent` from `headers`.
pub fn apply_call_headers(call: Call, headers: &HeaderMap) -> Call {
    Call { key: get_idempotency_key(headers), traceparent: parse_traceparent(headers), ..call }
}

/// Builds the outcome, source and call-number headers, for a body that cannot include them.
pub fn build_answer_headers(answer: &Answer) -> [(HeaderName, String); 3] {
    [
        (OUTCOME_HEADER, json::to_variant_name(&answer.outcome)),
        (SOURCE_HEADER, json::to_variant_name(&answer.source)),
        (CALL_HEADER, answer.call.to_string()),
    ]
}

/// Formats the error for an unanswered call, worded so that it is distinct from a tool error.
pub fn format_unanswered_error(reason: &str) -> String {
    format!("Mockwright could not answer this call: {reason}")
}
