//! Under `strict`, removes or sets to null the values that `external_systems` does not specify.

use serde_json::Value;

use super::{
    pointers::expand_pattern,
    reply::{ModelReply, ReplyRejection},
};
use crate::{json, tool::Tool, world::is_allowed_by_shape};

/// Clears the values at the pointers in `reply.left_out`, and expands each `*` to array indices.
pub fn clear_left_out_values(tool: &Tool, reply: &mut ModelReply) -> Result<(), ReplyRejection> {
    let pointers = reply.left_out.iter().flat_map(|pointer| expand_pattern(pointer, &reply.result));
    let left_out: Vec<_> = pointers.collect();
    let (mut result, mut required) = (reply.result.clone(), Vec::new());
    // Iterate in reverse, so that removing an item does not shift the remaining indices.
    for pointer in left_out.iter().rev().filter(|it| !clear_value(tool, &mut result, it)) {
        required.insert(0, pointer.as_str());
    }
    if !required.is_empty() {
        let reason = format!(
            "`strict` is set, and `external_systems` omits {}, which the response \
             schema requires",
            required.join(", ")
        );
        return Err(ReplyRejection::Incomplete { reason, left_out });
    }
    (reply.result, reply.left_out) = (result, left_out);
    Ok(())
}

/// Sets the value at `pointer` to null or removes it. Returns false if the schema allows neither.
fn clear_value(tool: &Tool, result: &mut Value, pointer: &str) -> bool {
    let get_shape = |pointer: &str| tool.response_schema.as_ref()?.shape().get_at_pointer(pointer);
    let name = json::split_pointer(pointer).last().unwrap_or_default();
    let is_required = pointer.rsplit_once('/').is_none_or(|(parent, _)| {
        get_shape(parent).is_some_and(|shape| shape.required.contains(&name))
    });
    if is_allowed_by_shape(get_shape(pointer), &Value::Null) {
        json::set_value(result, pointer, Value::Null);
    } else if is_required {
        return false;
    } else {
        json::remove_value(result, pointer);
    }
    true
}
