//! Lists a project's mock sets and the scenarios that use each.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    attachment::{list_attachments, list_set_owners},
    session::with_editor,
};
use crate::{
    engine::{Engine, EngineError},
    json,
    project::{
        ValidationError,
        edit::{DefinitionKind, StoredDefinition},
    },
};

/// A summary of a library mock set or a scenario's private mock set.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct MockSetSummary {
    pub name: String,
    /// The scenario that owns the set. Null for a library set.
    pub scenario: Option<String>,
    pub file: PathBuf,
    pub description: String,
    pub tags: Vec<String>,
    pub tools: Vec<String>,
    pub cases: usize,
    pub used_in: Vec<SetUsage>,
}

/// A scenario, table or step that attaches a set.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct SetUsage {
    /// The name of the scenario or table.
    pub scenario: String,
    pub file: PathBuf,
    /// The 1-based step number. Null if the set is attached to the whole scenario.
    pub step: Option<usize>,
}

/// Lists the library sets, followed by the private sets.
pub fn list_sets(engine: &Engine) -> Result<Vec<MockSetSummary>, EngineError> {
    with_editor(engine, |editor, _| {
        let (scenarios, owners) =
            (editor.list_definitions(DefinitionKind::SCENARIO)?, list_set_owners(editor)?);
        let shared = |set: &StoredDefinition| MockSetSummary {
            used_in: find_usages(&owners, &set.name),
            ..build_summary(set.name.clone(), set, &set.value)
        };
        let mut summaries: Vec<_> =
            editor.list_definitions(DefinitionKind::MOCK_SET)?.iter().map(shared).collect();
        for scenario in &scenarios {
            let private = list_attachments(&scenario.value).into_iter().filter(|a| a.is_private());
            summaries.extend(private.map(|attachment| MockSetSummary {
                scenario: Some(scenario.name.clone()),
                used_in: vec![build_usage(scenario, attachment.step)],
                ..build_summary(attachment.get_name(), scenario, attachment.value)
            }));
        }
        Ok(summaries)
    })
}

/// Lists the usages of the library set `name`.
pub fn list_set_usages(engine: &Engine, name: &str) -> Result<Vec<SetUsage>, EngineError> {
    with_editor(engine, |editor, project| {
        let library = &project.definitions.mock_sets;
        if !library.contains_key(name) {
            return Err(
                ValidationError::from_unknown_name("", "mock set", name, library.keys()).into()
            );
        }
        Ok(find_usages(&list_set_owners(editor)?, name))
    })
}

pub(super) fn find_usages(
    owners: &[(DefinitionKind, StoredDefinition)],
    set: &str,
) -> Vec<SetUsage> {
    let in_scenario = |scenario: &StoredDefinition| -> Vec<_> {
        let uses = list_attachments(&scenario.value).into_iter().filter(|a| a.is_library_set(set));
        uses.map(|attachment| build_usage(scenario, attachment.step)).collect()
    };
    owners.iter().flat_map(|(_, owner)| in_scenario(owner)).collect()
}

fn build_usage(scenario: &StoredDefinition, step: Option<usize>) -> SetUsage {
    SetUsage { scenario: scenario.name.clone(), file: scenario.file.clone(), step }
}

fn build_summary(
    name: String,
    owner: &StoredDefinition,
    set: &serde_json::Value,
) -> MockSetSummary {
    let tools = || json::iter_entries(&set["tools"]);
    MockSetSummary {
        name,
        scenario: None,
        file: owner.file.clone(),
        description: set["description"].as_str().unwrap_or_default().to_owned(),
        tags: json::as_list(&set["tags"]).iter().map(json::to_text).collect(),
        tools: tools().map(|(tool, _)| tool.to_owned()).collect(),
        cases: tools().map(|(_, mocks)| json::as_list(&mocks["cases"]).len()).sum(),
        used_in: Vec::new(),
    }
}
