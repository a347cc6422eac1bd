//! Starts, resumes and cancels an agent turn, from the user's message to the agent's reply.

use super::{external, model_agent::ModelAgent, tool_loop::run_tool_loop};
use crate::{
    engine::{ConversationMessage, EngineError, Event, Run, State, Turn, TurnOutcome},
    project::ValidationError,
    store::Commit,
};

/// Options for sending a user message.
#[derive(Debug, Clone, Default)]
pub struct ReplyOptions {
    /// A simulated user's brief, which replaces the message text in recording keys.
    pub brief: Option<String>,
}

/// Sends `text` to the run's agent, and runs the turn until it ends or reaches a stop.
///
/// Failures during the turn are reported in its `ending`. `Err` is a configuration or store error.
pub async fn reply(run: &Run, text: &str, options: ReplyOptions) -> Result<Turn, EngineError> {
    // `_commit` is not awaited: later commits are ordered after it, and propagate its failure.
    let (model_agent, _commit) = open_turn(run, text, options).await?;
    run_turn(run, model_agent).await
}

/// Opens a turn without running it. Call [`resume_turn`] to run it.
pub async fn begin_turn(run: &Run, text: &str, options: ReplyOptions) -> Result<(), EngineError> {
    Ok(open_turn(run, text, options).await?.1.await?)
}

/// Resumes the open turn from the log. Returns the last turn if none is open.
pub async fn resume_turn(run: &Run) -> Result<Turn, EngineError> {
    run_turn(run, None).await
}

/// Returns the current or last turn. A turn that is still running is `Waiting` with no stops.
pub async fn get_latest_turn(run: &Run) -> Result<Turn, EngineError> {
    let state = run.lock_state().await;
    if !state.is_in_turn() {
        return get_last_turn(&state);
    }
    let text = state.conversation.get_latest_turn().map_or("", |model_turn| &model_turn.text);
    Ok(Turn { stops: state.list_waiting_stops(), ..Turn::new(TurnOutcome::Waiting, text) })
}

/// Returns an error if the agent cannot run a turn, for example because it has no model.
pub async fn validate_agent(run: &Run) -> Result<(), EngineError> {
    build_model_agent(run, &*run.lock_open_state().await?).map(drop)
}

/// Ends the open turn and withdraws its stops. Completed calls are not rolled back.
pub async fn cancel_turn(run: &Run) -> Result<Turn, EngineError> {
    if run.lock_open_state().await?.conversation.open_turn.is_none() {
        return Err(EngineError::Conflict(format!("run {} has no turn in progress", run.id())));
    }
    run.turn_locks().interrupt.notify_waiters();
    let _turn_guard = run.turn_locks().agent_turn.lock().await;
    close_turn(run, Turn::new(TurnOutcome::Cancelled, "")).await
}

async fn open_turn(
    run: &Run,
    text: &str,
    options: ReplyOptions,
) -> Result<(Option<ModelAgent>, Commit), EngineError> {
    if text.trim().is_empty() {
        return Err(ValidationError::new("", "the user message must not be empty").into());
    }
    let mut state = run.lock_idle_state().await?;
    let agent = state.run_config.get_agent()?;
    let model_agent = build_model_agent(run, &state)?;
    let user_event = Event::UserSaid { text: text.to_owned(), brief: options.brief };
    let user_event = (!is_pending_step_message(&state, text)).then_some(user_event);
    let begin_event = Event::TurnBegan { agent: agent.name.clone() };
    let commit = run.append_events(&mut state, user_event.into_iter().chain([begin_event]));
    Ok((model_agent, commit))
}

/// Whether `text` was already logged as the step's message, when a caller advanced to the step.
fn is_pending_step_message(state: &State, text: &str) -> bool {
    state.conversation.has_user_message_in_step
        && state.get_current_step().is_some_and(|step| step.user.as_deref() == Some(text))
        && matches!(state.conversation.messages.last(), Some(ConversationMessage::User(last)) if last == text)
}

async fn run_turn(run: &Run, model_agent: Option<ModelAgent>) -> Result<Turn, EngineError> {
    let interrupted = run.turn_locks().interrupt.notified();
    let _turn_guard = run.turn_locks().agent_turn.lock().await;
    let (agent, model_agent) = {
        let state = run.lock_state().await;
        if state.conversation.open_turn.is_none() {
            return get_last_turn(&state);
        }
        (
            state.run_config.get_agent()?,
            model_agent
                .map_or_else(|| build_model_agent(run, &state), |existing| Ok(Some(existing)))?,
        )
    };
    let turn_future = async {
        match &model_agent {
            Some(model_agent) => run_tool_loop(run, model_agent).await,
            None => Box::pin(external::run_turn(run, &agent)).await,
        }
    };
    let turn = tokio::select! {
        biased;
        () = interrupted => Turn::new(TurnOutcome::Cancelled, ""),
        turn = turn_future => turn?,
    };
    if turn.ending == TurnOutcome::Waiting { Ok(turn) } else { close_turn(run, turn).await }
}

async fn close_turn(run: &Run, turn: Turn) -> Result<Turn, EngineError> {
    let mut state = run.lock_open_state().await?;
    if state.conversation.open_turn.is_none() {
        return get_last_turn(&state);
    }
    run.withdraw_turn_stops(&mut state);
    run.commit_event(state, Event::TurnEnded(turn.clone())).await?;
    Ok(turn)
}

/// Builds the model-backed agent for `run`. Returns `None` for an external agent.
fn build_model_agent(run: &Run, state: &State) -> Result<Option<ModelAgent>, EngineError> {
    external::check_bypass(&state.run_config)?;
    (!state.run_config.get_agent()?.is_external()).then(|| ModelAgent::new(run, state)).transpose()
}

fn get_last_turn(state: &State) -> Result<Turn, EngineError> {
    let no_turn_error = || EngineError::Conflict("the agent has not finished a turn yet".into());
    state.conversation.last_turn.clone().ok_or_else(no_turn_error)
}
