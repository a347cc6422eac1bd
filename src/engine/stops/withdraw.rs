//! Withdraws the waiting stops of a turn that has ended.

use crate::engine::{CallRecord, Event, Run, state::State};

impl Run {
    /// Cancels the turn's stopped calls. The commits are not awaited: the caller's next commit is
    /// ordered after them, and propagates any failure.
    pub(crate) fn withdraw_turn_stops(&self, state: &mut State) {
        // An external agent's calls do not identify their turn, so every waiting call is attributed
        // to the current turn.
        let is_external = || state.run_config.get_agent().is_ok_and(|agent| agent.is_external());
        let requested = state.conversation.get_latest_turn().map_or(&[][..], |turn| &turn.calls);
        let is_from_turn = |record: &&CallRecord| {
            requested.iter().any(|call| Some(&call.key) == record.key.as_ref()) || is_external()
        };
        let waiting: Vec<_> = state.iter_waiting_calls().filter(is_from_turn).cloned().collect();
        for mut record in waiting {
            record.answer.set_cancelled("the turn ended before the stop was answered");
            drop(self.append_event(state, Event::Answered(record.into())));
        }
    }
}
