//! Logs the reply of an agent whose loop runs outside Mockwright.

use std::sync::Arc;

use crate::{
    agent::wire::EMPTY_REPLY,
    engine::{EngineError, Event, ModelTurn, Run},
};

/// Logs `text` as the agent's reply, unless it duplicates the last model turn. Returns the model
/// turn that contains the reply.
pub async fn record_reply(run: &Run, text: &str) -> Result<Arc<ModelTurn>, EngineError> {
    let (state, text) = (run.lock_open_state().await?, text.trim());
    let is_same_reply = |turn: &&Arc<ModelTurn>| {
        !turn.model.is_empty()
            && turn.calls.is_empty()
            && (text.is_empty() || turn.text.trim() == text)
    };
    if let Some(turn) = state.conversation.get_latest_turn().filter(is_same_reply) {
        return Ok(turn.clone());
    }
    let cut_off = text.is_empty().then(|| EMPTY_REPLY.to_owned());
    let turn = Arc::new(ModelTurn { text: text.to_owned(), cut_off, ..ModelTurn::default() });
    run.commit_event(state, Event::AgentSaid(turn.clone())).await?;
    Ok(turn)
}
