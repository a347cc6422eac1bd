//! Compiles and evaluates a predicate on one argument value.

use std::{borrow::Cow, cmp::Ordering};

use jiff::ZonedDateTime;
use regex::{Regex, RegexBuilder};
use serde_json::Value;

use super::Predicates;
use crate::{clock::ClockTime, json};

/// A compiled predicate.
#[derive(Debug, Clone)]
pub enum Predicate {
    OneOf(Vec<Value>),
    IsNot(Value),
    Contains(Value),
    StartsWith(String),
    EndsWith(String),
    /// A bound, and the accepted orderings of the value relative to it.
    Compares(ComparisonBound, &'static [Ordering]),
    Matches(Regex),
    Empty(bool),
    Present(bool),
}

#[derive(Debug, Clone, Copy)]
pub enum ComparisonBound {
    Number(f64),
    Time(ClockTime),
}

impl Predicate {
    pub fn compile(predicates: &Predicates) -> Result<Vec<Self>, String> {
        use Ordering::{Equal, Greater, Less};
        let fold = |text: &String| fold_case(text, predicates.match_case).into_owned();
        let [low, high] = match &predicates.between {
            Some([low, high]) => {
                [Some(ComparisonBound::new(low)?), Some(ComparisonBound::new(high)?)]
            }
            None => [None, None],
        };
        let build_regex =
            |pattern| RegexBuilder::new(pattern).case_insensitive(!predicates.match_case).build();
        let compiled = [
            predicates.is.clone().map(|value| Self::OneOf(vec![value])),
            predicates.one_of.clone().map(Self::OneOf),
            predicates.is_not.clone().map(Self::IsNot),
            predicates.contains.clone().map(Self::Contains),
            predicates.starts_with.as_ref().map(fold).map(Self::StartsWith),
            predicates.ends_with.as_ref().map(fold).map(Self::EndsWith),
            low.map(|low| Self::Compares(low, &[Greater, Equal])),
            high.map(|high| Self::Compares(high, &[Less, Equal])),
            predicates
                .greater
                .map(|bound| Self::Compares(ComparisonBound::Number(bound), &[Greater])),
            predicates.less.map(|bound| Self::Compares(ComparisonBound::Number(bound), &[Less])),
            predicates.after.map(|bound| Self::Compares(ComparisonBound::Time(bound), &[Greater])),
            predicates.before.map(|bound| Self::Compares(ComparisonBound::Time(bound), &[Less])),
            predicates
                .matches
                .as_deref()
                .map(build_regex)
                .transpose()
                .map_err(|e| e.to_string())?
                .map(Self::Matches),
            predicates.empty.map(Self::Empty),
            predicates.present.map(Self::Present),
        ];
        let compiled: Vec<_> = compiled.into_iter().flatten().collect();
        if compiled.is_empty() {
            return Err("the condition has no predicate; add one, such as {is: A100}".into());
        }
        Ok(compiled)
    }

    /// Whether `actual` satisfies the predicate. An absent argument is passed as null.
    pub fn is_match(&self, actual: &Value, match_case: bool, now: &ZonedDateTime) -> bool {
        let test_text = |test: &dyn Fn(&str) -> bool| {
            to_scalar_text(actual).is_some_and(|text| test(&fold_case(&text, match_case)))
        };
        match self {
            Self::OneOf(expected) => {
                expected.iter().any(|expected| is_equal(actual, expected, match_case))
            }
            Self::IsNot(excluded) => !is_equal(actual, excluded, match_case),
            Self::Contains(part) => match (actual, to_scalar_text(part)) {
                (Value::Array(items), _) => {
                    items.iter().any(|item| contains_fragment(item, part, match_case))
                }
                (_, Some(part)) => test_text(&|text| text.contains(&*fold_case(&part, match_case))),
                _ => contains_fragment(actual, part, match_case),
            },
            Self::StartsWith(start) => test_text(&|text| text.starts_with(start)),
            Self::EndsWith(end) => test_text(&|text| text.ends_with(end)),
            Self::Compares(bound, accepted) => {
                bound.compare_value(actual, now).is_some_and(|order| accepted.contains(&order))
            }
            Self::Matches(pattern) => {
                to_scalar_text(actual).is_some_and(|text| pattern.is_match(&text))
            }
            Self::Empty(expected) => is_empty(actual) == *expected,
            Self::Present(expected) => actual.is_null() != *expected,
        }
    }
}

impl ComparisonBound {
    fn new(value: &Value) -> Result<Self, String> {
        to_number(value)
            .map_or_else(|| json::to_text(value).parse().map(Self::Time), |n| Ok(Self::Number(n)))
    }

    fn compare_value(self, actual: &Value, now: &ZonedDateTime) -> Option<Ordering> {
        let bound = match self {
            Self::Number(bound) => return to_number(actual)?.partial_cmp(&bound),
            Self::Time(bound) => bound,
        };
        let actual: ClockTime = actual.as_str()?.parse().ok()?;
        let (left, right) = (actual.resolve_time(now), bound.resolve_time(now));
        // If either side has no time of day, only the dates are compared.
        let by_day = matches!(actual, ClockTime::Day(_)) || matches!(bound, ClockTime::Day(_));
        Some(if by_day { left.date().cmp(&right.date()) } else { left.cmp(&right) })
    }
}

/// Whether `actual` contains every field of `fragment`, and its array items in any order.
pub fn contains_fragment(actual: &Value, fragment: &Value, match_case: bool) -> bool {
    match (actual, fragment) {
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(key, expected)| {
                contains_fragment(actual.get(key).unwrap_or(&Value::Null), expected, match_case)
            })
        }
        (Value::Array(actual), Value::Array(expected)) => expected.iter().all(|expected| {
            actual.iter().any(|item| contains_fragment(item, expected, match_case))
        }),
        _ => is_equal(actual, fragment, match_case),
    }
}

/// Compares `actual` and `expected` with type coercion: the number `8790` equals the string "8790".
fn is_equal(actual: &Value, expected: &Value, match_case: bool) -> bool {
    match (actual, expected) {
        (Value::String(a), Value::String(b)) if match_case => a == b,
        (Value::String(a), Value::String(b)) if a.is_ascii() && b.is_ascii() => {
            a.eq_ignore_ascii_case(b)
        }
        (Value::String(a), Value::String(b)) => a.to_lowercase() == b.to_lowercase(),
        (Value::String(text), other) | (other, Value::String(text)) => {
            to_scalar_text(other).is_some()
                && text.parse().is_ok_and(|parsed| json::is_equal(&parsed, other))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b, match_case))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_equal(a, b, match_case)))
        }
        _ => json::is_equal(actual, expected),
    }
}

fn fold_case(text: &str, match_case: bool) -> Cow<'_, str> {
    let is_lowercase = || text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase());
    if match_case || is_lowercase() { text.into() } else { text.to_lowercase().into() }
}

fn to_scalar_text(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

fn to_number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        other => other.is_null(),
    }
}
