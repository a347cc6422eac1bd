//! Parses the request and response pairs of HAR files and VCR cassettes.

use std::borrow::Cow;

use base64::{Engine, engine::general_purpose::STANDARD};

use super::{
    CallTarget, CallTime, LogSkipReason, LoggedBody, ParsedCall, flat,
    record::{RawJson, RawObject, is_json},
    subject::infer_subject,
};

/// Media type fragments of static assets, which are not API calls.
const ASSETS: [&str; 9] =
    ["html", "css", "javascript", "image/", "font", "video/", "audio/", "wasm", "manifest"];

/// Parses `entry` as an HTTP call. Returns `None` unless `entry` has a `request` and a `response`.
pub fn parse_exchange<'a>(entry: &RawObject<'a>) -> Option<Result<ParsedCall<'a>, LogSkipReason>> {
    let request = entry.get("request")?.parse_record()?;
    let (target, response) =
        (flat::parse_http_target(&request)?, entry.get("response")?.parse_record()?);
    Some(parse_call(target, entry, &request, &response))
}

fn parse_call<'a>(
    target: CallTarget<'a>,
    entry: &RawObject<'a>,
    request: &RawObject<'a>,
    response: &RawObject<'a>,
) -> Result<ParsedCall<'a>, LogSkipReason> {
    let infer = || infer_subject(request.get_first(&["postData.text", "body"]), target.get_url());
    let subject = entry.get_first(flat::SUBJECT).map_or_else(infer, RawJson::to_subject);
    let mut call = ParsedCall::new(target, subject, parse_body(response));
    let status = response.get_first(&["status.code", "status"]).ok_or(LogSkipReason::NoResult)?;
    call.set_status(&status.to_text());
    let media_type = response.get_string("content.mimeType").unwrap_or_default();
    let is_asset = ASSETS.iter().any(|asset| media_type.contains(asset));
    let is_preflight = request.get_string("method").is_some_and(|method| method == "OPTIONS");
    if is_asset || is_preflight || !matches!(call.status, Some(200..300 | 400..)) {
        return Err(LogSkipReason::NotApi);
    }
    call.set_latency(entry.get("time").and_then(|time| time.to_text().parse().ok()));
    call.call_time =
        CallTime::from_json(entry.get_first(&["startedDateTime", "recorded_at", "timestamp"]));
    Ok(call)
}

fn parse_body<'a>(response: &RawObject<'a>) -> LoggedBody<'a> {
    let Some(text) =
        response.get_first(&["content.text", "body.string", "body"]).map(RawJson::to_text)
    else {
        return LoggedBody::Empty;
    };
    // Some recorders declare `base64` encoding but store plain JSON.
    let is_encoded = response.get_string("content.encoding").is_some_and(|name| name == "base64");
    let bytes = (is_encoded && !is_json(&text)).then(|| STANDARD.decode(&*text).ok()).flatten();
    LoggedBody::from_http_body(
        bytes.map_or(text, |bytes| Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())),
    )
}
