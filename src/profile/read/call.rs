//! The parsed call that every log reader produces, and the reasons for skipping a record.

use std::borrow::Cow;

use serde::Serialize;

use super::{
    CallTime,
    record::{RawJson, RawObject, is_json, is_json_container},
};
use crate::profile::stats::CallSubject;

/// The maximum valid latency. A larger value is a logging error, such as a misplaced timestamp.
const MAX_LATENCY_MS: f64 = 3_600_000.0;
const MCP_KEYS: [&str; 5] = ["content", "structuredContent", "isError", "_meta", "resultType"];

pub struct ParsedCall<'a> {
    pub target: CallTarget<'a>,
    pub subject: CallSubject,
    pub body: LoggedBody<'a>,
    pub status: Option<u16>,
    pub is_error: bool,
    pub latency_ms: Option<f64>,
    pub call_time: CallTime,
}

/// The tool or HTTP endpoint that was called.
pub enum CallTarget<'a> {
    /// A named tool. `has_definition` is true if the log also contains the tool's definition.
    Tool {
        name: Cow<'a, str>,
        has_definition: bool,
    },
    Http {
        method: Cow<'a, str>,
        url: Cow<'a, str>,
    },
}

/// The response body.
pub enum LoggedBody<'a> {
    Empty,
    Text(Cow<'a, str>),
    Json(Cow<'a, str>),
}

/// The reason that a log line, row, entry or span was skipped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum LogSkipReason {
    #[error("the record is not valid JSON")]
    NotJson,
    #[error("the line exceeds the size limit of 16 MiB")]
    TooLong,
    #[error("the CSV row has more cells than the header row")]
    TooManyCells,
    #[error("the CSV row is a title line or a repeated header")]
    Heading,
    #[error("the record has no tool name; to read a custom key, pass --field tool=KEY")]
    NoTool,
    #[error("the record has no result; to read a custom key, pass --field result=KEY")]
    NoResult,
    #[error(
        "the tool name has no definition and fails the privacy rules; pass --tools, or see `suggest`"
    )]
    UnsafeToolName,
    #[error("the logs exceed the limit of 2,000 distinct tools")]
    TooManyTools,
    #[error("the tool result has no matching tool call in the transcript")]
    NoCall,
    #[error("the span is not a tool call")]
    OtherSpan,
    #[error("the tool span has no result; enable content capture in the instrumentation")]
    NoContent,
    #[error("the HTTP entry is a page, asset, preflight or redirect, or has no response")]
    NotApi,
    #[error("the call was mocked")]
    Mocked,
    #[error("`timestamp` is neither ISO 8601 nor a Unix time; --all disables the time filter")]
    UnreadableTime,
    #[error("`timestamp` is outside the time window; pass --since or --all to include the call")]
    OutsideWindow,
}

impl CallTarget<'_> {
    pub fn get_url(&self) -> Option<&str> {
        if let Self::Http { url, .. } = self { Some(url) } else { None }
    }
}

impl<'a> ParsedCall<'a> {
    /// Creates a call with no status, latency or timestamp. The call is marked as failed if `body`
    /// is text that starts with `Error`.
    pub fn new(target: CallTarget<'a>, subject: CallSubject, body: LoggedBody<'a>) -> Self {
        let (body, is_error) = body.unwrap_mcp_envelope();
        let is_error = is_error.unwrap_or_else(|| body.is_error_text());
        Self {
            target,
            subject,
            body,
            status: None,
            is_error,
            latency_ms: None,
            call_time: CallTime::Unknown,
        }
    }

    /// Sets the call's status from `status`, an HTTP status code or a word such as `failed`.
    pub fn set_status(&mut self, status: &str) {
        let status = status.trim().to_lowercase();
        match status
            .split(' ')
            .next()
            .and_then(|code| code.parse::<f64>().ok())
            .map(|code| code as u16)
        {
            Some(code @ 100..=599) => {
                self.status = Some(normalize_status(code));
                self.is_error |= code >= 400;
            }
            _ => self.is_error |= ["err", "fail", "timeout"].iter().any(|w| status.contains(w)),
        }
    }

