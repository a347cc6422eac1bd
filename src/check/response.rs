//! Validates a scripted response against a tool's schema.

use jiff::Timestamp;
use serde_json::Value;

use crate::{
    engine::{render_response, validate_reply, with_hidden_outputs},
    json,
    project::{Response, ResponseSpec},
    schema::Schema,
    template::{TemplateScope, ValueTemplate},
    tool::Tool,
    world::Reply,
};

const SAMPLE_COUNT: u64 = 12;

/// Returns a schema violation that `response` has regardless of its templates' values.
pub fn find_response_problem(tool: &Tool, response: &Response) -> Option<String> {
    let ResponseSpec { json: written, text, .. } = response.spec();
    let written = written.clone().or_else(|| text.clone().map(Value::String)).unwrap_or_default();
    let is_template = |value| ValueTemplate::new(value).is_ok_and(|t| t.as_literal().is_none());
    let templates: Vec<_> =
        json::collect_leaves(&written).into_iter().filter(|(_, v)| is_template(v)).collect();
    let filled = |reply| with_hidden_outputs(tool, reply, 0, Timestamp::UNIX_EPOCH);
    if templates.is_empty() {
        let reply = render_response(response, tool, None, &TemplateScope::default).ok()?;
        return validate_reply(tool, &filled(reply)).err();
    }
    let status = response.status.unwrap_or_else(|| tool.get_success_status());
    let schema = tool.get_declared_schema(status).filter(|_| status < 400)?;
    // Templates are replaced by sampled values, so that their parent objects can validate.
    let (sample, mut result) =
        (find_most_complete_sample(schema, Timestamp::UNIX_EPOCH)?, written.clone());
    for (pointer, _) in &templates {
        sample
            .pointer(pointer)
            .inspect(|value| json::set_value(&mut result, pointer, Value::clone(value)));
    }
    let mut violations = schema.find_violations(&filled(Reply { status, result }).result);
    violations.retain(|violation| {
        !templates.iter().any(|(leaf_pointer, _)| json::is_within(&violation.pointer, leaf_pointer))
    });
    violations.first().map(|violation| format!("it violates the response schema: {violation}"))
}

/// Returns the sample of `schema` with the most non-null fields, out of `SAMPLE_COUNT` seeds.
pub fn find_most_complete_sample(schema: &Schema, now: Timestamp) -> Option<Value> {
    let completeness = |sample: &Value| {
        let leaves = json::collect_leaves(sample);
        let is_repeat = |leaf_pointer: &str| {
            json::split_pointer(leaf_pointer).any(|step| step.parse().is_ok_and(|i: usize| i > 0))
        };
        let field_count = leaves
            .iter()
            .filter(|(leaf_pointer, value)| !is_repeat(leaf_pointer) && !value.is_null())
            .count();
        (field_count, std::cmp::Reverse(leaves.len()))
    };
    (0..SAMPLE_COUNT).flat_map(|seed| schema.sample_value_at(seed, now)).max_by_key(completeness)
}
