//! Routes that start, list, edit, fork and delete runs, and read their traces.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    App, Body, Caller, Path, Problem, Query, Role, Route, confirmed_routes::ConfirmedRoutes,
    headers::parse_traceparent,
};
use crate::{
    engine::{Engine, ForkOptions, ForkPoint, RunEdit, Trace},
    eval,
    project::{Agent, NameOr, Scenario, StopRules},
    runtime::run_blocking,
    store::{RunFilter, RunSummary},
};

const MAX_PAGE_SIZE: u32 = 1000;

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::post("/api/runs", Role::Contributor, "Start a run", start_run)
            .query::<ConfirmedRoutes>()
            .body::<Scenario>()
            .reply::<NewRun>(201),
        Route::get("/api/runs", Role::Reviewer, "List runs, newest first", list_runs)
            .query::<RunFilter>()
            .reply::<RunList>(200),
        Route::get("/api/runs/{id}", Role::Reviewer, "Read a trace", get_trace).reply::<Trace>(200),
        Route::patch("/api/runs/{id}", Role::Contributor, "Edit a run between turns", edit_run)
            .body::<RunEdit>()
            .reply::<Trace>(200),
        Route::delete("/api/runs/{id}", Role::Contributor, "Delete a run", delete_run)
            .reply_empty(204),
        Route::post("/api/runs/{id}/fork", Role::Contributor, "Fork a run", fork_run)
            .body::<ForkRequest>()
            .reply::<NewFork>(201),
    ]
}

#[derive(Serialize, JsonSchema)]
struct NewRun {
    id: String,
}

#[derive(Serialize, JsonSchema)]
struct RunList {
    runs: Vec<RunSummary>,
}

/// The fork point, which defaults to the end of the run, and the settings to override.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ForkRequest {
    /// The 1-based turn number. The fork copies the events before that turn's user message.
    turn: Option<usize>,
    /// The `seq` of a user message or model turn. The fork copies the events before it.
    before: Option<u64>,
    prompt: Option<String>,
    agent: Option<NameOr<Arc<Agent>>>,
    external_systems: Option<String>,
    stop_on: Option<StopRules>,
}

#[derive(Serialize, JsonSchema)]
struct NewFork {
    id: String,
    /// The next user message in the source run. It has not been sent in the fork.
    next_message: Option<String>,
}

async fn start_run(
    State(app): State<App>,
    caller: Caller,
    headers: HeaderMap,
    Query(confirmed): Query<ConfirmedRoutes>,
    Body(scenario): Body<Scenario>,
) -> Result<(StatusCode, Json<NewRun>), Problem> {
    let run = confirmed.start_run(&app, &caller, scenario).await?;
    run.set_trace_parent(parse_traceparent(&headers)).await?;
    eval::begin_first_step(&run).await?;
    Ok((StatusCode::CREATED, Json(NewRun { id: run.id().to_owned() })))
}

async fn list_runs(
    State(engine): State<Engine>,
    Query(filter): Query<RunFilter>,
) -> Result<Json<RunList>, Problem> {
    let limit = filter.limit.map(|limit| limit.min(MAX_PAGE_SIZE));
    Ok(Json(RunList { runs: engine.list_runs(&RunFilter { limit, ..filter })? }))
}

async fn get_trace(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Response, Problem> {
    let trace = engine.read_trace(&id).await?;
    Ok(run_blocking(|| Json(trace).into_response()))
}

async fn edit_run(
    State(engine): State<Engine>,
    Path(id): Path<String>,
    Body(edit): Body<RunEdit>,
) -> Result<Json<Trace>, Problem> {
    let run = engine.open_run(&id).await?;
    engine.reload_project()?;
    run.apply_edit(edit).await?;
    Ok(Json(run.trace().await?))
}

async fn delete_run(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    engine.delete_run(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn fork_run(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(request): Body<ForkRequest>,
) -> Result<(StatusCode, Json<NewFork>), Problem> {
    let ForkRequest { turn, before, prompt, agent, external_systems, stop_on } = request;
    let point = match (turn, before) {
        (None, None) => ForkPoint::End,
        (Some(turn), None) => ForkPoint::Turn(turn),
        (None, Some(seq)) => ForkPoint::Before(seq),
        _ => return Err(Problem::invalid("`turn` and `before` are mutually exclusive")),
    };
    app.admit_run(&caller, &Scenario::default())?;
    // The fork does not inherit the live authorisation of the source run's author.
    let (source, _) = app.engine().read_run(&id).await?;
    let no_live = app.authorize_scenario(&caller, &source.run_config.scenario).is_err();
    let edit = RunEdit { external_systems, stop_on, agent, prompt };
    let fork = app.engine().fork_run(&id, ForkOptions { point, edit, no_live }).await?;
    let forked = NewFork { id: fork.run.id().to_owned(), next_message: fork.next_message };
    Ok((StatusCode::CREATED, Json(forked)))
}
