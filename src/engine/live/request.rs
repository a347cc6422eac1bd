//! Builds an HTTP request from a call's arguments, each escaped for its parameter location.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Request,
    header::{ACCEPT, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue},
};
use serde_json::Value;
use url::Url;

use super::{LiveError, encoding, http};
use crate::{
    json,
    project::LiveTargetSpec,
    tool::{HttpOperation, HttpParameter, ParameterLocation, ParameterStyle, Tool},
};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const TOOL_NAME: &str = "{@tool}";
/// Headers that control routing and framing, which arguments cannot set.
const RESERVED_HEADERS: [&str; 4] = ["host", "content-length", "transfer-encoding", "connection"];

/// The provided arguments, each with its HTTP parameter.
type BoundArguments<'a> = Vec<(HttpParameter, &'a Value)>;

pub(super) fn build_request(
    target: &LiveTargetSpec,
    method: &str,
    tool: &Tool,
    arguments: &Value,
) -> Result<Request, LiveError> {
    let mut url = validate_url(target.http.as_deref().unwrap_or_default(), tool)?;
    let name = target.name.as_ref().unwrap_or(&tool.name);
    let path =
        build_path_template(&url, tool.http.as_ref()).replace(TOOL_NAME, &encode_segment(name));
    let has_body = !["GET", "HEAD", "DELETE"].contains(&method);
    let bound = bind_arguments(tool, arguments, &path, has_body);
    url.set_path(&render_path(&path, &bound)?);
    add_query(&mut url, target, &bound);
    let wrong_method = |_| LiveError::Setup(format!("`{method}` is not a valid HTTP method"));
    let mut request = Request::new(method.parse().map_err(wrong_method)?, url);
    *request.headers_mut() = build_argument_headers(&bound)?;
    if let Some(body) = build_body(&bound, has_body && tool.http.is_none()) {
        let media_type = tool.http.as_ref().and_then(|operation| operation.body_type.as_deref());
        let (media_type, body) = encoding::encode_body(media_type, &body);
        request.headers_mut().extend(media_type.parse().ok().map(|value| (CONTENT_TYPE, value)));
        *request.body_mut() = Some(body.into());
    }
    request.headers_mut().extend(http::build_headers(target)?);
    Ok(request)
}

/// Parses the URL `text`, and validates its placeholders against the parameters of `tool`.
pub(super) fn validate_url(text: &str, tool: &Tool) -> Result<Url, LiveError> {
    let url = http::parse_url(text)?;
    if url.host_str().into_iter().chain(url.query()).any(|part| part.contains('{')) {
        return Err(LiveError::Setup(format!(
            "the `http` URL for `{}` may have argument placeholders only in its path",
            tool.name
        )));
    }
    let (path, shape) =
        (build_path_template(&url, None).replace(TOOL_NAME, ""), tool.parameters.shape());
    match list_placeholders(&path).find(|name| !shape.open && !shape.fields.contains_key(*name)) {
        Some(name) => Err(LiveError::Setup(format!("{} has no argument `{name}`", tool.name))),
        None => Ok(url),
    }
}

/// Appends `operation.path` to the path of `url`, or to `operation.base_path` if the path of `url`
/// is empty.
fn build_path_template(url: &Url, operation: Option<&HttpOperation>) -> String {
    let configured = url.path().replace("%7B", "{").replace("%7D", "}");
    let Some(operation) = operation else { return configured };
    let base = Some(configured.trim_end_matches('/')).filter(|configured| !configured.is_empty());
    let path = operation.path.split('#').next().unwrap_or_default();
    format!("{}{path}", base.unwrap_or(&operation.base_path))
}

fn list_placeholders(path: &str) -> impl Iterator<Item = &str> {
    path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0))
}

fn bind_arguments<'a>(
    tool: &Tool,
    arguments: &'a Value,
    path: &str,
    has_body: bool,
) -> BoundArguments<'a> {
    let find_parameter = |argument: &str| match &tool.http {
        Some(operation) => operation.parameters.iter().find(|p| p.argument == argument).cloned(),
        None => {
            let (location, style) = match list_placeholders(path).any(|name| name == argument) {
                true => (ParameterLocation::Path, ParameterStyle::Comma),
                false if has_body => (ParameterLocation::BodyField, ParameterStyle::Repeated),
                false => (ParameterLocation::Query, ParameterStyle::Repeated),
            };
            Some(HttpParameter {
                argument: argument.into(),
                name: argument.into(),
                location,
                style,
            })
        }
    };
    json::iter_entries(arguments)
        .filter_map(|(name, value)| Some((find_parameter(name)?, value)))
        .collect()
}

