//! Parses a request body according to its media type.

use std::convert::Infallible;

use axum::{
    body::Bytes,
    http::{HeaderMap, header},
};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::typed::{self, NameValuePairs};
use crate::tool::{HttpOperation, ParameterLocation};

/// A parsed request body.
pub enum ParsedBody {
    Empty,
    Value(Value),
    /// Form fields as strings, which are later coerced to the schema's types.
    Form(NameValuePairs),
}

/// An error in parsing a request body.
#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the request body is not valid JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the request body is not a valid multipart form: {0}")]
    Multipart(#[from] multer::Error),
    #[error("the request body must be a JSON object or a form, with the matching Content-Type")]
    NotAnObject,
}

pub async fn parse_body(
    operation: &HttpOperation,
    headers: &HeaderMap,
    bytes: Bytes,
) -> Result<ParsedBody, BodyError> {
    let mut locations = operation.parameters.iter().map(|parameter| parameter.location);
    if bytes.is_empty()
        || !locations.any(|location| {
            matches!(location, ParameterLocation::Body | ParameterLocation::BodyField)
        })
    {
        return Ok(ParsedBody::Empty);
    }
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.or(operation.body_type.as_deref()).unwrap_or("application/json");
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    // `curl -d` sends a form content type by default, so a JSON body is detected by its first
    // byte.
    let is_json = essence.ends_with("json") || operation.body_type.is_none() && bytes[0] == b'{';
    Ok(match essence.as_str() {
        _ if is_json => ParsedBody::Value(serde_json::from_slice(&bytes)?),
        "application/x-www-form-urlencoded" => ParsedBody::Form(typed::parse_pairs(&bytes)),
        "multipart/form-data" => ParsedBody::Form(parse_multipart(media_type, bytes).await?),
        _ => ParsedBody::Value(decode_text(&bytes).into()),
    })
}

async fn parse_multipart(media_type: &str, bytes: Bytes) -> Result<NameValuePairs, multer::Error> {
    let stream = futures_util::stream::iter([Ok::<_, Infallible>(bytes)]);
    let mut form = multer::Multipart::new(stream, multer::parse_boundary(media_type)?);
    let mut pairs = NameValuePairs::new();
    while let Some(field) = form.next_field().await? {
        let name = field.name().unwrap_or_default().to_owned();
        pairs.push((name, decode_text(&field.bytes().await?)));
    }
    Ok(pairs)
}

/// Decodes UTF-8. A model cannot read binary data, so that is replaced by its size and hash.
fn decode_text(bytes: &[u8]) -> String {
    let describe_binary =
        |_| format!("<{} bytes, SHA-256 {}>", bytes.len(), hex::encode(Sha256::digest(bytes)));
    str::from_utf8(bytes).map_or_else(describe_binary, str::to_owned)
}
