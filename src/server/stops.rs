//! Routes for reviewers to list, read and answer stops.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{App, Body, Caller, Path, Problem, Query, Role, Route, resume_worker};
use crate::{
    engine::{Engine, StopReview},
    project::{ResponsePreset, ResponseSpec, deserialize_nullable},
    store::StopFilter,
};

const MAX_NAME_CHARS: usize = 100;

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get(
            "/api/stops",
            Role::Reviewer,
            "List the stops that wait, oldest first",
            list_stops,
        )
        .query::<StopFilter>()
        .reply::<StopList>(200),
        Route::get("/api/stops/{id}", Role::Reviewer, "Read a stop", get_stop)
            .reply::<StopReview>(200),
        Route::post("/api/stops/{id}/draft", Role::Reviewer, "Draft an answer", draft_answer)
            .reply::<ResponseSpec>(200),
        Route::post("/api/stops/{id}/answer", Role::Reviewer, "Answer a stop", answer_stop)
            .body::<StopAnswer>()
            .reply::<StopReview>(200),
    ]
}

#[derive(Serialize, JsonSchema)]
struct StopList {
    stops: Vec<StopReview>,
    /// The number of waiting stops across all pages.
    total: u64,
}

/// A reviewer's answer to a stop. Set one of `json`, `text`, `error`, `use` and `engine`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StopAnswer {
    #[serde(deserialize_with = "deserialize_nullable")]
    json: Option<Value>,
    text: Option<String>,
    /// An error message, or the complete error body.
    error: Option<Value>,
    #[serde(rename = "use")]
    ready_made: Option<ResponsePreset>,
    #[schemars(range(min = 200, max = 599))]
    status: Option<u16>,
    /// Whether the engine answers the call as if it had not stopped.
    engine: bool,
    /// Whether to reuse this answer for every matching stop, in this run and in later runs.
    remember: bool,
    /// The reviewer's name. If the request has a token, the token's name is used instead.
    #[schemars(length(max = 100))]
    by: Option<String>,
}

async fn list_stops(
    State(engine): State<Engine>,
    Query(filter): Query<StopFilter>,
) -> Result<Json<StopList>, Problem> {
    let stops = engine.list_reviews(&filter)?;
    Ok(Json(StopList { stops, total: engine.store().count_waiting_stops(filter.run.as_deref())? }))
}

async fn get_stop(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Json<StopReview>, Problem> {
    Ok(Json(engine.get_review(&id).await?))
}

async fn draft_answer(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<Json<ResponseSpec>, Problem> {
    Ok(Json(engine.draft_response(&id).await?))
}

async fn answer_stop(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(answer): Body<StopAnswer>,
) -> Result<Json<StopReview>, Problem> {
    let (engine, by, remember) = (app.engine(), answer.resolve_author(&caller)?, answer.remember);
    engine.decide_stop(&id, &by, answer.into_written_response()?, remember).await?;
    if let Some(run) = engine.apply_stop(&id).await? {
        app.spawn_task(async move { resume_worker::resume_run(&run).await });
    }
    Ok(Json(engine.get_stop(&id)?.into()))
}

impl StopAnswer {
    fn resolve_author(&self, caller: &Caller) -> Result<String, Problem> {
        match self.by.as_deref().map(str::trim).filter(|by| !caller.has_token && !by.is_empty()) {
            Some(by) if by.chars().count() > MAX_NAME_CHARS => Err(Problem::invalid(format!(
                "`by` exceeds the limit of {MAX_NAME_CHARS} characters"
            ))),
            by => Ok(by.unwrap_or(&caller.name).to_owned()),
        }
    }

    /// Converts this answer to a response, or to `None` if `engine` is set.
    fn into_written_response(self) -> Result<Option<ResponseSpec>, Problem> {
        let Self { json, text, error, ready_made, status, engine, .. } = self;
        let response =
            ResponseSpec { json, text, error, ready_made, status, ..ResponseSpec::default() };
        if engine == (response == ResponseSpec::default()) {
            return Ok((!engine).then_some(response));
        }
        Err(Problem::invalid(
            "an answer requires one of `json`, `text`, `error`, `use` and `engine`",
        ))
    }
}
