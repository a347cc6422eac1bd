//! The kinds of definition: the path of each, and how its files are validated.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::stored::DefinitionLocation;
use crate::{
    file::{Document, FileError},
    json,
    project::{Agent, MockSet, POLICY_FILE, Policy, Scenario},
    tool::{self, Tool},
};

/// Tools, agents, mock sets, scenarios, the policy, or another kind from [`DefinitionKind::new`].
#[derive(Debug, Clone, Copy)]
pub struct DefinitionKind {
    /// The kind's name in messages, such as "mock set".
    pub kind_name: &'static str,
    /// The kind's directory or single file, relative to the project's root.
    pub relative_path: &'static str,
    /// Validates a file and locates the definitions in it.
    pub(super) locate_definitions: fn(&Document) -> Result<Vec<DefinitionLocation>, FileError>,
}

impl DefinitionKind {
    pub const TOOL: Self =
        Self { kind_name: "tool", relative_path: "tools", locate_definitions: locate_tools };
    pub const AGENT: Self =
        Self { kind_name: "agent", relative_path: "agents", locate_definitions: locate_agent };
    pub const MOCK_SET: Self =
        Self { kind_name: "mock set", relative_path: "mocks", locate_definitions: locate_mock_set };
    pub const SCENARIO: Self = Self::new::<Scenario>("scenario", "scenarios");
    pub const TABLE: Self = Self::new::<crate::project::Table>("table", "tables");
    /// The kind with one definition, `policy`, which is empty if the file does not exist.
    pub const POLICY: Self = Self::new::<Policy>("policy", POLICY_FILE);

    /// Creates a kind with one `T` per file, named by its `name` key or else by the file stem.
    pub const fn new<T: DeserializeOwned + Send>(
        kind_name: &'static str,
        relative_path: &'static str,
    ) -> Self {
        Self { kind_name, relative_path, locate_definitions: locate_whole_file::<T> }
    }

    pub(super) fn is_single_file(self) -> bool {
        PathBuf::from(self.relative_path).extension().is_some()
    }

    /// Whether definitions of this kind may share a name, so that only the file path is unique.
    pub(super) fn is_identified_by_path(self) -> bool {
        [Self::SCENARIO.relative_path, Self::TABLE.relative_path].contains(&self.relative_path)
    }

    /// Whether a file can contain several definitions, each of which then needs a `name`.
    pub(super) fn allows_multiple_per_file(self) -> bool {
        self.relative_path == Self::TOOL.relative_path
    }
}

fn locate_whole_file<T: DeserializeOwned + Send>(
    document: &Document,
) -> Result<Vec<DefinitionLocation>, FileError> {
    document.parse::<Option<T>>()?;
    Ok(vec![DefinitionLocation::from_document(document)])
}

fn locate_agent(document: &Document) -> Result<Vec<DefinitionLocation>, FileError> {
    Agent::read(document)?;
    Ok(vec![DefinitionLocation::from_document(document)])
}

fn locate_mock_set(document: &Document) -> Result<Vec<DefinitionLocation>, FileError> {
    MockSet::read(document)?;
    Ok(vec![DefinitionLocation::from_document(document)])
}

fn locate_tools(document: &Document) -> Result<Vec<DefinitionLocation>, FileError> {
    let values = document.parse_values()?;
    let locate = |tool: Tool| {
        let mut indexed_values = values.iter().enumerate();
        let (value_index, pointer) = indexed_values.find_map(|(value_index, (_, value))| {
            Some((value_index, find_tool_pointer(&tool, value)?))
        })?;
        Some(DefinitionLocation { name: tool.name, value_index, pointer })
    };
    Ok(tool::parse_tools(document)?.into_iter().filter_map(locate).collect())
}

/// Returns the JSON Pointer in `value` to the definition of `tool`, including any wrapper, or to
/// its OpenAPI operation.
fn find_tool_pointer(tool: &Tool, value: &Value) -> Option<String> {
    let find_in_child = |key: &str, inner: &Value| {
        Some(json::join_pointer("", key) + &find_tool_pointer(tool, inner)?)
    };
    if let Value::Array(items) = value {
        return items.iter().enumerate().find_map(|(i, item)| find_in_child(&i.to_string(), item));
    }
    if value.get("openapi").or(value.get("swagger")).is_some() {
        let operation = tool.http.as_ref()?;
        let path = json::join_pointer("/paths", &operation.path);
        let pointer = json::join_pointer(&path, &operation.method.to_lowercase());
        return value.pointer(&pointer).map(|_| pointer);
    }
    let names = [value, &value["function"], &value["toolSpec"]].map(|layer| layer["name"].as_str());
    match names.into_iter().flatten().next().filter(|_| value.get("tools").is_none()) {
        Some(name) => (name == tool.name).then(String::new),
        None => json::iter_entries(value)
            .filter(|(key, _)| !["messages", "input", "contents", "tool_choice"].contains(key))
            .find_map(|(key, inner)| find_in_child(key, inner)),
    }
}
