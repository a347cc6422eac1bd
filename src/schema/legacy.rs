//! Converts the keywords of older drafts, OpenAPI and benchmarks to draft 2020-12.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::keywords::is_annotation;
use crate::{
    file::suggest_name,
    json::{Object, as_list, iter_entries},
};

const TYPES: [&str; 7] = ["object", "array", "string", "number", "integer", "boolean", "null"];

/// Returns the draft 2020-12 form of `keyword` and `value`, or `None` if it has no effect alone.
pub(super) fn upgrade_keyword<'s>(
    schema: &'s Value,
    keyword: &'s str,
    value: &'s Value,
) -> Option<(&'s str, Cow<'s, Value>)> {
    let keyword = match (keyword, value) {
        ("const" | "default", _) => keyword,
        // SDKs serialize unset fields as null.
        (_, Value::Null) if keyword != "type" => return None,
        ("items", Value::Array(items)) if items.is_empty() => return None,
        ("items", Value::Array(_)) => "prefixItems",
        ("additionalItems", _) if schema["items"].is_array() => "items",
        ("minimum", _) if schema["exclusiveMinimum"] == true => "exclusiveMinimum",
        ("maximum", _) if schema["exclusiveMaximum"] == true => "exclusiveMaximum",
        ("exclusiveMinimum" | "exclusiveMaximum" | "required", Value::Bool(_)) => return None,
        ("example", _) if !schema["examples"].is_array() => {
            return Some(("examples", Cow::Owned(json!([value]))));
        }
        _ => keyword,
    };
    Some((keyword, Cow::Borrowed(value)))
}

/// Whether the top level of `schema` uses syntax that is not in draft 4 or any later draft.
pub(super) fn is_dialect(schema: &Value) -> bool {
    let is_standard = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    is_nullable(schema)
        || schema["required"].is_boolean()
        || schema.get("type").is_some_and(|types| !to_value_slice(types).iter().all(is_standard))
}

/// Converts a `type` value to standard type names. Returns `None` if it allows every value.
pub(super) fn standardize_type(source: &Value) -> Result<Option<Value>, String> {
    let mut names = Vec::new();
    for name in to_value_slice(source) {
        match standardize_type_name(&crate::json::to_text(name))? {
            None => return Ok(None),
            Some(name) if !names.contains(&name) => names.push(name),
            Some(_) => {}
        }
    }
    match names[..] {
        [] => Err("`type` must name at least one type".to_owned()),
        [name] => Ok(Some(name.into())),
        _ => Ok(Some(names.into())),
    }
}

fn standardize_type_name(source: &str) -> Result<Option<&'static str>, String> {
    Ok(Some(match source.to_ascii_lowercase().as_str() {
        "any" | "" => return Ok(None),
        "object" | "dict" | "hashmap" => "object",
        "array" | "list" | "tuple" | "arraylist" => "array",
        "string" | "str" | "char" | "file" => "string",
        "number" | "float" | "double" => "number",
        "integer" | "int" | "long" => "integer",
        "boolean" | "bool" => "boolean",
        "null" => "null",
        _ => {
            let fix = suggest_name(source, TYPES);
            let fix = fix.unwrap_or_else(|| format!("use one of {}", TYPES.join(", ")));
            return Err(format!("`{source}` is not a valid `type`; {fix}"));
        }
    }))
}

pub(super) fn to_value_slice(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub(super) fn is_nullable(schema: &Value) -> bool {
    schema["nullable"] == true || schema["x-nullable"] == true
}

/// Returns `schema` extended to allow null.
pub(super) fn make_nullable(mut schema: Object) -> Object {
    if ["$ref", "allOf", "anyOf", "oneOf", "const"].iter().any(|key| schema.contains_key(*key)) {
        let (mut annotations, constraints): (Object, Object) =
            schema.into_iter().partition(|(keyword, _)| is_annotation(keyword));
        annotations.insert("anyOf".into(), json!([constraints, {"type": "null"}]));
        return annotations;
    }
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
        if let Some(allowed) =
            schema.get_mut(keyword).filter(|a| !to_value_slice(a).contains(&null))
        {
            *allowed = to_value_slice(allowed).iter().cloned().chain([null]).collect();
        }
    }
    schema
}

/// Returns the distinct names in `required` and of draft 3 properties with `required: true`.
pub(super) fn collect_required_names(schema: &Value) -> Vec<&str> {
    let marked = iter_entries(&schema["properties"]).filter(|(_, field)| field["required"] == true);
    let listed = as_list(&schema["required"]).iter().filter_map(Value::as_str);
    let names: indexmap::IndexSet<_> = listed.chain(marked.map(|(name, _)| name)).collect();
    names.into_iter().collect()
}
