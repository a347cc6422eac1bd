//! Samples one value for a set of schemas, within limits on depth and work.

use std::collections::HashMap;

use jiff::Timestamp;
use rand::{RngExt, seq::IndexedRandom};
use serde_json::Value;

use super::{
    constraints::{BranchSelector, SampleConstraints},
    context::SampleContext,
    number, string,
};
use crate::{
    json::as_list,
    schema::{JsonType, Schema},
};

/// The approximate maximum number of optional objects and lists in a sample.
const CONTAINER_BUDGET: usize = 256;
const MAX_DEPTH: usize = 40;
/// The maximum number of schemas read for one sample, across all rounds.
const MAX_WORK: usize = 300_000;
/// The maximum number of times that a definition may be nested inside itself.
const MAX_RECURSION: usize = 3;
/// The maximum number of items, fields or characters that a schema may require.
pub(super) const MAX_COUNT: usize = 10_000;

pub(super) struct ValueSampler<'s> {
    pub schema: &'s Schema,
    pub failures: HashMap<String, u32>,
    /// The error message of the most recent sampling failure.
    pub last_error: String,
    now: Timestamp,
    visited_definitions: Vec<&'s str>,
    work_count: usize,
}

impl<'s> ValueSampler<'s> {
    pub fn new(schema: &'s Schema, now: Timestamp) -> Self {
        let (failures, last_error, visited_definitions) = Default::default();
        Self { schema, failures, last_error, now, visited_definitions, work_count: 0 }
    }

    pub fn sample_root(&mut self, seed: u64) -> Option<Value> {
        let context = SampleContext {
            seed,
            parent_seed: seed,
            budget: CONTAINER_BUDGET,
            ..SampleContext::default()
        };
        self.sample_value(&[self.schema.normalized()], &context)
    }

    /// Samples a value for all of `schemas`, using the first satisfiable choice of alternatives.
    pub fn sample_value(
        &mut self,
        schemas: &[&'s Value],
        context: &SampleContext,
    ) -> Option<Value> {
        let failures = context.failures + self.failures.get(&context.pointer).unwrap_or(&0);
        let context = SampleContext { failures, ..context.with_attempt(failures) };
        for attempt in 0.. {
            if self.work_count > MAX_WORK {
                return self.record_failure(
                    &SampleContext::default(),
                    &format!("the minimal valid value is too large: sampling exceeds the limit of {MAX_WORK} steps"),
                );
            }
            let root = self.schema.normalized();
            let (mut constraints, mut selector) = (
                SampleConstraints::default(),
                BranchSelector { root, random: context.create_rng(), attempt },
            );
            schemas
                .iter()
                .for_each(|schema| constraints.add_schema(schema, &mut selector, &context));
            self.work_count += 1 + constraints.schemas.len();
            let value = self.enter_definitions(&constraints, &context);
            if value.is_some() || attempt + 1 >= constraints.alternative_count {
                return value;
            }
        }
        None
    }

    pub fn record_failure<T>(&mut self, context: &SampleContext, reason: &str) -> Option<T> {
        self.last_error = match context.pointer.as_str() {
            "" => reason.to_owned(),
            pointer => format!("{pointer}: {reason}"),
        };
        None
    }

    /// Enforces the recursion limit. A recursive definition's `context.budget` is capped at 1.
    fn enter_definitions(
        &mut self,
        constraints: &SampleConstraints<'s>,
        context: &SampleContext,
    ) -> Option<Value> {
        let count_visits = |name| self.visited_definitions.iter().filter(|it| *it == name).count();
        let recursion = constraints.visited_definitions.iter().map(count_visits).min().unwrap_or(0);
        if context.depth > MAX_DEPTH || (recursion > MAX_RECURSION && context.budget == 0) {
            return self.record_failure(
                context,
                "`required` properties or `minItems` cause unbounded recursion",
            );
        }
        let budget = if recursion == 0 { context.budget } else { context.budget.min(1) };
        let before = self.visited_definitions.len();
        self.visited_definitions.extend(&constraints.visited_definitions);
        let value =
            self.sample_value_by_type(constraints, &SampleContext { budget, ..context.clone() });
        self.visited_definitions.truncate(before);
        value
    }

    fn sample_value_by_type(
        &mut self,
        constraints: &SampleConstraints<'s>,
        context: &SampleContext,
    ) -> Option<Value> {
        if constraints.schemas.iter().any(|schema| **schema == false) {
            return self.record_failure(context, "the schema is `false`, which allows no value");
        }
        let result = match (constraints.get_enum_choices(), select_type(constraints, context)) {
            (Some(choices), _) => choose_enum_value(choices, constraints, context)
                .ok_or("no `enum` or `const` value satisfies the schema"),
            (_, None) => Err("the `type` constraints conflict"),
            (_, Some(JsonType::Object)) => return self.sample_object(constraints, context),
            (_, Some(JsonType::Array)) => return self.sample_array(constraints, context),
            (_, Some(JsonType::Null)) => Ok(Value::Null),
            (_, Some(JsonType::Boolean)) => Ok(sample_boolean(context).into()),
            (_, Some(JsonType::String)) => {
                let text =
                    string::sample_string(constraints, context, self.now, self.schema.patterns());
                self.work_count += text.as_ref().map_or(100, |text| text.len() / 16);
                text.map(Value::from)
                    .ok_or("no string satisfies `pattern`, `minLength` and `maxLength`")
            }
            (_, Some(kind)) => {
                number::sample_number(constraints, context, kind == JsonType::Integer, self.now)
                    .ok_or("no number satisfies `minimum`, `maximum` and `multipleOf`")
            }
        };
        result.map_or_else(|reason| self.record_failure(context, reason), Some)
    }
}

/// Returns the schema's `examples`, its `default` or no values, depending on `context.failures`.
pub(super) fn get_examples<'s>(
    constraints: &SampleConstraints<'s>,
    context: &SampleContext,
) -> Vec<&'s Value> {
    match (context.failures, context.repeated) {
        (0, false) | (2, _) => constraints.get_values("examples").flat_map(as_list).collect(),
        (3, _) => constraints.get_values("default").collect(),
        _ => Vec::new(),
    }
}

