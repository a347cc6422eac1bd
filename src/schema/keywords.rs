//! Classifies draft 2020-12 keywords, and reads them from a normalized schema.

use serde::Serialize;
use serde_json::{Value, json};

use crate::json::{as_list, iter_entries};

pub(super) const DEFINITIONS_PREFIX: &str = "#/$defs/";

/// The type of a keyword's value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum KeywordType {
    Schema,
    SchemaList,
    SchemaMap,
    Count,
    Number,
    PositiveNumber,
    Boolean,
    String,
    NameList,
    NameListMap,
    List,
    Any,
}

impl KeywordType {
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        Some(match keyword {
            "items" | "contains" | "additionalProperties" | "propertyNames" => Self::Schema,
            "unevaluatedItems" | "unevaluatedProperties" => Self::Schema,
            "not" | "if" | "then" | "else" => Self::Schema,
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => Self::SchemaList,
            "properties" | "patternProperties" | "dependentSchemas" => Self::SchemaMap,
            "minLength" | "maxLength" | "minItems" | "maxItems" => Self::Count,
            "minProperties" | "maxProperties" | "minContains" | "maxContains" => Self::Count,
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => Self::Number,
            "multipleOf" => Self::PositiveNumber,
            "uniqueItems" | "readOnly" | "writeOnly" | "deprecated" => Self::Boolean,
            "title" | "description" | "format" | "pattern" => Self::String,
            "contentEncoding" | "contentMediaType" => Self::String,
            "required" => Self::NameList,
            "dependentRequired" => Self::NameListMap,
            "enum" | "examples" => Self::List,
            "type" | "const" | "default" => Self::Any,
            _ => return None,
        })
    }

    /// Returns a description of the expected type, if `value` has a different type.
    pub fn find_type_mismatch(self, value: &Value) -> Option<&'static str> {
        let is_name_list =
            |value: &Value| value.as_array().is_some_and(|l| l.iter().all(Value::is_string));
        let (is_valid, expected) = match self {
            Self::SchemaList => (!as_list(value).is_empty(), "a list of one or more schemas"),
            Self::SchemaMap => (value.is_object(), "a map from names to schemas"),
            Self::Count => (parse_count(value).is_some(), "a non-negative integer"),
            Self::Number => (value.is_number(), "a number"),
            Self::PositiveNumber => (value.as_f64() > Some(0.0), "a number greater than 0"),
            Self::Boolean => (value.is_boolean(), "true or false"),
            Self::String => (value.is_string(), "a string"),
            Self::NameList => (is_name_list(value), "a list of property names"),
            Self::NameListMap => (
                value.is_object() && iter_entries(value).all(|(_, v)| is_name_list(v)),
                "a map from property names to lists of property names",
            ),
            Self::List => (value.is_array(), "a list"),
            Self::Schema | Self::Any => return None,
        };
        (!is_valid).then_some(expected)
    }
}

/// Whether `keyword` is an annotation, which has no effect on validation.
pub(super) fn is_annotation(keyword: &str) -> bool {
    matches!(keyword, "title" | "description" | "default" | "examples")
        || matches!(keyword, "deprecated" | "readOnly" | "writeOnly")
}

/// Whether a keyword's schemas apply to the value itself rather than to a part of it.
pub(super) fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else")
        || keyword == "dependentSchemas"
}

/// Returns the direct subschemas of `schema`, each with its parent keyword.
pub(super) fn get_subschemas(schema: &Value) -> Vec<(&str, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in iter_entries(schema) {
        match KeywordType::from_keyword(keyword) {
            Some(KeywordType::Schema) => found.push((keyword, value)),
            Some(KeywordType::SchemaList) => {
                found.extend(as_list(value).iter().map(|s| (keyword, s)))
            }
            Some(KeywordType::SchemaMap) => {
                found.extend(iter_entries(value).map(|(_, s)| (keyword, s)))
            }
            _ => {}
        }
    }
    found
}

pub(super) fn get_subschemas_mut(schema: &mut Value) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match (KeywordType::from_keyword(keyword), value) {
            (Some(KeywordType::Schema), inner) => found.push(inner),
            (Some(KeywordType::SchemaList), Value::Array(children)) => found.extend(children),
            (Some(KeywordType::SchemaMap), Value::Object(children)) => {
                found.extend(children.values_mut())
            }
            _ => {}
        }
    }
    found
}

/// Returns the `const` or `enum` values of `schema`, if it has either keyword.
pub(super) fn get_enum_values(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum").map(as_list))
}

/// Returns the definition name in the `$ref` of `schema`.
pub(super) fn get_reference_name(schema: &Value) -> Option<&str> {
    schema.get("$ref")?.as_str()?.strip_prefix(DEFINITIONS_PREFIX)
}

/// Returns the name and definition in `root` that the `$ref` of `schema` points to.
pub(super) fn resolve_definition<'s>(
    root: &'s Value,
    schema: &'s Value,
) -> Option<(&'s str, &'s Value)> {
    let name = get_reference_name(schema)?;
    Some((name, root.get("$defs")?.get(name)?))
}

/// Returns the definition name of each `$ref` in `schema` at any depth, including duplicates.
pub(super) fn collect_references(schema: &Value) -> Vec<&str> {
    let (mut names, mut unvisited) = (Vec::new(), vec![schema]);
    while let Some(schema) = unvisited.pop() {
        names.extend(get_reference_name(schema));
        unvisited.extend(get_subschemas(schema).into_iter().rev().map(|(_, inner)| inner));
    }
    names
}

/// Parses `value` as a non-negative integer, as for `minItems`. Accepts `3.0`.
pub(super) fn parse_count(value: &Value) -> Option<usize> {
    value.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as usize)
}

/// Builds an object schema with `additionalProperties: false`.
pub(crate) fn build_closed_object(properties: Value, required: &[impl Serialize]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}
