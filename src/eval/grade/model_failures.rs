//! Finds requests to the agent's model that produced no complete reply.

use super::HarnessError;
use crate::engine::{Event, NotGradedCause, Trace};

/// Returns an error for the first failed or truncated model request in `trace` that the agent did
/// not retry successfully.
pub fn find_model_failure(trace: &Trace) -> Option<HarnessError> {
    trace.events.iter().enumerate().find_map(|(index, stored)| {
        let (cause, reason, request) = match &stored.event {
            Event::AgentSaid(turn) => {
                let request = turn.relay.as_ref().map(|relay| relay.request);
                (NotGradedCause::Provider, turn.cut_off.as_ref()?, request)
            }
            Event::ProxyFailed { request, cause, reason } => (*cause, reason, Some(*request)),
            _ => return None,
        };
        let was_retried = trace.events[index + 1..].iter().any(|later| {
            let Event::AgentSaid(turn) = &later.event else { return false };
            turn.relay.as_ref().is_some_and(|relay| Some(relay.request) == request)
        });
        (!was_retried).then(|| HarnessError { seq: stored.seq, cause, reason: reason.clone() })
    })
}
