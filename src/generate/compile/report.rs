//! The report of a compilation: per-tool results and the items that need manual review.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{model::ModelAttempt, project::ToolCall};

/// The report of one compilation.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CompileReport {
    pub model: String,
    pub tools: Vec<ToolReport>,
    /// The number of probe calls that a second request predicted from `external_systems` alone.
    pub predicted_calls: usize,
    /// Predictions that the code contradicts, where the model justified keeping the code.
    pub upheld: Vec<PredictionMismatch>,
    /// Ids, numbers and dates in `external_systems` that the output lacks. Any entry rejects the
    /// compilation.
    pub missing_values: Vec<String>,
    /// The passages of `external_systems` that the model reports as omitted.
    pub left_out: Vec<UnusedPassage>,
    /// Sentences that neither the records nor the code seem to use.
    pub unused_sentences: Vec<String>,
    pub repairs: usize,
    pub requests: Vec<ModelAttempt>,
}

/// The compilation result for one tool.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ToolReport {
    pub tool: String,
    pub answered_by: ToolAnswerSource,
    pub probe_calls: usize,
    /// The number of probe calls for which the handler called `pass()`.
    pub passed_on: usize,
    /// The errors that prevented the tool from being compiled.
    pub problems: Vec<String>,
}

/// The source of a tool's answers after the compilation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolAnswerSource {
    CompiledHandler,
    ProjectHandler,
    /// The handler failed validation, so the model generates each answer from the same records.
    Model,
}

/// A probe call whose result differs from the prediction.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct PredictionMismatch {
    pub call: usize,
    pub tool: String,
    pub arguments: Value,
    /// The preceding calls in the probe.
    pub after: Vec<ToolCall>,
    pub expected: String,
    /// The model's reason for the prediction.
    pub why: String,
    pub got: String,
    /// The model's justification for leaving the code unchanged.
    pub upheld: Option<String>,
}

/// A passage of `external_systems` that neither the records nor the code use.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct UnusedPassage {
    pub quote: String,
    pub why: String,
}

impl CompileReport {
    /// Whether every tool passed every check.
    pub fn has_passed(&self) -> bool {
        self.tools.iter().all(|tool| tool.problems.is_empty())
    }

    /// Whether at least one tool passed every check.
    pub fn is_accepted(&self) -> bool {
        self.tools.iter().any(|tool| tool.problems.is_empty())
    }
}

impl fmt::Display for PredictionMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tool, arguments, expected, why, got, .. } = self;
        self.after.iter().try_for_each(|it| write!(f, "{} {}, then ", it.tool, it.arguments))?;
        write!(f, "{tool} {arguments} returned {got}, but the prediction was {expected} ({why})")
    }
}
