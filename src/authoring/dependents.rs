//! Keeps references valid when a tool or an agent is renamed or deleted. A rename updates every
//! reference or fails, and a delete fails while any reference remains.

use std::path::Path;

use indexmap::IndexSet;
use serde_json::Value;

use super::references::DefinitionReferences;
use crate::{
    json,
    project::{
        CONFIG_FILE, Project,
        edit::{DefinitionEditor, DefinitionKind, EditError},
        matches_tool_pattern,
    },
    tool,
    world::handler::to_function_name,
};

/// The definition kinds to update, in write order. The policy is last: its old setting prevents the
/// tool from running live, so a crash between two writes is safe.
const DEPENDENT_KINDS: [DefinitionKind; 5] = [
    DefinitionKind::MOCK_SET,
    DefinitionKind::AGENT,
    DefinitionKind::SCENARIO,
    DefinitionKind::TABLE,
    DefinitionKind::POLICY,
];

/// A rename or deletion of `old_name`, and the references that block it.
struct NameChange<'a> {
    old_name: &'a str,
    /// The new name, or `None` for a deletion.
    new_name: Option<&'a str>,
    blockers: IndexSet<String>,
}

/// Updates the references to the tool `old_name`. With no `new_name`, fails if there are any.
pub fn update_tool_references(
    editor: &DefinitionEditor,
    project: &Project,
    old_name: &str,
    new_name: Option<&str>,
) -> Result<(), EditError> {
    let mut change = NameChange { old_name, new_name, blockers: IndexSet::new() };
    if project.config.live.tools.contains_key(old_name) {
        change.add_blocker(Path::new(CONFIG_FILE), &json::join_pointer("/live/tools", old_name));
    }
    let handlers = project.definitions.handlers.iter();
    let handlers = handlers.filter(|(_, script)| script.find_handler(old_name).is_some());
    change.blockers.extend(handlers.map(|(file, _)| file.clone()));
    if project.definitions.profiles.contains_key(old_name) {
        change.blockers.insert(format!("its profile in {}/", crate::profile::PROFILES_DIRECTORY));
    }
    change.update_definitions(editor, DefinitionKind::TOOL, NameChange::update_tool)
}

/// Updates the references to the agent `old_name`. With no `new_name`, fails if there are any.
pub fn update_agent_references(
    editor: &DefinitionEditor,
    project: &Project,
    old_name: &str,
    new_name: Option<&str>,
) -> Result<(), EditError> {
    let mut change = NameChange { old_name, new_name, blockers: IndexSet::new() };
    let live = &project.config.live;
    let targets = live.tools.values().chain(live.sources.values());
    let mut agents = targets.filter_map(|target| target.as_spec().agent.as_deref());
    if agents.any(|agent| change.strip_agent_name(agent).is_some()) {
        change.add_blocker(Path::new(CONFIG_FILE), "/live");
    }
    change.update_definitions(editor, DefinitionKind::AGENT, NameChange::update_agent)
}

/// Renames the key `old_name` in place. Returns false if `map` already has `new_name`.
pub(super) fn rename_key(map: &mut json::Object, old_name: &str, new_name: &str) -> bool {
    let is_free = !map.contains_key(new_name);
    if is_free {
        let rename = |key: String| if key == old_name { new_name.to_owned() } else { key };
        *map = std::mem::take(map).into_iter().map(|(key, value)| (rename(key), value)).collect();
    }
    is_free
}

