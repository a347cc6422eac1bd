//! The `Model` trait and its request, response and error types.

use std::ops::AddAssign;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::schema::Schema;

/// A source of replies: a server, the embedded model or the sampler.
#[async_trait]
pub trait Model: Send + Sync {
    /// Returns the configured model name, such as `openai/gpt-6-luna`.
    fn name(&self) -> &str;

    fn ability(&self) -> ModelCapability;

    /// Generates one reply for the request's schema. The caller validates it.
    async fn complete(&self, request: &Request) -> Result<Completion, ModelError>;

    /// Returns the default API for agents, which may change if the server rejects Chat Completions.
    fn api(&self) -> Api {
        Api::Chat
    }

    /// Sends a raw provider request body, with `model` set to this model, and returns the raw
    /// response. Agent turns use this method.
    async fn forward(&self, _api: Api, _body: Value) -> Result<Value, ModelError> {
        Err(ModelError::ForwardingUnsupported { model: self.name().to_owned() })
    }
}

/// A model's capability level.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelCapability {
    /// Samples values from the schema and ignores the prompt.
    Samples,
    /// Generates plausible values, but does not reliably follow `external_systems`.
    Invents,
    /// Follows `external_systems`.
    #[default]
    Interprets,
}

/// The OpenAI API that an agent's requests use: Chat Completions or Responses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Api {
    #[default]
    Chat,
    Responses,
}

/// A request for one JSON value.
#[derive(Debug, Clone)]
pub struct Request {
    /// The schema's name in the request, such as `answer` or `verdict`.
    pub purpose: &'static str,
    /// The prompt. It must describe the reply's structure, since some servers ignore the schema.
    pub messages: Vec<Message>,
    pub schema: Schema,
    /// The random seed for in-process models.
    pub seed: u64,
    /// The scenario's current time. Sampled dates are close to it.
    pub now: jiff::Timestamp,
}

/// One message of a prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub role: Role,
    pub content: String,
}

/// The author of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    System,
    User,
    Assistant,
}

/// A model's reply to one request.
#[derive(Debug, Clone)]
pub struct Completion {
    /// The raw text of the reply.
    pub text: String,
    /// The parsed reply, or an error if it is not JSON, is truncated or is a refusal. The error is
    /// sent to the model in a repair request.
    pub value: Result<Value, String>,
    pub usage: TokenUsage,
}

/// Token counts, as reported by the model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TokenUsage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Api {
    /// Returns the keys of the input and output token counts in a response's `usage`.
    pub fn get_usage_keys(self) -> [&'static str; 2] {
        match self {
            Self::Chat => ["prompt_tokens", "completion_tokens"],
            Self::Responses => ["input_tokens", "output_tokens"],
        }
    }
}

impl TokenUsage {
    pub fn from_reply(api: Api, reply: &Value) -> Self {
        let count = |key| reply["usage"][key].as_u64().unwrap_or_default();
        let [input_tokens, output_tokens] = api.get_usage_keys().map(count);
        Self { input_tokens, output_tokens }
    }

    pub fn sum_tokens(self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for TokenUsage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
    }
}

/// A failure to get a reply from a model. No variant contains an API key.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ModelError {
    /// The model's name or settings are invalid.
    #[error("{0}")]
    Setup(String),
    #[error("{model} returned HTTP {status}: {message}")]
    Refused { model: String, status: u16, message: String },
    #[error("request to {model} failed: {reason}")]
    Unavailable { model: String, reason: String },
    #[error("`{model}` only answers tool calls; set a capable model, as in `--model openai/NAME`")]
    ForwardingUnsupported { model: String },
}
