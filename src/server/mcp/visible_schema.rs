//! Builds a tool's result schema without its hidden outputs.

use serde_json::Value;

use crate::{
    json::{self, Object},
    schema::Schema,
    tool::Tool,
};

/// The maximum number of `$ref`s resolved for one hidden output.
const MAX_REFERENCES: usize = 64;
/// Keywords that are removed because they may depend on a hidden field.
const DROPPED_KEYWORDS: [&str; 10] = [
    "minProperties",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "then",
    "else",
    "not",
    "const",
    "enum",
    "examples",
];

/// Returns `None` if `tool` has no response schema, or its hidden outputs cannot be removed.
pub fn build_visible_schema(tool: &Tool) -> Option<Schema> {
    let full_schema = tool.get_declared_schema(tool.get_success_status())?;
    if tool.hidden_outputs.is_empty() {
        return Some(full_schema.clone());
    }
    let mut visible = full_schema.normalized().clone();
    for (_, pointer) in tool.iter_hidden_pointers() {
        let path: Vec<_> = json::split_pointer(&pointer).collect();
        FieldRemover { root: full_schema.normalized(), remaining_references: MAX_REFERENCES }
            .remove_path(&mut visible, &path)?;
    }
    Some(visible.into())
}

struct FieldRemover<'a> {
    root: &'a Value,
    remaining_references: usize,
}

impl FieldRemover<'_> {
    fn remove_path(&mut self, schema: &mut Value, path: &[String]) -> Option<()> {
        let (Value::Object(keywords), [name, remaining_path @ ..]) = (schema, path) else {
            return Some(());
        };
        // Removing an array item would shift the indices of the others.
        if name.parse::<usize>().is_ok() {
            return None;
        }
        keywords.retain(|keyword, _| !DROPPED_KEYWORDS.contains(&keyword.as_str()));
        self.inline_subschemas(keywords)?;
        for combination in ["allOf", "anyOf"] {
            let parts = keywords.get_mut(combination).and_then(Value::as_array_mut);
            parts.into_iter().flatten().try_for_each(|part| self.remove_path(part, path))?;
        }
        if remaining_path.is_empty() {
            remove_field(keywords, name);
            return Some(());
        }
        let is_declared =
            keywords.get("properties").is_some_and(|fields| fields.get(name).is_some());
        if is_declared {
            return self.remove_path(&mut keywords["properties"][name], remaining_path);
        }
        keywords.retain(|key, value| {
            value.is_boolean() || key != "additionalProperties" && key != "patternProperties"
        });
        Some(())
    }

    /// Inlines `$ref`, since its target may be shared. Converts `oneOf` to `anyOf`, since the
    /// hidden field may be the discriminator.
    fn inline_subschemas(&mut self, keywords: &mut Object) -> Option<()> {
        let mut parts = Vec::new();
        if let Some(reference) = keywords.shift_remove("$ref") {
            self.remaining_references = self.remaining_references.checked_sub(1)?;
            parts.push(self.root.pointer(reference.as_str()?.strip_prefix('#')?)?.clone());
        }
        parts.extend(keywords.shift_remove("oneOf").map(|any| serde_json::json!({"anyOf": any})));
        if !parts.is_empty() {
            keywords
                .entry("allOf")
                .or_insert(Value::Array(Vec::new()))
                .as_array_mut()?
                .extend(parts);
        }
        Some(())
    }
}

fn remove_field(keywords: &mut Object, name: &str) {
    if let Some(Value::Object(fields)) = keywords.get_mut("properties") {
        fields.shift_remove(name);
    }
    if let Some(Value::Array(required)) = keywords.get_mut("required") {
        required.retain(|required| required != name);
    }
}
