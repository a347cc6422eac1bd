//! The binding of each tool, and the fields that the bindings define for each record kind.

use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;

use super::{kind_index::KindIndex, propose::propose_binding};
use crate::{
    schema::Shape,
    tool::{Binding, Tool},
    world::{RecordKind, is_same_name},
};

static UNBOUND: LazyLock<Binding> = LazyLock::new(Binding::default);

type ToolsByName = IndexMap<String, Arc<Tool>>;

/// The bindings of a set of tools.
#[derive(Debug, Clone, Default)]
pub struct ToolBindings {
    by_tool: IndexMap<String, Binding>,
}

impl ToolBindings {
    /// Uses each tool's declared binding, or else infers one from its name and schemas.
    pub fn from_tools(tools: &ToolsByName, built_in: &ToolsByName) -> Self {
        let kind_index = KindIndex::new(tools.values().map(|tool| &**tool));
        let binding = |tool: &Tool| {
            tool.binding.clone().unwrap_or_else(|| propose_binding(tool, &kind_index))
        };
        let all = tools.iter().chain(built_in);
        Self { by_tool: all.map(|(name, tool)| (name.clone(), binding(tool))).collect() }
    }

    /// Returns the binding of `tool`. An unknown tool gets the default: a write to any record.
    pub fn get_binding(&self, tool: &str) -> &Binding {
        self.by_tool.get(tool).unwrap_or(&UNBOUND)
    }

    /// Returns the fields that the tools' schemas define for `kind`, each with its shapes.
    pub fn list_fields<'t>(
        &self,
        kind: &RecordKind,
        tools: &'t ToolsByName,
    ) -> IndexMap<String, Vec<&'t Shape>> {
        let mut fields: IndexMap<String, Vec<&Shape>> = IndexMap::new();
        for (tool, binding) in
            self.by_tool.iter().filter_map(|(name, binding)| Some((tools.get(name)?, binding)))
        {
            for locator in
                binding.records.iter().filter(|locator| RecordKind::new(&locator.kind) == *kind)
            {
                let Some(shape) = locator.get_pointer().and_then(|record_pointer| {
                    tool.response_schema.as_ref()?.shape().get_at_pointer(record_pointer)
                }) else {
                    continue;
                };
                let bound: Vec<(&String, &Shape)> = match &locator.fields {
                    Some(named) => named
                        .iter()
                        .filter_map(|(path, name)| {
                            Some((name, shape.get_at_pointer(&format!("/{path}"))?))
                        })
                        .collect(),
                    None => shape
                        .fields
                        .iter()
                        .filter(|(name, _)| !locator.except.contains(name))
                        .collect(),
                };
                for (name, shape) in bound {
                    let name = fields
                        .keys()
                        .find(|known| is_same_name(known, name))
                        .unwrap_or(name)
                        .clone();
                    fields.entry(name).or_default().push(shape);
                }
            }
        }
        fields
    }
}
