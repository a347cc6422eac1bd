//! The run history that keys recordings: user messages, clock changes and mutations.

use std::collections::VecDeque;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    json::{self, is_default},
    text::truncate_middle,
    tool::{Tool, to_output_pointer},
};

/// The maximum number of retained steps, which are used to write recordings and explain misses.
const MAX_STEPS: usize = 256;
const MAX_STEP_BYTES: usize = 4096;

/// A hash chain over a run's steps, with the latest steps as JSON.
#[derive(Debug, Clone, Default)]
pub struct RunHistory {
    hash: u64,
    steps: VecDeque<HistoryStep>,
}

/// One entry of the hash chain.
#[derive(Debug, Clone)]
pub struct HistoryStep {
    pub previous_hash: u64,
    pub hash: u64,
    json: String,
}

/// Identifies a call among those with the same history.
#[derive(Debug, Clone, Default, PartialEq, Serialize, serde::Deserialize)]
pub struct CallKey {
    pub tool: String,
    /// The canonicalised arguments, without the tool's `ignore_arguments`.
    pub arguments: Value,
    /// Whether the same call was previously answered with `varies`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub repeat: bool,
}

impl CallKey {
    pub fn new(tool: &Tool, arguments: &Value) -> Self {
        let mut arguments = json::canonicalize(arguments);
        for name in &tool.ignore_arguments {
            json::remove_value(&mut arguments, &to_output_pointer(name));
        }
        Self { tool: tool.name.clone(), arguments, repeat: false }
    }

    pub fn hash(&self) -> u64 {
        json::hash_text(&json::to_string(self))
    }

    /// Returns the step that this call adds to the history if it mutates.
    pub fn to_step<'a>(&'a self, status: u16, result: &Value) -> impl Serialize + use<'a> {
        #[derive(Serialize)]
        struct CallStep<'a> {
            tool: &'a str,
            arguments: &'a Value,
            #[serde(skip_serializing_if = "is_default")]
            status: Option<u16>,
            result: Value,
        }
        let status = Some(status).filter(|status| *status >= 400);
        CallStep {
            tool: &self.tool,
            arguments: &self.arguments,
            status,
            result: json::canonicalize(result),
        }
    }
}

impl RunHistory {
    /// Returns the hash of the last step, or 0 if the history is empty.
    pub fn hash(&self) -> u64 {
        self.hash
    }

    /// Returns the retained steps, oldest first.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = &HistoryStep> {
        self.steps.iter()
    }

    /// Whether a step other than a user message was pushed after the step identified by `hash`.
    pub fn has_call_after(&self, hash: u64) -> bool {
        let mut later = self.steps.iter().rev().take_while(|step| step.hash != hash);
        later.any(|step| !step.json.starts_with(r#"{"user""#))
    }

    /// Appends `step`, which must serialise to a JSON object.
    pub fn push(&mut self, step: &impl Serialize) {
        let step = HistoryStep::new(self.hash, step);
        self.hash = step.hash;
        if self.steps.len() == MAX_STEPS {
            self.steps.pop_front();
        }
        self.steps.push_back(step);
    }

    /// Returns the hash that follows `previous_hash` once `step` is pushed.
    pub fn compute_next_hash(previous_hash: u64, step: &impl Serialize) -> u64 {
        HistoryStep::new(previous_hash, step).hash
    }
}

impl HistoryStep {
    fn new(previous_hash: u64, step: &impl Serialize) -> Self {
        let mut json = json::to_string(step);
        let hash = json::hash_text(&format!("{previous_hash:x}{json}"));
        if json.len() > MAX_STEP_BYTES {
            json = json!({"truncated": truncate_middle(&json, MAX_STEP_BYTES / 2)}).to_string();
        }
        Self { previous_hash, hash, json }
    }

    pub fn to_object(&self) -> json::Object {
        serde_json::from_str(&self.json).unwrap_or_default()
    }
}
