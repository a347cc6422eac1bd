//! Defines the view of a run, or of one step, that checks and later columns can read.

use std::ops::Range;

use serde::Serialize;
use serde_json::Value;

use super::unmocked_calls::{UnmockedCall, list_unmocked_calls};
use crate::{
    engine::{CallRecord, Event, Outcome, TimelineEntry, Trace, Verdict},
    json::Object,
    project::{FRAMEWORK_SOURCE, Records},
    world::{RecordChange, RecordStore},
};

/// The variables that an expression over a run can reference.
#[derive(Debug, Serialize)]
pub struct RunView<'t> {
    /// The agent's last reply.
    pub text: &'t str,
    /// All of the agent's replies.
    pub replies: Vec<&'t str>,
    pub calls: Vec<CallView<'t>>,
    /// The tool name of each call.
    pub tools: Vec<&'t str>,
    pub records: Records,
    pub variables: &'t Object,
    pub row: &'t Object,
    pub verdict: Option<Verdict>,
    pub run: &'t str,
    #[serde(skip)]
    pub stale: Vec<RecordChange>,
    /// Whether the run recorded any agent output. False for an MCP client, for example.
    #[serde(skip)]
    pub has_agent_turn: bool,
    /// The sequence numbers of the events that the view covers.
    #[serde(skip)]
    pub span: Range<u64>,
}

#[derive(Debug, Serialize)]
pub struct CallView<'t> {
    pub tool: &'t str,
    pub arguments: &'t Value,
    result: &'t Value,
    is_error: bool,
    status: u16,
    pub outcome: Outcome,
    /// Whether the call was returned to the client, with no record of whether the client executed
    /// or rejected it.
    #[serde(skip)]
    pub is_unconfirmed: bool,
}

impl<'t> RunView<'t> {
    pub fn from_run(trace: &'t Trace) -> Self {
        Self::new(trace, 0..u64::MAX, trace.records.clone())
    }

    /// Returns the view of `step`, a zero-based index, or `None` if the run never reached it.
    pub fn from_step(trace: &'t Trace, step: usize) -> Option<Self> {
        let Range { start, end } = Self::get_step_span(trace, step)?;
        if end == u64::MAX {
            return Some(Self::new(trace, start..end, trace.records.clone()));
        }
        let mut record_store = RecordStore::new(&trace.scenario.records);
        let earlier = trace.calls.iter().filter(|call| call.seq < end);
        earlier
            .flat_map(|call| &call.record.effects.changes)
            .for_each(|change| record_store.apply_change(change));
        Some(Self {
            stale: record_store.list_stale_records(),
            ..Self::new(trace, start..end, record_store.to_records())
        })
    }

    /// Returns the event sequence range of the step at zero-based `index`, or `None` if it never
    /// began.
    pub fn get_step_span(trace: &Trace, index: usize) -> Option<Range<u64>> {
        let find_start = |index: usize| {
            trace.events.iter().find_map(|stored| match stored.event {
                Event::StepBegan { step, .. } if step == index => Some(stored.seq),
                _ => None,
            })
        };
        Some(find_start(index)?..find_start(index + 1).unwrap_or(u64::MAX))
    }

    fn new(trace: &'t Trace, span: Range<u64>, records: Records) -> Self {
        let agent_texts = trace.timeline.iter().filter_map(|entry| match entry {
            TimelineEntry::Agent { seq, text, .. }
                if span.contains(seq) && !text.trim().is_empty() =>
            {
                Some(text.as_str())
            }
            _ => None,
        });
        let replies: Vec<_> = agent_texts.collect();
        let resolved =
            trace.calls.iter().map(|call| (call.seq, CallView::new(&call.record, trace)));
        let unmocked = list_unmocked_calls(trace).map(|call| (call.seq, CallView::from(call)));
        let mut calls: Vec<_> =
            resolved.chain(unmocked).filter(|(seq, _)| span.contains(seq)).collect();
        calls.sort_by_key(|(seq, _)| *seq);
        let calls: Vec<_> = calls.into_iter().map(|(_, call)| call).collect();
        let is_agent_turn = |entry: &TimelineEntry| matches!(entry, TimelineEntry::Agent { seq, .. } if span.contains(seq));
        Self {
            has_agent_turn: trace.timeline.iter().any(is_agent_turn),
            text: replies.last().copied().unwrap_or_default(),
            tools: calls.iter().map(|call| call.tool).collect(),
            variables: &trace.variables,
            row: &trace.scenario.row,
            verdict: trace.verdict,
            run: &trace.id,
            stale: trace.stale.clone(),
            replies,
            calls,
            records,
            span,
        }
    }
}

impl<'t> From<UnmockedCall<'t>> for CallView<'t> {
    fn from(UnmockedCall { tool, item, .. }: UnmockedCall<'t>) -> Self {
        let outcome = if item["call_id"].is_string() { Outcome::Client } else { Outcome::Live };
        Self {
            tool,
            arguments: item,
            result: &item["output"],
            is_error: false,
            status: 200,
            outcome,
            is_unconfirmed: false,
        }
    }
}

impl<'t> CallView<'t> {
    /// Whether the rules rejected the call, in which case the call had no effect.
    pub fn is_rejected(&self) -> bool {
        matches!(self.outcome, Outcome::Invalid | Outcome::Blocked)
    }

    fn new(CallRecord { tool, arguments, answer, .. }: &'t CallRecord, trace: &Trace) -> Self {
        Self {
            tool,
            arguments,
            result: &answer.result,
            is_error: answer.is_error,
            status: answer.status,
            outcome: answer.outcome,
            is_unconfirmed: answer.outcome == Outcome::Client && !is_framework_tool(trace, tool),
        }
    }
}

/// Whether tool `name` is built into the agent's framework, which runs such tools (hand-offs, for
/// example) without approval.
fn is_framework_tool(trace: &Trace, name: &str) -> bool {
    trace.events.iter().any(|stored| {
        let Event::ToolsAdded { tools } = &stored.event else { return false };
        tools
            .iter()
            .any(|tool| tool.name == name && tool.source.as_deref() == Some(FRAMEWORK_SOURCE))
    })
}
