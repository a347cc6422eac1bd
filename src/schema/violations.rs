//! Formats validation errors as messages that an agent or a model can act on.

use std::{
    cmp::Reverse,
    fmt,
    ops::ControlFlow::{self, Break, Continue},
};

use jsonschema::{
    ValidationError,
    error::{TypeKind, ValidationErrorKind as Kind},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Shape,
    failures::{FailureCause, ROOT, SubschemaValidator, ValidationFailure},
    truncate::truncate_line,
};
use crate::{file::suggest_name, json};

const MAX_VIOLATIONS: usize = 10;
/// The maximum number of failures expanded for one value.
const MAX_STEPS: usize = 1_000;
const MAX_VALUE_CHARS: usize = 60;
const MAX_MESSAGE_CHARS: usize = 300;

/// One validation error of a value against a schema.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SchemaViolation {
    /// A JSON Pointer into the value.
    pub pointer: String,
    pub message: String,
}

/// Converts failures to violations. For `anyOf` and `oneOf`, reports the closest alternative.
struct ViolationBuilder<'a> {
    parts: &'a SubschemaValidator,
    value: &'a Value,
    shape: &'a Shape,
}

/// Returns the violations of `value`, which is known to be invalid.
pub(super) fn collect_violations(
    parts: &SubschemaValidator,
    value: &Value,
    shape: &Shape,
) -> Vec<SchemaViolation> {
    let builder = ViolationBuilder { parts, value, shape };
    let mut pending = vec![ValidationFailure {
        pointer: String::new(),
        cause: FailureCause::Reference(ROOT.into()),
    }];
    let mut violations = Vec::new();
    for _ in 0..MAX_STEPS {
        let Some(failure) = pending.pop().filter(|_| violations.len() < MAX_VIOLATIONS) else {
            break;
        };
        match builder.explain_failure(&failure) {
            Continue(causes) => pending.extend(causes.into_iter().rev()),
            Break(message) => {
                let message = truncate_line(&message, MAX_MESSAGE_CHARS);
                let violation = SchemaViolation { pointer: failure.pointer, message };
                violations.extend((!violations.contains(&violation)).then_some(violation));
            }
        }
    }
    if violations.is_empty() {
        // An older draft can be stricter than 2020-12: in draft 4, `1.0` is not an integer.
        violations.push(SchemaViolation {
            pointer: String::new(),
            message: "does not match the schema".into(),
        });
    }
    violations
}

impl ViolationBuilder<'_> {
    /// Returns a message for the failure, or the nested failures that caused it.
    fn explain_failure(
        &self,
        ValidationFailure { pointer, cause }: &ValidationFailure,
    ) -> ControlFlow<String, Vec<ValidationFailure>> {
        match cause {
            FailureCause::Reference(part) => {
                Continue(self.parts.find_failures(part, self.value, pointer, usize::MAX))
            }
            FailureCause::Alternatives(parts) => self.select_closest_alternative(parts, pointer),
            FailureCause::Keyword(error) => {
                Break(match (error.kind(), get_expected_values(error)) {
                    (_, Some(expected)) => format_mismatch(expected, error.instance()),
                    (
                        Kind::AdditionalProperties { unexpected }
                        | Kind::UnevaluatedProperties { unexpected },
                        _,
                    ) => format_unknown_fields(unexpected, self.shape.get_at_pointer(pointer)),
                    _ => error.masked_with(format_preview(error.instance())).to_string(),
                })
            }
        }
    }

    fn select_closest_alternative(
        &self,
        parts: &[String],
        pointer: &str,
    ) -> ControlFlow<String, Vec<ValidationFailure>> {
        let (mut candidates, mut expected_values) = (Vec::new(), Vec::new());
        for part in parts {
            let branch = self.parts.find_failures(part, self.value, pointer, 1);
            match find_root_mismatch(&branch, pointer) {
                _ if branch.is_empty() => {
                    return Break(
                        "matches more than one `oneOf` alternative; expected exactly one".into(),
                    );
                }
                Some(expected) => expected_values.extend(expected),
                None => candidates.push(branch),
            }
        }
        match candidates.into_iter().min_by_key(|branch| measure_distance(branch, pointer)) {
            Some(branch) => Continue(branch),
            None => Break(format_mismatch(
                expected_values,
                self.value.pointer(pointer).unwrap_or(self.value),
            )),
        }
    }
}

