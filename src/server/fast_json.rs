//! A low-overhead JSON response for the tool-call routes.

use axum::{
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use crate::json;

/// A JSON response that serializes in half the time of `axum::Json`, which is slow for small
/// writes.
pub struct FastJson<T>(pub T);

impl<T: Serialize> IntoResponse for FastJson<T> {
    fn into_response(self) -> Response {
        let mut response = Response::new(json::to_string(&self.0).into());
        let media_type = HeaderValue::from_static("application/json");
        response.headers_mut().insert(header::CONTENT_TYPE, media_type);
        response
    }
}
