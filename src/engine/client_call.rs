//! Pairs a call that was delegated to the client with the client's execution of it.

use super::{CallRecord, Outcome, TracedCall};
use crate::json;

/// Whether `call` is the client executing `client_call` through the run, for example over MCP.
pub(super) fn is_execution_of(call: &CallRecord, client_call: &CallRecord) -> bool {
    !call.proxied
        && call.tool == client_call.tool
        && json::is_equal(&call.arguments, &client_call.arguments)
}

/// Removes from `calls` each delegated call that the client then executed through the run, so that
/// the call is counted once.
pub(super) fn remove_executed_calls(calls: &mut Vec<TracedCall>) {
    let (mut pending, mut executed) = (Vec::<&TracedCall>::new(), std::collections::HashSet::new());
    for call in calls.iter() {
        if call.record.answer.outcome == Outcome::Client {
            pending.push(call);
        } else if let Some(index) =
            pending.iter().rposition(|it| is_execution_of(&call.record, &it.record))
        {
            executed.insert(pending.remove(index).seq);
        }
    }
    calls.retain(|call| !executed.contains(&call.seq));
}
