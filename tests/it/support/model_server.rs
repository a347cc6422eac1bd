//! A mock OpenAI-compatible server on loopback, with replies scripted by the test.

// Each test area uses only a subset of these helpers.
#![allow(dead_code)]

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::DefaultBodyLimit,
    http::{HeaderMap, Uri},
    response::Response,
};
use mockwright::model::{Model, ModelConnector, ModelSettings};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::loopback;

/// Serves `/chat/completions` and `/responses` until it is dropped.
pub struct ModelServer {
    origin: String,
    received: Arc<Mutex<Vec<ReceivedRequest>>>,
    _server_task: AbortOnDropHandle<()>,
}

#[derive(Clone)]
pub struct ReceivedRequest {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Value,
}

impl ModelServer {
    /// The `--model` value, with `MOCKWRIGHT_BASE_URL` set to [`Self::format_base_url`].
    pub const MODEL: &str = "openai/test";

    pub async fn start(reply: impl FnMut(&Value) -> Reply + Send + 'static) -> Self {
        let (received, reply) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(reply)));
        let log = received.clone();
        let handle_request = move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| {
            let is_responses = uri.path().ends_with("/responses");
            log.lock().push(ReceivedRequest { uri, headers, body: body.clone() });
            (reply.lock())(&body).into_http_response(body, is_responses)
        };
        let app = Router::new().fallback(handle_request).layer(DefaultBodyLimit::disable());
        let (origin, server_task) = loopback::serve_router(app).await;
        Self { origin, received, _server_task: AbortOnDropHandle::new(server_task) }
    }

    /// Starts a server that returns `replies` in order, then repeats the last one.
    pub async fn with_replies(replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: Vec<_> = replies.into_iter().collect();
        Self::start(move |_| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() })
            .await
    }

    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn format_base_url(&self) -> String {
        format!("{}/v1", self.origin)
    }

    /// Returns the bodies of all requests received so far.
    pub fn list_request_bodies(&self) -> Vec<Value> {
        self.received().into_iter().map(|request| request.body).collect()
    }

    pub fn received(&self) -> Vec<ReceivedRequest> {
        self.received.lock().clone()
    }

    /// Creates a connector that routes `openai/NAME` to this server and ignores the process's
    /// environment.
    pub fn create_connector(&self) -> ModelConnector {
        create_connector_with_env(&[("MOCKWRIGHT_BASE_URL", &self.format_base_url())])
    }

    pub fn connect_model(&self) -> Arc<dyn Model> {
        self.create_connector().connect(Self::MODEL).unwrap()
    }
}

/// Creates a connector whose environment contains only `variables`.
pub fn create_connector_with_env(variables: &[(&str, &str)]) -> ModelConnector {
    let variables: std::collections::HashMap<_, _> =
        variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    let environment = Arc::new(move |name: &str| variables.get(name).cloned());
    ModelConnector { environment, ..ModelConnector::new(ModelSettings::default()) }
}

/// The scripted response to one request. A message reports 10 input and 5 output tokens.
#[derive(Clone)]
pub struct Reply {
    content: Content,
    delay: Duration,
}

#[derive(Clone)]
enum Content {
    Message { message: Value, finish_reason: &'static str },
    Raw { status: u16, headers: Vec<(String, String)>, body: String },
}

impl Reply {
    pub fn text(text: impl Into<String>) -> Self {
        Self::message(json!({"content": text.into()}))
    }

    pub fn json(value: Value) -> Self {
        Self::text(value.to_string())
    }

    /// A reply with one tool call per `(name, arguments)` pair. Each call gets a unique id.
    pub fn tool_calls<'n>(calls: impl IntoIterator<Item = (&'n str, Value)>) -> Self {
        let calls = calls.into_iter().map(|(name, arguments)| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let id = format!("call_{}", uuid::Uuid::new_v4().simple());
            json!({"id": id, "type": "function", "function": function})
        });
        Self::message(json!({"content": null, "tool_calls": calls.collect::<Value>()}))
    }

    /// An assistant message in Chat Completions format. `/responses` converts it to output items.
    pub fn message(mut message: Value) -> Self {
        message["role"] = "assistant".into();
        let finish_reason = if message["tool_calls"].is_array() { "tool_calls" } else { "stop" };
        Self { content: Content::Message { message, finish_reason }, delay: Duration::ZERO }
    }

    /// A text reply whose `finish_reason` is `length`.
    pub fn truncated(text: &str) -> Self {
        let message = json!({"role": "assistant", "content": text});
        let content = Content::Message { message, finish_reason: "length" };
        Self { content, delay: Duration::ZERO }
    }

    pub fn refusal(reason: &str) -> Self {
        Self::message(json!({"content": null, "refusal": reason}))
    }

    /// An HTTP error with a numeric code, in the format of llama.cpp and vLLM.
    pub fn error(status: u16, message: &str) -> Self {
        Self::raw(status, &[], json!({"error": {"code": status, "message": message}}))
    }

    pub fn raw(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Self {
        let headers = headers.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect();
        let content = Content::Raw { status, headers, body: body.to_string() };
        Self { content, delay: Duration::ZERO }
    }

    pub fn hang() -> Self {
        Self::text("").with_delay(Duration::from_secs(86_400))
    }

    pub fn with_delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    async fn into_http_response(self, request: Value, is_responses: bool) -> Response {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        let (status, headers, body) = match self.content {
            Content::Raw { status, headers, body } => (status, headers, body),
            Content::Message { message, finish_reason } => {
                let build_body =
                    if is_responses { build_responses_body } else { build_chat_completion };
                (
                    200,
                    Vec::new(),
                    build_body(&request["model"], &message, finish_reason).to_string(),
                )
            }
        };
        let reply = Response::builder().status(status).header("content-type", "application/json");
        headers
            .into_iter()
            .fold(reply, |reply, (k, v)| reply.header(k, v))
            .body(body.into())
            .unwrap()
    }
}

fn build_chat_completion(model: &Value, message: &Value, finish_reason: &str) -> Value {
    json!({
        "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15},
    })
}

fn build_responses_body(model: &Value, message: &Value, finish_reason: &str) -> Value {
    let text = message["content"].as_str();
    let text = text.map(|text| json!({"type": "output_text", "text": text, "annotations": []}));
    let refusal =
        message.get("refusal").map(|reason| json!({"type": "refusal", "refusal": reason}));
    let message_item = text.or(refusal).map(|part| {
        json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
               "content": [part]})
    });
    let calls = message["tool_calls"].as_array().into_iter().flatten().map(|call| {
        json!({"type": "function_call", "id": call["id"], "call_id": call["id"],
               "name": call["function"]["name"], "arguments": call["function"]["arguments"],
               "status": "completed"})
    });
    json!({
        "id": "resp_1", "object": "response", "created_at": 1, "model": model,
        "status": if finish_reason == "length" { "incomplete" } else { "completed" },
        "output": message_item.into_iter().chain(calls).collect::<Value>(),
        "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
    })
}
