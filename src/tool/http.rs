//! How a tool's arguments map to an HTTP request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::is_default;

/// An OpenAPI operation. It has no host: only a project's config can set one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HttpOperation {
    /// The HTTP method in uppercase, as in `GET`.
    pub method: String,
    /// The prefix of every path in the API, as in `/v2`. May be empty. Has no trailing slash.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base_path: String,
    /// The path template, as in `/pets/{petId}`.
    pub path: String,
    /// The status that `response_schema` describes.
    pub status: u16,
    /// The location of each argument in the request.
    #[serde(default)]
    pub parameters: Vec<HttpParameter>,
    /// The media type of the request's body, unless it is `application/json`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub body_type: Option<String>,
    /// The media type of a successful response, unless it is `application/json`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_type: Option<String>,
}

/// Maps one argument to its location in the request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HttpParameter {
    pub argument: String,
    /// The parameter's name in the HTTP request.
    pub name: String,
    pub location: ParameterLocation,
    #[serde(default, skip_serializing_if = "is_default")]
    pub style: ParameterStyle,
}

/// A part of an HTTP request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParameterLocation {
    Path,
    Query,
    Header,
    Cookie,
    /// One field of the body.
    BodyField,
    /// The whole body.
    Body,
}

/// How a list or an object is serialized outside a JSON body.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ParameterStyle {
    /// `id=1&id=2`. Each field of an object becomes a separate parameter.
    #[default]
    Repeated,
    /// `id=1,2`
    Comma,
    /// `id=1%202`
    Space,
    /// `id=1%092`
    Tab,
    /// `id=1|2`
    Pipe,
    /// `filter[colour]=red`
    DeepObject,
    /// `filter={"colour":"red"}`
    Json,
}

impl ParameterStyle {
    /// Returns the delimiter between list items, for the delimited styles.
    pub fn get_separator(self) -> Option<&'static str> {
        match self {
            Self::Comma => Some(","),
            Self::Space => Some(" "),
            Self::Tab => Some("\t"),
            Self::Pipe => Some("|"),
            Self::Repeated | Self::DeepObject | Self::Json => None,
        }
    }
}
