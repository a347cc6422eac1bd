//! Routes an HTTP request to a tool by its method and path.

use std::borrow::Cow;

use indexmap::IndexMap;
use percent_encoding::percent_decode_str;

use super::{HttpOperation, ParameterLocation, Tool};

/// A request matched to a tool.
#[derive(Debug, Clone, PartialEq)]
pub struct RouteMatch<'t> {
    pub tool: &'t Tool,
    pub operation: &'t HttpOperation,
    /// The percent-decoded path parameters, by the tool's argument name.
    pub arguments: IndexMap<String, String>,
}

/// Finds the tool whose operation matches all of `path`, which has no query string. The most
/// specific template takes precedence: `/pets/mine` before `/pets/{id}`.
pub fn find_route<'t>(
    tools: impl IntoIterator<Item = &'t Tool>,
    method: &str,
    path: &str,
) -> Option<RouteMatch<'t>> {
    let segments = split_path_segments(path);
    select_most_specific_route(
        tools.into_iter().filter_map(|tool| match_route(tool, method, &segments)),
    )
}

/// Like [`find_route`], for a path that may start with a server's base path, such as `/api/v2`.
pub fn find_route_below_base<'t>(
    tools: &'t [Tool],
    method: &str,
    path: &str,
) -> Option<RouteMatch<'t>> {
    let segments = split_path_segments(path);
    (0..segments.len().max(1)).find_map(|base| {
        let routes = tools.iter().filter_map(|tool| match_route(tool, method, &segments[base..]));
        // A template such as `/{id}` would match the last segment of any path.
        select_most_specific_route(
            routes.filter(|route| base == 0 || !route.operation.path.starts_with("/{")),
        )
    })
}

/// Splits `path` into percent-decoded segments.
pub fn split_path_segments(path: &str) -> Vec<Cow<'_, str>> {
    split_path(path).map(|part| percent_decode_str(part).decode_utf8_lossy()).collect()
}

fn split_path(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

fn select_most_specific_route<'t>(
    routes: impl Iterator<Item = RouteMatch<'t>>,
) -> Option<RouteMatch<'t>> {
    let is_placeholder =
        |part: &str| part.starts_with('{') && part.find('}') == Some(part.len() - 1);
    let rank_segment = |part: &str| (part.contains('{'), is_placeholder(part));
    let rank = |route: &RouteMatch<'t>| split_path(&route.operation.path).map(rank_segment);
    routes.min_by(|left, right| rank(left).cmp(rank(right)))
}

fn match_route<'t>(tool: &'t Tool, method: &str, segments: &[Cow<str>]) -> Option<RouteMatch<'t>> {
    let operation = tool.http.as_ref().filter(|http| http.method.eq_ignore_ascii_case(method))?;
    // A cheap prefix comparison excludes most operations.
    let mut start =
        operation.path.trim_start_matches('/').bytes().take_while(|b| !matches!(b, b'/' | b'{'));
    let mut first = segments.first().into_iter().flat_map(|segment| segment.bytes());
    let prefix_matches = start.all(|byte| first.next() == Some(byte));
    if !prefix_matches || split_path(&operation.path).count() != segments.len() {
        return None;
    }
    let mut arguments = IndexMap::new();
    for (template, segment) in split_path(&operation.path).zip(segments) {
        for (name, value) in extract_placeholders(template, segment)? {
            arguments.insert(get_argument_name(operation, name).to_owned(), value.to_owned());
        }
    }
    Some(RouteMatch { tool, operation, arguments })
}

/// Extracts the placeholder values from `segment`, for a `template` such as `{name}.{format}`.
fn extract_placeholders<'a>(
    template: &'a str,
    segment: &'a str,
) -> Option<Vec<(&'a str, &'a str)>> {
    let mut pieces = template.split('{');
    let mut rest = segment.strip_prefix(pieces.next()?)?;
    let (mut placeholders, mut values) = (pieces.peekable(), Vec::new());
    while let Some(placeholder) = placeholders.next() {
        let (name, literal) = placeholder.split_once('}')?;
        let value;
        (value, rest) = match placeholders.peek() {
            Some(_) => rest.split_once(literal)?,
            None => (rest.strip_suffix(literal)?, ""),
        };
        values.push((name, Some(value).filter(|value| !value.is_empty())?));
    }
    rest.is_empty().then_some(values)
}

fn get_argument_name<'a>(operation: &'a HttpOperation, name: &'a str) -> &'a str {
    let mut parameters = operation.parameters.iter();
    let parameter = parameters.find(|p| p.location == ParameterLocation::Path && p.name == name);
    parameter.map_or(name, |parameter| &parameter.argument)
}
