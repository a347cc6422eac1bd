//! Extracts the JSON value from a Chat Completions response.

use serde_json::Value;

use crate::{
    json,
    model::{Api, Completion, TokenUsage},
    schema::LoweredSchema,
};

pub fn parse_completion(reply: &Value, lowered: &LoweredSchema) -> Completion {
    let choice = &reply["choices"][0];
    let refusal = choice["message"]["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let text = refusal.map_or_else(|| extract_text(&choice["message"]), str::to_owned);
    let value = match choice["finish_reason"].as_str() {
        _ if refusal.is_some() => Err(format!("the model refused: {text}")),
        Some("length") => Err("the reply was truncated at the length limit; write less".into()),
        Some("content_filter") => Err("the provider's content filter stopped the reply".into()),
        _ => parse_json(&text).and_then(|value| lowered.restore_value(value)),
    };
    Completion { text, value, usage: TokenUsage::from_reply(Api::Chat, reply) }
}

fn extract_text(message: &Value) -> String {
    match (&message["tool_calls"][0]["function"]["arguments"], &message["content"]) {
        (Value::Null, Value::Null) => String::new(),
        (Value::Null, Value::Array(parts)) => {
            parts.iter().filter_map(|part| part["text"].as_str()).collect()
        }
        (Value::Null, content) | (content, _) => json::to_text(content),
    }
}

fn parse_json(text: &str) -> Result<Value, String> {
    let text = strip_reasoning(text.trim());
    if text.is_empty() {
        return Err("the reply was empty".into());
    }
    let parsed = serde_json::from_str(text).or_else(|error| match extract_code_block(text) {
        Some(code) => serde_json::from_str(code),
        None => Err(error),
    });
    parsed.map_err(|error| match error.is_eof() {
        true => "the reply was truncated before its JSON ended".into(),
        false => format!("the reply is not JSON ({error}); write one JSON value and nothing else"),
    })
}

/// Strips the leading `<think>` block that some servers leave in a reasoning model's reply.
fn strip_reasoning(text: &str) -> &str {
    let after = text.strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    after.map_or(text, |(_, reply)| reply.trim())
}

/// Returns the text between the first and last code fences, which is invalid JSON if `text`
/// contains several code blocks.
fn extract_code_block(text: &str) -> Option<&str> {
    let (code, _) = text.split_once("```")?.1.rsplit_once("```")?;
    Some(code.strip_prefix("json").or_else(|| code.strip_prefix("JSON")).unwrap_or(code))
}
