//! A run's in-memory state. Only events modify the state, so it can be rebuilt from the log.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use indexmap::IndexMap;
use jiff::{Timestamp, ZonedDateTime, tz::TimeZone};
use serde_json::Value;

use super::{
    Answer, CallRecord, CaseRef, Conversation, Event, Outcome, RunConfig, RunStartData, Verdict,
    gate::ApprovalGrants, retry::UndeliveredCall,
};
use crate::{
    clock::{self, ClockTime},
    generate::{CallLog, RecordingScope, RunContext, RunInputs},
    json::{self, Object},
    project::{NameOr, Step, ToolCall},
    tool::Tool,
    world::{
        BoundCall, RecordStore, ToolBindings,
        handler::{ArgumentCounter, Script},
    },
};

/// The state that determines a run's next answer.
#[derive(Debug)]
pub struct State {
    pub run_config: RunConfig,
    pub record_store: RecordStore,
    pub variables: Object,
    pub conversation: Conversation,
    /// The sequence number of the last event.
    pub seq: u64,
    /// The number of the last call.
    pub calls: u64,
    pub step: Option<usize>,
    /// Whether the engine, rather than an external caller, executes the scenario's steps.
    pub played: bool,
    pub clock: ClockTime,
    pub time_zone: TimeZone,
    pub ended: Option<Verdict>,
    /// The reason for the first unanswered call.
    pub unanswered: Option<String>,
    /// Stopped calls whose answer is not yet delivered, keyed by call number.
    pub(super) stopped: IndexMap<u64, StoppedCall>,
    /// The call identity hash and the answer for each idempotency key.
    pub(super) answers_by_key: HashMap<String, (u64, Answer)>,
    /// The identity hash and key of each live write that was sent but not answered, by call
    /// number.
    pub(super) unconfirmed: HashMap<u64, (u64, Option<String>)>,
    pub(super) grants: ApprovalGrants,
    /// Answered calls that a retry may match, by call number.
    pub(super) undelivered: IndexMap<u64, UndeliveredCall>,
    pub(super) pending: Vec<ToolCall>,
    pub(super) call_log: CallLog,
    start_clock: ClockTime,
    /// Cached generator inputs, which are invalidated when the scenario or the tools change.
    inputs: OnceLock<RunInputs>,
    counts: HashMap<String, ToolCallCounts>,
    saw_live_answer: bool,
    /// The names of the tools that the agent supplied.
    agent_tool_names: std::collections::HashSet<String>,
    traceparent: Option<super::TraceParent>,
}

#[derive(Debug)]
pub(super) struct StoppedCall {
    pub record: CallRecord,
    /// A reference count of the callers that await the answer.
    pub waiters: Arc<()>,
}

#[derive(Debug, Default)]
struct ToolCallCounts {
    calls: u64,
    by_case: HashMap<CaseRef, usize>,
    by_argument: ArgumentCounter,
}

impl State {
    pub(super) fn new(run_config: RunConfig, started: &RunStartData) -> Self {
        Self {
            conversation: Conversation::default(),
            record_store: run_config.scenario.build_record_store(),
            variables: run_config.scenario.variables.clone(),
            clock: started.clock,
            time_zone: started.time_zone.0.clone(),
            start_clock: started.clock,
            call_log: CallLog::new(started.call_log_bytes),
            run_config,
            seq: 0,
            calls: 0,
            step: None,
            played: false,
            ended: None,
            unanswered: None,
            stopped: IndexMap::new(),
            answers_by_key: HashMap::new(),
            unconfirmed: HashMap::new(),
            grants: ApprovalGrants::default(),
            undelivered: IndexMap::new(),
            pending: Vec::new(),
            inputs: OnceLock::new(),
            counts: HashMap::new(),
            saw_live_answer: false,
            agent_tool_names: Default::default(),
            traceparent: None,
        }
    }

    /// Returns the verdict, or `None` while the run is open and no call is unanswered or waiting.
    pub fn get_verdict(&self) -> Option<Verdict> {
        let waiting = self.iter_waiting_calls().next().is_some();
        self.ended
            .or(self.unanswered.as_ref().map(|_| Verdict::NotGraded))
            .or(waiting.then_some(Verdict::Waiting))
    }

    /// Returns the calls that wait at stops. Empty once the run has ended.
    pub fn iter_waiting_calls(&self) -> impl Iterator<Item = &CallRecord> {
        let records = self.stopped.values().map(|stopped| &stopped.record);
        records.filter(|record| record.answer.outcome == Outcome::Waiting && self.ended.is_none())
    }

    /// Returns the ids of the stops at which calls wait.
    pub fn list_waiting_stops(&self) -> Vec<String> {
        self.iter_waiting_calls().filter_map(|record| record.answer.stop.clone()).collect()
    }

