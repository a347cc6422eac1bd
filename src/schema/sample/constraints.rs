//! Combines the schemas that apply to one value into a single set of constraints.

use std::ops::RangeInclusive;

use rand::RngExt;
use serde_json::Value;

use super::context::{SampleContext, SampleRng};
use crate::{
    json::{self, as_list, iter_entries},
    schema::{
        JsonType,
        keywords::{get_enum_values, parse_count, resolve_definition},
    },
};

const ALL_TYPES: [JsonType; 7] = {
    use JsonType::{Array, Boolean, Integer, Null, Number, Object, String};
    [Object, Array, String, Number, Integer, Boolean, Null]
};

/// Schemas with references resolved and one alternative chosen from each `anyOf` and `oneOf`.
#[derive(Default)]
pub(super) struct SampleConstraints<'s> {
    pub schemas: Vec<&'s Value>,
    /// Schemas that the value should not match: `not`, and the unselected `oneOf` alternatives.
    pub excluded: Vec<&'s Value>,
    /// The names of the definitions that were resolved.
    pub visited_definitions: Vec<&'s str>,
    /// The size of the largest set of alternatives.
    pub alternative_count: usize,
}

/// Selects alternatives. Each increment of `attempt` advances the first selection by one.
pub(super) struct BranchSelector<'s> {
    pub root: &'s Value,
    pub random: SampleRng,
    pub attempt: usize,
}

impl<'s> SampleConstraints<'s> {
    pub fn add_schema(
        &mut self,
        schema: &'s Value,
        selector: &mut BranchSelector<'s>,
        context: &SampleContext,
    ) {
        self.schemas.push(schema);
        self.excluded.extend(schema.get("not"));
        if let Some((name, target)) = resolve_definition(selector.root, schema)
            && !self.visited_definitions.contains(&name)
        {
            self.visited_definitions.push(name);
            self.add_schema(target, selector, context);
        }
        as_list(&schema["allOf"])
            .iter()
            .for_each(|member| self.add_schema(member, selector, context));
        for keyword in ["anyOf", "oneOf"] {
            let options = as_list(&schema[keyword]);
            let Some(chosen) = selector.select_branch(options, context) else { continue };
            self.alternative_count = self.alternative_count.max(options.len());
            let others = options.iter().filter(|other| !std::ptr::eq(*other, chosen));
            self.excluded.extend(others.filter(|_| keyword == "oneOf"));
            self.add_schema(chosen, selector, context);
        }
        self.add_conditions(schema, selector, context);
    }

    /// Applies `if` and `dependentSchemas` only after a validation failure, since most conditions
    /// never apply.
    fn add_conditions(
        &mut self,
        schema: &'s Value,
        selector: &mut BranchSelector<'s>,
        context: &SampleContext,
    ) {
        if context.failures == 0 {
            return;
        }
        if let Some(condition) = schema.get("if") {
            self.alternative_count = self.alternative_count.max(2);
            let is_true = selector.random.random_ratio(1, 2 + self.excluded.len().min(8) as u32);
            let taken: &[_] = if is_true { &["if", "then"] } else { &["else"] };
            self.excluded.extend((!is_true).then_some(condition));
            taken
                .iter()
                .filter_map(|key| schema.get(key))
                .for_each(|s| self.add_schema(s, selector, context));
        }
        if selector.random.random() {
            iter_entries(&schema["dependentSchemas"])
                .for_each(|(_, s)| self.add_schema(s, selector, context));
        }
    }

