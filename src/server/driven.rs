//! Routes that advance and end a run whose agent loop the caller drives.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Body, Path, Problem, Role, Route};
use crate::{
    engine::{Engine, EngineError, Grading, Verdict},
    eval::{self, ActiveStep},
};

pub fn build_routes() -> Vec<Route> {
    let role = Role::Contributor;
    vec![
        Route::post("/api/runs/{id}/steps/{number}", role, "Begin a step", advance_to_step)
            .body::<AgentReply>()
            .reply::<ActiveStep>(200),
        Route::post("/api/runs/{id}/end", role, "End and grade a run", end_run)
            .body::<AgentReply>()
            .reply::<RunResult>(200),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct AgentReply {
    /// The agent's reply in the step or run that this request ends.
    reply: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct RunResult {
    id: String,
    verdict: Option<Verdict>,
    reason: Option<String>,
    #[serde(flatten)]
    grading: Grading,
}

async fn advance_to_step(
    State(engine): State<Engine>,
    Path((id, number)): Path<(String, usize)>,
    Body(AgentReply { reply }): Body<AgentReply>,
) -> Result<Json<ActiveStep>, Problem> {
    Ok(Json(eval::advance_to_step(&engine.open_run(&id).await?, number, reply.as_deref()).await?))
}

async fn end_run(
    State(engine): State<Engine>,
    Path(id): Path<String>,
    Body(AgentReply { reply }): Body<AgentReply>,
) -> Result<Json<RunResult>, Problem> {
    let trace = match engine.open_run(&id).await {
        // Another process holds the run's lease, and may have ended the run already.
        Err(conflict @ EngineError::Conflict(_)) => {
            Some(engine.read_trace(&id).await?).filter(|trace| trace.ended).ok_or(conflict)?
        }
        run => eval::end_run(&run?, reply.as_deref()).await?,
    };
    Ok(Json(RunResult { id, verdict: trace.verdict, reason: trace.reason, grading: trace.grading }))
}
