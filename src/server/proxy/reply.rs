//! Builds the client's reply: the model's last turn without the calls that the proxy answered.

use serde_json::{Value, json};

use super::exchange::is_delegated_to_client;
use crate::{
    engine::{ModelTurn, ProxiedRequest, State},
    json,
    model::{Api, TokenUsage},
};

/// Keys that a Responses API reply echoes. They are not logged, but restored from the request.
const ECHOED_KEYS: [&str; 2] = ["tools", "instructions"];

/// Returns the part of `reply` that is logged with `turn`, so that a retry gets the same reply.
pub fn build_envelope(api: Api, mut reply: Value, turn: &ModelTurn) -> Value {
    ECHOED_KEYS.iter().for_each(|key| _ = reply.get_mut(key).map(Value::take));
    if !turn.items.is_empty() {
        json::set_value(&mut reply, get_items_pointer(api), Value::Null);
    }
    reply
}

pub fn build_reply(api: Api, request: &Value, exchange: &ProxiedRequest, state: &State) -> Value {
    let (Some(turn), Some(mut reply)) =
        (exchange.turns.last(), exchange.get_last_envelope().cloned())
    else {
        return Value::Null;
    };
    for key in ECHOED_KEYS {
        reply.get_mut(key).into_iter().for_each(|echo| {
            *echo = request.get(key).cloned().unwrap_or(if key == "tools" {
                json!([])
            } else {
                Value::Null
            });
        });
    }
    let is_answered = |id: &Value| {
        turn.calls.iter().any(|call| *id == call.id && !is_delegated_to_client(state, call))
    };
    let mut items = turn.items.clone();
    match (api, items.first_mut()) {
        (_, None) => {}
        (Api::Chat, Some(message)) => {
            let calls = message.get_mut("tool_calls").and_then(Value::as_array_mut);
            calls.into_iter().for_each(|calls| calls.retain(|call| !is_answered(&call["id"])));
            json::set_value(&mut reply, get_items_pointer(api), message.take());
        }
        (Api::Responses, _) => {
            items.retain(|item| !is_answered(&item["call_id"]));
            json::set_value(&mut reply, get_items_pointer(api), items.into());
        }
    }
    add_hidden_usage(api, &mut reply, exchange);
    reply
}

fn get_items_pointer(api: Api) -> &'static str {
    match api {
        Api::Chat => "/choices/0/message",
        Api::Responses => "/output",
    }
}

/// Adds the token usage of the hidden turns to `reply`, since every turn is billed.
fn add_hidden_usage(api: Api, reply: &mut Value, exchange: &ProxiedRequest) {
    let mut hidden = TokenUsage::default();
    exchange.turns.iter().rev().skip(1).for_each(|turn| hidden += turn.usage);
    let [input, output] = api.get_usage_keys();
    let counts = [
        (input, hidden.input_tokens),
        (output, hidden.output_tokens),
        ("total_tokens", hidden.sum_tokens()),
    ];
    for (name, hidden_count) in counts {
        if let Some(count) = reply.get_mut("usage").and_then(|usage| usage.get_mut(name)) {
            *count = count.as_u64().unwrap_or_default().saturating_add(hidden_count).into();
        }
    }
}
