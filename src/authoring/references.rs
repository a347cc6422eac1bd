//! Locates the references to tools and agents in a definition's source value.

use serde_json::Value;

use crate::{json, project::edit::DefinitionKind};

/// JSON Pointer patterns of the objects with scenario keys.
/// A table's column also has `agent`, `call` and `check`.
const SCENARIO_ROOTS: &[&str] = &["", "/scenario", "/columns/*", "/columns/*/scenario"];
const STEP_ROOTS: &[&str] = &["", "/steps/*"];
const AGENT_VERSION_ROOTS: &[&str] = &["", "/versions/*"];

/// Keys of a scenario or step whose string values are tool names or patterns.
const SCENARIO_TOOL_NAMES: &[&str] = &[
    "/allow_live/*",
    "/allow_tools/*",
    "/call/tool",
    "/stop_on",
    "/stop_on/tool",
    "/stop_on/*",
    "/stop_on/*/tool",
    "/expect/*/called",
    "/expect/*/not_called",
    "/expect/*/in_order/*",
    "/messages/*/tool_calls/*/function/name",
];
const AGENT_TOOL_NAMES: &[&str] = &["/tools/*", "/hand_off/*"];
/// Keys of a scenario, step or column whose values are expressions or JavaScript.
const CODE_KEYS: &[&str] =
    &["/expect/*/check", "/check", "/extract", "/handlers", "/compiled_handlers"];

/// The JSON Pointers of the values in one definition that can name a tool or an agent.
#[derive(Default)]
pub(super) struct DefinitionReferences {
    /// Pointers to mappings that are keyed by tool name.
    pub tool_maps: Vec<String>,
    /// Pointers to strings of comma-separated tool names or patterns.
    pub tool_names: Vec<String>,
    /// Pointers to lists of inline tool definitions.
    pub tool_definitions: Vec<String>,
    /// Pointers to source code, which cannot be rewritten reliably.
    pub code: Vec<String>,
    /// Pointers to agent references of the form `name` or `name@version`.
    pub agent_names: Vec<String>,
}

impl DefinitionReferences {
    pub fn from_definition(kind: DefinitionKind, definition: &Value) -> Self {
        let find = |levels: &[&[&str]]| find_pointers(definition, levels);
        let mut references = match kind.relative_path {
            relative_path if relative_path == DefinitionKind::POLICY.relative_path => Self {
                tool_maps: find(&[&["/tools"]]),
                tool_names: find(&[&["/empty_on_server_error/*"]]),
                ..Self::default()
            },
            relative_path if relative_path == DefinitionKind::MOCK_SET.relative_path => {
                Self { tool_maps: find(&[&["/tools"]]), ..Self::default() }
            }
            relative_path if relative_path == DefinitionKind::AGENT.relative_path => Self {
                tool_names: find(&[AGENT_VERSION_ROOTS, AGENT_TOOL_NAMES]),
                ..Self::default()
            },
            _ => Self {
                tool_maps: find(&[SCENARIO_ROOTS, STEP_ROOTS, &["/mocks/*/tools"]]),
                tool_names: [
                    find(&[SCENARIO_ROOTS, STEP_ROOTS, SCENARIO_TOOL_NAMES]),
                    find(&[
                        SCENARIO_ROOTS,
                        STEP_ROOTS,
                        &["/agent"],
                        AGENT_VERSION_ROOTS,
                        AGENT_TOOL_NAMES,
                    ]),
                ]
                .concat(),
                tool_definitions: find(&[SCENARIO_ROOTS, &["/tools"]]),
                code: find(&[SCENARIO_ROOTS, STEP_ROOTS, CODE_KEYS]),
                agent_names: find(&[SCENARIO_ROOTS, STEP_ROOTS, &["/agent"]]),
            },
        };
        references.tool_names.extend(find_approval_arguments(definition));
        references
    }
}

/// Returns the pointers in `definition` to tool names in the arguments of `request_approval`.
fn find_approval_arguments(definition: &Value) -> impl Iterator<Item = String> {
    let pointers = json::collect_leaves(definition).into_iter().map(|(pointer, _)| pointer);
    pointers.filter(|pointer| {
        let path = json::split_pointer(pointer).collect::<Vec<_>>().join(".");
        let mut segments = path.split('.');
        segments.any(|segment| segment == "calls") && segments.nth(1) == Some("tool")
    })
}

/// Returns the pointers in `value` that match a concatenation of one pattern per level.
/// `*` matches any key or index.
fn find_pointers(value: &Value, levels: &[&[&str]]) -> Vec<String> {
    levels.iter().fold(vec![String::new()], |parents, patterns| {
        let expand = |pattern: &&str| {
            pattern.split('/').skip(1).fold(parents.clone(), |parents, step| {
                parents.iter().flat_map(|parent| find_children(value, parent, step)).collect()
            })
        };
        patterns.iter().flat_map(expand).collect()
    })
}

fn find_children(value: &Value, parent: &str, step: &str) -> Vec<String> {
    let container = value.pointer(parent).unwrap_or(&Value::Null);
    let indices = (0..json::as_list(container).len()).map(|index| index.to_string());
    let keys = json::iter_entries(container).map(|(key, _)| key.to_owned()).chain(indices);
    let matches = keys.filter(|key| step == "*" || key == step);
    matches.map(|key| json::join_pointer(parent, &key)).collect()
}
