//! Parses a tool call from a span with GenAI or OpenInference attributes.

use serde_json::Value;

use super::{
    CallTarget, CallTime, LogSkipReason, LoggedBody, ParsedCall,
    record::{RawJson, RawObject},
    subject::infer_subject,
};
use crate::json::Object;

const NAME: &[&str] = &["gen_ai.tool.name", "tool.name"];
const DESCRIPTION: &[&str] = &["gen_ai.tool.description", "tool.description"];
pub const ARGUMENTS: &[&str] = &[
    "gen_ai.tool.call.arguments",
    "input.value",
    "gcp.vertex.agent.tool_call_args",
    "tool_arguments",
];
const RESULT: &[&str] =
    &["gen_ai.tool.call.result", "output.value", "gcp.vertex.agent.tool_response", "tool_response"];
const STATUS: &[&str] = &["http.response.status_code", "http.status_code", "error.type"];
pub const SUBJECT: &[&str] = &["user.id", "enduser.id", "enduser.pseudo.id", "user.hash"];

/// Returns the attributes of `span` as one JSON object. OTLP encodes them as typed key-value pairs.
pub fn extract_attributes(span: &RawObject) -> Option<String> {
    match span.get("attributes")? {
        pairs if pairs.is_array() => {
            Some(convert_key_values(&serde_json::from_str(pairs.0).ok()?).to_string())
        }
        object => Some(object.0.to_owned()),
    }
}

pub fn parse_call<'a>(
    span: &RawObject<'a>,
    attributes: &RawObject<'a>,
) -> Result<ParsedCall<'a>, LogSkipReason> {
    let target = parse_target(span, attributes).ok_or(LogSkipReason::OtherSpan)?;
    let code =
        span.get_first(&["status.code", "status.status_code", "status_code"]).map(RawJson::to_text);
    let failed = code.is_some_and(|code| code == "2" || code.ends_with("ERROR"))
        || attributes.get("error.type").is_some();
    let message = || span.get_first(&["status.message", "status.description", "status_message"]);
    let body = match attributes.get_first(RESULT).or_else(|| message().filter(|_| failed)) {
        None if !failed => return Err(LogSkipReason::NoContent),
        result => result.map_or(LoggedBody::Empty, LoggedBody::from_logged),
    };
    let arguments = || infer_subject(attributes.get_first(ARGUMENTS), None);
    let mut call = ParsedCall::new(
        target,
        attributes.get_first(SUBJECT).map_or_else(arguments, RawJson::to_subject),
        body,
    );
    call.is_error |= failed;
    attributes.get_first(STATUS).into_iter().for_each(|status| call.set_status(&status.to_text()));
    call.call_time = CallTime::from_json(span.get_first(&[
        "startTimeUnixNano",
        "start_time_unix_nano",
        "start_time",
    ]));
    let end =
        CallTime::from_json(span.get_first(&["endTimeUnixNano", "end_time_unix_nano", "end_time"]));
    if let (CallTime::At(start), CallTime::At(end)) = (call.call_time, end) {
        call.set_latency(Some(end.duration_since(start).as_secs_f64() * 1e3));
    }
    Ok(call)
}

fn parse_target<'a>(span: &RawObject<'a>, attributes: &RawObject<'a>) -> Option<CallTarget<'a>> {
    let named = attributes.get_first(NAME).and_then(RawJson::parse_string);
    let kind = attributes.get_first(&["openinference.span.kind", "gen_ai.operation.name"]);
    let kind = kind.or_else(|| span.get("span_kind")).map(RawJson::to_text);
    let is_tool = kind.map_or(named.is_some(), |kind| kind == "TOOL" || kind == "execute_tool");
    let span_name =
        || Some(span.get_string("name")?.trim_start_matches("execute_tool ").to_owned().into());
    let name = named.or_else(span_name).filter(|_| is_tool)?;
    Some(CallTarget::Tool { name, has_definition: attributes.get_first(DESCRIPTION).is_some() })
}

fn convert_key_values(pairs: &Value) -> Value {
    let entry =
        |pair: &Value| Some((pair["key"].as_str()?.to_owned(), convert_any_value(&pair["value"])));
    pairs.as_array().into_iter().flatten().filter_map(entry).collect::<Object>().into()
}

/// Converts an OTLP `AnyValue`, such as `{"intValue": "7"}`, to plain JSON.
fn convert_any_value(typed: &Value) -> Value {
    match typed.as_object().and_then(|typed| typed.iter().next()) {
        Some((kind, list)) if kind.starts_with("kvlist") => convert_key_values(&list["values"]),
        Some((kind, list)) if kind.starts_with("array") => {
            list["values"].as_array().into_iter().flatten().map(convert_any_value).collect()
        }
        Some((kind, Value::String(digits))) if kind.starts_with("int") => {
            digits.parse::<i64>().ok().into()
        }
        Some((_, value)) => value.clone(),
        None => Value::Null,
    }
}
