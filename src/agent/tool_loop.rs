//! The tool loop: requests a model turn and answers its calls, until the agent's turn ends.

use std::sync::Arc;

use super::{CallBatchOutcome, answer_calls, model_agent::ModelAgent};
use crate::engine::{Call, EngineError, Event, ModelTurn, Run, Turn, TurnOutcome};

pub(super) async fn run_tool_loop(
    run: &Run,
    model_agent: &ModelAgent,
) -> Result<Turn, EngineError> {
    loop {
        let (latest, turn_count) = {
            let conversation = &run.lock_open_state().await?.conversation;
            (conversation.get_latest_turn().cloned(), conversation.open_turn.unwrap_or_default())
        };
        if let Some(latest) = latest
            && let Some(turn) = process_model_turn(run, model_agent, &latest, turn_count).await?
        {
            return Ok(turn);
        }
        match model_agent.request_turn(run).await {
            Ok(model_turn) => {
                let mut state = run.lock_open_state().await?;
                drop(run.append_event(&mut state, Event::AgentSaid(Arc::new(model_turn))));
            }
            Err(error) => return Ok(Turn::new(TurnOutcome::ProviderFailed, "").with_reason(error)),
        }
    }
}

/// Builds the outcome of a turn that ends with `reply`.
pub(super) fn build_final_turn(reply: &ModelTurn) -> Turn {
    match &reply.cut_off {
        Some(reason) => Turn::new(TurnOutcome::ProviderFailed, &reply.text).with_reason(reason),
        None => Turn::new(TurnOutcome::Replied, &reply.text),
    }
}

/// Answers the calls of `model_turn`. Returns `None` if another model turn is needed.
async fn process_model_turn(
    run: &Run,
    model_agent: &ModelAgent,
    model_turn: &ModelTurn,
    turn_count: u32,
) -> Result<Option<Turn>, EngineError> {
    let agent = &model_agent.agent;
    let turn = |ending| Turn::new(ending, &model_turn.text);
    // The calls of an incomplete reply may have truncated arguments, so they are not executed.
    if model_turn.calls.is_empty() || model_turn.cut_off.is_some() {
        return Ok(Some(build_final_turn(model_turn)));
    }
    let flag_unoffered = |call: Call| Call { unoffered: !model_agent.has_tool(&call.tool), ..call };
    Ok(match answer_calls(run, &model_turn.calls, flag_unoffered).await? {
        CallBatchOutcome::Unanswered(answer) => {
            Some(Turn { reason: answer.reason, ..turn(TurnOutcome::Unanswered) })
        }
        CallBatchOutcome::Waiting(answers) => {
            let stops = answers.into_iter().filter_map(|answer| answer.stop).collect();
            Some(Turn { stops, ..turn(TurnOutcome::Waiting) })
        }
        CallBatchOutcome::All(answers) => {
            let mut succeeded =
                model_turn.calls.iter().zip(answers).filter(|(_, answer)| !answer.is_error);
            let is_hand_off = |tool| agent.hand_off.iter().flatten().any(|name| name == tool);
            match succeeded.find(|(call, _)| is_hand_off(&call.tool)) {
                Some((call, _)) => Some(
                    turn(TurnOutcome::HandedOff)
                        .with_reason(format!("the agent called {}", call.tool)),
                ),
                None => (turn_count >= agent.max_turns()).then(|| {
                    let reason = format!(
                        "the agent reached `max_turns` with no reply in {turn_count} model turns"
                    );
                    turn(TurnOutcome::TurnLimit).with_reason(reason)
                }),
            }
        }
    })
}
