//! Builds a run's trace from its event log.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{
    CallRecord, Engine, EngineError, Event, Grading, TimelineEntry, Verdict, state::State,
    timeline::build_timeline,
};
use crate::{
    clock::{self, IanaTimeZone},
    json::Object,
    model::{ModelAttempt, TokenUsage},
    project::{MockSet, Policy, Records, Scenario, ToolCall},
    store::{StoreError, StoredEvent},
    world::RecordChange,
};

/// The calls, messages, records and verdict of one run.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Trace {
    pub id: String,
    pub name: Option<String>,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    /// The run's verdict. Null while the run is open and no call is unanswered or waiting.
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
    pub ended: bool,
    /// Each expectation's verdict, and the cause if the run is not graded.
    pub grading: Grading,
    /// The time on the scenario's clock after the last event.
    pub clock: String,
    pub time_zone: IanaTimeZone,
    /// The calls in execution order. A stopped call is ordered by the time of its answer.
    pub calls: Vec<TracedCall>,
    /// The calls that are awaiting a response from the model or a live tool.
    pub pending: Vec<ToolCall>,
    /// The messages and calls in chronological order.
    pub timeline: Vec<TimelineEntry>,
    /// The remaining events, except `started`.
    pub events: Vec<StoredEvent<Event>>,
    /// Under `strict`, the fields that `external_systems` does not specify.
    pub left_out: Vec<UnspecifiedFields>,
    /// The run's records after the last event.
    pub records: Records,
    /// The records that a write modified without reporting the new values.
    pub stale: Vec<RecordChange>,
    pub variables: Object,
    /// The request count of all models except the agent's. `usage` is their token usage.
    pub model_requests: usize,
    pub usage: TokenUsage,
    /// The request count of the agent's model. `agent_usage` is its token usage.
    pub agent_requests: usize,
    pub agent_usage: TokenUsage,
    pub scenario: Scenario,
    pub snapshot: TraceSnapshot,
}

/// A call record, with its sequence number in the log.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TracedCall {
    #[serde(flatten)]
    pub record: CallRecord,
    pub seq: u64,
    /// The time at which the call was answered.
    #[schemars(with = "String")]
    pub at: Timestamp,
}

/// The mock sets and policy that the run used, regardless of later changes to their files.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct TraceSnapshot {
    pub hash: String,
    /// The mock sets, keyed by name. An inline set's key is its JSON Pointer in the scenario.
    pub mock_sets: IndexMap<String, Arc<MockSet>>,
    pub policy: Policy,
}

/// The result fields of a call that a strict scenario's `external_systems` does not specify.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct UnspecifiedFields {
    pub tool: String,
    pub arguments: Value,
    /// JSON Pointers into the result. Empty if `external_systems` does not describe the call.
    pub fields: Vec<String>,
}

impl Engine {
    /// Reads the trace of run `id`, even if another process holds the run's lease.
    pub async fn read_trace(&self, id: &str) -> Result<Trace, EngineError> {
        let (state, log) = self.read_run(id).await?;
        Ok(Trace::new(id.to_owned(), state, log, self.clock_and_ids().now()))
    }

    /// Reads a run's state and log without acquiring its lease.
    pub async fn read_run(
        &self,
        id: &str,
    ) -> Result<(State, Vec<StoredEvent<Event>>), EngineError> {
        let (engine, id) = (self.clone(), id.to_owned());
        let read = tokio::task::spawn_blocking(move || {
            let mut log = Vec::new();
            let state = engine.replay_log(&id, |stored| log.push(stored.clone()))?;
            Ok((state, log))
        });
        read.await.unwrap_or(Err(StoreError::Interrupted.into()))
    }
}