    /// Whether scenario playback or a turn of the built-in agent loop is unfinished.
    pub fn has_unfinished_work(&self) -> bool {
        self.ended.is_none() && (self.played || self.conversation.open_turn.is_some())
    }

    /// Returns the time on the scenario's clock at the system time `system_now`.
    pub fn get_scenario_time(&self, system_now: Timestamp) -> ZonedDateTime {
        self.clock.resolve_time(&system_now.to_zoned_datetime(self.time_zone.clone()))
    }

    /// Returns the span of run `id`, for use as the parent of other spans.
    pub fn get_span(&self, id: &str) -> super::TraceParent {
        super::TraceParent::for_run(id, self.traceparent)
    }

    /// Whether `tool` is new, or changes an agent-supplied definition. Two agents in one program
    /// may define different tools with the same name.
    pub(super) fn accepts_agent_tool(&self, tool: &Tool) -> bool {
        self.run_config.tool_registry.tools.get(&tool.name).is_none_or(|existing_tool| {
            self.agent_tool_names.contains(&tool.name)
                && (existing_tool.parameters != tool.parameters
                    || existing_tool.source != tool.source)
        })
    }

    pub fn get_current_step(&self) -> Option<&Step> {
        self.run_config.scenario.steps.get(self.step?)
    }

    pub fn get_bindings(&self) -> &Arc<ToolBindings> {
        self.run_config.tool_registry.proposed_bindings()
    }

