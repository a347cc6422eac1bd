//! The event types of a run's log. For backward compatibility with stored logs, only add variants
//! and fields with defaults.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallRecord, Grading, ModelTurn, Stop, Turn};
use crate::{
    clock::{ClockTime, IanaTimeZone},
    json::is_default,
    model::ModelAttempt,
    project::{Agent, Scenario, StopRules, ToolCall},
    tool::{Binding, Tool},
};

/// An entry in a run's event log.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    Started(Box<RunStartData>),
    /// The scenario's `external_systems`, stop rules or agent were replaced.
    Edited {
        external_systems: Option<String>,
        stop_on: Option<StopRules>,
        #[serde(default, skip_serializing_if = "is_default")]
        agent: Option<Arc<Agent>>,
    },
    /// The agent supplied tool definitions. The project's definitions take precedence.
    ToolsAdded {
        tools: Vec<Arc<Tool>>,
    },
    /// The run belongs to an external distributed trace.
    Traced {
        parent: super::TraceParent,
    },
    /// A model corrected the proposed bindings. Occurs only in trace format version 1.
    Bound {
        bindings: IndexMap<String, Binding>,
        requests: Vec<ModelAttempt>,
    },
    /// Scenario playback started. After this event, playback resumes when a stop is answered.
    Played,
    /// A scenario step started. `step` is its zero-based index.
    StepBegan {
        step: usize,
        clock: ClockTime,
    },
    UserSaid {
        text: String,
        /// A simulated user's brief, which replaces `text` in recording keys.
        #[serde(default, skip_serializing_if = "is_default")]
        brief: Option<String>,
    },
    /// The built-in agent loop started to process the last user message. The turn lasts until
    /// `TurnEnded`.
    TurnBegan {
        agent: Option<String>,
    },
    AgentSaid(Arc<ModelTurn>),
    TurnEnded(Turn),
    /// A command or URL agent sent a request to the run during the agent's turn.
    AgentConnected,
    /// A request to the OpenAI-compatible endpoint failed. `request` is the request's fingerprint.
    ProxyFailed {
        request: u64,
        cause: super::NotGradedCause,
        reason: String,
    },
    /// The run was forked. The preceding events were copied from the source `run`, up to `seq`.
    Forked {
        run: String,
        seq: u64,
    },
    /// A live write is about to be sent. The write is never resent, even if no `Answered` event
    /// follows.
    Sending {
        call: u64,
        tool: String,
        arguments: Value,
        key: Option<String>,
    },
    /// `calls` are awaiting a model reply, and are listed in execution order.
    Pending {
        calls: Vec<ToolCall>,
    },
    /// The model summarised the call log up to the entry `last_entry`.
    Summarized {
        last_entry: u64,
        summary: String,
    },
    /// The answer to `call` is not yet delivered. Until a `Delivered` event, an identical call is
    /// treated as a retry. `epoch` is set for a read-only call.
    Undelivered {
        call: u64,
        identity: u64,
        #[schemars(with = "String")]
        answered_at: jiff::Timestamp,
        epoch: Option<u64>,
    },
    Stopped {
        record: Box<CallRecord>,
        stop: Box<Stop>,
    },
    Answered(Box<CallRecord>),
    /// The answer to a stopped or undelivered call was delivered, so an identical call is no
    /// longer a retry.
    Delivered {
        call: u64,
    },
    /// Model `requests` were sent for the simulated user or the judge.
    Asked {
        requests: Vec<ModelAttempt>,
    },
    Graded(Grading),
    Ended {
        verdict: Verdict,
        reason: Option<String>,
    },
}

/// The initial data of a run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RunStartData {
    pub scenario: Scenario,
    /// The hash of the snapshot of the project's definitions.
    pub snapshot: String,
    pub clock: ClockTime,
    pub time_zone: IanaTimeZone,
    /// The model name for each role, so that another process can resume the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub models: IndexMap<String, String>,
    /// The project's `call_log_bytes` setting at the start of the run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call_log_bytes: Option<usize>,
}

/// The result of a run. Variants are ordered by exit code: a later one takes precedence.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Waiting,
    NotGraded,
    Failed,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Waiting => "waiting",
            Self::NotGraded => "not_graded",
            Self::Failed => "failed",
        }
    }
}
