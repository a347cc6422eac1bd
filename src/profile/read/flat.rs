//! Parses a call logged as one flat object, with default or custom keys.

use super::{
    CallTarget, CallTime, LogSkipReason, LoggedBody, ParsedCall,
    record::{RawJson, RawObject},
    subject::infer_subject,
};
use crate::profile::{FieldMapping, stats::CallSubject};

const TOOL: &[&str] = &["tool", "tool_name", "toolName"];
pub const ARGUMENTS: &[&str] = &["arguments", "args", "input", "parameters", "params", "body"];
const RESULT: &[&str] = &["result", "output", "response"];
pub const TIMESTAMP: &[&str] = &["timestamp", "time", "ts", "@timestamp", "created_at"];
const STATUS: &[&str] = &["status", "status_code", "statusCode"];
const IS_ERROR: &[&str] = &["is_error", "isError"];
const LATENCY: &[&str] = &["latency_ms", "duration_ms", "latencyMs", "durationMs"];
pub const SUBJECT: &[&str] = &["subject", "user_id", "customer_id"];

/// Looks up `custom_key` in `record`, or the first of `default_keys` if `custom_key` is `None`.
pub fn find_mapped_field<'a>(
    record: &RawObject<'a>,
    custom_key: &Option<String>,
    default_keys: &[&str],
) -> Option<RawJson<'a>> {
    custom_key
        .as_deref()
        .map_or_else(|| record.get_first(default_keys), |custom_key| record.get(custom_key))
}

/// Returns the tool target of `record`, if it has a tool name.
pub fn parse_tool_target<'a>(
    record: &RawObject<'a>,
    mapping: &FieldMapping,
) -> Option<CallTarget<'a>> {
    let tool = find_mapped_field(record, &mapping.tool, TOOL)?;
    let name = tool.parse_string().or_else(|| tool.parse_record()?.get_string("name"))?;
    Some(CallTarget::Tool { name, has_definition: false })
}

/// Returns the HTTP target of `record`, if it has a method and a URL.
pub fn parse_http_target<'a>(record: &RawObject<'a>) -> Option<CallTarget<'a>> {
    let url = record.get_first(&["url", "uri", "path"])?.parse_string()?;
    Some(CallTarget::Http { method: record.get_string("method")?, url })
}

pub fn parse_call<'a>(
    target: CallTarget<'a>,
    record: &RawObject<'a>,
    mapping: &FieldMapping,
) -> Result<ParsedCall<'a>, LogSkipReason> {
    if is_mocked(record) {
        return Err(LogSkipReason::Mocked);
    }
    let status = find_mapped_field(record, &mapping.status, STATUS);
    let is_error = find_mapped_field(record, &mapping.is_error, IS_ERROR).map(RawJson::is_true);
    let error = record.get("error").filter(|error| !["false", "\"\""].contains(&error.0));
    let result = find_mapped_field(record, &mapping.result, RESULT)
        .or(error)
        .or_else(|| find_null_result(record, mapping));
    if result.is_none() && status.is_none() && is_error.is_none() {
        return Err(LogSkipReason::NoResult);
    }
    let subject = resolve_subject(&target, record, mapping);
    let mut call =
        ParsedCall::new(target, subject, result.map_or(LoggedBody::Empty, LoggedBody::from_logged));
    call.is_error = is_error.unwrap_or(call.is_error || error.is_some());
    status.into_iter().for_each(|status| call.set_status(&status.to_text()));
    call.set_latency(
        find_mapped_field(record, &mapping.latency_ms, LATENCY).and_then(parse_milliseconds),
    );
    call.call_time = CallTime::from_json(find_mapped_field(record, &mapping.timestamp, TIMESTAMP));
    Ok(call)
}

fn find_null_result<'a>(record: &RawObject<'a>, mapping: &FieldMapping) -> Option<RawJson<'a>> {
    record.get_nullable(mapping.result.as_deref().unwrap_or(RESULT[0]))
}

/// Detects mocked calls in Mockwright's own exports by their `outcome` and `source`.
fn is_mocked(record: &RawObject) -> bool {
    let non_live_outcomes = ["mocked", "simulated", "blocked", "invalid", "waiting", "unanswered"];
    record.get_string("outcome").is_some_and(|outcome| {
        outcome == "mocked"
            || non_live_outcomes.contains(&&*outcome) && record.get("source").is_some()
    })
}

fn resolve_subject(target: &CallTarget, record: &RawObject, mapping: &FieldMapping) -> CallSubject {
    let declared =
        find_mapped_field(record, &mapping.subject, SUBJECT).filter(|subject| subject.0 != "\"\"");
    let infer = || {
        infer_subject(find_mapped_field(record, &mapping.arguments, ARGUMENTS), target.get_url())
    };
    declared.map_or_else(infer, RawJson::to_subject)
}

fn parse_milliseconds(logged: RawJson) -> Option<f64> {
    logged.to_text().trim_end_matches("ms").trim().parse().ok()
}
