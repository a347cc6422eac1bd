//! Names the targets of a document's references, and rejects cycles and excessive expansion.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::{
    LocatedError,
    keywords::{
        applies_in_place, collect_references, get_reference_name, get_subschemas, is_annotation,
    },
};
use crate::json::{iter_entries, split_pointer};

/// The maximum number of schemas applied to one value through `$ref` and combinations.
const MAX_EXPANSION: usize = 20_000;
/// The maximum length of a chain of references and combinations.
const MAX_CHAIN_LENGTH: usize = 32;

/// Definitions in order of first reference, which is also the order of conversion.
#[derive(Default)]
pub(super) struct DefinitionTable<'d> {
    sources: IndexMap<String, (String, &'d Value)>,
    names: HashMap<String, String>,
    converted: Vec<ConvertedDefinition>,
    checked_count: usize,
}

struct ConvertedDefinition {
    schema: Arc<Value>,
    dependencies: Vec<usize>,
    expansion: Option<ExpansionMetrics>,
}

/// The number of subschemas that a schema applies to one value, and their maximum chain length.
#[derive(Clone, Copy)]
struct ExpansionMetrics {
    size: usize,
    chain_length: usize,
}

/// Returns `preferred`, with a numeric suffix if `is_taken` is true for it.
pub(super) fn make_unique_name(preferred: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{preferred}{number}"));
    std::iter::once(preferred.to_owned())
        .chain(numbered)
        .find(|name| !is_taken(name))
        .unwrap_or_default()
}

impl<'d> DefinitionTable<'d> {
    /// Returns the name of the definition at `pointer`, and queues a new `target` for conversion.
    pub fn get_or_assign_name(&mut self, pointer: String, target: &'d Value) -> &str {
        self.names.entry(pointer).or_insert_with_key(|pointer| {
            let last = split_pointer(pointer).last().filter(|segment| !segment.is_empty());
            let preferred = last.unwrap_or_else(|| "Root".to_owned());
            let preferred = preferred.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let name = make_unique_name(&preferred, |name| self.sources.contains_key(name));
            self.sources.insert(name.clone(), (pointer.clone(), target));
            name
        })
    }

    pub fn get_next_unconverted(&self) -> Option<(String, &'d Value)> {
        self.sources.get_index(self.converted.len()).map(|(_, source)| source.clone())
    }

    pub fn push_converted(&mut self, schema: Value) {
        let dependencies = self.find_dependencies(&schema).into_iter().collect();
        self.converted.push(ConvertedDefinition {
            schema: Arc::new(schema),
            dependencies,
            expansion: None,
        });
    }

    /// Replaces `schema` with its `$ref` target, if it has no other keywords except annotations.
    pub fn inline_reference(&self, mut schema: Value) -> Value {
        while iter_entries(&schema).all(|(keyword, _)| keyword == "$ref" || is_annotation(keyword))
            && let Some(index) = self.find_target_index(&schema)
            && let Some(mut target) = self.converted[index].schema.as_object().cloned()
        {
            let annotations = iter_entries(&schema).filter(|(keyword, _)| *keyword != "$ref");
            target.extend(
                annotations.map(|(keyword, annotation)| (keyword.to_owned(), annotation.clone())),
            );
            schema = target.into();
        }
        schema
    }

    /// Returns a closure that copies the definitions reachable from `root` into its `$defs`.
    pub fn attach_definitions(&self, mut root: Value) -> impl FnOnce() -> Value + Send + use<> {
        let mut reachable = self.find_dependencies(&root);
        let mut selected = Vec::new();
        while let Some(&index) = reachable.get_index(selected.len())
            && let Some((name, _)) = self.sources.get_index(index)
        {
            reachable.extend(&self.converted[index].dependencies);
            selected.push((name.clone(), self.converted[index].schema.clone()));
        }
        move || {
            if !selected.is_empty() {
                let owned = |(name, schema)| (name, Arc::unwrap_or_clone(schema));
                root["$defs"] = selected.into_iter().map(owned).collect();
            }
            root
        }
    }

    /// Rejects reference cycles that descend into no property or item, and oversized expansions.
    pub fn check_expansion(&mut self, root: &Value, pointer: &str) -> Result<(), LocatedError> {
        for index in self.checked_count..self.converted.len() {
            self.expand_definition(index, &mut HashSet::new(), 0)?;
        }
        self.checked_count = self.converted.len();
        self.expand_schema(root, pointer, &mut HashSet::new(), 0).map(drop)
    }

    fn find_dependencies(&self, schema: &Value) -> IndexSet<usize> {
        collect_references(schema)
            .into_iter()
            .filter_map(|name| self.sources.get_index_of(name))
            .collect()
    }

    fn find_target_index(&self, schema: &Value) -> Option<usize> {
        self.sources.get_index_of(get_reference_name(schema)?)
    }

    fn expand_definition(
        &mut self,
        index: usize,
        visited: &mut HashSet<usize>,
        depth: usize,
    ) -> Result<ExpansionMetrics, LocatedError> {
        if let Some(cached) = self.converted[index].expansion {
            return Ok(cached);
        }
        let pointer = self.sources[index].0.clone();
        if !visited.insert(index) {
            let message = format!(
                "schema `#{pointer}` refers to itself through a `$ref` cycle that descends into no property or item"
            );
            return Err(LocatedError::new(pointer, message));
        }
        let schema = self.converted[index].schema.clone();
        let expansion = self.expand_schema(&schema, &pointer, visited, depth)?;
        self.converted[index].expansion = Some(expansion);
        Ok(expansion)
    }

    fn expand_schema(
        &mut self,
        schema: &Value,
        pointer: &str,
        visited: &mut HashSet<usize>,
        depth: usize,
    ) -> Result<ExpansionMetrics, LocatedError> {
        let mut total =
            ExpansionMetrics { size: 1, chain_length: 0 }.check_limits(depth, pointer)?;
        if let Some(index) = self.find_target_index(schema) {
            total.add_child(self.expand_definition(index, visited, depth + 1)?);
        }
        for (_, inner) in
            get_subschemas(schema).into_iter().filter(|(key, _)| applies_in_place(key))
        {
            total.add_child(self.expand_schema(inner, pointer, visited, depth + 1)?);
        }
        total.check_limits(depth, pointer)
    }
}

impl ExpansionMetrics {
    fn add_child(&mut self, inner: Self) {
        *self = Self {
            size: self.size + inner.size,
            chain_length: self.chain_length.max(inner.chain_length + 1),
        };
    }

    fn check_limits(self, depth: usize, pointer: &str) -> Result<Self, LocatedError> {
        let message = if self.size > MAX_EXPANSION {
            format!(
                "schema `#{pointer}` expands to more than the limit of {MAX_EXPANSION} subschemas per value"
            )
        } else if depth + self.chain_length > MAX_CHAIN_LENGTH {
            format!(
                "schema `#{pointer}` chains more than the limit of {MAX_CHAIN_LENGTH} `$ref` and combination keywords"
            )
        } else {
            return Ok(self);
        };
        Err(LocatedError::new(pointer, message))
    }
}
