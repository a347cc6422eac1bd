//! Coerces stored values to a tool's schema, and merges new values into stored ones.

use serde_json::Value;

use crate::{
    clock::ClockTime,
    json,
    schema::{JsonType, Shape},
};

/// Coerces `stored` to `shape`, or returns `None` if that is impossible. `generated` is the
/// answer's current value, and supplies the fields that `stored` lacks.
pub fn coerce_value(
    stored: &Value,
    generated: Option<&Value>,
    shape: Option<&Shape>,
) -> Option<Value> {
    match stored {
        Value::Object(_) | Value::Array(_) if !is_allowed_by_shape(shape, stored) => None,
        Value::Object(fields) => {
            let generated = generated.and_then(Value::as_object);
            let mut coerced = generated.cloned().unwrap_or_default();
            for (name, value) in fields {
                let inner = shape.and_then(|shape| shape.fields.get(name));
                if inner.is_some()
                    || coerced.contains_key(name)
                    || shape.is_none_or(|shape| shape.open)
                {
                    coerced.extend(
                        coerce_value(value, coerced.get(name), inner)
                            .map(|value| (name.clone(), value)),
                    );
                }
            }
            Some(coerced.into())
        }
        Value::Array(items) => {
            let inner = shape.and_then(|shape| shape.items.as_deref());
            items
                .iter()
                .enumerate()
                .map(|(i, item)| coerce_value(item, generated.and_then(|all| all.get(i)), inner))
                .collect()
        }
        _ => list_representations(stored, generated, shape)
            .find(|candidate| is_allowed_by_shape(shape, candidate)),
    }
}

/// Whether `shape` allows the type of `value` and, for an enum, the value itself.
pub fn is_allowed_by_shape(shape: Option<&Shape>, value: &Value) -> bool {
    let Some(shape) = shape else { return true };
    shape.allows_type(JsonType::from_value(value))
        && (value.is_null()
            || shape.choices.is_empty()
            || shape.choices.iter().any(|c| json::is_equal(c, value)))
}

/// Returns the equivalent representations of the scalar `stored`, closest first.
fn list_representations(
    stored: &Value,
    generated: Option<&Value>,
    shape: Option<&Shape>,
) -> impl Iterator<Item = Value> {
    let closest = reformat_date(stored, generated, shape).unwrap_or_else(|| stored.clone());
    let others = move || {
        let text = json::to_text(stored);
        let choice = shape.and_then(|shape| {
            shape
                .choices
                .iter()
                .find(|c| c.is_string() && super::is_same_name(&json::to_text(c), &text))
        });
        let retyped = match stored {
            Value::Number(_) => Some(Value::String(text)),
            _ => text.parse().ok().filter(Value::is_number),
        };
        choice.cloned().into_iter().chain(retyped)
    };
    [closest].into_iter().chain(std::iter::once_with(others).flatten())
}

fn reformat_date(
    stored: &Value,
    generated: Option<&Value>,
    shape: Option<&Shape>,
) -> Option<Value> {
    let (format, text) = (shape?.format.as_deref()?, stored.as_str()?);
    match (format, text.parse().ok()?) {
        ("date", ClockTime::At(_) | ClockTime::Local(_)) => {
            text.get(.."2027-03-10".len()).map(Into::into)
        }
        ("date-time", ClockTime::Day(_)) => {
            let same_day = generated.filter(|generated| {
                generated.as_str().is_some_and(|generated| generated.starts_with(text))
            });
            Some(same_day.cloned().unwrap_or_else(|| format!("{text}T00:00:00Z").into()))
        }
        _ => None,
    }
}

/// Deep-merges two values. `preferred` takes precedence over `other`.
pub(super) fn merge_values(preferred: &Value, other: &Value) -> Value {
    match (preferred, other) {
        (Value::Object(preferred), Value::Object(other)) => {
            let mut fields = other.clone();
            for (name, value) in preferred {
                fields.insert(
                    name.clone(),
                    other
                        .get(name)
                        .map_or_else(|| value.clone(), |other| merge_values(value, other)),
                );
            }
            fields.into()
        }
        _ => preferred.clone(),
    }
}

/// Adds the fields of `observed` that `stored` lacks. Lists of equal length are merged by index.
pub(super) fn extend_value(stored: &Value, observed: &Value) -> Value {
    match (stored, observed) {
        (Value::Array(stored), Value::Array(observed)) if stored.len() == observed.len() => stored
            .iter()
            .zip(observed)
            .map(|(stored, observed)| merge_values(stored, observed))
            .collect(),
        _ => merge_values(stored, observed),
    }
}
