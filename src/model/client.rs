//! Requests a value from a model, validates it, and retries with the validation errors.

use std::time::Instant;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{Message, Model, ModelError, Request, Role, TokenUsage};
use crate::{json::is_default, prompts::PromptTemplates};

const MAX_REPAIRS: usize = 2;

/// One model request, as recorded in the trace.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelAttempt {
    pub purpose: String,
    pub model: String,
    /// The prompt. For a repair request, only the appended messages.
    pub prompt: Vec<Message>,
    pub reply: Option<String>,
    /// The errors for which the reply was rejected.
    #[serde(default, skip_serializing_if = "is_default")]
    pub problems: Vec<String>,
    pub usage: TokenUsage,
    pub duration_ms: u64,
}

/// A model failure, or a reply that is still invalid after all repair requests.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ModelRequestError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("{model} returned no valid reply in {} attempts: {}", MAX_REPAIRS + 1, problems.join("; "))]
    Invalid { model: String, problems: Vec<String> },
}

/// A model client that appends each request to `attempts` for the trace.
pub struct TracedModelClient<'a> {
    pub model: &'a dyn Model,
    pub prompts: &'a PromptTemplates,
    pub attempts: &'a mut Vec<ModelAttempt>,
}

impl TracedModelClient<'_> {
    /// Returns the first reply that `validate` accepts, within `MAX_REPAIRS` repair requests.
    pub async fn request_value<T>(
        &mut self,
        mut request: Request,
        mut validate: impl FnMut(Value) -> Result<T, Vec<String>>,
    ) -> Result<T, ModelRequestError> {
        let (mut prompt, mut problems) = (request.messages.clone(), Vec::new());
        for _ in 0..=MAX_REPAIRS {
            let started = Instant::now();
            let completion = self.model.complete(&request).await;
            let mut attempt = ModelAttempt {
                purpose: request.purpose.to_owned(),
                model: self.model.name().to_owned(),
                prompt,
                reply: completion.as_ref().ok().map(|completion| completion.text.clone()),
                problems: completion.as_ref().err().map(ToString::to_string).into_iter().collect(),
                usage: completion.as_ref().map(|completion| completion.usage).unwrap_or_default(),
                duration_ms: started.elapsed().as_millis() as u64,
            };
            let validated = completion
                .map(|c| (c.text, c.value.map_err(|reason| vec![reason]).and_then(&mut validate)));
            if let Ok((_, Err(errors))) = &validated {
                attempt.problems.clone_from(errors);
            }
            self.attempts.push(attempt);
            let text;
            (text, problems) = match validated? {
                (_, Ok(value)) => return Ok(value),
                (text, Err(problems)) => (text, problems),
            };
            prompt = self.prompts.render_messages("repair", &json!({ "problems": problems }))?;
            // Providers reject an empty message.
            request.messages.extend(
                (!text.trim().is_empty())
                    .then_some(Message { role: Role::Assistant, content: text }),
            );
            request.messages.extend(prompt.clone());
            request.seed = request.seed.wrapping_add(1);
        }
        Err(ModelRequestError::Invalid { model: self.model.name().to_owned(), problems })
    }
}

/// Deserialises `reply` as `T`. The error names the invalid path, for use in a repair prompt.
pub fn parse_reply<T: DeserializeOwned>(reply: Value) -> Result<T, Vec<String>> {
    serde_path_to_error::deserialize(reply).map_err(|error| vec![error.to_string()])
}
