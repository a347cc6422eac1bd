//! Serves answers from a tool's handler, without a model request.

use tokio::sync::Semaphore;

use super::Gate;
use crate::{
    engine::{Outcome, Source},
    generate::{HandlerOutcome, ToolHandler},
    tool::Tool,
    world::{AnswerEffects, handler::HandlerInvocation},
};

/// Limits concurrent handlers, to bound their total threads and memory.
static HANDLER_PERMITS: Semaphore = Semaphore::const_new(16);

impl Gate<'_, '_> {
    /// Answers the call with the tool's handler. Returns false if the tool has no handler, or the
    /// handler skips the call.
    pub(super) async fn try_handler(&mut self) -> bool {
        let Some((location, handler)) = self.state.run_config.find_handler(&self.tool.name) else {
            return false;
        };
        let (location, invocation) = (location.to_owned(), self.build_invocation());
        let snapshot = self.state.run_config.snapshot.clone();
        let profile = snapshot.definitions.profiles.get(&self.tool.name);
        let _guard = self.state.run_future_unlocked(HANDLER_PERMITS.acquire()).await;
        let (record_store, argument_counter) = self.state.borrow_handler_state(&self.tool.name);
        let declared = || Tool { response_schema: None, ..Tool::clone(&self.tool) };
        let declared = self.tool.schema_is_observed.then(declared);
        let tool = declared.as_ref().unwrap_or(&self.tool);
        let tool = ToolHandler { handler: &handler, tool, profile };
        let reason = match tool.call(invocation, record_store, argument_counter) {
            HandlerOutcome::Passed => return false,
            HandlerOutcome::Declined(reason) => {
                format!("the handler in {location} declined the call: {reason}")
            }
            HandlerOutcome::Faulted(reason) => {
                format!("the handler failed, in {location}, {reason}")
            }
            HandlerOutcome::Answered(reply, changes) => {
                let writes =
                    self.state.build_bound_call(&self.tool, &self.record.arguments).is_write();
                let mutated = !reply.is_error() && (writes || !changes.is_empty());
                self.record.effects = AnswerEffects {
                    changes,
                    mutated,
                    changes_reported: !reply.is_error(),
                    varies: false,
                };
                self.serve_reply(Outcome::Mocked, Source::Handler, Some(location), reply);
                return true;
            }
        };
        self.mark_call_unanswered(Source::Handler, Some(location), reason);
        true
    }

    fn build_invocation(&self) -> HandlerInvocation {
        HandlerInvocation {
            tool: self.tool.name.clone(),
            arguments: self.record.arguments.clone(),
            ordinal: self.state.get_next_ordinal(&self.tool.name),
            now: self.now.clone(),
            seed: self.state.run_config.scenario.seed,
            variables: self.state.variables.clone(),
        }
    }
}
