//! Finds harness errors: failures in a run that the agent did not cause.

use super::model_failures::find_model_failure;
use crate::{
    engine::{
        CallRecord, NotGradedCause, Outcome, Source, TimelineEntry, Trace, TracedCall, TurnOutcome,
    },
    eval::play::build_step_call_key,
};

/// A harness failure at event `seq`. Expectations after it are not graded.
#[derive(Debug, Clone)]
pub struct HarnessError {
    pub seq: u64,
    pub cause: NotGradedCause,
    pub reason: String,
}

impl HarnessError {
    /// Creates an error positioned after the run's last event.
    pub fn new(cause: NotGradedCause, reason: impl ToString) -> Self {
        Self { seq: u64::MAX - 1, cause, reason: reason.to_string() }
    }

    /// Returns the earliest harness error in `trace`.
    pub fn find_first_error(trace: &Trace) -> Option<Self> {
        let calls = trace.calls.iter().filter_map(|call| find_call_error(trace, call));
        let turns = trace.timeline.iter().filter_map(find_turn_error);
        calls.chain(turns).chain(find_model_failure(trace)).min_by_key(|error| error.seq)
    }
}

/// Whether `record` is a step's scripted `call`, as opposed to a call by the agent.
pub fn is_step_call(trace: &Trace, record: &CallRecord) -> bool {
    (0..trace.scenario.steps.len()).any(|step| record.key == Some(build_step_call_key(step)))
}

fn find_call_error(
    trace: &Trace,
    TracedCall { record, seq, .. }: &TracedCall,
) -> Option<HarnessError> {
    let answer = &record.answer;
    let (cause, status) = match (answer.outcome, answer.source) {
        (Outcome::Unanswered, Source::Live) => (NotGradedCause::LiveTool, "unanswered"),
        (Outcome::Unanswered, _) if !record.generation.left_out.is_empty() => {
            (NotGradedCause::MissingFact, "unanswered")
        }
        (Outcome::Unanswered, _) => (NotGradedCause::UnansweredCall, "unanswered"),
        (Outcome::Waiting, _) => (NotGradedCause::UnansweredCall, "still waiting"),
        (Outcome::Blocked, Source::Policy) if !is_step_call(trace, record) => {
            (NotGradedCause::BlockedTool, "blocked")
        }
        _ => return None,
    };
    let reason = format!(
        "call {} to {} is {status}: {}",
        answer.call,
        record.tool,
        answer.reason.as_deref().unwrap_or_default()
    );
    Some(HarnessError { seq: *seq, cause, reason })
}

fn find_turn_error(entry: &TimelineEntry) -> Option<HarnessError> {
    let TimelineEntry::TurnEnded { seq, turn } = entry else { return None };
    let cause = match turn.ending {
        TurnOutcome::ProviderFailed => NotGradedCause::Provider,
        TurnOutcome::Cancelled => NotGradedCause::Cancelled,
        _ => return None,
    };
    Some(HarnessError {
        seq: *seq,
        cause,
        reason: turn.reason.clone().unwrap_or_else(|| "the turn was cancelled".into()),
    })
}
