//! Copies and deletes mock sets, and moves them between the library and scenarios.

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    MockSetRef, SetUsage,
    attachment::{list_attachments, list_set_owners, save_definition},
    listing::find_usages,
    session::with_editor,
};
use crate::{
    engine::{Engine, EngineError},
    json,
    project::{
        ValidationError,
        edit::{DefinitionEditor, DefinitionKind, StoredDefinition},
    },
};

/// Copies `set` into the library as `new_name`.
pub fn duplicate_set(
    engine: &Engine,
    set: &MockSetRef,
    new_name: &str,
) -> Result<StoredDefinition, EngineError> {
    with_editor(engine, |editor, _| {
        let located = set.locate_set(editor)?;
        Ok(match set.scenario {
            None => editor.create_definition_from_text(
                DefinitionKind::MOCK_SET,
                new_name,
                &located.owner.text,
            )?,
            Some(_) => {
                editor.create_definition(DefinitionKind::MOCK_SET, new_name, located.get_set())?
            }
        })
    })
}

/// Replaces each reference to the library set `name` in `scenario` with an inline copy.
pub fn make_set_private(
    engine: &Engine,
    name: &str,
    scenario: &str,
) -> Result<StoredDefinition, EngineError> {
    with_editor(engine, |editor, _| {
        let mut copy = json::Object::from_iter([("name".to_owned(), name.into())]);
        copy.extend(
            editor
                .read_definition(DefinitionKind::MOCK_SET, name)?
                .value
                .as_object()
                .cloned()
                .unwrap_or_default(),
        );
        let mut owner = editor.read_definition(DefinitionKind::SCENARIO, scenario)?;
        let uses = list_attachments(&owner.value).into_iter().filter(|a| a.is_library_set(name));
        let pointers: Vec<_> = uses.map(|attachment| attachment.pointer).collect();
        if pointers.is_empty() {
            let message = format!("scenario `{scenario}` does not use the set `{name}`");
            return Err(ValidationError::new("", message).into());
        }
        pointers
            .iter()
            .for_each(|pointer| json::set_value(&mut owner.value, pointer, copy.clone().into()));
        save_definition(editor, DefinitionKind::SCENARIO, owner)
    })
}

/// Moves the private `set` to the library, and replaces it in its scenario with a reference.
pub fn move_to_library(
    engine: &Engine,
    set: &MockSetRef,
    new_name: Option<&str>,
) -> Result<StoredDefinition, EngineError> {
    with_editor(engine, |editor, _| {
        let located = set.locate_set(editor)?;
        let name = new_name.unwrap_or(&set.name);
        if set.scenario.is_none() {
            return Err(ValidationError::new(
                "",
                format!("mock set `{}` is already in the library", set.name),
            )
            .into());
        } else if name == located.pointer {
            return Err(ValidationError::new(
                "",
                format!(
                    "mock set at `{name}` has no `name`; specify one to move it to the library"
                ),
            )
            .into());
        }
        editor.run_transaction(|| {
            let created =
                editor.create_definition(DefinitionKind::MOCK_SET, name, located.get_set())?;
            located.save_set(editor, Value::from(name)).map(|_| created)
        })
    })
}

/// Updates the references to the library set `from` in scenarios and tables to `to`.
pub fn update_set_references(
    editor: &DefinitionEditor,
    from: &str,
    to: &str,
) -> Result<(), EngineError> {
    for (kind, mut owner) in list_set_owners(editor)? {
        let uses = list_attachments(&owner.value).into_iter().filter(|a| a.is_library_set(from));
        let pointers: Vec<_> = uses.map(|attachment| attachment.pointer).collect();
        pointers.iter().for_each(|pointer| json::set_value(&mut owner.value, pointer, to.into()));
        if !pointers.is_empty() {
            save_definition(editor, kind, owner)?;
        }
    }
    Ok(())
}

/// Deletes the library set `name`. Fails if a scenario or table uses it.
pub fn delete_set(engine: &Engine, name: &str, version: Option<&str>) -> Result<(), EngineError> {
    with_editor(engine, |editor, _| {
        let describe = |usage: &SetUsage| {
            format!("`{}` uses the set `{name}` in {}", usage.scenario, usage.file.display())
        };
        let uses: IndexSet<_> =
            find_usages(&list_set_owners(editor)?, name).iter().map(describe).collect();
        if uses.is_empty() {
            return Ok(editor.delete_definition(DefinitionKind::MOCK_SET, name, version)?);
        }
        Err(EngineError::Conflict(format!(
            "{}; detach the set first",
            Vec::from_iter(uses).join(", ")
        )))
    })
}
