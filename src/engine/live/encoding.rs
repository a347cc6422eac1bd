//! Encodes JSON values for HTTP: query pairs, delimited lists and form bodies.

use serde_json::Value;

use crate::{json, tool::ParameterStyle};

/// Encodes `value` as one string, for a path or a header.
pub(super) fn join_values(value: &Value, style: ParameterStyle) -> String {
    let parts: Vec<_> = match value {
        _ if style == ParameterStyle::Json => return value.to_string(),
        Value::Array(items) => items.iter().map(json::to_text).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(k, v)| [k.clone(), json::to_text(v)]).collect()
        }
        scalar => return json::to_text(scalar),
    };
    parts.join(style.get_separator().unwrap_or(","))
}

/// Encodes `value` as query or form pairs. Null is omitted.
pub(super) fn encode_pairs(
    name: &str,
    value: &Value,
    style: ParameterStyle,
) -> Vec<(String, String)> {
    let nested = |key: &str, inner: &Value| encode_pairs(&format!("{name}[{key}]"), inner, style);
    match (value, style) {
        (Value::Null, _) => Vec::new(),
        (Value::Array(items), ParameterStyle::Repeated) => {
            items.iter().map(|item| (name.to_owned(), json::to_text(item))).collect()
        }
        (Value::Object(fields), ParameterStyle::Repeated) => {
            fields.iter().flat_map(|(key, inner)| encode_pairs(key, inner, style)).collect()
        }
        (Value::Array(items), ParameterStyle::DeepObject) => {
            items.iter().enumerate().flat_map(|(i, item)| nested(&i.to_string(), item)).collect()
        }
        (Value::Object(fields), ParameterStyle::DeepObject) => {
            fields.iter().flat_map(|(key, inner)| nested(key, inner)).collect()
        }
        _ => vec![(name.to_owned(), join_values(value, style))],
    }
}

/// Returns the media type and the encoded body. `media_type` defaults to JSON.
pub(super) fn encode_body(media_type: Option<&str>, value: &Value) -> (String, String) {
    let media_type = media_type.unwrap_or("application/json");
    let text = match media_type {
        _ if media_type.starts_with("multipart/") => return encode_multipart(value),
        _ if media_type.contains("urlencoded") => {
            url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(encode_form(value))
                .finish()
        }
        _ if media_type.contains("json") => value.to_string(),
        _ => json::to_text(value),
    };
    (media_type.to_owned(), text)
}

fn encode_form(value: &Value) -> impl Iterator<Item = (String, String)> {
    json::iter_entries(value).flat_map(|(name, value)| {
        encode_pairs(
            name,
            value,
            if json::is_deeper_than(value, 1) || value.is_object() {
                ParameterStyle::DeepObject
            } else {
                ParameterStyle::Repeated
            },
        )
    })
}

fn encode_multipart(value: &Value) -> (String, String) {
    let boundary = uuid::Uuid::new_v4().simple();
    let part = |(name, text): (String, String)| {
        let name = name.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
        format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{text}\r\n")
    };
    let parts: String = encode_form(value).map(part).collect();
    (format!("multipart/form-data; boundary={boundary}"), format!("{parts}--{boundary}--\r\n"))
}
