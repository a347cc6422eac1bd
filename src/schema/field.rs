//! Converts a schema to the field descriptions of an input form.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{Schema, Shape, keywords::resolve_definition};
use crate::json::as_list;

/// The maximum number of references and alternatives followed to find a description.
const MAX_SEARCH_DEPTH: usize = 3;

/// The constraints on one form field. They can be looser than its schema.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct FormField {
    /// The allowed JSON types. Empty if any type is allowed.
    pub types: Vec<&'static str>,
    pub required: bool,
    pub description: Option<String>,
    pub format: Option<String>,
    /// The allowed values. Empty if the schema does not enumerate them.
    pub choices: Vec<Value>,
    pub fields: IndexMap<String, FormField>,
    pub items: Option<Box<FormField>>,
}

impl Schema {
    pub fn to_form(&self) -> FormField {
        let root = self.normalized();
        FormField::new(self.shape(), true, root, root)
    }
}

impl FormField {
    fn new(shape: &Shape, required: bool, schema: &Value, root: &Value) -> Self {
        let lookup = |keys: &[&str]| {
            find_keyword_value(keys, schema, root, MAX_SEARCH_DEPTH).unwrap_or(&Value::Null)
        };
        let field = |(name, inner): (&String, &Shape)| {
            let schema = lookup(&["properties", name]);
            (name.clone(), Self::new(inner, shape.required.contains(name), schema, root))
        };
        let items = |items: &Shape| Box::new(Self::new(items, true, lookup(&["items"]), root));
        Self {
            types: shape.types.iter().map(|kind| kind.as_str()).collect(),
            required,
            description: lookup(&["description"]).as_str().map(str::to_owned),
            format: shape.format.clone(),
            choices: shape.choices.clone(),
            fields: shape.fields.iter().map(field).collect(),
            items: shape.items.as_deref().map(items),
        }
    }
}

/// Finds the value at the path `keys` in `schema`, its `$ref` target or its combined schemas.
fn find_keyword_value<'s>(
    keys: &[&str],
    schema: &'s Value,
    root: &'s Value,
    remaining_depth: usize,
) -> Option<&'s Value> {
    keys.iter().try_fold(schema, |value, key| value.get(key)).or_else(|| {
        let remaining_depth = remaining_depth.checked_sub(1)?;
        let combined =
            ["allOf", "anyOf", "oneOf"].into_iter().flat_map(|key| as_list(&schema[key]));
        let target = resolve_definition(root, schema).map(|(_, target)| target);
        target
            .into_iter()
            .chain(combined)
            .find_map(|part| find_keyword_value(keys, part, root, remaining_depth))
    })
}
