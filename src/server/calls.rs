//! Routes that call a tool in a run, and wait or poll for the answer to a stopped call.

use std::time::Duration;

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{App, Body, FastJson, Path, Problem, Query, Role, Route, headers::apply_call_headers};
use crate::{
    engine::{Answer, Outcome},
    project::ToolCall,
};

const MAX_WAIT_SECONDS: u64 = 3600;

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::post("/api/runs/{id}/calls", Role::Contributor, "Call a tool", call_tool)
            .header("Idempotency-Key", "Calls with the same key share one answer.")
            .query::<WaitTimeout>()
            .body::<ToolCall>()
            .reply::<Answer>(200)
            .reply::<Answer>(202),
        Route::get(
            "/api/runs/{id}/calls/{call}",
            Role::Contributor,
            "Take a call's answer",
            poll_call,
        )
        .query::<WaitTimeout>()
        .reply::<Answer>(200)
        .reply::<Answer>(202),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct WaitTimeout {
    /// Seconds to wait at a stop before responding with 202. Default: 0. Maximum: 3600.
    wait: u64,
}

impl WaitTimeout {
    pub fn to_duration(&self) -> Duration {
        Duration::from_secs(self.wait.min(MAX_WAIT_SECONDS))
    }

    /// Completes when the timeout elapses or the server shuts down.
    pub async fn wait_until_elapsed(&self, app: &App) {
        app.shutdown().run_until_cancelled(tokio::time::sleep(self.to_duration())).await;
    }
}

/// Responds with 202 if `is_waiting`, and otherwise with 200.
pub(super) fn build_wait_response<T>(is_waiting: bool, body: T) -> (StatusCode, FastJson<T>) {
    (if is_waiting { StatusCode::ACCEPTED } else { StatusCode::OK }, FastJson(body))
}

async fn call_tool(
    State(app): State<App>,
    Path(id): Path<String>,
    Query(timeout): Query<WaitTimeout>,
    headers: HeaderMap,
    Body(call): Body<ToolCall>,
) -> Result<(StatusCode, FastJson<Answer>), Problem> {
    let (run, call) =
        (app.engine().open_run(&id).await?, apply_call_headers(call.into(), &headers));
    let answer = match timeout.wait {
        0 => run.call(call).await?,
        _ => run.call_with_timeout(call, timeout.wait_until_elapsed(&app)).await?,
    };
    Ok(build_wait_response(answer.outcome == Outcome::Waiting, answer))
}

async fn poll_call(
    State(app): State<App>,
    Path((id, call)): Path<(String, u64)>,
    Query(timeout): Query<WaitTimeout>,
) -> Result<(StatusCode, FastJson<Answer>), Problem> {
    let answer = app
        .engine()
        .open_run(&id)
        .await?
        .poll_answer(call, timeout.wait_until_elapsed(&app))
        .await?;
    Ok(build_wait_response(answer.outcome == Outcome::Waiting, answer))
}