    pub fn get_values(
        &self,
        keyword: &'static str,
    ) -> impl Iterator<Item = &'s Value> + use<'_, 's> {
        self.schemas.iter().filter_map(move |schema| schema.get(keyword))
    }

    pub fn get_string(&self, keyword: &'static str) -> Option<&'s str> {
        self.get_values(keyword).find_map(Value::as_str)
    }

    /// Returns the intersection of the ranges that `min_keyword` and `max_keyword` set in each
    /// schema.
    pub fn get_count_range(
        &self,
        min_keyword: &'static str,
        max_keyword: &'static str,
    ) -> RangeInclusive<usize> {
        let min_count = self.get_values(min_keyword).filter_map(parse_count).max().unwrap_or(0);
        min_count..=self.get_values(max_keyword).filter_map(parse_count).min().unwrap_or(usize::MAX)
    }

    /// Returns the types that every schema allows, except those that an `excluded` schema
    /// eliminates.
    pub fn get_allowed_types(&self) -> Vec<JsonType> {
        let declared: Vec<_> =
            self.schemas.iter().map(|s| JsonType::parse_declared_types(s)).collect();
        let is_bare = |schema: &&&Value| iter_entries(schema).count() == 1;
        let banned =
            self.excluded.iter().filter(is_bare).flat_map(|s| JsonType::parse_declared_types(s));
        let banned: Vec<_> = banned.collect();
        let allowed = |kind: &JsonType| {
            declared.iter().all(|types| kind.is_allowed_by(types)) && !banned.contains(kind)
        };
        ALL_TYPES.into_iter().filter(allowed).collect()
    }

    pub fn is_typed(&self) -> bool {
        self.get_values("type").next().is_some()
    }

    /// Returns the type that the keywords imply.
    pub fn infer_type(&self) -> Option<JsonType> {
        let implied = |(keyword, _): (&str, _)| match keyword {
            "properties" | "required" | "patternProperties" => Some(JsonType::Object),
            "additionalProperties" | "minProperties" => Some(JsonType::Object),
            "items" | "prefixItems" | "minItems" | "contains" => Some(JsonType::Array),
            "pattern" | "minLength" | "maxLength" => Some(JsonType::String),
            "minimum" | "maximum" | "multipleOf" => Some(JsonType::Number),
            "exclusiveMinimum" | "exclusiveMaximum" => Some(JsonType::Number),
            _ => None,
        };
        self.schemas.iter().flat_map(|schema| iter_entries(schema)).find_map(implied)
    }

    /// Returns the values that every `enum` and `const` allows, or `None` if neither is set.
    pub fn get_enum_choices(&self) -> Option<Vec<&'s Value>> {
        let mut lists = self.schemas.iter().filter_map(|schema| get_enum_values(schema));
        let mut choices: Vec<_> = lists.next()?.iter().collect();
        for others in lists {
            choices.retain(|choice| others.iter().any(|other| json::is_equal(choice, other)));
        }
        let types = self.get_allowed_types();
        choices.retain(|choice| types.contains(&JsonType::from_value(choice)));
        Some(choices)
    }

    pub fn excludes_value(&self, value: &Value) -> bool {
        self.excluded
            .iter()
            .filter_map(|schema| get_enum_values(schema))
            .any(|options| options.contains(value))
    }
}

impl<'s> BranchSelector<'s> {
    /// Selects one of `options`. Null is ordered last unless the field should be absent, and simple
    /// schemas are ordered first if `context.budget` is 0.
    fn select_branch(
        &mut self,
        options: &'s [Value],
        context: &SampleContext,
    ) -> Option<&'s Value> {
        let mut order: Vec<_> = options.iter().collect();
        order.rotate_left(self.random.random_range(0..options.len().max(1)));
        if context.failures < 2 {
            let is_complex = |schema: &Value| {
                let schema =
                    resolve_definition(self.root, schema).map_or(schema, |(_, target)| target);
                ["properties", "items", "allOf", "$ref"].iter().any(|key| schema.get(key).is_some())
            };
            order.sort_by_key(|schema| {
                (
                    context.budget == 0 && is_complex(schema),
                    (schema["type"] == "null") != context.is_absent(),
                )
            });
        }
        let chosen = order.get(self.attempt.checked_rem(order.len())?).copied();
        self.attempt /= order.len();
        chosen
    }
}
