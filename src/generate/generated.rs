//! A generated answer with its provenance and trace details.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GeneratedAnswer, ValueOrigins, reply::ReplyRejection};
use crate::{json::is_default, model::ModelAttempt};

/// An answer or an error message, with its provenance and trace details.
#[derive(Debug)]
pub struct GenerationOutcome {
    pub answer: Result<GeneratedAnswer, String>,
    pub provenance: AnswerProvenance,
    pub generation: GenerationTrace,
}

/// The source of a generated answer.
#[derive(Debug, Clone, PartialEq)]
pub enum AnswerProvenance {
    World,
    /// A recorded answer. The value is the name of the model that generated it.
    Recording(String),
    /// A new model reply. The value is the model's name, or `None` if no model was available.
    Model(Option<String>),
}

impl GenerationOutcome {
    pub(super) fn new(
        answer: Result<GeneratedAnswer, ReplyRejection>,
        provenance: AnswerProvenance,
        reasoning: &str,
    ) -> Self {
        let mut generation =
            GenerationTrace { why: reasoning.to_owned(), ..GenerationTrace::default() };
        if let Err(ReplyRejection::Incomplete { left_out, .. }) = &answer {
            generation.left_out.clone_from(left_out);
        }
        Self { answer: answer.map_err(|rejection| rejection.to_string()), provenance, generation }
    }

    pub fn from_error(model: Option<String>, reason: String) -> Self {
        let provenance = AnswerProvenance::Model(model);
        Self { answer: Err(reason), provenance, generation: GenerationTrace::default() }
    }
}

/// The trace details of a generated answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GenerationTrace {
    /// The model's one-line reasoning.
    #[serde(skip_serializing_if = "is_default")]
    pub why: String,
    #[serde(skip_serializing_if = "is_default")]
    pub origins: ValueOrigins,
    /// Under `strict`, pointers to the values that `external_systems` lacks. The empty pointer
    /// means the whole call.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: Vec<String>,
    /// Each model request, including repair requests.
    #[serde(skip_serializing_if = "is_default")]
    pub requests: Vec<ModelAttempt>,
    /// The recording's path in the project.
    #[serde(skip_serializing_if = "is_default")]
    pub recording: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub profile: Option<String>,
}
