//! Determines the origin of each value in a result by searching the prompt's inputs.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallContext, pins::PinnedValue, pointers::matches_pattern, reply::ModelReply};
use crate::{json, schema::Shape};

/// The maximum number of values that get an origin, since each requires a search of the call log.
const MAX_TRACED_VALUES: usize = 1000;

/// The origin of each value, by its JSON Pointer.
pub type ValueOrigins = IndexMap<String, ValueOrigin>;

/// The source of a value. `invented` means that none was found, as for a total that a model
/// computed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ValueOrigin {
    Text,
    Arguments,
    World,
    Derived,
    Invented,
}

pub fn compute_origins(
    call: CallContext,
    reply: &ModelReply,
    pins: &[PinnedValue],
) -> ValueOrigins {
    let CallContext { bound_call, run } = call;
    let arguments = json::collect_leaves(bound_call.arguments);
    let text = run.scenario.external_systems.to_lowercase();
    let text_without_commas = text.replace(',', "");
    let records = run.inputs.records.as_deref().unwrap_or_default();
    let is_known = |pointer: &str, value: &Value| {
        let key = Value::from(json::split_pointer(pointer).last().unwrap_or_default());
        // Short strings and non-strings are common, so they must match together with their key.
        let is_distinctive = value.as_str().is_some_and(|text| text.len() > 3);
        let needle = if is_distinctive { value.to_string() } else { format!("{key}:{value}") };
        [run.log.text.lines(), records].iter().any(|haystack| {
            let mut ends =
                haystack.rmatch_indices(&needle).map(|(offset, _)| offset + needle.len());
            ends.any(|end| !haystack[end..].starts_with(|c: char| c.is_ascii_digit() || c == '.'))
        })
    };
    // Prose rarely contains a boolean, an enum value or a date in the schema's format.
    let is_encoded = |shape: &Shape| {
        !shape.choices.is_empty() || shape.format.as_ref().is_some_and(|it| it.starts_with("date"))
    };
    let is_stated = |pointer: &str, value: &Value| {
        let value_text = json::to_text(&json::canonicalize(value)).to_lowercase();
        let haystack = if value.is_number() { &text_without_commas } else { &text };
        value.is_boolean()
            || bound_call.get_shape(pointer).is_some_and(is_encoded)
            || haystack.contains(&value_text)
    };
    let find_origin = |pointer: &str, value: &Value| {
        let is_listed =
            |patterns: &[String]| patterns.iter().any(|it| matches_pattern(it, pointer));
        let mut pins = pins.iter().filter(|pin| json::is_within(pointer, &pin.pointer));
        let is_argument = || arguments.iter().any(|(_, argument)| json::is_equal(argument, value));
        match pins.find_map(|pin| pin.origin) {
            Some(origin) => origin,
            None if is_listed(&reply.left_out) => ValueOrigin::Invented,
            None if !value.is_boolean() && is_argument() => ValueOrigin::Arguments,
            None if is_known(pointer, value) => ValueOrigin::World,
            None if is_listed(&reply.derived) => ValueOrigin::Derived,
            None if run.scenario.has_external_systems() && is_stated(pointer, value) => {
                ValueOrigin::Text
            }
            None => ValueOrigin::Invented,
        }
    };
    let leaves = json::collect_leaves(&reply.result).into_iter().take(MAX_TRACED_VALUES);
    leaves.map(|(pointer, value)| (pointer.clone(), find_origin(&pointer, value))).collect()
}
