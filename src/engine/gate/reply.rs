//! Renders a configured response to a reply, and validates replies.

use jiff::Timestamp;
use serde_json::Value;

use super::serve::build_empty_result;
use crate::{
    generate::build_error_reply,
    json,
    profile::Profile,
    project::{Response, ResponseBody},
    template::{TemplateError, TemplateScope, ValueTemplate},
    tool::Tool,
    world::Reply,
};

const MAX_RESULT_DEPTH: usize = 100;
/// The retry limit for sampling, since a sample can omit an optional field.
const MAX_SAMPLE_ATTEMPTS: u64 = 32;

/// Fills in missing hidden outputs from the response schema, so that a mock can omit them.
pub fn with_hidden_outputs(tool: &Tool, mut reply: Reply, seed: u64, now: Timestamp) -> Reply {
    let Some(schema) = tool.response_schema.as_ref().filter(|_| !reply.is_error()) else {
        return reply;
    };
    for (_, pointer) in tool.iter_hidden_pointers() {
        // Finds the shortest missing prefix of `pointer`, since a field's parent object must exist.
        let ends =
            pointer.match_indices('/').map(|(index, _)| index).skip(1).chain([pointer.len()]);
        let mut parts = ends.map(|end| &pointer[..end]);
        let Some(missing) = parts.find(|part| reply.result.pointer(part).is_none()) else {
            continue;
        };
        let mut samples = (0..MAX_SAMPLE_ATTEMPTS)
            .flat_map(|n| schema.sample_value_at(seed * MAX_SAMPLE_ATTEMPTS + n, now));
        let sample = samples.find(|sample| sample.pointer(&pointer).is_some_and(|v| !v.is_null()));
        if let Some(value) = sample.as_ref().and_then(|sample| sample.pointer(missing)) {
            json::set_value(&mut reply.result, missing, value.clone());
        }
    }
    reply
}

/// Renders `response`. `profile` supplies the error format if `tool` does not define one.
pub fn render_response(
    response: &Response,
    tool: &Tool,
    profile: Option<&Profile>,
    scope: &dyn Fn() -> TemplateScope,
) -> Result<Reply, TemplateError> {
    let status = response.status.unwrap_or_else(|| tool.get_success_status());
    let render = |template: &ValueTemplate| {
        template.as_literal().cloned().map_or_else(|| template.render_value(&scope()), Ok)
    };
    let result = match &response.body {
        ResponseBody::Json(template) => render(template)?,
        ResponseBody::Text(template) => json::to_text(&render(template)?).into(),
        ResponseBody::EmptyList => build_empty_result(tool.response_schema.as_ref()),
        ResponseBody::Error(template) => match render(template)? {
            Value::String(message) => build_error_reply(tool, profile, status, &message).result,
            body => body,
        },
    };
    Ok(Reply { status, result })
}

/// Validates a success `reply` against the response schema of `tool`. Error replies are not
/// validated against the schema.
pub fn validate_reply(tool: &Tool, reply: &Reply) -> Result<(), String> {
    validate_depth(reply)?;
    let schema = tool.get_declared_schema(reply.status).filter(|_| !reply.is_error());
    match schema.map(|schema| schema.find_violations(&reply.result)).as_deref() {
        None | Some([]) => Ok(()),
        Some(violations) => Err(format!(
            "`result` violates the response schema: {}",
            violations.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
        )),
    }
}

pub(super) fn validate_depth(reply: &Reply) -> Result<(), String> {
    if json::is_deeper_than(&reply.result, MAX_RESULT_DEPTH) {
        return Err(format!("`result` exceeds the maximum nesting depth of {MAX_RESULT_DEPTH}"));
    }
    Ok(())
}
