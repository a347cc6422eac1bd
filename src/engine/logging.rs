//! Applies answered calls and the scenario's `messages` to a run's call log and records.

use std::{borrow::Cow, collections::HashMap};

use serde_json::Value;

use super::{CallRecord, MAX_ARGUMENT_DEPTH, Outcome, Source, state::State};
use crate::{
    generate::LoggedCall,
    json,
    project::{ChatFunction, ChatRole},
    world::{AnswerEffects, BoundCall, ChangeType, Reply, Transaction},
};

impl State {
    pub(super) fn log_call(&mut self, record: &CallRecord) {
        let CallRecord { arguments, answer, effects, .. } = record;
        let (tool_registry, tool) = (
            &self.run_config.tool_registry,
            self.run_config.tool_registry.get_or_placeholder(&record.tool),
        );
        if !json::is_default(effects) {
            let binding = tool_registry.proposed_bindings().get_binding(&tool.name);
            self.record_store
                .commit_effects(BoundCall { tool: &tool, binding, arguments }, effects);
        }
        let (status, result) = match answer.outcome {
            Outcome::Client => (200, Cow::Owned("(handed to the client, result not seen; an identical later call is this one being run)".into())),
            _ if record.hidden.is_empty() && record.masked.is_none() => {
                (answer.status, Cow::Borrowed(&answer.result))
            }
            _ => {
                let Reply { status, result } = record.to_reply();
                (status, Cow::Owned(result))
            }
        };
        let is_generated =
            matches!(answer.source, Source::Model | Source::Recording | Source::World);
        let may_write = status < 400 && tool.get_declared_effect().may_write();
        let is_written = effects.changes_reported && !effects.changes.is_empty();
        let overrides =
            || effects.changes.iter().any(|change| change.how == ChangeType::Overridden);
        self.call_log.push_call(LoggedCall {
            tool: &tool,
            arguments,
            status,
            result: &result,
            effects,
            mutated: if is_generated { effects.mutated } else { may_write || is_written },
            is_keyed: match answer.source {
                Source::Person | Source::Stop | Source::Live => true,
                Source::MockSet => overrides(),
                _ => answer.outcome == Outcome::Client,
            },
            generated_at_version: is_generated.then(|| self.record_store.version()),
        });
    }

    /// Logs the scenario's `messages`, so that later answers are consistent with the tool results
    /// in those messages.
    pub(super) fn log_earlier_messages(&mut self) {
        let mut calls = HashMap::new();
        for message in self.run_config.scenario.messages.clone() {
            let functions = message.tool_calls.iter();
            calls.extend(functions.map(|call| (call.id.clone(), call.function.clone())));
            if let Some(function) = message.tool_call_id.as_ref().and_then(|id| calls.remove(id)) {
                self.log_earlier_call(&function, message.as_text());
            } else if message.role == ChatRole::User {
                self.call_log.push_user_message(message.as_text(), None);
            }
        }
    }

    /// Logs a call from the scenario's `messages`. Such a call has no status code, so `content`
    /// updates the records only if `content` is JSON without an `error` field.
    fn log_earlier_call(&mut self, function: &ChatFunction, content: &str) {
        let parse = |text: &str| {
            let parsed = serde_json::from_str(text).ok();
            parsed
                .filter(|it| !json::is_deeper_than(it, MAX_ARGUMENT_DEPTH))
                .unwrap_or(Value::from(text))
        };
        let (tool, arguments) = (
            self.run_config.tool_registry.get_or_placeholder(&function.name),
            parse(&function.arguments),
        );
        let reply = Reply { status: tool.get_success_status(), result: parse(content) };
        if reply.result["error"].is_null() && reply.result != content {
            let binding = self.run_config.tool_registry.proposed_bindings().get_binding(&tool.name);
            let bound_call = BoundCall { tool: &tool, binding, arguments: &arguments };
            let effects =
                Transaction::new(&self.record_store).apply_authoritative_reply(bound_call, &reply);
            self.record_store.commit_effects(bound_call, &effects);
        }
        self.call_log.push_call(LoggedCall {
            tool: &tool,
            arguments: &arguments,
            status: reply.status,
            result: &reply.result,
            effects: &AnswerEffects::default(),
            mutated: tool.get_declared_effect().may_write(),
            is_keyed: true,
            generated_at_version: None,
        });
    }
}
