//! Proxy errors, in the format that OpenAI's clients parse.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;

use crate::{
    agent::ToolPolicyError,
    engine::{Answer, EngineError, NotGradedCause},
    model::ModelError,
    server::{Problem, headers},
};

/// An error that prevents a proxied request from returning a model reply.
#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    #[error("{0}")]
    BadRequest(String),
    #[error(transparent)]
    ToolPolicy(#[from] ToolPolicyError),
    #[error("unsupported path; Mockwright serves only /chat/completions and /responses")]
    Unsupported,
    #[error("{}", headers::format_unanswered_error(.0.reason.as_deref().unwrap_or_default()))]
    Unanswered(Box<Answer>),
    #[error("the model returned no final reply within the proxy's limit of {0} turns per request")]
    TurnLimit(usize),
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{}", .0.detail)]
    Problem(Problem),
}

impl ProxyError {
    /// Returns the cause used for grading, or `None` if the error is already logged or the log is
    /// unwritable.
    pub fn get_cause(&self) -> Option<NotGradedCause> {
        match self {
            Self::BadRequest(_) | Self::Unsupported => Some(NotGradedCause::Input),
            Self::ToolPolicy(_) => Some(NotGradedCause::BlockedTool),
            Self::Model(_) | Self::TurnLimit(_) => Some(NotGradedCause::Provider),
            Self::Unanswered(_) | Self::Problem(_) => None,
        }
    }
}

impl From<Problem> for ProxyError {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<EngineError> for ProxyError {
    fn from(error: EngineError) -> Self {
        Self::Problem(error.into())
    }
}

impl IntoResponse for ProxyError {
    fn into_response(self) -> Response {
        let (status, code) = match &self {
            Self::BadRequest(_) | Self::ToolPolicy(_) => {
                (StatusCode::BAD_REQUEST, "mockwright_bad_request")
            }
            Self::Unsupported => (StatusCode::NOT_FOUND, "mockwright_unsupported"),
            Self::Unanswered(_) => (StatusCode::BAD_GATEWAY, "mockwright_unanswered"),
            Self::TurnLimit(_) => (StatusCode::BAD_GATEWAY, "mockwright_turn_limit"),
            Self::Model(ModelError::Refused { status, .. }) => {
                let upstream_status = StatusCode::from_u16(*status).ok().filter(|_| *status >= 400);
                (upstream_status.unwrap_or(StatusCode::BAD_GATEWAY), "upstream_refused")
            }
            Self::Model(ModelError::Unavailable { .. }) => {
                (StatusCode::BAD_GATEWAY, "upstream_unavailable")
            }
            Self::Model(_) => (StatusCode::BAD_REQUEST, "mockwright_no_model"),
            Self::Problem(problem) => (problem.status, "mockwright_error"),
        };
        let error = json!({"message": self.to_string(), "type": code, "code": code, "param": null});
        let answer_headers = match &self {
            Self::Unanswered(answer) => Some(headers::build_answer_headers(answer)),
            _ => None,
        };
        // Upstream errors may be transient, and a retry resumes the interrupted turn.
        let is_final = !code.starts_with("upstream") && status != StatusCode::SERVICE_UNAVAILABLE;
        (
            status,
            answer_headers,
            is_final.then_some([headers::NO_RETRY]),
            Json(json!({ "error": error })),
        )
            .into_response()
    }
}
