//! Converts a request's path, query, headers, cookies and body to tool arguments.

use axum::{
    body::Bytes,
    http::{HeaderMap, header, request::Parts},
};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{
    body::{self, BodyError, ParsedBody},
    typed::{self, NameValuePairs},
};
use crate::{
    json::Object,
    schema::Shape,
    tool::{HttpParameter, ParameterLocation, RouteMatch},
};

/// Parses only the parameters that `route` declares, which keeps credentials out of the trace.
pub async fn parse_arguments(
    route: &RouteMatch<'_>,
    parts: &Parts,
    bytes: Bytes,
) -> Result<Object, BodyError> {
    let RouteMatch { tool, operation, .. } = route;
    let query = typed::parse_pairs(parts.uri.query().unwrap_or_default().as_bytes());
    let mut content = body::parse_body(operation, &parts.headers, bytes).await?;
    let (any_shape, mut arguments) = (Shape::default(), Object::new());
    for parameter in &operation.parameters {
        let HttpParameter { argument, name, location, style } = parameter;
        let shape = tool.parameters.shape().fields.get(argument).unwrap_or(&any_shape);
        let find_in = |pairs: &NameValuePairs| typed::parse_parameter(pairs, name, *style, shape);
        let value = match (location, &mut content) {
            (ParameterLocation::Path, _) => {
                route.arguments.get(argument).map(|text| typed::parse_value(&[text], *style, shape))
            }
            (ParameterLocation::Query, _) => find_in(&query),
            (ParameterLocation::Header, _) => find_in(&get_header_values(&parts.headers, name)),
            (ParameterLocation::Cookie, _) => find_in(&parse_cookies(&parts.headers)),
            (_, ParsedBody::Empty) => None,
            (ParameterLocation::BodyField, ParsedBody::Form(pairs)) => find_in(pairs),
            (ParameterLocation::Body, ParsedBody::Form(pairs)) => {
                Some(typed::parse_form(pairs, shape).into())
            }
            (ParameterLocation::Body, ParsedBody::Value(value)) => Some(value.take()),
            (ParameterLocation::BodyField, ParsedBody::Value(Value::Object(fields))) => {
                fields.remove(name)
            }
            (ParameterLocation::BodyField, ParsedBody::Value(_)) => {
                return Err(BodyError::NotAnObject);
            }
        };
        arguments.extend(value.map(|value| (argument.clone(), value)));
    }
    Ok(arguments)
}

fn get_header_values(headers: &HeaderMap, name: &str) -> NameValuePairs {
    let lines = headers.get_all(name).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.map(|line| (name.to_owned(), line.into_owned())).collect()
}

fn parse_cookies(headers: &HeaderMap) -> NameValuePairs {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let pairs =
        lines.flat_map(|line| line.split(';')).filter_map(|pair| pair.trim().split_once('='));
    pairs
        .map(|(name, value)| (name.into(), percent_decode_str(value).decode_utf8_lossy().into()))
        .collect()
}