    pub fn set_latency(&mut self, milliseconds: Option<f64>) {
        self.latency_ms = milliseconds.filter(|latency| (0.0..=MAX_LATENCY_MS).contains(latency));
    }
}

/// Rounds an unregistered `code` down to its class, such as 400, because it may be user data.
fn normalize_status(code: u16) -> u16 {
    let reason = reqwest::StatusCode::from_u16(code).ok().and_then(|code| code.canonical_reason());
    if reason.is_some() || matches!(code, 499 | 520..=530) { code } else { code / 100 * 100 }
}

impl<'a> LoggedBody<'a> {
    /// Parses a logged `result`. Many logs encode an object or an array as a string.
    pub fn from_logged(result: RawJson<'a>) -> Self {
        result.parse_string().map_or(Self::Json(result.0.into()), Self::from_text)
    }

    /// Parses a transcript's `content`, which is a string or an array of text blocks.
    pub fn from_content(content: RawJson<'a>) -> Self {
        join_text_blocks(content).map_or_else(|| Self::from_logged(content), Self::from_text)
    }

    /// Classifies the HTTP response body `text` as empty, JSON or text.
    pub fn from_http_body(text: Cow<'a, str>) -> Self {
        match text {
            text if text.trim().is_empty() => Self::Empty,
            text if is_json(&text) => Self::Json(text),
            text => Self::Text(text),
        }
    }

    fn from_text(text: Cow<'a, str>) -> Self {
        if is_json_container(&text) { Self::Json(text) } else { Self::Text(text) }
    }

    fn into_owned(self) -> LoggedBody<'static> {
        match self {
            Self::Empty => LoggedBody::Empty,
            Self::Text(text) => LoggedBody::Text(text.into_owned().into()),
            Self::Json(json) => LoggedBody::Json(json.into_owned().into()),
        }
    }

    /// Extracts the body and the `isError` flag from an MCP result. Other bodies are unchanged.
    fn unwrap_mcp_envelope(self) -> (Self, Option<bool>) {
        let Self::Json(json) = &self else { return (self, None) };
        let first_key = json.trim_start_matches(['{', '"', ' ', '\n', '\r', '\t']);
        let may_be_envelope = MCP_KEYS.iter().any(|key| first_key.starts_with(key));
        let envelope = may_be_envelope.then(|| RawJson(json.trim()).parse_record()).flatten();
        envelope.as_ref().and_then(parse_mcp_result).unwrap_or((self, None))
    }

    fn is_error_text(&self) -> bool {
        let Self::Text(text) = self else { return false };
        let rest = ["Error", "ERROR", "error"].iter().find_map(|word| text.strip_prefix(word));
        rest.is_some_and(|rest| rest.starts_with([':', ' ']))
    }
}

fn parse_mcp_result(envelope: &RawObject) -> Option<(LoggedBody<'static>, Option<bool>)> {
    let structured = envelope.get("structuredContent").map(LoggedBody::from_logged);
    let text = || join_text_blocks(envelope.get("content")?).map(LoggedBody::from_text);
    let is_envelope = envelope.0.iter().all(|(key, _)| MCP_KEYS.contains(&&**key));
    let body = structured.or_else(text).filter(|_| is_envelope)?;
    Some((body.into_owned(), envelope.get("isError").map(RawJson::is_true)))
}

fn join_text_blocks(content: RawJson) -> Option<Cow<'static, str>> {
    let text = |block: RawJson| {
        let block = block
            .parse_record()
            .filter(|b| b.get_string("type").is_some_and(|t| t.ends_with("text")));
        block?.get_string("text").map(Cow::into_owned)
    };
    let texts: Vec<_> = content.parse_items().into_iter().map(text).collect::<Option<_>>()?;
    (!texts.is_empty()).then(|| texts.join("\n").into())
}
