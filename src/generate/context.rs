//! A call that is to be generated, and the run state that its answer depends on.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::ZonedDateTime;
use serde_json::Value;

use super::{
    CallLog, RecordingScope, ScenarioKey, build_error_reply, recordings::RecordingPosition,
};
use crate::{
    json,
    profile::Profile,
    project::{Expectation, Scenario},
    text::collapse_whitespace,
    tool::Tool,
    world::{BoundCall, RecordStore, Reply, ToolBindings},
};

/// The size limit above which the prompt includes only the declared records that a call's arguments
/// reference.
const MAX_RECORDS_BYTES: usize = 128 << 10;
const MAX_TOOL_SUMMARY_CHARS: usize = 160;

/// A call to generate an answer for, with the state of its run.
#[derive(Clone, Copy)]
pub struct CallContext<'a> {
    pub bound_call: BoundCall<'a>,
    pub run: &'a RunContext<'a>,
}

/// The state of the run that makes a call.
pub struct RunContext<'a> {
    pub scenario: &'a Scenario,
    pub inputs: &'a RunInputs,
    pub now: ZonedDateTime,
    /// Whether the scenario sets `clock: now`, in which case answers are not recorded.
    pub has_real_time_clock: bool,
    pub has_clock_moved: bool,
    /// Whether an API client makes the calls, instead of scenario playback.
    pub is_driven: bool,
    pub log: &'a CallLog,
    pub store: &'a RecordStore,
    pub tools: &'a IndexMap<String, Arc<Tool>>,
    pub bindings: &'a ToolBindings,
    pub profiles: &'a IndexMap<String, Profile>,
    pub scope: RecordingScope<'a>,
}

/// Prompt and recording inputs, computed once from a run's scenario and tools.
#[derive(Debug)]
pub struct RunInputs {
    pub key: ScenarioKey,
    pub root_id: u64,
    /// The declared records as JSON, or `None` if they exceed [`MAX_RECORDS_BYTES`].
    pub records: Option<String>,
    /// The name and truncated description of each tool, one per line.
    pub tool_list: String,
    /// The record kinds and fields that the scenario's expectations reference.
    pub expected_kinds: Vec<String>,
    /// Whether the model must report `changes`, because expectations, handlers or bindings read
    /// the records.
    pub needs_changes: bool,
}

impl RunInputs {
    pub fn new(
        scenario: &Scenario,
        key: ScenarioKey,
        tools: &IndexMap<String, Arc<Tool>>,
        has_handlers: bool,
    ) -> Self {
        let step_expectations = scenario.steps.iter().flat_map(|step| &step.expect);
        let checks = step_expectations.chain(&scenario.expect).filter_map(|it| match it {
            Expectation::Checked(check) => Some(check),
            _ => None,
        });
        let (mut expected_kinds, mut is_expected) = (Vec::new(), false);
        for check in checks {
            is_expected |= json::to_string(check).contains("records");
            for (kind, records) in &check.records {
                let fields = records.values().flat_map(|fields| fields.keys().map(String::as_str));
                expected_kinds.push(format!("{kind} ({})", fields.collect::<Vec<_>>().join(", ")));
            }
        }
        let summarize = |tool: &Arc<Tool>| match collapse_whitespace(&tool.description) {
            text if text.is_empty() => tool.name.clone(),
            text => format!("{}: {text:.MAX_TOOL_SUMMARY_CHARS$}", tool.name),
        };
        let is_declared = !scenario.records.is_empty() || !scenario.open_kinds.is_empty();
        let has_bindings = tools.values().any(|tool| tool.binding.is_some());
        Self {
            root_id: key.root_id(),
            key,
            records: Some(json::to_string(&scenario.records))
                .filter(|it| it.len() <= MAX_RECORDS_BYTES),
            tool_list: tools.values().map(summarize).collect::<Vec<_>>().join("\n"),
            expected_kinds,
            needs_changes: is_declared || is_expected || has_handlers || has_bindings,
        }
    }
}

impl<'a> CallContext<'a> {
    pub fn new(run: &'a RunContext<'a>, tool: &'a Tool, arguments: &'a Value) -> Self {
        Self {
            bound_call: BoundCall {
                tool,
                binding: run.bindings.get_binding(&tool.name),
                arguments,
            },
            run,
        }
    }

    /// Returns the key under which the call's answer is recorded.
    pub fn get_position(self) -> RecordingPosition {
        let (log, inputs) = (self.run.log, self.run.inputs);
        RecordingPosition {
            scenario: inputs.key.clone(),
            root_id: inputs.root_id,
            history_hash: log.history.hash(),
            call: log.look_up_call(self.bound_call.tool, self.bound_call.arguments).0,
        }
    }

    pub(super) fn get_profile(self) -> Option<&'a Profile> {
        self.run.profiles.get(&self.bound_call.tool.name)
    }

    pub(super) fn build_error(self, status: u16, message: &str) -> Reply {
        build_error_reply(self.bound_call.tool, self.get_profile(), status, message)
    }
}
