//! Routes that sign a browser in and out, and identify the caller.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{AppendHeaders, IntoResponse, Redirect, Response},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    App, Caller, NO_AUTH, Problem, Query, Role, Route,
    access::{end_sessions, start_session},
    pages::negotiate_problem_response,
};

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/me", Role::Reviewer, "Say who the caller is", get_current_caller)
            .reply::<CurrentCaller>(200),
        Route::get("/sign-in", NO_AUTH, "Sign a browser in", sign_in),
        Route::post("/sign-out", NO_AUTH, "Sign a browser out", sign_out),
    ]
}

#[derive(Serialize, JsonSchema)]
struct CurrentCaller {
    name: String,
    role: Role,
    /// Whether the request had a token. Only a loopback server accepts requests without one.
    has_token: bool,
    /// Whether the caller may enable live calls of a tool.
    may_go_live: bool,
}

#[derive(Deserialize)]
struct SignInQuery {
    token: String,
}

async fn get_current_caller(State(app): State<App>, caller: Caller) -> Json<CurrentCaller> {
    let may_go_live = app.is_live_allowed(&caller);
    let Caller { name, role, has_token } = caller;
    Json(CurrentCaller { name: name.into(), role, has_token, may_go_live })
}

/// Starts a session, and redirects to remove the token from the address bar.
async fn sign_in(
    State(app): State<App>,
    headers: HeaderMap,
    Query(query): Query<SignInQuery>,
) -> Result<Response, Problem> {
    let Some(cookies) = start_session(&app, &headers, query.token.trim()).await? else {
        let detail =
            "the `token` of this sign-in link is invalid, expired or revoked; request a new link";
        return Ok(negotiate_problem_response(
            &headers,
            Problem::new(StatusCode::UNAUTHORIZED, detail),
        ));
    };
    Ok(redirect_to_root(cookies))
}

async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result<Response, Problem> {
    Ok(redirect_to_root(end_sessions(&app, &headers).await?))
}

fn redirect_to_root(cookies: Vec<String>) -> Response {
    let cookies = AppendHeaders(cookies.into_iter().map(|cookie| (header::SET_COOKIE, cookie)));
    (cookies, [(header::CACHE_CONTROL, "no-store")], Redirect::to("/")).into_response()
}