fn select_type(constraints: &SampleConstraints, context: &SampleContext) -> Option<JsonType> {
    let types = constraints.get_allowed_types();
    if context.is_absent()
        && context.failures == 0
        && constraints.is_typed()
        && types.contains(&JsonType::Null)
    {
        return Some(JsonType::Null);
    }
    // `true` is valid against `properties` with no `type`, but the author intended an object.
    let may_vary = constraints.is_typed() || constraints.infer_type().is_none();
    if may_vary && context.failures > 2 && context.failures.is_multiple_of(2) {
        return types.choose(&mut context.create_rng()).copied();
    }
    let example_types = constraints
        .get_values("examples")
        .flat_map(as_list)
        .chain(constraints.get_values("default"))
        .map(JsonType::from_value);
    let default_type = if context.depth == 0 { JsonType::Object } else { JsonType::String };
    let preferred = constraints.infer_type().into_iter().chain(example_types).chain([default_type]);
    let mut preferred = preferred.filter(|kind| *kind != JsonType::Null);
    preferred.find(|kind| types.contains(kind)).or(types.first().copied())
}

fn choose_enum_value(
    mut choices: Vec<&Value>,
    constraints: &SampleConstraints,
    context: &SampleContext,
) -> Option<Value> {
    let is_preferred = |choice: &&Value| {
        !choice.is_null() && **choice != "" && !constraints.excludes_value(choice)
    };
    if context.failures < 3 && choices.iter().any(is_preferred) {
        choices.retain(is_preferred);
    }
    choices.choose(&mut context.create_rng()).map(|choice| (*choice).clone())
}

/// Samples a boolean, using the success value if the field name implies one.
fn sample_boolean(context: &SampleContext) -> bool {
    match context.failures {
        0 if context
            .has_word("error failed deleted archived locked disabled more next truncated") =>
        {
            false
        }
        0 if context.has_word("success successful ok valid active enabled available verified") => {
            true
        }
        _ => context.create_rng().random(),
    }
}
