//! Embeds one schema inside another.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    Schema,
    definitions::make_unique_name,
    keywords::{DEFINITIONS_PREFIX, get_reference_name, get_subschemas_mut},
};
use crate::json::{Object, split_pointer};

impl Schema {
    /// Inserts the normalized `inner` into `outer` at `pointer`, creating missing parents.
    /// The definitions of `inner` move to the root, renamed where `outer` has the same name.
    pub fn nest_schema(mut outer: Value, pointer: &str, inner: &Schema) -> Schema {
        let mut inner = inner.normalized().clone();
        let definitions = match inner.as_object_mut().and_then(|root| root.shift_remove("$defs")) {
            Some(Value::Object(definitions)) => definitions,
            _ => Object::new(),
        };
        let names = resolve_name_conflicts(&definitions, &outer["$defs"]);
        rename_references(&mut inner, &names);
        *split_pointer(pointer)
            .fold(&mut outer, |parent, segment| get_or_insert_child(parent, &segment)) = inner;
        for (name, mut definition) in definitions {
            rename_references(&mut definition, &names);
            *get_or_insert_child(
                get_or_insert_child(&mut outer, "$defs"),
                names.get(&name).unwrap_or(&name),
            ) = definition;
        }
        outer.into()
    }
}

fn resolve_name_conflicts(definitions: &Object, existing: &Value) -> HashMap<String, String> {
    let mut names = HashMap::<String, String>::new();
    for name in definitions.keys().filter(|name| existing.get(name).is_some()) {
        let unique_name = make_unique_name(name, |name| {
            existing.get(name).is_some()
                || definitions.contains_key(name)
                || names.values().any(|assigned| assigned == name)
        });
        names.insert(name.clone(), unique_name);
    }
    names
}

fn get_or_insert_child<'v>(parent: &'v mut Value, segment: &str) -> &'v mut Value {
    if let Some(index) = segment.parse::<usize>().ok().filter(|index| parent.get(index).is_some()) {
        return &mut parent[index];
    }
    match parent {
        Value::Array(items) => items.push_mut(Value::Null),
        Value::Object(fields) => fields.entry(segment).or_insert(Value::Null),
        other => {
            *other = Value::Null;
            &mut other[segment]
        }
    }
}

fn rename_references(schema: &mut Value, names: &HashMap<String, String>) {
    if let Some(name) = get_reference_name(schema).and_then(|name| names.get(name)) {
        schema["$ref"] = format!("{DEFINITIONS_PREFIX}{name}").into();
    }
    get_subschemas_mut(schema).into_iter().for_each(|inner| rename_references(inner, names));
}
