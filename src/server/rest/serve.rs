//! Serves `/runs/{id}/http/…` by converting each request to a tool call.

use axum::{
    body::Bytes,
    extract::State,
    http::{Method, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use serde::Deserialize;

use super::{arguments, reply};
use crate::{
    engine::{Call, ToolRegistry},
    file::suggest_name,
    server::{self, App, Path, Problem, Role, headers},
    tool::{self, RouteMatch},
};

const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

pub fn build_routes() -> Vec<server::Route> {
    let route = |path| {
        server::Route::any(path, Role::Contributor, "Use a run as a REST API", handle_request)
    };
    ["/runs/{id}/http", "/runs/{id}/http/", "/runs/{id}/http/{*path}"].map(route).into()
}

#[derive(Deserialize)]
struct RunPath {
    id: String,
}

async fn handle_request(
    State(app): State<App>,
    Path(RunPath { id }): Path<RunPath>,
    parts: Parts,
    body: Bytes,
) -> Result<Response, Problem> {
    let run = app.engine().open_run(&id).await?;
    let tool_registry = run.lock_state().await.run_config.tool_registry.clone();
    // `path` is not percent-decoded, so that `%2F` in an id is not treated as a path separator.
    let path = parts.uri.path().splitn(5, '/').nth(4).unwrap_or_default();
    let find_get_route =
        || find_route(&tool_registry, "GET", path).filter(|_| parts.method == Method::HEAD);
    let Some(route) =
        find_route(&tool_registry, parts.method.as_str(), path).or_else(find_get_route)
    else {
        return Ok(build_no_operation_response(&tool_registry, &parts.method, path));
    };
    let arguments = match arguments::parse_arguments(&route, &parts, body).await {
        Ok(arguments) => arguments,
        Err(error) => return Ok(reply::build_body_error_response(route.tool, &error)),
    };
    let call =
        headers::apply_call_headers(Call::new(&route.tool.name, arguments.into()), &parts.headers);
    let answer = app.run_until_shutdown(run.call_and_wait(call)).await??;
    Ok(reply::build_answer_response(route.tool, route.operation, answer))
}

/// Matches `path` with or without the API's base path, since client base URLs differ.
fn find_route<'t>(
    tool_registry: &'t ToolRegistry,
    method: &str,
    path: &str,
) -> Option<RouteMatch<'t>> {
    let tools = || tool_registry.tools.values().map(|tool| &**tool);
    let mut bases: Vec<_> =
        tools().filter_map(|tool| Some(tool.http.as_ref()?.base_path.as_str())).collect();
    bases.dedup();
    let prefixed_route = bases.into_iter().filter(|base| !base.is_empty()).find_map(|base| {
        let rest = path.strip_prefix(base.trim_start_matches('/'))?;
        let base_tools =
            tools().filter(|tool| tool.http.as_ref().is_some_and(|o| o.base_path == base));
        (rest.is_empty() || rest.starts_with('/'))
            .then(|| tool::find_route(base_tools, method, rest))?
    });
    prefixed_route.or_else(|| tool::find_route(tools(), method, path))
}

/// Builds a 404 or 405 with the outcome header, which distinguishes it from a mocked error.
fn build_no_operation_response(
    tool_registry: &ToolRegistry,
    method: &Method,
    path: &str,
) -> Response {
    let allowed: Vec<_> = METHODS
        .into_iter()
        .filter(|method| find_route(tool_registry, method, path).is_some())
        .collect();
    let (outcome_header, allowed) = ([(headers::OUTCOME_HEADER, "invalid")], allowed.join(", "));
    if !allowed.is_empty() {
        let detail = format!("/{path} allows {allowed}, not {method}");
        let problem = Problem::new(StatusCode::METHOD_NOT_ALLOWED, detail);
        return (outcome_header, [(header::ALLOW, allowed)], problem).into_response();
    }
    let mut paths = tool_registry
        .tools
        .values()
        .filter_map(|tool| Some(tool.http.as_ref()?.path.as_str()))
        .peekable();
    let hint = match paths.peek() {
        Some(_) => suggest_name(&format!("/{path}"), paths),
        None => Some("put an OpenAPI document in tools/, and start a new run".into()),
    };
    let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
    let detail = format!("the run has no operation {method} /{path}{hint}");
    (outcome_header, Problem::new(StatusCode::NOT_FOUND, detail)).into_response()
}
