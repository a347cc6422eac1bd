//! The scenario file format: one test case and its steps.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Agent, ChatMessage, Expectation, MockSet, NameOr, SimulatedUser, StopRules,
    forms::deserialize_or_default,
};
use crate::{
    clock::{CalendarDuration, ClockTime, IanaTimeZone},
    json::{Object, is_default},
    profile::ReplayedBehavior,
    world::{RecordStore, handler::Script},
};

/// Records by kind, then by id.
pub type Records = IndexMap<String, IndexMap<String, Object>>;

/// One test case. Every key is optional.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Scenario {
    /// The scenario's name. Defaults to the file stem. A named scenario's recordings are saved in
    /// `recordings/`.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// The start time. Defaults to the project's `clock`, the recording's clock, or the start of
    /// today.
    #[serde(skip_serializing_if = "is_default")]
    pub clock: Option<ClockTime>,
    #[serde(skip_serializing_if = "is_default")]
    pub time_zone: Option<IanaTimeZone>,
    /// The state and behaviour of the systems that the tools access, in natural language. If empty,
    /// the happy path is assumed.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub external_systems: String,
    /// If true, `external_systems` lists every record, and no others are generated.
    #[serde(skip_serializing_if = "is_default")]
    pub strict: bool,
    /// If false, a call to a tool with no policy action returns a simulated success if the tool
    /// writes, and is otherwise blocked.
    #[serde(skip_serializing_if = "is_default")]
    pub generate: Option<bool>,
    /// The random seed for faults and sampled values.
    #[serde(skip_serializing_if = "is_default")]
    pub seed: u64,
    /// The profile behaviours (`errors`, `latency`) to apply to generated calls.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub from_profiles: Vec<ReplayedBehavior>,
    /// Values for the agent's prompt and for scripted responses.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub variables: Object,
    /// Tool definitions in any tool file format, in addition to the project's.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub tools: Vec<Value>,
    /// The initial records, by kind and id. A listed kind has no other records.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub records: Records,
    /// Kinds in `records` for which a handler or the model may generate more records.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub open_kinds: Vec<String>,
    /// JavaScript with a `function TOOL(args, db)` handler for each tool it implements.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "Script::is_empty")]
    pub handlers: Script,
    /// Handlers that `mockwright compile` generated from `external_systems`. Editing
    /// `external_systems` disables them.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "Script::is_empty")]
    pub compiled_handlers: Script,
    #[serde(skip_serializing_if = "is_default")]
    pub stop_on: StopRules,
    /// Mock sets, by name from `mocks/` or inline. The first set that answers a call is used.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub mocks: Vec<NameOr<Arc<MockSet>>>,
    /// Tools that run live, regardless of the policy.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub allow_live: Vec<String>,
    /// If true, calls that would run live return a generated result instead.
    #[serde(skip_serializing_if = "is_default")]
    pub no_live: bool,
    /// An agent from `agents/`, as `name` or `name@version`, or inline. By default, the
    /// project's only agent.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<NameOr<Arc<Agent>>>,
    /// The conversation history that precedes the first step.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub messages: Vec<ChatMessage>,
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub steps: Vec<Step>,
    /// A model that sends user messages to the agent after the last of `steps`.
    #[serde(skip_serializing_if = "is_default")]
    pub simulated_user: Option<SimulatedUser>,
    /// Expectations for the whole run.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub expect: Vec<Expectation>,
    /// The current table row, for scripted responses and checks. It is not sent to the agent.
    #[serde(skip_serializing_if = "is_default")]
    pub row: Object,
}

/// One step of a scenario.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// Sets the clock before the step.
    #[serde(skip_serializing_if = "is_default")]
    pub clock: Option<ClockTime>,
    /// Advances the clock before the step.
    #[serde(skip_serializing_if = "is_default")]
    pub advance: Option<CalendarDuration>,
    /// Replaces the scenario's `external_systems` from this step on.
    #[serde(skip_serializing_if = "is_default")]
    pub external_systems: Option<String>,
    /// Replaces the agent from this step on.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<NameOr<Arc<Agent>>>,
    /// Replaces the agent's prompt from this step on.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    /// Calls a tool directly, without an agent.
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<ToolCall>,
    /// The user's message to the agent, sent after the step's `call`, if any.
    #[serde(skip_serializing_if = "is_default")]
    pub user: Option<String>,
    /// Expectations for this step's calls and reply.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub expect: Vec<Expectation>,
    /// A reference reply, from which `mockwright suggest` derives expectations. It is not graded.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_reply: Option<String>,
    /// Mock sets that take precedence over the scenario's `mocks`.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub mocks: Vec<NameOr<Arc<MockSet>>>,
    /// The only tools that may be called during the step.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_tools: Option<Vec<String>>,
}

/// A tool and its arguments.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub tool: String,
    #[serde(default = "default_arguments")]
    pub arguments: Value,
}

fn default_arguments() -> Value {
    Object::new().into()
}

impl Step {
    /// Whether the step replaces `external_systems`, the agent or its prompt.
    pub fn has_edit(&self) -> bool {
        self.external_systems.is_some() || self.agent.is_some() || self.prompt.is_some()
    }
}

impl Scenario {
    /// Builds the initial record store from `records` and `open_kinds`.
    pub fn build_record_store(&self) -> RecordStore {
        RecordStore::new(&self.records).with_open_kinds(&self.open_kinds)
    }

    /// Whether `external_systems` is not blank.
    pub fn has_external_systems(&self) -> bool {
        !self.external_systems.trim().is_empty()
    }
}
