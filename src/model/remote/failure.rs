//! Normalises providers' error responses into one failure type.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::json;

#[derive(Debug)]
pub struct RequestFailure {
    /// The HTTP status code, or `None` if no valid response was received.
    pub status: Option<u16>,
    pub message: String,
    pub retry_after: Option<Duration>,
    pub is_transient: bool,
}

impl RequestFailure {
    pub fn without_status(message: String, is_transient: bool) -> Self {
        Self { status: None, message, retry_after: None, is_transient }
    }

    /// Returns the failure in a response, if any. Some providers send errors with status 200.
    pub fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Option<Self> {
        let reply: Value = serde_json::from_str(body).unwrap_or_default();
        let error = find_error(&reply);
        let status = match (status, error) {
            (200..300, None) if reply.is_object() => return None,
            (200..300, None) => {
                let message = format!("the response body is not a JSON object: {body}");
                return Some(Self::without_status(message, true));
            }
            (200..300, Some(error)) => parse_error_status(error).unwrap_or(status),
            _ => status,
        };
        let error = error.unwrap_or(&reply);
        let is_permanent =
            [&error["type"], &error["code"]].iter().any(|v| *v == "insufficient_quota")
                || headers.get("x-should-retry").is_some_and(|value| value == "false");
        Some(Self {
            status: Some(status),
            message: extract_message(status, error, body),
            retry_after: parse_retry_after(headers),
            is_transient: !is_permanent
                && matches!(status, 200..300 | 408 | 409 | 429 | 500 | 502..),
        })
    }

    pub fn is_rate_limit(&self) -> bool {
        self.status == Some(429)
    }
}

/// Finds the error in `reply`. Gemini wraps it in an array, and OpenRouter may put it in
/// `choices`.
fn find_error(reply: &Value) -> Option<&Value> {
    let candidates = [&reply["error"], &reply[0]["error"], &reply["choices"][0]["error"]];
    let error = candidates.into_iter().find(|error| error.is_object() || error.is_string());
    error.or((reply["object"] == "error").then_some(reply))
}

fn parse_error_status(error: &Value) -> Option<u16> {
    match json::to_text(&error["code"]).as_str() {
        "rate_limit_exceeded" => Some(429),
        code => code.parse().ok().filter(|status| (400..600).contains(status)),
    }
}

fn extract_message(status: u16, error: &Value, body: &str) -> String {
    match error["message"].as_str().or(error.as_str()).unwrap_or(body) {
        _ if (300..400).contains(&status) => {
            "redirects are not followed; set the base URL to the redirect target".into()
        }
        "" => "the response has no error message".into(),
        message => message.into(),
    }
}

fn parse_retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name| header(name)?.trim().parse::<f64>().ok();
    let until_date = || {
        let parser = jiff::fmt::rfc2822::DateTimeParser::new();
        let date = parser.parse_timestamp(header("retry-after")?).ok()?;
        Some(date.duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|milliseconds| milliseconds / 1000.0);
    Duration::try_from_secs_f64(seconds.or_else(|| number("retry-after")).or_else(until_date)?).ok()
}
