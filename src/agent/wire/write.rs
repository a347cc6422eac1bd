//! Encodes requests, messages and tool results for a provider's API.

use std::sync::Arc;

use serde_json::{Value, json};

use super::ToolNameMap;
use crate::{
    json::Object,
    model::Api,
    project::{ChatCall, ChatMessage, ChatRole},
    tool::Tool,
};

/// Encodes and decodes one API's JSON, and maps tool names to those sent to the provider.
#[derive(Debug, Clone)]
pub struct WireCodec {
    pub api: Api,
    pub names: ToolNameMap,
}

impl WireCodec {
    /// Creates a codec that renames no tools, for a proxied client request.
    pub fn new(api: Api) -> Self {
        Self { api, names: ToolNameMap::default() }
    }

    /// Returns the request key that contains the conversation.
    pub fn get_items_key(&self) -> &'static str {
        match self.api {
            Api::Chat => "messages",
            Api::Responses => "input",
        }
    }

    /// Builds a request body, without the model name and settings.
    pub fn build_request(
        &self,
        prompt: &str,
        mut items: Vec<Value>,
        tools: &[Arc<Tool>],
    ) -> Object {
        let mut body = Object::new();
        match self.api {
            _ if prompt.is_empty() => {}
            Api::Chat => items.insert(0, json!({"role": "system", "content": prompt})),
            Api::Responses => drop(body.insert("instructions".into(), prompt.into())),
        }
        body.insert(self.get_items_key().into(), items.into());
        // The Responses API stores conversations by default. Chat Completions does not, and Gemini
        // rejects the `store` key.
        if self.api == Api::Responses {
            body.insert("store".into(), false.into());
        }
        if !tools.is_empty() {
            body.insert("tools".into(), tools.iter().map(|tool| self.encode_tool(tool)).collect());
        }
        body
    }

    /// Encodes `message` as request items. An empty message yields no items, since providers reject
    /// empty messages.
    pub fn encode_message(&self, message: &ChatMessage) -> Vec<Value> {
        if message.role == ChatRole::Tool {
            let id = message.tool_call_id.as_deref().unwrap_or_default();
            return vec![self.build_tool_result(id, message.as_text())];
        }
        let text = Some(message.as_text()).filter(|text| !text.is_empty());
        let calls: Vec<_> = message.tool_calls.iter().map(|call| self.encode_call(call)).collect();
        if self.api == Api::Chat && !calls.is_empty() {
            return vec![json!({"role": message.role, "content": text, "tool_calls": calls})];
        }
        let text_item = text.map(|text| json!({"role": message.role, "content": text}));
        text_item.into_iter().chain(calls).collect()
    }

    /// Builds the item that contains the result of the call `call_id`.
    pub fn build_tool_result(&self, call_id: &str, content: &str) -> Value {
        match self.api {
            Api::Chat => json!({"role": "tool", "tool_call_id": call_id, "content": content}),
            Api::Responses => {
                json!({"type": "function_call_output", "call_id": call_id, "output": content})
            }
        }
    }

    fn encode_call(&self, ChatCall { id, function }: &ChatCall) -> Value {
        let name = self.names.to_provider_name(&function.name);
        let arguments = normalize_arguments(&function.arguments);
        match self.api {
            Api::Chat => {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
            }
            Api::Responses => {
                json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
            }
        }
    }

    fn encode_tool(&self, tool: &Tool) -> Value {
        let mut function = json!({"name": self.names.to_provider_name(&tool.name)});
        if !tool.description.is_empty() {
            function["description"] = tool.description.as_str().into();
        }
        function["parameters"] = tool.parameters.json().clone();
        if self.api == Api::Chat {
            let mut wrapped = json!({"type": "function"});
            wrapped["function"] = function;
            return wrapped;
        }
        // Without `strict: false`, the Responses API treats optional arguments as required.
        (function["type"], function["strict"]) = ("function".into(), false.into());
        function
    }
}

/// Returns `arguments` as a JSON object, since some providers reject any other value.
pub(super) fn normalize_arguments(arguments: &str) -> String {
    match serde_json::from_str::<Object>(arguments) {
        Ok(_) => arguments.to_owned(),
        Err(_) if arguments.trim().is_empty() => "{}".into(),
        Err(_) => json!({ "invalid_json": arguments }).to_string(),
    }
}
