//! The types for a stop, its decision and the engine's stop settings.

use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::task::TaskTracker;

use crate::{
    engine::{CallRecord, Route, Run, state::State},
    json,
    project::{Action, Response, StopRule},
    tool::Tool,
};

/// A waiting call, with the data that any process needs to answer the call.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Stop {
    pub id: String,
    pub run: String,
    pub scenario: Option<String>,
    /// The call's number in its run.
    pub call: u64,
    pub tool: String,
    pub arguments: Value,
    /// The reason that the call stopped.
    pub reason: String,
    pub external_systems: String,
    /// The related records, by kind and id.
    pub records: Value,
    /// The tool's definition, with the schema that a response must satisfy.
    pub definition: Arc<Tool>,
    /// Whether delegating to the engine runs the live tool, unless a mock set answers first.
    pub live: bool,
    /// A fingerprint of the tool, arguments, `external_systems`, declared records and earlier
    /// mutations. It is the key for remembered answers.
    pub likeness: String,
    #[schemars(with = "String")]
    pub stopped_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub deadline: Option<Timestamp>,
    /// The response to serve when the deadline expires. If null, the engine answers.
    pub on_deadline: Option<Response>,
}

/// The decision on a stop. The default is an expired deadline with no `on_deadline` response.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StopDecision {
    /// The reviewer's name. If `None`, no live call is made.
    pub by: Option<String>,
    /// The response to serve. `None` delegates to the remaining stages of the gate.
    pub response: Option<Response>,
    /// The `--on-stop` mode that made the decision, if no reviewer did.
    pub on_stop: Option<OnStop>,
}

/// The behaviour at a stop in an unattended run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum OnStop {
    /// Leave the stop in the queue. The run can be resumed once it is answered.
    #[default]
    Exit,
    /// Wait for a reviewer.
    Wait,
    /// Let the engine answer, though never with a live call.
    Generate,
    /// Leave the call unanswered, so that the run is not graded.
    Fail,
}

/// An engine's settings for stops.
#[derive(Debug, Clone, Default)]
pub struct StopSettings {
    pub on_stop: OnStop,
    /// Whether to ignore remembered answers.
    pub ask_again: bool,
    /// The tracker of webhook delivery tasks, which a process awaits before exiting.
    pub deliveries: TaskTracker,
}

impl Stop {
    pub(in crate::engine) fn new(
        run: &Run,
        state: &State,
        tool: &Arc<Tool>,
        record: &CallRecord,
        rule: &StopRule,
    ) -> Self {
        let (clock_and_ids, scenario) = (run.engine.clock_and_ids(), &state.run_config.scenario);
        let mutations = Vec::from_iter(state.call_log.mutations_hash());
        let stopped_at = clock_and_ids.now();
        let text = &scenario.external_systems;
        Self {
            id: clock_and_ids.new_id(),
            run: run.id().to_owned(),
            scenario: scenario.name.clone(),
            call: record.answer.call,
            tool: tool.name.clone(),
            arguments: record.arguments.clone(),
            reason: rule.format_reason(),
            external_systems: text.clone(),
            records: find_records(state, tool, &record.arguments),
            definition: tool.clone(),
            live: Route::for_tool(&state.run_config, tool, state.get_bindings()).action
                == Action::Live,
            likeness: json::hash_value(&(
                &tool.name,
                &record.arguments,
                text,
                &scenario.records,
                mutations,
            )),
            stopped_at,
            deadline: rule.deadline.and_then(|period| period.add_to_timestamp(stopped_at)),
            on_deadline: rule.on_deadline.clone(),
        }
    }

    pub(super) fn refresh_records(&mut self, state: &State) {
        self.records = find_records(state, &self.definition, &self.arguments);
    }
}

fn find_records(state: &State, tool: &Tool, arguments: &Value) -> Value {
    json::to_value(
        &state.record_store.find_related_records(state.build_bound_call(tool, arguments)),
    )
}

impl StopDecision {
    pub fn format_author(&self) -> String {
        let setting = |mode| format!("--on-stop {}", json::to_variant_name(&mode));
        self.by.clone().or(self.on_stop.map(setting)).unwrap_or_else(|| "the deadline".into())
    }
}

impl OnStop {
    pub(super) fn to_decision(self) -> Option<StopDecision> {
        matches!(self, Self::Generate | Self::Fail)
            .then(|| StopDecision { on_stop: Some(self), ..StopDecision::default() })
    }
}
