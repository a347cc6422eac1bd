//! Provides enough stack to validate a deeply nested value.

use serde_json::Value;

use crate::{json::is_deeper_than, stack::run_on_large_stack};

/// The maximum value depth that can be validated on any thread's stack, with any schema.
const STACK_SAFE_DEPTH: usize = 12;

/// Runs `validate`, on a large stack if `value` is deep, since the validator recurses once per
/// reference per level. Returns `T::default()`, a rejection, if the thread cannot be spawned.
pub(super) fn run_with_enough_stack<T: Send + Default>(
    value: &Value,
    validate: impl FnOnce() -> T + Send,
) -> T {
    if !is_deeper_than(value, STACK_SAFE_DEPTH) {
        return validate();
    }
    run_on_large_stack(validate).unwrap_or_default()
}
