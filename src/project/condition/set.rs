//! Evaluates conditions on several arguments, and reports the mismatches.

use indexmap::IndexMap;
use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Predicates,
    predicate::{Predicate, contains_fragment},
    spec::ConditionSpec,
};
use crate::json;

type PredicatesByArgument = IndexMap<String, ConditionSpec>;

/// Predicates by argument path, all of which must be true. `address.city` is a nested argument, and
/// `items.*.sku` is that field of any item.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "PredicatesByArgument", into = "PredicatesByArgument")]
pub struct Conditions(Vec<Condition>);

#[derive(Debug, Clone)]
struct Condition {
    argument: String,
    compiled: Vec<Predicate>,
    match_case: bool,
    spec: Box<Predicates>,
}

/// A condition that a call did not meet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConditionMismatch {
    pub argument: String,
    pub wanted: Value,
    pub actual: Value,
}

impl Conditions {
    pub fn new(predicates: impl IntoIterator<Item = (String, Predicates)>) -> Result<Self, String> {
        let compile = |(argument, spec): (String, Predicates)| {
            let compiled =
                Predicate::compile(&spec).map_err(|error| format!("`{argument}`: {error}"))?;
            Ok(Condition { argument, compiled, match_case: spec.match_case, spec: spec.into() })
        };
        predicates.into_iter().map(compile).collect::<Result<_, String>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Iterates over each argument path and its predicates.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Predicates)> {
        self.0.iter().map(|condition| (condition.argument.as_str(), &*condition.spec))
    }

    /// Counts the failing conditions, up to `limit`. `fragment` is JSON that the
    /// arguments must contain, and counts as one more condition.
    pub fn count_failures(
        &self,
        fragment: Option<&Value>,
        arguments: &Value,
        now: &ZonedDateTime,
        limit: usize,
    ) -> usize {
        let failed =
            self.0.iter().filter(|condition| !condition.is_match(arguments, now)).map(drop);
        let missing = fragment
            .iter()
            .filter(|fragment| !contains_fragment(arguments, fragment, false))
            .map(drop);
        failed.chain(missing).take(limit).count()
    }

    pub fn is_match(
        &self,
        fragment: Option<&Value>,
        arguments: &Value,
        now: &ZonedDateTime,
    ) -> bool {
        self.is_match_from_index(&mut 0, fragment, arguments, now)
    }

    /// Like [`Self::is_match`], but begins at `start_index`, and sets `start_index` to the index of
    /// the failing condition.
    pub fn is_match_from_index(
        &self,
        start_index: &mut usize,
        fragment: Option<&Value>,
        arguments: &Value,
        now: &ZonedDateTime,
    ) -> bool {
        let start = (*start_index).min(self.0.len());
        let mut order = (start..self.0.len()).chain(0..start);
        let failed = order.find(|index| !self.0[*index].is_match(arguments, now));
        *start_index = failed.unwrap_or(start);
        failed.is_none()
            && fragment.is_none_or(|fragment| contains_fragment(arguments, fragment, false))
    }

    pub fn find_mismatches(
        &self,
        fragment: Option<&Value>,
        arguments: &Value,
        now: &ZonedDateTime,
    ) -> Vec<ConditionMismatch> {
        let failed = self.0.iter().filter(|condition| !condition.is_match(arguments, now));
        let missing = fragment.filter(|fragment| !contains_fragment(arguments, fragment, false));
        let missing = missing.map(|fragment| ConditionMismatch {
            argument: "arguments_contain".into(),
            wanted: fragment.clone(),
            actual: arguments.clone(),
        });
        failed.map(|condition| condition.build_mismatch(arguments)).chain(missing).collect()
    }
}

impl Condition {
    fn is_match(&self, arguments: &Value, now: &ZonedDateTime) -> bool {
        has_match_at_path(arguments, &self.argument, &mut |actual| {
            self.compiled.iter().all(|predicate| predicate.is_match(actual, self.match_case, now))
        })
    }

    fn build_mismatch(&self, arguments: &Value) -> ConditionMismatch {
        let mut found = Vec::new();
        has_match_at_path(arguments, &self.argument, &mut |actual| {
            found.push(actual.clone());
            false
        });
        let actual = if found.len() == 1 { found.remove(0) } else { found.into() };
        ConditionMismatch {
            argument: self.argument.clone(),
            wanted: json::to_value(&self.spec),
            actual,
        }
    }
}

/// Whether any value at `path` satisfies `predicate`. A literal key equal to `path` takes
/// precedence over nested keys.
fn has_match_at_path(value: &Value, path: &str, predicate: &mut dyn FnMut(&Value) -> bool) -> bool {
    if let Some(found) = value.get(path) {
        return predicate(found);
    }
    let (segment, rest) =
        path.split_once('.').map_or((path, None), |(segment, rest)| (segment, Some(rest)));
    let mut descend = |inner: &Value| match rest {
        Some(rest) => has_match_at_path(inner, rest, predicate),
        None => predicate(inner),
    };
    match value {
        Value::Array(items) if segment == "*" && !items.is_empty() => items.iter().any(descend),
        Value::Array(items) => {
            descend(segment.parse().ok().and_then(|i: usize| items.get(i)).unwrap_or(&Value::Null))
        }
        _ => descend(&value[segment]),
    }
}

impl PartialEq for Conditions {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl TryFrom<PredicatesByArgument> for Conditions {
    type Error = String;

    fn try_from(specs: PredicatesByArgument) -> Result<Self, String> {
        Self::new(
            specs.into_iter().map(|(argument, ConditionSpec(predicates))| (argument, predicates)),
        )
    }
}

impl From<Conditions> for PredicatesByArgument {
    fn from(conditions: Conditions) -> Self {
        conditions.0.into_iter().map(|c| (c.argument, ConditionSpec(*c.spec))).collect()
    }
}
