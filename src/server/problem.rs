//! Errors as `application/problem+json`, and the only mapping from error types to status codes.

use std::fmt;

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    engine::EngineError, file::FileError, model::ModelError, project::ValidationError,
    store::StoreError,
};

pub(super) const MEDIA_TYPE: &str = "application/problem+json";

/// An HTTP error response.
#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub detail: String,
    pub pointer: Option<String>,
}

/// An error response in the format of RFC 9457.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub(super) struct ProblemDetails {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
    /// A JSON Pointer to the invalid value in the request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pointer: Option<String>,
}

impl Problem {
    pub fn new(status: StatusCode, detail: impl fmt::Display) -> Self {
        Self { status, detail: detail.to_string(), pointer: None }
    }

    /// Builds a 422 problem, for a request that is well formed but invalid.
    pub fn invalid(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn internal(detail: impl fmt::Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, detail)
    }

    pub fn not_found(kind: &'static str, name: &str) -> Self {
        EngineError::not_found(kind, name).into()
    }
}

impl From<EngineError> for Problem {
    fn from(error: EngineError) -> Self {
        let status = match &error {
            EngineError::ValidationError(invalid) => return invalid.clone().into(),
            EngineError::Model(ModelError::Setup(_) | ModelError::ForwardingUnsupported { .. }) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            EngineError::File(file) if file.io.is_none() => StatusCode::UNPROCESSABLE_ENTITY,
            EngineError::NotFound { .. } => StatusCode::NOT_FOUND,
            EngineError::Conflict(_) => StatusCode::CONFLICT,
            EngineError::Model(_) => StatusCode::BAD_GATEWAY,
            EngineError::File(_) | EngineError::Store(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl From<ValidationError> for Problem {
    fn from(error: ValidationError) -> Self {
        let pointer = Some(error.pointer.clone()).filter(|pointer| !pointer.is_empty());
        Self { pointer, ..Self::invalid(error) }
    }
}

impl From<FileError> for Problem {
    fn from(error: FileError) -> Self {
        EngineError::from(error).into()
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        EngineError::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, detail, pointer } = self;
        if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!("{detail}");
        }
        let title = status.canonical_reason().unwrap_or_default();
        let details = ProblemDetails {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            detail,
            pointer,
        };
        let mut response =
            (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], Json(details)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            let scheme = HeaderValue::from_static("Bearer");
            response.headers_mut().insert(header::WWW_AUTHENTICATE, scheme);
        }
        response
    }
}
