//! Scripted responses, from a mock case or a reviewer's answer to a stop.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::IntoDeserializer};
use serde_json::Value;

use super::forms::{NameOr, deserialize_nullable};
use crate::{clock::CalendarDuration, json::is_default, template::ValueTemplate};

const MAX_DELAY: Duration = Duration::from_secs(3600);

/// A response: one of `json`, `text`, `error`, `use` and `timeout`, with a status and a delay.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ResponseSpec {
    #[serde(deserialize_with = "deserialize_nullable", skip_serializing_if = "is_default")]
    pub json: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub text: Option<String>,
    /// An error message, or the complete error body.
    #[serde(skip_serializing_if = "is_default")]
    pub error: Option<Value>,
    /// A preset response, such as `not_found`.
    #[serde(rename = "use", skip_serializing_if = "is_default")]
    pub ready_made: Option<ResponsePreset>,
    /// The duration after which the call fails with status 504.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<CalendarDuration>,
    /// The HTTP status. 400 or higher is an error.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(min = 200, max = 599))]
    pub status: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub delay: Option<CalendarDuration>,
}

/// A preset response, referenced by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResponsePreset {
    NotFound,
    Unauthorized,
    RateLimited,
    InvalidRequest,
    ServiceDown,
    EmptyList,
}

/// A validated response, with its templates compiled.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "NameOr<ResponseSpec>", into = "NameOr<ResponseSpec>")]
pub struct Response {
    pub body: ResponseBody,
    /// The HTTP status, or `None` for the tool's default success status.
    pub status: Option<u16>,
    pub delay: Duration,
    spec: Box<ResponseSpec>,
}

/// The body of a response.
#[derive(Debug, Clone)]
pub enum ResponseBody {
    Json(ValueTemplate),
    Text(ValueTemplate),
    Error(ValueTemplate),
    /// The tool's result with every list empty.
    EmptyList,
}

impl ResponsePreset {
    fn to_error(self) -> Option<(u16, &'static str)> {
        match self {
            Self::NotFound => Some((404, "Not found")),
            Self::Unauthorized => Some((401, "Unauthorized")),
            Self::RateLimited => Some((429, "Too many requests")),
            Self::InvalidRequest => Some((400, "Invalid request")),
            Self::ServiceDown => Some((503, "Service unavailable")),
            Self::EmptyList => None,
        }
    }
}

impl ResponseSpec {
    /// Escapes template syntax, so that a reviewer's answer is returned verbatim.
    pub fn escape_templates(self) -> Self {
        let quote = |value: Value| crate::template::escape_value(&value);
        let text = self.text.map(|text| crate::json::to_text(&quote(text.into())));
        Self { json: self.json.map(quote), error: self.error.map(quote), text, ..self }
    }

    /// Compiles the body. Returns `(body, default_http_status)`.
    fn compile_body(&self) -> Result<(ResponseBody, Option<u16>), String> {
        let template = |value: Value| ValueTemplate::new(&value).map_err(|error| error.to_string());
        let error = |status, body: Value| Ok((ResponseBody::Error(template(body)?), Some(status)));
        match (
            self.json.clone(),
            self.text.clone(),
            self.error.clone(),
            self.ready_made,
            self.timeout,
        ) {
            (Some(json), None, None, None, None) => Ok((ResponseBody::Json(template(json)?), None)),
            (None, Some(text), None, None, None) => {
                Ok((ResponseBody::Text(template(text.into())?), None))
            }
            (None, None, Some(body), None, None) => error(400, body),
            (None, None, None, Some(ready_made), None) => match ready_made.to_error() {
                Some((status, message)) => error(status, message.into()),
                None => Ok((ResponseBody::EmptyList, None)),
            },
            (None, None, None, None, Some(_)) => error(504, "The call timed out".into()),
            (None, None, None, None, None) if self.status >= Some(400) => {
                error(400, "The call failed".into())
            }
            (None, None, None, None, None) if self.status == Some(204) => {
                Ok((ResponseBody::Json(template(Value::Null)?), None))
            }
            _ => Err(
                "a response must set exactly one of `json`, `text`, `error`, `use` and `timeout`"
                    .into(),
            ),
        }
    }
}

impl Response {
    pub fn spec(&self) -> &ResponseSpec {
        &self.spec
    }
}

impl TryFrom<ResponseSpec> for Response {
    type Error = String;

    fn try_from(spec: ResponseSpec) -> Result<Self, String> {
        let (body, implied_status) = spec.compile_body()?;
        let status = spec.status.or(implied_status);
        let min_status = if matches!(body, ResponseBody::Error(_)) { 400 } else { 200 };
        if let Some(status) = status.filter(|status| !(min_status..=599).contains(status)) {
            return Err(format!("`status` must be from {min_status} to 599, not {status}"));
        }
        let delay = spec.delay.iter().chain(&spec.timeout).map(|period| period.to_duration()).sum();
        if delay > MAX_DELAY {
            return Err("`delay` plus `timeout` must be at most 1 hour".into());
        }
        Ok(Self { body, status, delay, spec: spec.into() })
    }
}

impl TryFrom<NameOr<ResponseSpec>> for Response {
    type Error = String;

    fn try_from(spec: NameOr<ResponseSpec>) -> Result<Self, String> {
        match spec {
            NameOr::Inline(spec) => spec.try_into(),
            NameOr::Name(name) => {
                let preset = ResponsePreset::deserialize(name.into_deserializer());
                let preset = preset.map_err(|error: serde::de::value::Error| error.to_string())?;
                ResponseSpec { ready_made: Some(preset), ..ResponseSpec::default() }.try_into()
            }
        }
    }
}

impl From<Response> for NameOr<ResponseSpec> {
    fn from(response: Response) -> Self {
        Self::Inline(*response.spec)
    }
}

impl PartialEq for Response {
    fn eq(&self, other: &Self) -> bool {
        self.spec == other.spec
    }
}
