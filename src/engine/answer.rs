//! The answer to a tool call, and the call record that the trace stores.

use std::{borrow::Cow, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    generate::GenerationTrace,
    json::{self, Object, is_default},
    project::NearMiss,
    tool::to_output_pointer,
    world::{AnswerEffects, Reply},
};

/// The answer to a tool call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub outcome: Outcome,
    pub source: Source,
    /// Whether the tool returned an error. Always false if `outcome` is `unanswered`, which is not
    /// a tool failure.
    pub is_error: bool,
    pub status: u16,
    /// The result that is returned to the agent.
    pub result: Value,
    /// The one-based call number within the run.
    pub call: u64,
    /// The model, mock case or person that produced the answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub decided_by: Option<String>,
    /// The reason that the call is unanswered, waiting, blocked or invalid.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The id of the stop at which the call waits or waited.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stop: Option<String>,
    /// The tool's response prompt, for the agent to read after the result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub note: Option<String>,
}

/// How a call was resolved.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Mocked,
    Live,
    Simulated,
    Blocked,
    Invalid,
    Waiting,
    Unanswered,
    /// The call was delegated to a client of the OpenAI-compatible endpoint, which executes the
    /// tool.
    Client,
}

/// The component that produced an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Rules,
    BuiltIn,
    Stop,
    Person,
    MockSet,
    Policy,
    Live,
    Handler,
    World,
    Profile,
    Recording,
    Model,
}

/// A stage of the gate, in evaluation order.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum GateStage {
    Rules,
    Stops,
    StepMocks,
    ScenarioMocks,
    AllowLive,
    Policy,
    Default,
}

/// A gate stage that did not resolve the call, and the reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkippedStage {
    pub line: GateStage,
    pub why: Cow<'static, str>,
}

/// Identifies the mock case that answered, so that its calls can be counted.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct CaseRef {
    pub set: String,
    pub index: usize,
}

/// A call, its answer, and the details of how it was resolved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallRecord {
    pub tool: String,
    pub arguments: Value,
    #[serde(flatten)]
    pub answer: Answer,
    /// The caller's idempotency key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub key: Option<String>,
    /// Whether the agent called a tool name that it was not offered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub invented_tool: bool,
    /// Whether the call came through the OpenAI-compatible endpoint, from an agent that can execute
    /// the tool.
    #[serde(default, skip_serializing_if = "is_default")]
    pub proxied: bool,
    /// The caller's W3C trace context.
    #[serde(default, skip_serializing_if = "is_default")]
    pub traceparent: Option<super::TraceParent>,
    /// The gate stage that resolved the call.
    pub line: GateStage,
    #[serde(default, skip_serializing_if = "is_default")]
    pub passed: Vec<SkippedStage>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub case: Option<CaseRef>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub near_misses: Vec<NearMiss>,
    /// Hidden outputs, which are stored in the run's variables and removed from `result`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden: Object,
    /// The 5xx reply that was replaced with an empty result.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Option<Value>")]
    pub masked: Option<Reply>,
    #[serde(flatten)]
    pub effects: AnswerEffects,
    #[serde(flatten)]
    pub generation: GenerationTrace,
    /// The configured delay before the answer is returned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub delay_ms: u64,
    pub duration_us: u64,
}

impl Answer {
    pub(super) fn set_cancelled(&mut self, reason: &str) {
        (self.outcome, self.is_error, self.status) = (Outcome::Blocked, true, 409);
        self.result = serde_json::json!({"error": "The call was cancelled."});
        self.reason = Some(reason.to_owned());
    }

    /// Returns `result` and `note` as the text that the agent's model receives.
    pub fn to_agent_text(&self) -> String {
        let result = json::to_text(&self.result);
        self.note.as_ref().map(|note| format!("{result}\n\n{note}")).unwrap_or(result)
    }
}

impl CallRecord {
    /// Returns the tool's original reply, with hidden outputs and any masked error restored.
    pub fn to_reply(&self) -> Reply {
        let mut result = self.answer.result.clone();
        self.hidden.iter().for_each(|(name, value)| {
            json::set_value(&mut result, &to_output_pointer(name), value.clone())
        });
        self.masked.clone().unwrap_or(Reply { status: self.answer.status, result })
    }

    pub fn get_delay(&self) -> Duration {
        Duration::from_millis(self.delay_ms)
    }
}
