//! The grading results that are stored in a run's log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Verdict;
use crate::json::is_default;

/// The details of a run's verdict.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Grading {
    pub grades: Vec<Grade>,
    /// The reason that the run was not graded.
    #[serde(skip_serializing_if = "is_default")]
    pub cause: Option<NotGradedCause>,
    /// For a failed run, the model-generated values that the agent received.
    #[serde(skip_serializing_if = "is_default")]
    pub invented: Vec<InventedValue>,
}

/// The verdict on one expectation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Grade {
    pub expectation: String,
    /// The one-based number of the step that contains the expectation.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Option<usize>,
    pub verdict: Verdict,
    pub reason: String,
    /// The judge's evidence, verified to occur in the transcript.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quote: Option<String>,
}

/// The cause of a `not_graded` verdict. No cause is an agent failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NotGradedCause {
    UnansweredCall,
    MissingFact,
    BlockedTool,
    LiveTool,
    SimulatedUser,
    Judge,
    Provider,
    /// A row, a template or an expression is invalid.
    Input,
    Cancelled,
    /// No call matched a required inline mock.
    UnusedMock,
    /// The caller ended the run before its last step.
    SkippedStep,
}

/// A value that a model generated and the scenario did not specify.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct InventedValue {
    pub call: u64,
    pub tool: String,
    pub pointer: String,
    pub value: Value,
}