    pub fn build_bound_call<'a>(&'a self, tool: &'a Tool, arguments: &'a Value) -> BoundCall<'a> {
        BoundCall { tool, binding: self.get_bindings().get_binding(&tool.name), arguments }
    }

    /// Returns the one-based ordinal of the next call to `tool`.
    pub fn get_next_ordinal(&self, tool: &str) -> u64 {
        self.counts.get(tool).map_or(0, |counts| counts.calls) + 1
    }

    /// Borrows the record store and the argument counts that the handler of `tool` uses.
    pub(super) fn borrow_handler_state(
        &mut self,
        tool: &str,
    ) -> (&mut RecordStore, &mut ArgumentCounter) {
        (&mut self.record_store, &mut self.counts.entry(tool.to_owned()).or_default().by_argument)
    }

    pub(super) fn count_case_calls(&self, tool: &str, case: &CaseRef) -> usize {
        self.counts
            .get(tool)
            .and_then(|counts| counts.by_case.get(case))
            .copied()
            .unwrap_or_default()
    }

    /// Builds the `RunContext` at time `now`, which contains all inputs to answer generation.
    pub(super) fn to_run_context(&self, now: ZonedDateTime) -> RunContext<'_> {
        let (scenario, tools) = (&self.run_config.scenario, &self.run_config.tool_registry.tools);
        let inputs = self.inputs.get_or_init(|| {
            let key = self.run_config.to_scenario_key(self.format_clock(self.start_clock));
            RunInputs::new(scenario, key, tools, self.run_config.has_handlers())
        });
        RunContext {
            scenario,
            inputs,
            now,
            has_real_time_clock: self.clock == ClockTime::Now,
            has_clock_moved: self.clock != self.start_clock,
            is_driven: !self.played,
            log: &self.call_log,
            store: &self.record_store,
            tools,
            bindings: self.get_bindings(),
            profiles: &self.run_config.snapshot.definitions.profiles,
            scope: RecordingScope {
                scenario_name: scenario.name.as_deref(),
                has_live_data: self.saw_live_answer,
            },
        }
    }

    fn format_clock(&self, clock: ClockTime) -> String {
        let epoch = Timestamp::UNIX_EPOCH.to_zoned_datetime(self.time_zone.clone());
        if clock == ClockTime::Now {
            clock.to_string()
        } else {
            clock::format_rfc3339(&clock.resolve_time(&epoch))
        }
    }

    pub(super) fn apply_event(&mut self, event: &Event) {
        self.seq += 1;
        match event {
            Event::Started(_) => self.log_earlier_messages(),
            Event::Forked { .. } | Event::Asked { .. } | Event::Graded(_) => {}
            Event::Edited { external_systems, stop_on, agent } => {
                let scenario = &mut self.run_config.scenario;
                scenario.agent = agent.clone().map(NameOr::Inline).or(scenario.agent.take());
                scenario.stop_on = stop_on.clone().unwrap_or_else(|| scenario.stop_on.clone());
                if let Some(text) =
                    external_systems.clone().filter(|text| *text != scenario.external_systems)
                {
                    self.call_log.push_scenario_edit(&scenario.external_systems);
                    scenario.external_systems = text;
                    scenario.compiled_handlers = Script::default();
                    self.inputs.take();
                }
            }
            Event::Traced { parent } => self.traceparent = Some(*parent),
            Event::ToolsAdded { tools } => {
                self.agent_tool_names.extend(tools.iter().map(|tool| tool.name.clone()));
                self.run_config.tool_registry = Arc::new(
                    self.run_config
                        .tool_registry
                        .with_tools(tools.clone(), &self.run_config.snapshot.definitions.profiles),
                );
                self.inputs.take();
            }
            Event::AgentConnected | Event::ProxyFailed { .. } => {}
            Event::Played => self.played = true,
            Event::Bound { .. } => {}
            Event::Pending { calls } => self.pending.clone_from(calls),
            Event::Summarized { last_entry, summary } => {
                self.call_log.text.apply_summary(*last_entry, summary);
            }
            &Event::Undelivered { call, identity, answered_at, epoch } => {
                self.undelivered.retain(|_, earlier| !earlier.is_expired(answered_at));
                let callers = Arc::default();
                self.undelivered
                    .insert(call, UndeliveredCall { identity, answered_at, epoch, callers });
            }
            &Event::StepBegan { step, clock } => {
                if clock != self.clock {
                    self.call_log.push_clock_change(&self.format_clock(clock));
                }
                (self.step, self.clock) = (Some(step), clock);
                self.conversation.has_user_message_in_step = false;
            }
            Event::UserSaid { text, brief } => {
                self.call_log.push_user_message(text, brief.as_ref());
                self.conversation.append_user_message(text.clone());
            }
            Event::TurnBegan { .. } => self.conversation.open_turn = Some(0),
            Event::AgentSaid(turn) => self.conversation.append_agent_turn(turn.clone()),
            Event::TurnEnded(turn) => {
                self.pending.clear();
                self.conversation.end_turn(turn.clone());
            }
            Event::Sending { call, tool, arguments, key } => {
                self.calls = self.calls.max(*call);
                self.pending = vec![ToolCall { tool: tool.clone(), arguments: arguments.clone() }];
                self.unconfirmed
                    .insert(*call, (json::derive_seed(&(tool, arguments)), key.clone()));
            }
            Event::Stopped { record, .. } => {
                self.track_call(record);
                self.stopped.insert(
                    record.answer.call,
                    StoppedCall { record: (**record).clone(), waiters: Arc::default() },
                );
            }
            Event::Answered(record) => self.apply_answer(record),
            Event::Delivered { call } => {
                self.stopped.shift_remove(call);
                self.undelivered.shift_remove(call);
            }
            Event::Ended { verdict, .. } => {
                (self.ended, self.pending) = (Some(*verdict), Vec::new())
            }
        }
    }

    fn track_call(&mut self, record: &CallRecord) {
        self.calls = self.calls.max(record.answer.call);
        self.grants.track_call(record);
        // Clears `pending` unless `record` is a mocked answer to the first pending call.
        match self.pending.first().filter(|first| first.tool == record.tool) {
            Some(_) if record.answer.outcome == Outcome::Mocked => drop(self.pending.remove(0)),
            _ => self.pending.clear(),
        }
        // An unanswered call's key is not stored, so that a retry is resolved again.
        if let Some(key) = record.key.clone().filter(|_| {
            record.answer.outcome != Outcome::Unanswered || record.answer.stop.is_some()
        }) {
            self.answers_by_key.insert(
                key,
                (json::derive_seed(&(&record.tool, &record.arguments)), record.answer.clone()),
            );
        }
    }

    fn apply_answer(&mut self, record: &CallRecord) {
        self.track_call(record);
        let answer = &record.answer;
        if let Some(stopped) = self.stopped.get_mut(&answer.call) {
            stopped.record = record.clone();
        }
        match answer.outcome {
            Outcome::Unanswered => {
                let reason = || {
                    format!(
                        "call {} to {} is unanswered: {}",
                        answer.call,
                        record.tool,
                        answer.reason.as_deref().unwrap_or_default()
                    )
                };
                self.unanswered.get_or_insert_with(reason);
            }
            Outcome::Mocked | Outcome::Live | Outcome::Simulated => {
                self.unconfirmed.remove(&answer.call);
                self.saw_live_answer |= answer.outcome == Outcome::Live;
                self.variables.extend(record.hidden.clone());
                self.count_call(record);
                self.log_call(record);
            }
            // The client runs the real tool, so its later calls can contain live data.
            Outcome::Client => {
                self.saw_live_answer = true;
                self.log_call(record);
            }
            Outcome::Blocked | Outcome::Invalid | Outcome::Waiting => {}
        }
    }

    fn count_call(&mut self, record: &CallRecord) {
        let counts = self.counts.entry(record.tool.clone()).or_default();
        counts.calls += 1;
        if self.run_config.has_handlers() {
            counts.by_argument.record_call(&record.arguments);
        }
        if let Some(case) = &record.case {
            *counts.by_case.entry(case.clone()).or_default() += 1;
        }
    }
}
