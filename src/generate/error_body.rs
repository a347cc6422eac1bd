//! Builds error bodies that match a tool's error schema.

use serde_json::{Value, json};

use crate::{
    json,
    profile::Profile,
    schema::Schema,
    tool::Tool,
    world::{Reply, is_same_name},
};

const MESSAGE_FIELDS: &[&str] =
    &["message", "error", "detail", "error_message", "description", "reason", "title", "msg"];
const STATUS_FIELDS: &[&str] = &["status", "code", "status_code", "http_status_code"];

/// Returns a value of `schema` that contains `message` and `status`, or else `{"error": message}`.
pub fn build_error_body(schema: Option<&Schema>, status: u16, message: &str) -> Value {
    let Some((schema, Ok(sample))) =
        schema.map(|schema| (schema, schema.sample_value_with_seed(status.into())))
    else {
        return json!({ "error": message });
    };
    let mut body = sample.clone();
    let mut try_edit = |edit: &dyn Fn(&mut Value)| {
        let mut edited = body.clone();
        edit(&mut edited);
        let is_valid = schema.accepts(&edited);
        if is_valid {
            body = edited;
        }
        is_valid
    };
    let mut has_message = false;
    for (pointer, value) in json::collect_leaves(&sample) {
        let name =
            json::split_pointer(&pointer).filter(|step| step.parse::<usize>().is_err()).last();
        let has_name = |names: &[&str]| {
            name.as_ref().is_none_or(|name| names.iter().any(|known| is_same_name(known, name)))
        };
        if value.is_string() && has_name(MESSAGE_FIELDS) {
            has_message |= try_edit(&|body| json::set_value(body, &pointer, message.into()));
        } else if value.is_number() && has_name(STATUS_FIELDS) {
            try_edit(&|body| json::set_value(body, &pointer, status.into()));
        } else if pointer.matches('/').count() == 1 {
            // Remove the other optional top-level fields, whose sampled values are misleading.
            try_edit(&|body| drop(json::remove_value(body, &pointer)));
        }
    }
    if !has_message {
        try_edit(&|body| json::set_value(body, "/error", message.into()));
    }
    body
}

/// Builds an error reply from the tool's error schema, or else from that of its `profile`.
pub fn build_error_reply(
    tool: &Tool,
    profile: Option<&Profile>,
    status: u16,
    message: &str,
) -> Reply {
    let schema = tool.get_schema(status).cloned().or_else(|| profile?.build_error_schema(status));
    Reply { status, result: build_error_body(schema.as_ref(), status, message) }
}
