//! The messages of the user and the agent in a run.
//!
//! A turn is one user message and the agent's response, which takes one or more model turns.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Outcome, ProxiedRequests, state::State};
use crate::{
    json::{self, is_default},
    model::{Api, TokenUsage},
    project::{ChatCall, ChatFunction, ChatMessage, ChatRole},
};

/// One reply of the agent's model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelTurn {
    pub model: String,
    pub api: Api,
    pub text: String,
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<RequestedCall>,
    /// The reply in the provider's native format, including reasoning and signatures, for inclusion
    /// in later requests.
    #[serde(skip_serializing_if = "is_default")]
    pub items: Vec<Value>,
    /// The reason that the reply is incomplete: filtered, truncated or empty.
    #[serde(skip_serializing_if = "is_default")]
    pub cut_off: Option<String>,
    pub usage: TokenUsage,
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub relay: Option<ProxyMetadata>,
}

/// Metadata of the OpenAI-compatible endpoint request that produced a model turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProxyMetadata {
    /// The exchange ID, shared by all model turns of one request and its retries.
    pub exchange: u64,
    /// A fingerprint of the request.
    pub request: u64,
    pub anchor: ConversationPosition,
    /// The provider's response body, without the fields that `ModelTurn` stores.
    pub envelope: Value,
}

/// A position in a client's conversation, as fingerprints of the preceding messages.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConversationPosition {
    pub history: u64,
    pub last: u64,
}

/// A tool call that a model requested.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequestedCall {
    /// The provider's call id, which may be reused in another turn.
    pub id: String,
    /// The call's idempotency key, which is unique within the run.
    pub key: String,
    pub tool: String,
    /// The call's arguments. Invalid JSON is stored as a string, which the gate rejects.
    pub arguments: Value,
}

/// The result of an agent turn.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Turn {
    pub ending: TurnOutcome,
    /// The text of the agent's last message, which may be empty.
    pub text: String,
    /// The reason that the reply is missing or incomplete.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The ids of the stops at which the turn waits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stops: Vec<String>,
}

/// The status of a turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TurnOutcome {
    Replied,
    /// The turn is suspended until all its stops are answered.
    Waiting,
    HandedOff,
    TurnLimit,
    Unanswered,
    ProviderFailed,
    Cancelled,
}

#[derive(Debug, Clone)]
pub enum ConversationMessage {
    User(String),
    Agent(Arc<ModelTurn>),
}

/// The conversation since the run started, excluding the scenario's `messages`.
#[derive(Debug, Default)]
pub struct Conversation {
    pub messages: Vec<ConversationMessage>,
    pub proxied_requests: ProxiedRequests,
    /// The model turn count of the built-in agent loop's open turn. `None` if no turn is open.
    pub open_turn: Option<u32>,
    /// The last turn that ended.
    pub last_turn: Option<Turn>,
    /// Whether the current step contains a user message.
    pub has_user_message_in_step: bool,
}

impl Turn {
    pub fn new(ending: TurnOutcome, text: impl Into<String>) -> Self {
        Self { ending, text: text.into(), reason: None, stops: Vec::new() }
    }

    pub fn with_reason(self, reason: impl ToString) -> Self {
        Self { reason: Some(reason.to_string()), ..self }
    }
}

impl ModelTurn {
    /// Converts the turn to a chat message, without provider-specific items.
    pub fn to_message(&self) -> ChatMessage {
        let call = |call: &RequestedCall| ChatCall {
            id: call.id.clone(),
            function: ChatFunction {
                name: call.tool.clone(),
                arguments: json::to_text(&call.arguments),
            },
        };
        let tool_calls = self.calls.iter().map(call).collect();
        ChatMessage { tool_calls, ..ChatMessage::new(ChatRole::Assistant, &self.text) }
    }
}

impl Conversation {
    /// Returns the agent's last model turn, unless a user message follows it.
    pub fn get_latest_turn(&self) -> Option<&Arc<ModelTurn>> {
        match self.messages.last()? {
            ConversationMessage::Agent(turn) => Some(turn),
            ConversationMessage::User(_) => None,
        }
    }

    pub(super) fn append_user_message(&mut self, text: String) {
        self.messages.push(ConversationMessage::User(text));
        self.has_user_message_in_step = true;
    }

    pub(super) fn append_agent_turn(&mut self, turn: Arc<ModelTurn>) {
        self.proxied_requests.index_turn(&turn);
        self.messages.push(ConversationMessage::Agent(turn));
        self.open_turn = self.open_turn.map(|turns| turns + 1);
    }

    pub(super) fn end_turn(&mut self, turn: Turn) {
        (self.open_turn, self.last_turn) = (None, Some(turn));
    }
}

impl State {
    /// Whether the run is open and has an unfinished agent turn.
    pub fn is_in_turn(&self) -> bool {
        self.ended.is_none() && self.conversation.open_turn.is_some()
    }

    pub fn find_answer(&self, call: &RequestedCall) -> Option<&super::Answer> {
        self.answers_by_key.get(&call.key).map(|(_, answer)| answer)
    }

    /// Returns the result text that the agent receives for `call`, or `None` if `call` has no
    /// answer yet.
    pub fn find_result_text(&self, call: &RequestedCall) -> Option<String> {
        let answer = self.find_answer(call)?;
        let answered =
            !matches!(answer.outcome, Outcome::Waiting | Outcome::Unanswered | Outcome::Client);
        answered.then(|| answer.to_agent_text())
    }

    /// Returns the full conversation, including the scenario's `messages` and tool results.
    pub fn list_messages(&self) -> Vec<ChatMessage> {
        let mut messages = self.run_config.scenario.messages.clone();
        for message in &self.conversation.messages {
            match message {
                ConversationMessage::User(text) => {
                    messages.push(ChatMessage::new(ChatRole::User, text))
                }
                ConversationMessage::Agent(turn) => {
                    let result = |call: &RequestedCall| {
                        Some(ChatMessage::from_tool_result(&call.id, self.find_result_text(call)?))
                    };
                    messages.push(turn.to_message());
                    messages.extend(turn.calls.iter().filter_map(result));
                }
            }
        }
        messages
    }
}