fn filter_by_location<'p>(
    bound: &'p BoundArguments,
    location: ParameterLocation,
) -> impl Iterator<Item = (&'p HttpParameter, &'p Value)> {
    bound.iter().filter(move |(p, _)| p.location == location).map(|(p, value)| (p, *value))
}

fn encode_segment(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

fn render_path(template: &str, bound: &BoundArguments) -> Result<String, LiveError> {
    let mut path = template.to_owned();
    for name in list_placeholders(template) {
        let provided = filter_by_location(bound, ParameterLocation::Path)
            .find(|(p, value)| p.name == name && !value.is_null());
        let text =
            provided.map(|(p, value)| encoding::join_values(value, p.style)).unwrap_or_default();
        // Some servers decode a slash, or strip a semicolon suffix, before they resolve dot
        // segments.
        let has_dot_segment = text.split(['/', '\\', ';']).any(|part| part == "." || part == "..");
        if text.is_empty() || has_dot_segment {
            let message = format!("path parameter `{name}` cannot be empty, `.` or `..`");
            return Err(LiveError::Arguments(message));
        }
        path = path.replace(&format!("{{{name}}}"), &encode_segment(&text));
    }
    Ok(path)
}

/// Adds query parameters to `url`. Arguments cannot override or repeat a key in `target`.
fn add_query(url: &mut Url, target: &LiveTargetSpec, bound: &BoundArguments) {
    let mut pairs: Vec<_> = url.query_pairs().into_owned().chain(target.query.clone()).collect();
    let configured: Vec<_> = pairs.iter().map(|(key, _)| key.clone()).collect();
    let provided = filter_by_location(bound, ParameterLocation::Query)
        .flat_map(|(p, v)| encoding::encode_pairs(&p.name, v, p.style));
    pairs.extend(provided.filter(|(key, _)| !configured.contains(key)));
    if !pairs.is_empty() {
        url.query_pairs_mut().clear().extend_pairs(pairs);
    }
}

fn build_argument_headers(bound: &BoundArguments) -> Result<HeaderMap, LiveError> {
    let accept = HeaderValue::from_static("application/json, */*;q=0.5");
    let mut headers = HeaderMap::from_iter([(ACCEPT, accept)]);
    for (parameter, value) in
        filter_by_location(bound, ParameterLocation::Header).filter(|(_, value)| !value.is_null())
    {
        let name = HeaderName::try_from(&parameter.name).ok();
        let name = name.filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
        let value = HeaderValue::try_from(encoding::join_values(value, parameter.style)).ok();
        let (name, value) = name.zip(value).ok_or_else(|| {
            LiveError::Arguments(format!(
                "argument `{}` is not a valid HTTP header",
                parameter.argument
            ))
        })?;
        headers.insert(name, value);
    }
    let cookies: Vec<_> = filter_by_location(bound, ParameterLocation::Cookie)
        .filter(|(_, value)| !value.is_null())
        .map(|(p, value)| {
            format!("{}={}", p.name, encode_segment(&encoding::join_values(value, p.style)))
        })
        .collect();
    let cookies = HeaderValue::try_from(cookies.join("; ")).ok().filter(|all| !all.is_empty());
    headers.extend(cookies.map(|all| (COOKIE, all)));
    Ok(headers)
}

fn build_body(bound: &BoundArguments, allow_empty: bool) -> Option<Value> {
    let whole =
        filter_by_location(bound, ParameterLocation::Body).next().map(|(_, value)| value.clone());
    let fields = filter_by_location(bound, ParameterLocation::BodyField)
        .map(|(p, value)| (p.name.clone(), value.clone()));
    let fields = Some(json::Object::from_iter(fields)).filter(|all| allow_empty || !all.is_empty());
    whole.or(fields.map(Value::Object))
}