/// Returns the expected types or values, if `error` is a `type`, `const` or `enum` error.
fn get_expected_values(error: &ValidationError) -> Option<Vec<String>> {
    Some(match error.kind() {
        Kind::Type { kind: TypeKind::Single(one) } => vec![one.to_string()],
        Kind::Type { kind: TypeKind::Multiple(all) } => all.iter().map(|t| t.to_string()).collect(),
        Kind::Constant { expected_value } => vec![format_preview(expected_value)],
        Kind::Enum { options } => json::as_list(options).iter().map(format_preview).collect(),
        _ => return None,
    })
}

fn get_keyword_errors<'f>(
    branch: &'f [ValidationFailure],
    pointer: &str,
    depth: usize,
) -> Vec<&'f ValidationError<'static>> {
    let at_depth = branch.iter().filter(|failure| failure.get_relative_depth(pointer) == depth);
    let error = |failure: &'f ValidationFailure| match &failure.cause {
        FailureCause::Keyword(error) => Some(error),
        _ => None,
    };
    at_depth.filter_map(error).collect()
}

/// Returns the values, or else the types, that `branch` expects at exactly `pointer`.
fn find_root_mismatch(branch: &[ValidationFailure], pointer: &str) -> Option<Vec<String>> {
    let mut errors = get_keyword_errors(branch, pointer, 0);
    errors.sort_by_key(|error| matches!(error.kind(), Kind::Type { .. }));
    errors.into_iter().find_map(get_expected_values)
}

/// Ranks an alternative by its failures. A discriminator mismatch, as in `kind: "card"`, has the
/// highest weight.
fn measure_distance(branch: &[ValidationFailure], pointer: &str) -> impl Ord + use<> {
    let is_discriminator = |error: &&ValidationError| match error.kind() {
        Kind::Constant { .. } => true,
        Kind::Enum { options } => json::as_list(options).len() == 1,
        _ => false,
    };
    let discriminator_count =
        get_keyword_errors(branch, pointer, 1).into_iter().filter(is_discriminator).count();
    let deepest = branch.iter().map(|failure| failure.get_relative_depth(pointer)).max();
    (
        discriminator_count,
        get_keyword_errors(branch, pointer, 0).len(),
        branch.len(),
        Reverse(deepest),
    )
}

fn format_mismatch(mut expected: Vec<String>, actual: &Value) -> String {
    expected.dedup();
    let expected = truncate_line(&expected.join(" or "), MAX_MESSAGE_CHARS - 2 * MAX_VALUE_CHARS);
    format!("expected {expected}, got {}", format_preview(actual))
}

fn format_unknown_fields(unknown: &[String], shape: Option<&Shape>) -> String {
    let known_fields = shape.into_iter().flat_map(|shape| shape.fields.keys());
    let known_fields: Vec<_> =
        known_fields.filter(|name| !unknown.contains(name)).map(String::as_str).collect();
    let names: Vec<_> = unknown.iter().map(|name| format_preview(&name.as_str().into())).collect();
    let message =
        format!("unknown field {}", truncate_line(&names.join(", "), 2 * MAX_VALUE_CHARS));
    match unknown.first().and_then(|name| suggest_name(name, known_fields.iter().copied())) {
        Some(fix) => format!("{message}; {fix}"),
        None if known_fields.is_empty() => message,
        None => format!("{message}; the fields are {}", known_fields.join(", ")),
    }
}

fn format_preview(value: &Value) -> String {
    match value {
        Value::Array(_) | Value::Object(_) if value.to_string().len() <= MAX_VALUE_CHARS => {
            value.to_string()
        }
        Value::Array(items) => format!("an array of {}", items.len()),
        Value::Object(_) => "an object".to_owned(),
        Value::String(text) => Value::from(truncate_line(text, MAX_VALUE_CHARS)).to_string(),
        _ => value.to_string(),
    }
}

impl fmt::Display for SchemaViolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pointer.as_str() {
            "" => write!(f, "{}", self.message),
            pointer => write!(f, "{pointer}: {}", self.message),
        }
    }
}
