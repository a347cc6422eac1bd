//! Parses a model turn from a raw provider reply.

use std::time::Instant;

use serde_json::{Value, json};

use super::{WireCodec, finish, write::normalize_arguments};
use crate::{
    engine::{MAX_ARGUMENT_DEPTH, ModelTurn, RequestedCall},
    json,
    model::{Api, Model, ModelError, TokenUsage},
};

/// The nesting limit for a reply, which is below the depth that the log can deserialise.
const MAX_REPLY_DEPTH: usize = 100;

/// An error in parsing a provider's reply as a model turn.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ReplyParseError {
    #[error("the response has no message in `choices` or `output`")]
    NoMessage,
    #[error("the response has status `failed`: {0}")]
    Failed(String),
    #[error("the response exceeds the maximum nesting depth of {MAX_REPLY_DEPTH}")]
    TooDeep,
}

impl WireCodec {
    /// Sends `request` to `model`, and returns the parsed turn and the raw reply.
    pub async fn request_turn(
        &self,
        model: &dyn Model,
        request: Value,
        label: &str,
    ) -> Result<(ModelTurn, Value), ModelError> {
        let started = Instant::now();
        let reply = model.forward(self.api, request).await?;
        let (model, duration_ms) = (model.name().to_owned(), started.elapsed().as_millis() as u64);
        match self.parse_turn(&reply, label) {
            Ok(turn) => Ok((ModelTurn { model, duration_ms, ..turn }, reply)),
            Err(error) => Err(ModelError::Unavailable { model, reason: error.to_string() }),
        }
    }

    /// Parses `reply`, leaving `model` and `duration_ms` unset. `label` must be unique in the run:
    /// it prefixes call ids, which providers reuse, to form idempotency keys.
    pub fn parse_turn(&self, reply: &Value, label: &str) -> Result<ModelTurn, ReplyParseError> {
        if json::is_deeper_than(reply, MAX_REPLY_DEPTH) {
            return Err(ReplyParseError::TooDeep);
        }
        let mut turn = match self.api {
            Api::Chat => parse_chat_turn(reply)?,
            Api::Responses => parse_responses_turn(reply)?,
        };
        for item in find_call_items(self.api, &mut turn.items) {
            let call = self.parse_call(item, label, &turn.calls);
            turn.calls.push(call);
        }
        turn.cut_off = finish::find_incomplete_reason(reply, &turn);
        if finish::is_empty(&turn) {
            turn.items.clear();
        }
        Ok(turn)
    }

    /// Parses a call, and repairs an id or arguments in `item` that a provider would reject.
    fn parse_call(
        &self,
        item: &mut Value,
        label: &str,
        previous_calls: &[RequestedCall],
    ) -> RequestedCall {
        let (id_key, function_pointer) = match self.api {
            Api::Chat => ("id", "/function"),
            Api::Responses => ("call_id", ""),
        };
        let number = previous_calls.len() + 1;
        let is_usable =
            |id: &&str| !id.is_empty() && previous_calls.iter().all(|call| call.id != *id);
        let generate_id = || format!("call_{:x}", json::derive_seed(&(label, number)));
        let id = item[id_key].as_str().filter(is_usable).map_or_else(generate_id, str::to_owned);
        let function = item.pointer(function_pointer).unwrap_or(&Value::Null);
        let tool =
            self.names.to_original_name(function["name"].as_str().unwrap_or_default()).to_owned();
        let raw_arguments =
            Some(&function["arguments"]).filter(|raw_arguments| !raw_arguments.is_null());
        let raw_arguments = raw_arguments.map(json::to_text).unwrap_or_default();
        json::set_value(item, &format!("/{id_key}"), id.as_str().into());
        json::set_value(
            item,
            &format!("{function_pointer}/arguments"),
            normalize_arguments(&raw_arguments).into(),
        );
        let key = format!("{label}, call {number}: {id}");
        RequestedCall { id, key, tool, arguments: parse_arguments(raw_arguments) }
    }
}

fn parse_chat_turn(reply: &Value) -> Result<ModelTurn, ReplyParseError> {
    let choice = &reply["choices"][0];
    let mut message = choice["message"].as_object().ok_or(ReplyParseError::NoMessage)?.clone();
    // Servers return null and empty fields in responses, but reject those fields in requests.
    message.retain(|key, value| key == "content" || !value.is_null() && *value != json!([]));
    message.entry("role").or_insert("assistant".into());
    let texts = ["content", "refusal"].map(|key| extract_text(&choice["message"][key]));
    Ok(ModelTurn {
        api: Api::Chat,
        text: texts.concat(),
        items: vec![message.into()],
        usage: TokenUsage::from_reply(Api::Chat, reply),
        ..ModelTurn::default()
    })
}

fn parse_responses_turn(reply: &Value) -> Result<ModelTurn, ReplyParseError> {
    if reply["status"] == "failed" {
        return Err(ReplyParseError::Failed(json::to_text(&reply["error"]["message"])));
    }
    let items = reply["output"].as_array().ok_or(ReplyParseError::NoMessage)?;
    let messages = items.iter().filter(|item| item["type"] == "message");
    Ok(ModelTurn {
        api: Api::Responses,
        text: messages.map(|item| extract_text(&item["content"])).collect::<Vec<_>>().join("\n\n"),
        items: items.clone(),
        usage: TokenUsage::from_reply(Api::Responses, reply),
        ..ModelTurn::default()
    })
}

fn find_call_items(api: Api, items: &mut [Value]) -> Vec<&mut Value> {
    let items = items.iter_mut();
    match api {
        Api::Chat => {
            items.filter_map(|m| m.get_mut("tool_calls")?.as_array_mut()).flatten().collect()
        }
        Api::Responses => items.filter(|item| item["type"] == "function_call").collect(),
    }
}

/// Parses `raw_arguments`. Models send an empty string for a tool without parameters.
fn parse_arguments(raw_arguments: String) -> Value {
    match serde_json::from_str(&raw_arguments) {
        Ok(parsed) if !json::is_deeper_than(&parsed, MAX_ARGUMENT_DEPTH) => parsed,
        _ if raw_arguments.trim().is_empty() => json!({}),
        _ => raw_arguments.into(),
    }
}

/// Returns the text of `content`, which is a string or a list of parts.
pub fn extract_text(content: &Value) -> String {
    let parts = json::as_list(content).iter();
    let parts = parts.filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()));
    content.as_str().into_iter().chain(parts).collect()
}
