//! Restores the hidden tool turns, which the client never received, into its conversation.
//!
//! Turns are matched by the preceding messages. Matching ignores system prompts, which change at
//! every agent handoff, and the client's message format.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    agent::wire::{self, WireCodec},
    engine::{ConversationPosition, ProxiedRequest, State},
    json,
};

/// The conversation with its hidden turns restored, and the anchor of its last message.
pub struct RestoredHistory {
    pub items: Vec<Value>,
    pub anchor: ConversationPosition,
}

/// Inserts the hidden turns into `items`, except those the provider stores for
/// `previous_response_id`.
pub fn restore_history(
    wire: &WireCodec,
    state: &State,
    items: &[Value],
    previous_response_id: &Value,
) -> RestoredHistory {
    let (mut restored, mut matched_ids) =
        (collect_unsent_results(wire, state, previous_response_id), HashSet::new());
    let mut anchor =
        ConversationPosition { history: json::derive_seed(previous_response_id), last: 0 };
    let (mut is_new, mut replaced_until) = (true, 0);
    for (index, item) in items.iter().enumerate() {
        if is_model_item(item) && std::mem::take(&mut is_new) {
            let reply = &items[index..];
            let reply = &reply[..reply.iter().take_while(|item| is_model_item(item)).count()];
            if let Some(exchange) = find_best_exchange(state, anchor, reply, &matched_ids) {
                matched_ids.insert(exchange.id);
                let copied_count = count_copied_items(exchange, reply);
                let turns = exchange.turns.len() - usize::from(copied_count == 0);
                restored.extend(ProxiedRequest::collect_items(
                    &exchange.turns[..turns],
                    wire,
                    state,
                ));
                replaced_until = index + copied_count;
            }
        }
        restored.extend((index >= replaced_until).then(|| item.clone()));
        if let Some(last) = hash_message(item) {
            (anchor, is_new) = (
                ConversationPosition { history: json::derive_seed(&(anchor.history, last)), last },
                true,
            );
        }
    }
    RestoredHistory { items: restored, anchor }
}

/// Returns the user messages after the last model item.
pub fn collect_new_user_messages(items: &[Value]) -> Vec<String> {
    let start = items.iter().rposition(is_model_item).map_or(0, |index| index + 1);
    let user_items = items[start..].iter().filter(|item| item["role"] == "user");
    user_items
        .map(|item| wire::extract_text(&item["content"]))
        .filter(|text| !text.is_empty())
        .collect()
}

/// Finds the exchange that produced `reply`. A client may truncate its history or edit the reply,
/// so a match on either `anchor` or `reply` is accepted.
fn find_best_exchange<'s>(
    state: &'s State,
    anchor: ConversationPosition,
    reply: &[Value],
    matched_ids: &HashSet<u64>,
) -> Option<&'s ProxiedRequest> {
    let candidates = state.conversation.proxied_requests.list_requests_after_message(anchor.last);
    let (mut best, mut best_score) = (None, (false, false));
    for exchange in candidates.filter(|e| !matched_ids.contains(&e.id) && e.is_complete(state)) {
        match (matches_reply(exchange, reply), exchange.anchor == anchor) {
            (true, true) => return Some(exchange),
            score if score > best_score => (best, best_score) = (Some(exchange), score),
            _ => {}
        }
    }
    best
}

/// Returns the results of the proxy-answered calls in a turn that also had client calls.
fn collect_unsent_results(
    wire: &WireCodec,
    state: &State,
    previous_response_id: &Value,
) -> Vec<Value> {
    let exchange = previous_response_id
        .as_str()
        .and_then(|id| state.conversation.proxied_requests.find_request_by_reply_id(id));
    let last = exchange.filter(|e| e.is_complete(state)).and_then(|exchange| exchange.turns.last());
    last.map(|turn| ProxiedRequest::collect_results(turn, wire, state).collect())
        .unwrap_or_default()
}

/// Whether `reply` is the client's copy of the last turn of `exchange`.
fn matches_reply(exchange: &ProxiedRequest, reply: &[Value]) -> bool {
    let Some(last) = exchange.turns.last() else { return false };
    let is_copy = |item: &Value| {
        let text = wire::extract_text(&item["content"]);
        !text.trim().is_empty() && text.trim() == last.text.trim()
            || item["id"].is_string()
                && last.items.iter().any(|original| original["id"] == item["id"])
    };
    reply.iter().any(is_copy) || count_copied_items(exchange, reply) > 0
}

/// Counts the items of `reply` that copy a turn with calls. The copy lacks the calls that the
/// proxy answered, so the original turn replaces it.
fn count_copied_items(exchange: &ProxiedRequest, reply: &[Value]) -> usize {
    let Some(last) = exchange.turns.last().filter(|turn| !turn.calls.is_empty()) else { return 0 };
    let is_known_call_id = |id: &Value| {
        last.calls.iter().any(|call| *id == call.id)
            || id.is_string() && last.items.iter().any(|item| item["call_id"] == *id)
    };
    let contains_call = |item: &Value| {
        is_known_call_id(&item["call_id"])
            || json::as_list(&item["tool_calls"]).iter().any(|c| is_known_call_id(&c["id"]))
    };
    reply.iter().rposition(contains_call).map_or(0, |index| index + 1)
}

fn is_model_item(item: &Value) -> bool {
    let kind = item["type"].as_str().unwrap_or_default();
    item["role"] == "assistant"
        || matches!(kind, "reasoning" | "item_reference")
        || kind.ends_with("_call")
}

/// Hashes the role and content of `item`. Returns `None` for system prompts and reasoning.
fn hash_message(item: &Value) -> Option<u64> {
    if matches!(item["role"].as_str(), Some("system" | "developer")) || item["type"] == "reasoning"
    {
        return None;
    }
    let call = item.get("tool_call_id").or(item.get("call_id")).filter(|id| !id.is_null());
    let text = call.is_none().then(|| wire::extract_text(&item["content"]));
    Some(json::derive_seed(&(&item["role"], call, text.as_deref().map(str::trim))))
}
