//! Conversation messages in the Chat Completions format.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{NameOr, OneOrMany, ValidationError, forms::deserialize_or_default};
use crate::json::is_default;

/// A conversation message. Unknown keys, which are common in provider logs, are ignored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatMessage {
    pub role: ChatRole,
    /// The message text: a string, or a list of text parts.
    #[serde(default, deserialize_with = "deserialize_content")]
    #[schemars(with = "Option<MessageContent>")]
    pub content: Option<String>,
    #[serde(
        default,
        deserialize_with = "deserialize_or_default",
        skip_serializing_if = "is_default"
    )]
    pub tool_calls: Vec<ChatCall>,
    /// The id of the call that a `tool` message responds to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tool_call_id: Option<String>,
}

/// The role of a message's author. The system prompt is set on the agent instead.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatRole {
    User,
    Assistant,
    Tool,
}

/// A call in an assistant's message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatCall {
    pub id: String,
    pub function: ChatFunction,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatFunction {
    pub name: String,
    /// The arguments as a JSON string.
    pub arguments: String,
}

type MessageContent = OneOrMany<NameOr<TextPart>>;

#[derive(Deserialize, JsonSchema)]
struct TextPart {
    text: String,
}

fn deserialize_content<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    let text = |part| match part {
        NameOr::Name(text) | NameOr::Inline(TextPart { text }) => text,
    };
    let parts = MessageContent::deserialize(deserializer)?.0;
    Ok(parts.into_iter().map(text).reduce(|all, next| all + "\n" + &next))
}

impl ChatMessage {
    pub fn new(role: ChatRole, text: impl Into<String>) -> Self {
        Self { role, content: Some(text.into()), tool_calls: Vec::new(), tool_call_id: None }
    }

    pub fn from_tool_result(call_id: &str, text: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call_id.to_owned()), ..Self::new(ChatRole::Tool, text) }
    }

    pub fn as_text(&self) -> &str {
        self.content.as_deref().unwrap_or_default()
    }

    /// Rejects `messages` with unpaired tool calls or results, as a provider would.
    pub fn validate_messages(messages: &[Self]) -> Result<(), ValidationError> {
        let mut pending_ids: Vec<&String> = Vec::new();
        for (index, message) in messages.iter().enumerate() {
            let build_error = |text: &str| Err(ValidationError::new(format!("/{index}"), text));
            if message.role == ChatRole::Tool {
                match pending_ids.iter().position(|id| Some(*id) == message.tool_call_id.as_ref()) {
                    Some(answered) => drop(pending_ids.remove(answered)),
                    None => {
                        return build_error("`tool_call_id` matches no pending tool call");
                    }
                }
            } else if !pending_ids.is_empty() {
                break;
            } else if message.content.is_none() && message.tool_calls.is_empty() {
                return build_error("a message must have `content` or `tool_calls`");
            } else {
                pending_ids.extend(message.tool_calls.iter().map(|call| &call.id));
            }
        }
        pending_ids.first().map_or(Ok(()), |id| {
            Err(ValidationError::new("", format!("tool call `{id}` is not followed by its result")))
        })
    }
}
