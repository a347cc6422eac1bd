//! Calls a handler and validates its result against the tool's schemas.

use serde_json::Value;

use super::build_error_reply;
use crate::{
    profile::Profile,
    schema::Schema,
    tool::Tool,
    world::{
        RecordChange, RecordStore, Reply,
        handler::{ArgumentCounter, EarlyExit, Handler, HandlerInvocation},
    },
};

/// The outcome of a handler call.
#[derive(Debug, Clone, PartialEq)]
pub enum HandlerOutcome {
    /// A successful reply with its record changes, or a tool error reply.
    Answered(Reply, Vec<RecordChange>),
    /// The handler called `pass()`, so the answer must be generated.
    Passed,
    /// The handler called `unanswered(reason)`.
    Declined(String),
    /// The handler threw or returned an invalid result. The message starts with the line number.
    Faulted(String),
}

/// A tool with the handler that answers it.
pub struct ToolHandler<'a> {
    pub handler: &'a Handler,
    pub tool: &'a Tool,
    pub profile: Option<&'a Profile>,
}

impl ToolHandler<'_> {
    /// Calls the handler and validates its result. `store` and `counter` are left unchanged.
    pub fn call(
        &self,
        invocation: HandlerInvocation,
        store: &mut RecordStore,
        counter: &mut ArgumentCounter,
    ) -> HandlerOutcome {
        match self.handler.call(invocation, store, counter) {
            Ok((result, changes)) => self.convert_success(result, changes),
            Err(EarlyExit::Failed { error, status }) => self.convert_failure(error, status),
            Err(EarlyExit::Passed) => HandlerOutcome::Passed,
            Err(EarlyExit::Declined(reason)) => HandlerOutcome::Declined(reason),
            Err(EarlyExit::Faulted(reason)) => HandlerOutcome::Faulted(reason),
        }
    }

    fn convert_success(&self, result: Value, changes: Vec<RecordChange>) -> HandlerOutcome {
        let (schema, status) = (self.tool.response_schema.as_ref(), self.tool.get_success_status());
        if result.is_null() && schema.is_none() && status != 204 {
            return self.build_fault("it returned nothing");
        }
        self.validate_reply(schema, Reply { status, result }, changes)
    }

    fn convert_failure(&self, error: Value, status: u16) -> HandlerOutcome {
        match error {
            Value::String(message) => HandlerOutcome::Answered(
                build_error_reply(self.tool, self.profile, status, &message),
                Vec::new(),
            ),
            result => self.validate_reply(
                self.tool.get_schema(status),
                Reply { status, result },
                Vec::new(),
            ),
        }
    }

    fn validate_reply(
        &self,
        schema: Option<&Schema>,
        reply: Reply,
        changes: Vec<RecordChange>,
    ) -> HandlerOutcome {
        let violations =
            schema.into_iter().flat_map(|schema| schema.find_violations(&reply.result));
        let problems: Vec<_> = violations
            .map(|violation| format!("result{}: {}", violation.pointer, violation.message))
            .collect();
        if problems.is_empty() {
            return HandlerOutcome::Answered(reply, changes);
        }
        self.build_fault(&format!("what it gave breaks the tool's schema: {}", problems.join("; ")))
    }

    fn build_fault(&self, problem: &str) -> HandlerOutcome {
        HandlerOutcome::Faulted(format!("line {}: {problem}", self.handler.line))
    }
}
