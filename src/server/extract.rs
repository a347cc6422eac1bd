//! Extractors for the body, query and path, whose errors name the invalid field.

use std::error::Error;

use axum::{
    body::Bytes,
    extract::{self, FromRequest, FromRequestParts, Request, rejection::JsonRejection},
    http::{StatusCode, request::Parts},
};
use serde::de::DeserializeOwned;

use super::{Problem, route::MAX_BODY_BYTES};

/// An extractor for a JSON object body, regardless of `Content-Type`. An empty body is `{}`.
pub struct Body<T>(pub T);

pub struct Query<T>(pub T);

pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let bytes =
            Bytes::from_request(request, state).await.map_err(|rejection| {
                match rejection.status() {
                    status @ StatusCode::PAYLOAD_TOO_LARGE => Problem::new(
                        status,
                        format!(
                            "the request body exceeds the limit of {} MiB",
                            MAX_BODY_BYTES >> 20
                        ),
                    ),
                    status => Problem::new(status, rejection.body_text()),
                }
            })?;
        // A file saved on Windows may start with a byte-order mark.
        let json = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes).trim_ascii();
        // Serde would deserialise an array into a struct by field position.
        if json.starts_with(b"[") {
            return Err(Problem::invalid("the request body must be a JSON object, not an array"));
        }
        let json = if json.is_empty() { b"{}" } else { json };
        // Tracking the field path doubles the parse time, so it is done only after an error.
        let parse_with_path = |_| axum::Json::from_bytes(json).map(|axum::Json(body)| body);
        serde_json::from_slice(json)
            .or_else(parse_with_path)
            .map(Self)
            .map_err(|rejection| convert_json_rejection(&rejection))
    }
}

fn convert_json_rejection(rejection: &JsonRejection) -> Problem {
    let cause = rejection.source().unwrap_or(rejection).to_string();
    match rejection.status() {
        StatusCode::UNPROCESSABLE_ENTITY => Problem::invalid(cause),
        status if cause.contains("recursion limit exceeded") => {
            Problem::new(status, "the request body exceeds the maximum nesting depth of 127 levels")
        }
        status => Problem::new(status, format!("the request body is not JSON: {cause}")),
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|rejection| {
            let cause = rejection.source().unwrap_or(&rejection);
            Problem::new(rejection.status(), format!("invalid query string: {cause}"))
        })
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let path = extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|rejection| Problem::new(rejection.status(), rejection.body_text()))
    }
}
