//! Samples objects and arrays.

use indexmap::IndexSet;
use rand::{RngExt, seq::IndexedRandom};
use serde_json::Value;

use super::{
    constraints::SampleConstraints,
    context::SampleContext,
    repair::MAX_FIELD_FAILURES,
    sampler::{MAX_COUNT, ValueSampler},
    words,
};
use crate::{
    json::{self, Object, as_list, iter_entries},
    schema::keywords::{parse_count, resolve_definition},
};

impl<'s> ValueSampler<'s> {
    pub fn sample_object(
        &mut self,
        constraints: &SampleConstraints<'s>,
        context: &SampleContext,
    ) -> Option<Value> {
        let sizes = constraints.get_count_range("minProperties", "maxProperties");
        if *sizes.start() > MAX_COUNT {
            return self.record_failure(
                context,
                &format!("`minProperties` requires more than {MAX_COUNT} fields"),
            );
        }
        let required = collect_required_names(constraints);
        let listed =
            constraints.get_values("properties").flat_map(iter_entries).map(|(name, _)| name);
        let listed: IndexSet<_> = listed.chain(required.iter().copied()).collect();
        let fields: Vec<_> =
            listed.iter().map(|name| (*name, self.get_field_schemas(constraints, name))).collect();
        let containers = fields.iter().filter(|(_, schemas)| self.is_container(schemas)).count();
        let budget = (context.budget / containers.max(2)).max(usize::from(context.depth == 0));
        let mut optional_slots = sizes.end().saturating_sub(required.len());
        let mut object = Object::new();
        for (name, schemas) in &fields {
            let field = context.enter_field(name, budget);
            if required.contains(name) {
                object.insert((*name).to_owned(), self.sample_value(schemas, &field)?);
            } else if optional_slots > 0
                && (self.should_include_field(constraints, name, schemas, (context, &field))
                    || object.len() + required.len() < *sizes.start())
                && let Some(value) = self.sample_value(schemas, &field)
            {
                object.insert((*name).to_owned(), value);
                optional_slots -= 1;
            }
        }
        let is_map = listed.is_empty() && context.budget > 0 && context.failures < 3;
        let size = if is_map { 2.min(*sizes.end()) } else { 0 }.max(*sizes.start());
        self.add_entries(
            &mut object,
            size,
            constraints,
            &SampleContext { budget, ..context.clone() },
        );
        remove_unmet_dependents(&mut object, constraints, &required);
        Some(object.into())
    }

