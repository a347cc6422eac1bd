//! Converts a tool's reply to the agent's answer. Mocked and live replies share this code path.

use serde_json::{Value, json};

use super::Gate;
use crate::{
    engine::{Outcome, Source},
    json,
    schema::{JsonType, Schema, Shape},
    world::{Reply, Transaction},
};

impl Gate<'_, '_> {
    pub(super) fn serve_reply(
        &mut self,
        outcome: Outcome,
        source: Source,
        decided_by: Option<String>,
        mut reply: Reply,
    ) {
        let (tool, record) = (&self.tool, &mut self.record);
        let masks = || {
            self.state
                .run_config
                .snapshot
                .definitions
                .policy
                .empty_on_server_error
                .contains(&tool.name)
        };
        if reply.status >= 500 && matches!(outcome, Outcome::Mocked | Outcome::Live) && masks() {
            let is_list =
                tool.response_schema.as_ref().is_some_and(|schema| schema.shape().items.is_some());
            let empty = Reply {
                status: tool.get_success_status(),
                result: if is_list { json!([]) } else { json!({}) },
            };
            record.masked = Some(std::mem::replace(&mut reply, empty));
        }
        for (name, pointer) in tool.iter_hidden_pointers() {
            record.hidden.extend(
                json::remove_value(&mut reply.result, &pointer).map(|value| (name.clone(), value)),
            );
        }
        let answer = &mut record.answer;
        (answer.outcome, answer.source, answer.decided_by) = (outcome, source, decided_by);
        answer.note = tool.response_prompt.clone().filter(|_| !reply.is_error());
        (answer.is_error, answer.status, answer.result) =
            (reply.is_error(), reply.status, reply.result);
    }

    /// Serves a scripted or live reply, whose values overwrite the run's records.
    pub(super) fn serve_authoritative_reply(
        &mut self,
        outcome: Outcome,
        source: Source,
        decided_by: Option<String>,
        reply: Reply,
    ) {
        let bound_call = self.state.build_bound_call(&self.tool, &self.record.arguments);
        self.record.effects = Transaction::new(&self.state.record_store)
            .apply_authoritative_reply(bound_call, &reply);
        self.serve_reply(outcome, source, decided_by, reply);
    }

    pub(super) fn block_call(&mut self, reason: &str) {
        let result = json!({"error": format!("The tool {} is unavailable.", self.tool.name)});
        self.serve_reply(Outcome::Blocked, Source::Policy, None, Reply { status: 403, result });
        self.record.answer.reason = Some(reason.to_owned());
    }

    pub(super) fn delegate_to_client(&mut self) {
        let answer = &mut self.record.answer;
        (answer.outcome, answer.source, answer.status) = (Outcome::Client, Source::Policy, 200);
    }

    pub(super) fn mark_call_unanswered(
        &mut self,
        source: Source,
        decided_by: Option<String>,
        reason: String,
    ) {
        let answer = &mut self.record.answer;
        (answer.outcome, answer.source, answer.decided_by) =
            (Outcome::Unanswered, source, decided_by);
        (answer.status, answer.reason) = (502, Some(reason));
    }
}

/// Builds an empty result for `schema`, with empty lists and zero counts.
pub(super) fn build_empty_result(schema: Option<&Schema>) -> Value {
    fn clear_value(value: &mut Value, shape: &Shape) {
        match value {
            Value::Array(items) => items.clear(),
            Value::Bool(flag) => *flag = false,
            Value::Number(_) => *value = 0.into(),
            Value::String(_) if shape.allows_type(JsonType::Null) => *value = Value::Null,
            Value::Object(fields) => fields.retain(|name, field| {
                shape.fields.get(name).inspect(|inner| clear_value(field, inner));
                shape.required.contains(name)
                    || field.is_array()
                    || field.is_object()
                    || field.is_number()
            }),
            _ => {}
        }
    }
    let Some((schema, Ok(sample))) =
        schema.map(|schema| (schema, schema.sample_value_with_seed(0)))
    else {
        return json!([]);
    };
    let mut result = sample.clone();
    clear_value(&mut result, schema.shape());
    // Restores sampled values where the schema forbids zero or false, as for a page number.
    for violation in schema.find_violations(&result) {
        let original = sample
            .pointer(&violation.pointer)
            .filter(|value| value.is_number() || value.is_boolean());
        original.inspect(|original| {
            json::set_value(&mut result, &violation.pointer, Value::clone(original))
        });
    }
    result
}
