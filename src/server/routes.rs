//! Collects every route and builds the router.

use axum::{
    Router,
    http::{HeaderMap, Method, StatusCode, Uri},
    response::Response,
};

use super::{
    App, NO_AUTH, Problem, Route, access::GuardedHandler, definitions, route::build_default_rules,
};

/// Returns each module's routes with their OpenAPI tag.
pub(super) fn list_route_groups() -> Vec<(&'static str, Vec<Route>)> {
    vec![
        ("runs", super::runs::build_routes()),
        ("runs", super::driven::build_routes()),
        ("calls", super::calls::build_routes()),
        ("messages", super::messages::build_routes()),
        ("events", super::events::build_routes()),
        ("stops", super::stops::build_routes()),
        ("compile", super::compile::build_routes()),
        ("mcp", super::mcp::build_routes()),
        ("openai", super::proxy::build_routes()),
        ("rest", super::rest::build_routes()),
        ("tools", definitions::tools::build_routes()),
        ("tools", definitions::tool_versions::build_routes()),
        ("tools", definitions::drift::build_routes()),
        ("forms", super::forms::build_routes()),
        ("agents", definitions::agents::build_routes()),
        ("mock sets", definitions::mock_sets::build_routes()),
        ("mock sets", definitions::cases::build_routes()),
        ("check", definitions::checks::build_routes()),
        ("scenarios", definitions::scenarios::build_routes()),
        ("policy", definitions::policy::build_routes()),
        ("jobs", super::jobs::control::build_routes()),
        ("jobs", super::jobs::results::build_routes()),
        ("session", super::session::build_routes()),
        ("tokens", super::tokens::build_routes()),
        ("pages", super::pages::build_routes()),
        ("server", build_server_routes()),
    ]
}

pub fn build_routes() -> Vec<Route> {
    list_route_groups().into_iter().flat_map(|(_, routes)| routes).collect()
}

/// Builds a router with every route.
pub fn router(app: &App) -> Router {
    build_router(app, build_routes())
}

/// Builds a router with only `routes`.
pub fn build_router(app: &App, routes: impl IntoIterator<Item = Route>) -> Router {
    let add =
        |router: Router<App>, route: Route| router.route(route.path, route.into_method_router());
    let rules = build_default_rules(NO_AUTH);
    routes
        .into_iter()
        .fold(Router::new(), add)
        .fallback(GuardedHandler { handler: handle_unknown_path, rules })
        .method_not_allowed_fallback(GuardedHandler { handler: handle_unsupported_method, rules })
        .with_state(app.clone())
}

fn build_server_routes() -> Vec<Route> {
    vec![
        Route::get("/healthz", NO_AUTH, "Say that the server is up", || async { "ok" })
            .download("text/plain"),
        Route::get("/openapi.json", NO_AUTH, "Describe the API", super::openapi::get_document),
    ]
}

async fn handle_unknown_path(uri: Uri, headers: HeaderMap) -> Response {
    let detail = format!("no route matches {}; /openapi.json lists the routes", uri.path());
    super::pages::negotiate_problem_response(&headers, Problem::new(StatusCode::NOT_FOUND, detail))
}

async fn handle_unsupported_method(method: Method, uri: Uri) -> Problem {
    Problem::new(
        StatusCode::METHOD_NOT_ALLOWED,
        format!("{} does not allow the method {method}", uri.path()),
    )
}