    /// Whether to include the optional field `name`. False if it may be causing validation
    /// failures.
    fn should_include_field(
        &self,
        constraints: &SampleConstraints,
        name: &str,
        schemas: &[&'s Value],
        (object, field): (&SampleContext, &SampleContext),
    ) -> bool {
        let requires = |schema: &&Value| {
            let schema = resolve_definition(self.schema.normalized(), schema)
                .map_or(*schema, |(_, target)| target);
            as_list(&schema["required"]).iter().any(|required| required == name)
        };
        let may_conflict = match object.failures {
            0 => false,
            1 | 2 => constraints.excluded.iter().any(requires),
            failures => field.create_rng().random_ratio(failures % 5, 4),
        };
        let is_within_budget =
            object.budget > 0 && (field.budget > 0 || !self.is_container(schemas));
        let exceeds_failure_limit =
            self.failures.get(&field.pointer).is_some_and(|n| *n >= MAX_FIELD_FAILURES);
        is_within_budget && !may_conflict && !exceeds_failure_limit && !field.is_absent()
    }

    fn is_container(&self, schemas: &[&'s Value]) -> bool {
        let nesting = ["properties", "items", "additionalProperties", "patternProperties", "$ref"];
        schemas.iter().any(|schema| {
            let schema = resolve_definition(self.schema.normalized(), schema)
                .map_or(*schema, |(_, target)| target);
            let mut members =
                ["allOf", "anyOf", "oneOf"].iter().flat_map(|key| as_list(&schema[key]));
            nesting.iter().any(|keyword| schema.get(keyword).is_some())
                || members.any(|member| self.is_container(&[member]))
        })
    }

    /// Returns the schemas in `constraints` that apply to the field `name`.
    fn get_field_schemas(&self, constraints: &SampleConstraints<'s>, name: &str) -> Vec<&'s Value> {
        let matches = |source| self.schema.patterns().get(source).is_some_and(|p| p.matches(name));
        let mut found = Vec::new();
        for schema in &constraints.schemas {
            let before = found.len();
            found.extend(schema["properties"].get(name));
            let patterned = iter_entries(&schema["patternProperties"]);
            found.extend(patterned.filter(|(source, _)| matches(source)).map(|(_, inner)| inner));
            if found.len() == before {
                found.extend(schema.get("additionalProperties"));
            }
        }
        if found.is_empty() {
            found.extend(constraints.get_values("unevaluatedProperties"));
        }
        found
    }

    /// Adds fields with generated names until `object` has `size` fields.
    fn add_entries(
        &mut self,
        object: &mut Object,
        size: usize,
        constraints: &SampleConstraints<'s>,
        context: &SampleContext,
    ) {
        for index in 0..2 * size + 4 {
            if object.len() < size
                && let Some(name) = self.sample_entry_name(constraints, context, index)
                && !object.contains_key(&name)
                && let field = context.enter_field(&name, context.budget)
                && let Some(value) =
                    self.sample_value(&self.get_field_schemas(constraints, &name), &field)
            {
                object.insert(name, value);
            }
        }
    }

    fn sample_entry_name(
        &mut self,
        constraints: &SampleConstraints<'s>,
        context: &SampleContext,
        index: usize,
    ) -> Option<String> {
        let context = context.enter_field("slug", 0).with_attempt(index as u32);
        let names: Vec<_> = constraints.get_values("propertyNames").collect();
        let sources: Vec<_> =
            constraints.get_values("patternProperties").flat_map(iter_entries).collect();
        let plain = match words::MAP_KEYS.get(index) {
            Some(key) => (*key).to_owned(),
            None => format!("key_{index}"),
        };
        match sources.choose(&mut context.create_rng()) {
            _ if !names.is_empty() => {
                self.sample_value(&names, &context).map(|name| json::to_text(&name))
            }
            Some((source, _)) => match self.schema.patterns().get(source)? {
                pattern if pattern.matches(&plain) => Some(plain),
                pattern => {
                    pattern.generate_string(&(1..=usize::MAX), false, &mut context.create_rng())
                }
            },
            None => Some(plain),
        }
    }

    pub fn sample_array(
        &mut self,
        constraints: &SampleConstraints<'s>,
        context: &SampleContext,
    ) -> Option<Value> {
        let contained = get_contains_schemas(constraints);
        let lengths = constraints.get_count_range("minItems", "maxItems");
        let min_length = contained.len().max(*lengths.start());
        if min_length > MAX_COUNT {
            return self.record_failure(
                context,
                &format!("`minItems` or `minContains` requires more than {MAX_COUNT} items"),
            );
        }
        let length = sample_length(constraints, context).min(*lengths.end()).max(min_length);
        let unique = constraints.get_values("uniqueItems").any(|unique| *unique == true);
        let (mut items, mut seen) = (Vec::new(), IndexSet::new());
        for index in 0..length {
            let mut schemas = get_item_schemas(constraints, index);
            schemas.extend(contained.get(length - 1 - index));
            let item = context
                .enter_item(index, (context.budget / length).max(usize::from(context.budget > 1)));
            let attempts = 0..if unique { 8 + 30 * min_length.min(20) as u32 } else { 1 };
            // Duplicates count as failures, which widen the range of sampled values.
            let mut candidates = attempts.map_while(|attempt| {
                self.sample_value(
                    &schemas,
                    &SampleContext { failures: attempt / 3, ..item.with_attempt(attempt) },
                )
            });
            match candidates.find(|item| !unique || seen.insert(item.to_string())) {
                Some(item) => items.push(item),
                None if index >= min_length => break,
                None if seen.is_empty() => return None,
                None => {
                    return self.record_failure(
                        context,
                        &format!("cannot sample {min_length} distinct items for `uniqueItems`"),
                    );
                }
            }
        }
        Some(items.into())
    }
}

/// Returns the required names, including their transitive `dependentRequired` names.
fn collect_required_names<'s>(constraints: &SampleConstraints<'s>) -> IndexSet<&'s str> {
    let mut names: IndexSet<_> =
        constraints.get_values("required").flat_map(as_list).flat_map(Value::as_str).collect();
    let mut next = 0;
    while let Some(&name) = names.get_index(next) {
        let needed_names = constraints
            .get_values("dependentRequired")
            .flat_map(|dependencies| as_list(&dependencies[name]));
        names.extend(needed_names.filter_map(Value::as_str));
        next += 1;
    }
    names
}

/// Removes optional fields whose `dependentRequired` fields are missing.
fn remove_unmet_dependents(
    object: &mut Object,
    constraints: &SampleConstraints,
    required: &IndexSet<&str>,
) {
    for (name, dependencies) in constraints.get_values("dependentRequired").flat_map(iter_entries) {
        let is_met = as_list(dependencies)
            .iter()
            .all(|dependency| object.contains_key(&json::to_text(dependency)));
        if !is_met && !required.contains(name) {
            object.shift_remove(name);
        }
    }
}

fn sample_length(constraints: &SampleConstraints, context: &SampleContext) -> usize {
    match constraints.get_values("prefixItems").map(|first| as_list(first).len()).max() {
        Some(tuple) if context.failures < 3 => tuple,
        _ if context.budget == 0 || context.is_absent() => 0,
        _ if context.failures >= 3 => context.create_rng().random_range(0..3),
        _ if context.depth <= 1 => context.create_rng().random_range(2..=3),
        _ => context.create_rng().random_range(1..=2),
    }
}

/// Returns one schema for each item that `contains` and `minContains` require.
fn get_contains_schemas<'s>(constraints: &SampleConstraints<'s>) -> Vec<&'s Value> {
    let repeated_schemas = constraints.schemas.iter().filter_map(|schema| {
        let min_count = parse_count(&schema["minContains"]).unwrap_or(1).min(MAX_COUNT + 1);
        Some(std::iter::repeat_n(schema.get("contains")?, min_count))
    });
    repeated_schemas.flatten().collect()
}

fn get_item_schemas<'s>(constraints: &SampleConstraints<'s>, index: usize) -> Vec<&'s Value> {
    let get_item_schema =
        |schema: &&'s Value| schema["prefixItems"].get(index).or(schema.get("items"));
    let found: Vec<_> = constraints.schemas.iter().filter_map(get_item_schema).collect();
    if found.is_empty() { constraints.get_values("unevaluatedItems").collect() } else { found }
}