impl NameChange<'_> {
    /// Applies `update` to each definition. `update` returns the pointers that it could not
    /// rewrite.
    fn update_definitions(
        mut self,
        editor: &DefinitionEditor,
        changed_kind: DefinitionKind,
        update: fn(&Self, &mut Value, DefinitionReferences) -> Vec<String>,
    ) -> Result<(), EditError> {
        let mut updated = Vec::new();
        for kind in DEPENDENT_KINDS {
            for stored in editor.list_definitions(kind)? {
                let mut value = stored.value.clone();
                for pointer in update(
                    &self,
                    &mut value,
                    DefinitionReferences::from_definition(kind, &stored.value),
                ) {
                    self.add_blocker(&stored.file, &pointer);
                }
                updated.extend((value != stored.value).then_some((kind, stored, value)));
            }
        }
        if !self.blockers.is_empty() {
            return Err(EditError::Referenced {
                kind_name: changed_kind.kind_name,
                name: self.old_name.to_owned(),
                references: self.blockers.into_iter().collect(),
            });
        }
        updated.into_iter().try_for_each(|(kind, stored, value)| {
            editor
                .update_definition(kind, &stored.get_reference(kind), value, Some(&stored.version))
                .map(drop)
        })
    }

    fn add_blocker(&mut self, file: &Path, pointer: &str) {
        self.blockers.insert(format!("{} at `{pointer}`", file.display()));
    }

    fn update_tool(&self, definition: &mut Value, references: DefinitionReferences) -> Vec<String> {
        let DefinitionReferences { tool_maps, tool_names, tool_definitions, code, .. } = references;
        // Update strings first, since renaming a key invalidates the pointers to its descendants.
        [
            find_blockers(definition, code, |code| !self.is_in_code(code)),
            find_blockers(definition, tool_definitions, |tools| !self.is_defined_in(tools)),
            find_blockers(definition, tool_names, |names| self.rename_tool_in_list(names)),
            find_blockers(definition, tool_maps, |map| self.rename_tool_in_map(map)),
        ]
        .concat()
    }

    fn update_agent(
        &self,
        definition: &mut Value,
        references: DefinitionReferences,
    ) -> Vec<String> {
        find_blockers(definition, references.agent_names, |agent| {
            let version = agent.as_str().and_then(|agent| self.strip_agent_name(agent));
            let Some(version) = version.map(str::to_owned) else { return true };
            self.new_name.inspect(|name| *agent = format!("{name}{version}").into()).is_some()
        })
    }

    /// Returns the `@version` suffix, which may be empty, if `reference` refers to `old_name`.
    fn strip_agent_name<'r>(&self, reference: &'r str) -> Option<&'r str> {
        reference
            .strip_prefix(self.old_name)
            .filter(|rest| rest.is_empty() || rest.starts_with('@'))
    }

    fn is_in_code(&self, code: &Value) -> bool {
        let (code, function) = (code.as_str().unwrap_or_default(), to_function_name(self.old_name));
        let is_quoted =
            ['"', '\''].iter().any(|q| code.contains(&format!("{q}{}{q}", self.old_name)));
        is_quoted || code.split(|c: char| !c.is_alphanumeric() && c != '_').any(|w| w == function)
    }

    /// Whether `definitions` has an inline tool `old_name`, which shares its policy and mock sets.
    fn is_defined_in(&self, definitions: &Value) -> bool {
        tool::import_tools(definitions)
            .is_ok_and(|tools| tools.iter().any(|t| t.name == self.old_name))
    }

    /// Renames the tool in `list`. Returns false if `list` names a deleted tool, or has a pattern
    /// that only `old_name` matches.
    fn rename_tool_in_list(&self, list: &mut Value) -> bool {
        let Value::String(list) = list else { return true };
        let entries = || list.split(',').map(str::trim);
        let Some(new_name) = self.new_name else {
            return entries().all(|entry| entry != self.old_name);
        };
        let matches_only_old_name = |pattern: &str| {
            pattern != self.old_name
                && matches_tool_pattern(pattern, self.old_name)
                && !matches_tool_pattern(pattern, new_name)
        };
        if entries().any(matches_only_old_name) {
            return false;
        }
        let rename = |entry: &str| match entry.trim() == self.old_name {
            true => entry.replace(self.old_name, new_name),
            false => entry.to_owned(),
        };
        *list = list.split(',').map(rename).collect::<Vec<_>>().join(",");
        true
    }

    /// Renames the tool's key in `map`. Returns false if `map` contains a deleted tool, or both
    /// `old_name` and `new_name`.
    fn rename_tool_in_map(&self, map: &mut Value) -> bool {
        let map = map.as_object_mut().filter(|map| map.contains_key(self.old_name));
        map.is_none_or(|map| self.new_name.is_some_and(|name| rename_key(map, self.old_name, name)))
    }
}

/// Applies `update` at each pointer, and returns the pointers where it returned false.
fn find_blockers(
    definition: &mut Value,
    mut pointers: Vec<String>,
    update: impl Fn(&mut Value) -> bool,
) -> Vec<String> {
    pointers.retain(|pointer| definition.pointer_mut(pointer).is_some_and(|value| !update(value)));
    pointers
}
