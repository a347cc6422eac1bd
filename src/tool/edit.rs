//! Edits one key of a tool definition, preserving its source format.

use serde_json::Value;

use super::function::{OTHER_KEYS, PARAMETERS_KEYS, RESPONSE_KEYS};
use crate::json::Object;

const EXTENSION_PREFIX: &str = "x-mockwright-";
/// Keys that an OpenAPI operation derives from its standard fields or its document.
const DERIVED_OPERATION_KEYS: [&str; 5] =
    ["name", "parameters", "status_schemas", "source", "http"];

/// Sets the Mockwright `key`, such as `response_schema`, to `new`, preserving the alias and the
/// nesting that it has in `definition`. A null `new` removes the key.
pub fn set_key(
    definition: &mut Value,
    is_operation: bool,
    key: &str,
    new: Value,
) -> Result<(), String> {
    let aliases: &[&str] = match key {
        _ if is_operation && DERIVED_OPERATION_KEYS.contains(&key) => {
            return Err(format!(
                "cannot set `{key}` on an OpenAPI operation; save the entire definition"
            ));
        }
        "parameters" => &PARAMETERS_KEYS,
        "response_schema" if !is_operation => &RESPONSE_KEYS,
        _ if key == "response_schema" || OTHER_KEYS.contains(&key) => &[key],
        _ => return Err(format!("unknown tool definition key `{key}`")),
    };
    let is_alias =
        |name: &&String| aliases.contains(&name.strip_prefix(EXTENSION_PREFIX).unwrap_or(name));
    let find_in_layer = |layer: &'static str| {
        Some((layer, definition.pointer(layer)?.as_object()?.keys().find(is_alias)?.clone()))
    };
    let mut layers = ["/function", "/toolSpec", ""].into_iter();
    let (layer, name) = layers.clone().find_map(find_in_layer).unwrap_or_else(|| {
        let innermost =
            layers.find(|layer| definition.pointer(layer).is_some_and(Value::is_object));
        let prefix = if is_operation && key != "description" { EXTENSION_PREFIX } else { "" };
        (innermost.unwrap_or_default(), format!("{prefix}{key}"))
    });
    if let Some(fields) = definition.pointer_mut(layer).and_then(Value::as_object_mut) {
        set_field(fields, name, new);
    }
    Ok(())
}

fn set_field(fields: &mut Object, name: String, new: Value) {
    match new {
        Value::Null => fields.shift_remove(&name),
        new => fields.insert(name, new),
    };
}
