//! Immutable snapshots of a project's definitions, and the tool registry derived from them.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::{CLOCK_TOOL, gate::list_built_in_tools};
use crate::{json, profile::Profile, project::ProjectDefinitions, tool::Tool, world::ToolBindings};

/// Immutable definitions, shared by all runs that start from the same files.
#[derive(Debug)]
pub struct Snapshot {
    pub definitions: Arc<ProjectDefinitions>,
    pub hash: String,
    pub tool_registry: Arc<ToolRegistry>,
    pub(super) json: Arc<str>,
}

/// The user-defined and built-in tools of a run, by name.
#[derive(Debug, Default)]
pub struct ToolRegistry {
    /// User-defined tools. A tool with no response schema uses the schema from its traffic profile.
    pub tools: IndexMap<String, Arc<Tool>>,
    /// The built-in tools that no user-defined tool overrides.
    pub built_in: IndexMap<String, Arc<Tool>>,
    proposed_bindings: OnceLock<Arc<ToolBindings>>,
}

impl Snapshot {
    pub fn new(definitions: Arc<ProjectDefinitions>) -> Self {
        let json: Arc<str> = json::to_string(&definitions).into();
        let tool_registry = ToolRegistry::default()
            .with_tools(definitions.tools.values().cloned(), &definitions.profiles);
        Self {
            hash: hex::encode(Sha256::digest(&*json)),
            tool_registry: Arc::new(tool_registry),
            definitions,
            json,
        }
    }

    /// Returns the definitions as the JSON that is persisted in the store.
    pub fn json(&self) -> &Arc<str> {
        &self.json
    }
}

impl ToolRegistry {
    /// Returns a registry that includes the `added` tools, which replace tools of the same name.
    pub(super) fn with_tools(
        &self,
        added: impl IntoIterator<Item = Arc<Tool>>,
        profiles: &IndexMap<String, Profile>,
    ) -> Self {
        let with_schema = |tool: Arc<Tool>| match profiles
            .get(&tool.name)
            .filter(|_| tool.response_schema.is_none())
        {
            Some(profile) => Arc::new(Tool {
                response_schema: profile.build_response_schema(),
                schema_is_observed: true,
                ..Tool::clone(&tool)
            }),
            None => tool,
        };
        let mut tools = self.tools.clone();
        tools.extend(added.into_iter().map(|tool| (tool.name.clone(), with_schema(tool))));
        let built_in = list_built_in_tools(&tools).filter(|tool| !tools.contains_key(&tool.name));
        Self {
            built_in: built_in.map(|tool| (tool.name.clone(), Arc::new(tool))).collect(),
            tools,
            ..Self::default()
        }
    }

    pub fn get(&self, name: &str) -> Option<&Arc<Tool>> {
        self.tools.get(name).or_else(|| self.built_in.get(name))
    }

    /// Returns the tool `name`. If `name` is undefined, returns a placeholder tool that accepts any
    /// arguments and result.
    pub(super) fn get_or_placeholder(&self, name: &str) -> Arc<Tool> {
        self.get(name).cloned().unwrap_or_else(|| Tool::from_name(name).into())
    }

    pub fn list_names(&self) -> impl Iterator<Item = &String> {
        self.tools.keys().chain(self.built_in.keys())
    }

    /// Returns the tools that are listed by default: all except the clock tool.
    pub fn list_advertised_tools(&self) -> impl Iterator<Item = &Arc<Tool>> {
        self.tools.values().chain(self.built_in.values().filter(|tool| tool.name != CLOCK_TOOL))
    }

    /// Returns the bindings that are inferred from the tool definitions alone.
    pub fn proposed_bindings(&self) -> &Arc<ToolBindings> {
        self.proposed_bindings
            .get_or_init(|| Arc::new(ToolBindings::from_tools(&self.tools, &self.built_in)))
    }
}