impl Trace {
    fn new(id: String, state: State, log: Vec<StoredEvent<Event>>, system_now: Timestamp) -> Self {
        let started_at = log.first().map(|first| first.at).unwrap_or_default();
        let (mut calls, events) = split_log(log);
        super::client_call::remove_executed_calls(&mut calls);
        let (agent_requests, agent_usage) = sum_agent_usage(&events);
        let ending = events.iter().find_map(|stored| match &stored.event {
            Event::Ended { reason, .. } => Some(reason.clone()),
            _ => None,
        });
        let attached =
            state.run_config.sets.iter().chain(state.run_config.step_sets.iter().flatten());
        let snapshot = TraceSnapshot {
            hash: state.run_config.snapshot.hash.clone(),
            mock_sets: attached
                .map(|attached| (attached.id.clone(), attached.set.clone()))
                .collect(),
            policy: state.run_config.snapshot.definitions.policy.clone(),
        };
        let mut trace = Self {
            id,
            name: state.run_config.scenario.name.clone(),
            started_at,
            verdict: state.get_verdict(),
            ended: ending.is_some(),
            grading: events.iter().find_map(get_grading).cloned().unwrap_or_default(),
            clock: clock::format_rfc3339(&state.get_scenario_time(system_now)),
            reason: ending.unwrap_or(state.unanswered),
            time_zone: IanaTimeZone(state.time_zone),
            timeline: build_timeline(&state.run_config.scenario.messages, &calls, &events),
            agent_requests,
            agent_usage,
            left_out: collect_unspecified_fields(&calls),
            records: state.record_store.to_records(),
            stale: state.record_store.list_stale_records(),
            pending: state.pending,
            variables: state.variables,
            model_requests: 0,
            usage: TokenUsage::default(),
            scenario: state.run_config.scenario,
            snapshot,
            calls,
            events,
        };
        let call_requests = trace.calls.iter().flat_map(|call| &call.record.generation.requests);
        let usages: Vec<_> = call_requests
            .chain(trace.events.iter().flat_map(get_requests))
            .map(|attempt| attempt.usage)
            .collect();
        trace.add_usage(usages);
        trace
    }

    /// Adds `requests` to `model_requests` and `usage`.
    pub(crate) fn add_usage(&mut self, requests: impl IntoIterator<Item = TokenUsage>) {
        for usage in requests {
            self.model_requests += 1;
            self.usage += usage;
        }
    }

    /// Returns the total token count of all models, including the agent's.
    pub fn count_tokens(&self) -> u64 {
        self.usage.sum_tokens() + self.agent_usage.sum_tokens()
    }
}

fn split_log(log: Vec<StoredEvent<Event>>) -> (Vec<TracedCall>, Vec<StoredEvent<Event>>) {
    let (mut calls, mut events) = (IndexMap::new(), Vec::new());
    for StoredEvent { seq, at, event } in log {
        match event {
            Event::Answered(record) | Event::Stopped { record, .. } => {
                calls.shift_remove(&record.answer.call);
                calls.insert(record.answer.call, TracedCall { record: *record, seq, at });
            }
            Event::Started(_) | Event::Played | Event::Pending { .. } => {}
            Event::Delivered { .. } | Event::Undelivered { .. } => {}
            event => events.push(StoredEvent { seq, at, event }),
        }
    }
    (calls.into_values().collect(), events)
}

fn get_requests(stored: &StoredEvent<Event>) -> &[ModelAttempt] {
    match &stored.event {
        Event::Bound { requests, .. } | Event::Asked { requests } => requests,
        _ => &[],
    }
}

fn sum_agent_usage(events: &[StoredEvent<Event>]) -> (usize, TokenUsage) {
    let (mut requests, mut usage) = (0, TokenUsage::default());
    for stored in events {
        if let Event::AgentSaid(turn) = &stored.event {
            requests += 1;
            usage += turn.usage;
        }
    }
    (requests, usage)
}

fn get_grading(stored: &StoredEvent<Event>) -> Option<&Grading> {
    if let Event::Graded(grading) = &stored.event { Some(grading) } else { None }
}

fn collect_unspecified_fields(calls: &[TracedCall]) -> Vec<UnspecifiedFields> {
    let mut entries = Vec::new();
    for CallRecord { tool, arguments, generation, .. } in calls.iter().map(|call| &call.record) {
        let fields =
            generation.left_out.iter().filter(|pointer| !pointer.is_empty()).cloned().collect();
        let entry = UnspecifiedFields { tool: tool.clone(), arguments: arguments.clone(), fields };
        if !generation.left_out.is_empty() && !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    entries
}
