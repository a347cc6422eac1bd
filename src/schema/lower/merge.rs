//! Merges two schemas into their intersection.

use serde_json::{Value, json};

use crate::{json::Object, schema::JsonType};

/// Adds the keywords of `other` to `schema`. If two values cannot be merged, `schema`'s is kept.
pub fn merge_schemas<'o>(schema: &mut Object, other: impl Iterator<Item = (&'o str, &'o Value)>) {
    for (keyword, new) in other {
        match schema.get_mut(keyword) {
            Some(old) if old != new => merge_keyword(keyword, old, new),
            Some(_) => {}
            None => drop(schema.insert(keyword.to_owned(), new.clone())),
        }
    }
}

fn merge_keyword(keyword: &str, old: &mut Value, new: &Value) {
    match (keyword, &mut *old, new) {
        ("properties", Value::Object(old), Value::Object(new)) => {
            for (name, schema) in new {
                old.entry(name)
                    .and_modify(|old| combine_all_of(old, schema))
                    .or_insert(schema.clone());
            }
        }
        ("required", Value::Array(old), Value::Array(new)) => old.extend_from_slice(new),
        ("enum", Value::Array(old), Value::Array(new)) => old.retain(|value| new.contains(value)),
        ("items" | "additionalProperties", ..) => combine_all_of(old, new),
        ("type", ..) => *old = intersect_types(old, new),
        ("anyOf" | "oneOf", Value::Array(options), _) => {
            options.iter_mut().for_each(|option| combine_all_of(option, &json!({"anyOf": new})));
        }
        (_, Value::Number(_), Value::Number(_)) => {
            let is_lower_bound = keyword.to_lowercase().contains("min");
            if is_lower_bound == (new.as_f64() > old.as_f64()) {
                *old = new.clone();
            }
        }
        _ => {}
    }
}

fn combine_all_of(old: &mut Value, new: &Value) {
    if old != new {
        *old = json!({"allOf": [old.take(), new]});
    }
}

fn intersect_types(left: &Value, right: &Value) -> Value {
    let [left, right] =
        [left, right].map(|types| JsonType::parse_declared_types(&json!({"type": types})));
    let common =
        left.iter().chain(&right).filter(|t| t.is_allowed_by(&left) && t.is_allowed_by(&right));
    common.map(|json_type| json_type.as_str()).collect()
}
