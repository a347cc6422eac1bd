//! Converts an answer to the HTTP response that the real API would send.

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde_json::Value;

use super::body::BodyError;
use crate::{
    engine::{Answer, Outcome},
    generate::build_error_body,
    json,
    server::{FastJson, Problem, headers},
    tool::{HttpOperation, Tool},
};

pub fn build_answer_response(tool: &Tool, operation: &HttpOperation, answer: Answer) -> Response {
    let answer_headers = headers::build_answer_headers(&answer);
    let Answer { outcome, status, result, reason, .. } = answer;
    let reason = reason.unwrap_or_default();
    let response = match outcome {
        Outcome::Unanswered => {
            let problem =
                Problem::new(StatusCode::BAD_GATEWAY, headers::format_unanswered_error(&reason));
            ([headers::NO_RETRY], problem).into_response()
        }
        Outcome::Invalid | Outcome::Blocked => {
            build_error_response(tool, status, result["error"].as_str().unwrap_or(&reason))
        }
        _ => {
            let is_success = status == operation.status;
            build_response(
                status,
                operation.response_type.as_deref().filter(|_| is_success),
                result,
            )
        }
    };
    (answer_headers, response).into_response()
}

pub fn build_body_error_response(tool: &Tool, error: &BodyError) -> Response {
    ([(headers::OUTCOME_HEADER, "invalid")], build_error_response(tool, 400, &error.to_string()))
        .into_response()
}

/// Builds an error body that matches the tool's schema for `status`.
fn build_error_response(tool: &Tool, status: u16, message: &str) -> Response {
    build_response(status, None, build_error_body(tool.get_schema(status), status, message))
}

fn build_response(status: u16, media_type: Option<&str>, result: Value) -> Response {
    let code = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
    let declared_type = media_type
        .filter(|name| !name.contains('*') && (name.ends_with("json") || result.is_string()));
    match declared_type.map(|name| (name, HeaderValue::try_from(name))) {
        _ if matches!(status, 204 | 205 | 304) => code.into_response(),
        Some((name, Ok(value))) => {
            let text = if name.ends_with("json") {
                json::to_string(&result)
            } else {
                json::to_text(&result)
            };
            // The response is sandboxed, since its body may be model-generated and has the API's
            // origin.
            let sandbox = (header::CONTENT_SECURITY_POLICY, HeaderValue::from_static("sandbox"));
            (code, [(header::CONTENT_TYPE, value), sandbox], text).into_response()
        }
        _ => (code, FastJson(result)).into_response(),
    }
}
