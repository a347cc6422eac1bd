//! Span attributes: the GenAI semantic conventions, plus the OpenInference keys that Phoenix and
//! Langfuse use to display a span.

use opentelemetry_proto::tonic::common::v1::{AnyValue, KeyValue, any_value};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    engine::{CallRecord, Outcome},
    json,
    model::TokenUsage,
};

/// The size at which content is truncated, since collectors reject oversized requests entirely.
const MAX_CONTENT_BYTES: usize = 64 << 10;

/// A span's attributes.
pub struct SpanAttributes {
    pub pairs: Vec<KeyValue>,
    /// Whether user, tool and model content may be exported.
    include_content: bool,
}

impl SpanAttributes {
    pub fn new(run: &str, include_content: bool) -> Self {
        let empty = Self { pairs: Vec::new(), include_content };
        empty.with_attribute("gen_ai.conversation.id", run).with_attribute("session.id", run)
    }

    pub fn with_run(self, name: &str) -> Self {
        self.with_operation("invoke_agent", "AGENT").with_attribute("gen_ai.agent.name", name)
    }

    pub fn with_tool_call(self, record: &CallRecord) -> Self {
        let answer = &record.answer;
        let result = (answer.outcome != Outcome::Unanswered).then_some(&answer.result);
        self.with_operation("execute_tool", "TOOL")
            .with_attribute("gen_ai.tool.name", &record.tool)
            .with_attribute("gen_ai.tool.type", "function")
            .with_attribute("gen_ai.tool.call.id", answer.call.to_string())
            .with_attribute("mockwright.outcome", answer.outcome)
            .with_attribute("mockwright.source", answer.source)
            .with_attribute("mockwright.status", answer.status)
            .with_content(["gen_ai.tool.call.arguments", "input.value"], &record.arguments)
            .with_content(["gen_ai.tool.call.result", "output.value"], result)
            .with_content(["mockwright.decided_by"], &answer.decided_by)
            .with_content(["mockwright.reason"], &answer.reason)
    }

    /// Adds the attributes of a chat span. `model` has the form `provider/name`.
    pub fn with_chat(self, model: &str, purpose: &str, usage: TokenUsage) -> Self {
        let (provider, model) = model.split_once('/').unwrap_or(("mockwright", model));
        // The semantic conventions use different names for these two providers.
        let provider = match provider {
            "gemini" => "gcp.gemini",
            "azure" => "azure.ai.openai",
            other => other,
        };
        self.with_operation("chat", "LLM")
            .with_attribute("gen_ai.provider.name", provider)
            .with_attribute("gen_ai.request.model", model)
            .with_attribute("gen_ai.usage.input_tokens", usage.input_tokens)
            .with_attribute("gen_ai.usage.output_tokens", usage.output_tokens)
            .with_attribute("mockwright.purpose", purpose)
    }

    /// Adds an attribute, unless `value` is null.
    pub fn with_attribute(mut self, key: &str, value: impl Serialize) -> Self {
        self.pairs.extend(build_key_value(key, value));
        self
    }

    pub fn with_content<const N: usize>(self, keys: [&str; N], value: impl Serialize) -> Self {
        let value =
            self.include_content.then(|| json::to_value(&value)).filter(|value| !value.is_null());
        let Some(text) = value.as_ref().map(json::to_text) else { return self };
        let text = &text[..text.floor_char_boundary(MAX_CONTENT_BYTES)];
        keys.into_iter().fold(self, |attributes, key| attributes.with_attribute(key, text))
    }

    fn with_operation(self, name: &str, kind: &str) -> Self {
        self.with_attribute("gen_ai.operation.name", name)
            .with_attribute("openinference.span.kind", kind)
    }
}

/// Builds a one-part text message for `gen_ai.input.messages` or `gen_ai.output.messages`.
pub fn build_message(role: impl Serialize, text: &str) -> Value {
    json!({"role": role, "parts": [{"type": "text", "content": text}]})
}

pub fn build_key_value(key: &str, value: impl Serialize) -> Option<KeyValue> {
    let value = match json::to_value(&value) {
        Value::Null => return None,
        value => value.as_i64().map_or_else(
            || any_value::Value::StringValue(json::to_text(&value)),
            any_value::Value::IntValue,
        ),
    };
    let value = Some(AnyValue { value: Some(value) });
    Some(KeyValue { key: key.to_owned(), value, ..KeyValue::default() })
}
