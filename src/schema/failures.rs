//! Locates validation failures, one reference or set of alternatives at a time.
//!
//! Collecting all errors makes the validator explore each alternative at each level, which takes
//! exponential time on a recursive schema, whereas `is_valid` is always fast. So references and
//! alternatives only report that they failed, and the caller chooses which to expand.

use std::collections::HashSet;

use jsonschema::{ValidationError, Validator, error::ValidationErrorKind as Kind};
use serde_json::{Value, json};

use super::{
    SchemaError,
    compiled::compile_validator,
    keywords::{DEFINITIONS_PREFIX, get_reference_name, get_subschemas_mut},
    stack::run_with_enough_stack,
};
use crate::json::{self, Object, as_list, iter_entries};

/// The subschema name of the root. It cannot collide, since no definition name contains `-`.
pub(super) const ROOT: &str = "-root";
const REFERENCE_MARKER: &str = "-reference";
const ALTERNATIVES_MARKER: &str = "-alternatives";
const MAX_FAILURES: usize = 200;

/// A validator for `{NAME: value}`, which validates `value` against the subschema `NAME`.
pub(super) struct SubschemaValidator(Validator);

/// A validation failure at `pointer` in the value.
pub(super) struct ValidationFailure {
    pub pointer: String,
    pub cause: FailureCause,
}

pub(super) enum FailureCause {
    Keyword(ValidationError<'static>),
    /// The value does not match the named subschema.
    Reference(String),
    /// The value matches none of the named subschemas, or more than one subschema of a `oneOf`.
    Alternatives(Vec<String>),
}

impl SubschemaValidator {
    pub fn new(normalized: &Value) -> Result<Self, SchemaError> {
        let mut root = normalized.clone();
        let definitions = root.as_object_mut().and_then(|root| root.shift_remove("$defs"));
        let mut parts = Object::new();
        for (name, definition) in iter_entries(&definitions.unwrap_or_default()) {
            add_subschema(name.to_owned(), definition.clone(), &mut parts);
        }
        add_subschema(ROOT.to_owned(), root, &mut parts);
        let by_name: Object =
            parts.keys().map(|name| (name.clone(), build_reference(name))).collect();
        compile_validator(&json!({"properties": by_name, "$defs": parts})).map(Self)
    }

    /// Validates the value at `pointer` against `part`, following references up to `levels` deep.
    pub fn find_failures(
        &self,
        part: &str,
        value: &Value,
        pointer: &str,
        levels: usize,
    ) -> Vec<ValidationFailure> {
        let cause = FailureCause::Reference(part.to_owned());
        let mut unvisited = vec![ValidationFailure { pointer: pointer.to_owned(), cause }];
        let (mut found, mut visited) = (Vec::new(), HashSet::new());
        while let Some(failure) = unvisited.pop().filter(|_| found.len() < MAX_FAILURES) {
            match &failure.cause {
                FailureCause::Reference(part) if failure.get_relative_depth(pointer) <= levels => {
                    if visited.insert((part.clone(), failure.pointer.clone())) {
                        unvisited.extend(
                            self.validate_subschema(part, value, &failure.pointer)
                                .into_iter()
                                .rev(),
                        );
                    }
                }
                _ => found.push(failure),
            }
        }
        found
    }

    fn validate_subschema(
        &self,
        part: &str,
        value: &Value,
        pointer: &str,
    ) -> Vec<ValidationFailure> {
        let wrapped = json!({part: value.pointer(pointer)});
        let failure = |error: ValidationError| {
            let suffix = error.instance_path().as_str().get(1 + part.len()..).unwrap_or("");
            ValidationFailure {
                pointer: format!("{pointer}{suffix}"),
                cause: FailureCause::from_error(error),
            }
        };
        run_with_enough_stack(&wrapped, || {
            self.0.iter_errors(&wrapped).take(MAX_FAILURES).map(failure).collect()
        })
    }
}

impl ValidationFailure {
    pub fn get_relative_depth(&self, pointer: &str) -> usize {
        self.pointer.get(pointer.len()..).unwrap_or("").matches('/').count()
    }
}

impl FailureCause {
    fn from_error(error: ValidationError) -> Self {
        match error.kind() {
            Kind::Constant { expected_value: marker } if marker[REFERENCE_MARKER].is_string() => {
                Self::Reference(json::to_text(&marker[REFERENCE_MARKER]))
            }
            Kind::Constant { expected_value: marker } if marker[ALTERNATIVES_MARKER].is_array() => {
                Self::Alternatives(
                    as_list(&marker[ALTERNATIVES_MARKER]).iter().map(json::to_text).collect(),
                )
            }
            _ => Self::Keyword(error.to_owned()),
        }
    }
}

fn build_reference(name: &str) -> Value {
    json!({"$ref": format!("{DEFINITIONS_PREFIX}{name}")})
}

fn add_subschema(name: String, mut schema: Value, parts: &mut Object) {
    wrap_branches(&mut schema, parts);
    parts.insert(name, schema);
}

/// Wraps each reference and set of alternatives in an `if`, whose `else` identifies the failed
/// subschema.
fn wrap_branches(schema: &mut Value, parts: &mut Object) {
    get_subschemas_mut(schema).into_iter().for_each(|inner| wrap_branches(inner, parts));
    let build_wrapper = |rule: Value, marker: Value| json!({"if": rule, "else": {"const": marker}});
    let wrapped_reference = get_reference_name(schema)
        .map(|name| build_wrapper(build_reference(name), json!({REFERENCE_MARKER: name})));
    let Some(schema) = schema.as_object_mut() else { return };
    let mut wrappers = Vec::from_iter(schema.shift_remove("$ref").and(wrapped_reference));
    for keyword in ["anyOf", "oneOf"] {
        let Some(Value::Array(alternatives)) = schema.shift_remove(keyword) else { continue };
        let names: Vec<_> =
            (0..alternatives.len()).map(|n| format!("-{}", parts.len() + n)).collect();
        parts.extend(names.iter().cloned().zip(alternatives));
        let references: Vec<_> = names.iter().map(|name| build_reference(name)).collect();
        wrappers
            .push(build_wrapper(json!({keyword: references}), json!({ALTERNATIVES_MARKER: names})));
    }
    if !wrappers.is_empty() {
        wrappers.extend(schema.get("allOf").into_iter().flat_map(as_list).cloned());
        schema.insert("allOf".to_owned(), wrappers.into());
    }
}
