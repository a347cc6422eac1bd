//! Locates mock set definitions and their attachments in scenarios and tables.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    engine::EngineError,
    json,
    project::edit::{DefinitionEditor, DefinitionKind, StoredDefinition},
};

/// Identifies a mock set in the library, or one that is private to `scenario`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MockSetRef {
    /// The set's name, or the JSON Pointer of an unnamed private set, such as `/mocks/0`.
    pub name: String,
    /// The scenario's path or name.
    #[serde(default)]
    pub scenario: Option<String>,
}

/// One entry in the `mocks` list of a scenario or step.
pub(super) struct MockSetAttachment<'v> {
    pub pointer: String,
    /// The 1-based step number. `None` for the scenario's `mocks`.
    pub step: Option<usize>,
    pub value: &'v Value,
}

/// A mock set's containing definition, and its JSON Pointer in that definition.
pub(super) struct MockSetLocation {
    pub kind: DefinitionKind,
    pub owner: StoredDefinition,
    pub pointer: String,
}

impl MockSetRef {
    pub(super) fn locate_set(
        &self,
        editor: &DefinitionEditor,
    ) -> Result<MockSetLocation, EngineError> {
        let Some(scenario) = &self.scenario else {
            let owner = editor.read_definition(DefinitionKind::MOCK_SET, &self.name)?;
            return Ok(MockSetLocation {
                kind: DefinitionKind::MOCK_SET,
                owner,
                pointer: String::new(),
            });
        };
        let owner = editor.read_definition(DefinitionKind::SCENARIO, scenario)?;
        let found = list_attachments(&owner.value)
            .into_iter()
            .find(|a| a.is_private() && a.get_name() == self.name);
        let pointer =
            found.ok_or_else(|| EngineError::not_found("private mock set", &self.name))?.pointer;
        Ok(MockSetLocation { kind: DefinitionKind::SCENARIO, owner, pointer })
    }
}

impl MockSetAttachment<'_> {
    pub fn is_private(&self) -> bool {
        self.value.is_object()
    }

    pub fn get_name(&self) -> String {
        let name = if self.is_private() { &self.value["name"] } else { self.value };
        if name.is_null() { self.pointer.clone() } else { json::to_text(name) }
    }

    pub fn is_library_set(&self, name: &str) -> bool {
        !self.is_private() && self.get_name() == name
    }
}

impl MockSetLocation {
    pub fn get_set(&self) -> Value {
        self.owner.value.pointer(&self.pointer).cloned().unwrap_or_default()
    }

    pub fn save_set(
        mut self,
        editor: &DefinitionEditor,
        set: Value,
    ) -> Result<StoredDefinition, EngineError> {
        json::set_value(&mut self.owner.value, &self.pointer, set);
        save_definition(editor, self.kind, self.owner)
    }
}

/// Saves `changed`, or fails if its file was modified after `changed.version` was read.
pub(super) fn save_definition(
    editor: &DefinitionEditor,
    kind: DefinitionKind,
    changed: StoredDefinition,
) -> Result<StoredDefinition, EngineError> {
    Ok(editor.update_definition(
        kind,
        &changed.get_reference(kind),
        changed.value,
        Some(&changed.version),
    )?)
}

/// Lists the scenarios and tables, which are the definitions that can attach sets.
pub(super) fn list_set_owners(
    editor: &DefinitionEditor,
) -> Result<Vec<(DefinitionKind, StoredDefinition)>, EngineError> {
    let mut entries = Vec::new();
    for kind in [DefinitionKind::SCENARIO, DefinitionKind::TABLE] {
        entries.extend(editor.list_definitions(kind)?.into_iter().map(|owner| (kind, owner)));
    }
    Ok(entries)
}

/// Lists the attachments of a scenario, or of the scenarios in a table and its columns.
pub(super) fn list_attachments(owner: &Value) -> Vec<MockSetAttachment<'_>> {
    let columns =
        (0..json::as_list(&owner["columns"]).len()).map(|i| format!("/columns/{i}/scenario"));
    let roots = [String::new(), "/scenario".to_owned()].into_iter().chain(columns);
    roots
        .filter_map(|root| Some(list_scenario_attachments(owner.pointer(&root)?, &root)))
        .flatten()
        .collect()
}

fn list_scenario_attachments<'v>(scenario: &'v Value, root: &str) -> Vec<MockSetAttachment<'v>> {
    let steps = json::as_list(&scenario["steps"]).iter().enumerate();
    let steps = steps.map(|(index, step)| (format!("/steps/{index}"), Some(index + 1), step));
    let mut entries = Vec::new();
    for (step_pointer, step, owner) in [(String::new(), None, scenario)].into_iter().chain(steps) {
        let sets = json::as_list(&owner["mocks"]).iter().enumerate();
        entries.extend(sets.map(|(i, value)| MockSetAttachment {
            pointer: format!("{root}{step_pointer}/mocks/{i}"),
            step,
            value,
        }));
    }
    entries
}
