//! The progress of a proxied request, and the conversation items that it adds.

use std::sync::Arc;

use serde_json::Value;

use crate::{
    agent::wire::WireCodec,
    engine::{ModelTurn, Outcome, ProxiedRequest, RequestedCall, State},
};

impl ProxiedRequest {
    /// Whether the last turn is truncated, or must be returned to the client and has only answered
    /// or delegated calls.
    pub fn is_complete(&self, state: &State) -> bool {
        self.turns.last().is_some_and(|turn| {
            let is_resolved = |call| {
                is_delegated_to_client(state, call) || state.find_result_text(call).is_some()
            };
            let is_for_client = turn.calls.is_empty()
                || has_non_function_calls(turn)
                || turn.calls.iter().any(|call| is_delegated_to_client(state, call));
            turn.cut_off.is_some() || is_for_client && turn.calls.iter().all(is_resolved)
        })
    }

    pub fn has_calls(&self) -> bool {
        self.turns.iter().any(|turn| !turn.calls.is_empty() && turn.cut_off.is_none())
    }

    /// Returns the provider's last reply, without the items stored in the turn.
    pub fn get_last_envelope(&self) -> Option<&Value> {
        Some(&self.turns.last()?.relay.as_ref()?.envelope)
    }

    /// Returns the items of each of `turns`, followed by the results of its calls.
    pub fn collect_items(turns: &[Arc<ModelTurn>], wire: &WireCodec, state: &State) -> Vec<Value> {
        let items = turns
            .iter()
            .map(|t| t.items.iter().cloned().chain(Self::collect_results(t, wire, state)));
        items.flatten().collect()
    }

    pub fn collect_results(
        turn: &ModelTurn,
        wire: &WireCodec,
        state: &State,
    ) -> impl Iterator<Item = Value> {
        turn.calls.iter().filter_map(|call| {
            Some(wire.build_tool_result(&call.id, &state.find_result_text(call)?))
        })
    }
}

pub fn is_delegated_to_client(state: &State, call: &RequestedCall) -> bool {
    state.find_answer(call).is_some_and(|answer| answer.outcome == Outcome::Client)
}

/// Whether `turn` calls a non-function tool, which only the client can execute.
fn has_non_function_calls(turn: &ModelTurn) -> bool {
    turn.items.iter().any(|item| item["call_id"].is_string() && item["type"] != "function_call")
}
