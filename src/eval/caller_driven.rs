//! Advances and ends a run whose agent loop is driven by an external caller.

use schemars::JsonSchema;
use serde::Serialize;

use super::{grade::finalize_run, play::build_step_call_key};
use crate::{
    agent::external::record_reply,
    engine::{Answer, Call, EngineError, Event, Run, Trace},
};

/// The current step of a caller-driven run.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ActiveStep {
    /// The 1-based step number.
    pub step: usize,
    pub step_count: usize,
    /// The user's message, which the caller passes to its agent.
    pub user: Option<String>,
    /// The answer to the step's `call`.
    pub answer: Option<Answer>,
}

/// Applies the first step's mocks, clock and `allow_tools`. A step with a `call` is deferred to
/// [`advance_to_step`], since starting a run must not call a tool.
pub async fn begin_first_step(run: &Run) -> Result<(), EngineError> {
    let can_begin = run
        .lock_state()
        .await
        .run_config
        .scenario
        .steps
        .first()
        .is_some_and(|step| step.call.is_none());
    if can_begin { run.begin_step(0).await } else { Ok(()) }
}

/// Advances to the 1-based step `number`, and executes its `call`. `reply` is the agent's reply in
/// the previous step. Idempotent for the current step.
pub async fn advance_to_step(
    run: &Run,
    number: usize,
    reply: Option<&str>,
) -> Result<ActiveStep, EngineError> {
    check_caller_driven(run).await?;
    let _turn_lock = run.turn_locks().agent_turn.lock().await;
    let (step, step_count, current_number) = {
        let state = run.lock_idle_state().await?;
        let steps = &state.run_config.scenario.steps;
        let step = number.checked_sub(1).and_then(|index| steps.get(index));
        let step = step.ok_or_else(|| EngineError::not_found("step", &number.to_string()))?;
        (step.clone(), steps.len(), state.step.map_or(0, |index| index + 1))
    };
    if number == current_number + 1 {
        record_optional_reply(run, reply).await?;
        run.begin_step(current_number).await?;
    } else if number != current_number {
        return Err(EngineError::Conflict(format!(
            "step {number} is out of order: the run has begun {current_number} of {step_count} steps"
        )));
    }
    let answer = match step.call {
        Some(call) => {
            Some(run.call(Call::from(call).with_key(build_step_call_key(number - 1))).await?)
        }
        None => None,
    };
    let state = run.lock_open_state().await?;
    if let Some(text) = step.user.clone().filter(|_| !state.conversation.has_user_message_in_step) {
        run.commit_event(state, Event::UserSaid { text, brief: None }).await?;
    }
    Ok(ActiveStep { step: number, step_count, user: step.user, answer })
}

/// Grades and ends the run, with `reply` as the agent's last reply. Idempotent.
pub async fn end_run(run: &Run, reply: Option<&str>) -> Result<Trace, EngineError> {
    check_caller_driven(run).await?;
    // A concurrent request blocks on this lock, so only one judge request is sent.
    let _turn_lock = run.turn_locks().agent_turn.lock().await;
    if run.lock_state().await.ended.is_some() {
        return run.trace().await;
    }
    record_optional_reply(run, reply).await?;
    finalize_run(run).await
}

async fn check_caller_driven(run: &Run) -> Result<(), EngineError> {
    if run.lock_state().await.has_unfinished_work() {
        return Err(EngineError::Conflict(format!(
            "run {} has an agent turn or a scenario in progress; wait for it or cancel the turn",
            run.id()
        )));
    }
    Ok(())
}

async fn record_optional_reply(run: &Run, reply: Option<&str>) -> Result<(), EngineError> {
    match reply {
        Some(text) => record_reply(run, text).await.map(drop),
        None => Ok(()),
    }
}
