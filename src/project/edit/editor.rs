//! Reads and saves definitions under an exclusive file lock.

use std::{fs::File, path::PathBuf};

use indexmap::IndexSet;
use parking_lot::Mutex;
use serde_json::Value;

use super::{
    DefinitionKind, EditError, StoredDefinition, lookup::locate_definitions_leniently, render_yaml,
    rewrite_document, stored::DefinitionLocation, transaction::StagedFiles,
};
use crate::{
    file::{Document, FileError, restore_line_endings, write_gitignore},
    json,
    project::{Project, STATE_DIRECTORY, ValidationError},
};

const MAX_NAME_CHARS: usize = 200;

/// An editor that holds an exclusive lock on a project's files. Other editors, in any process,
/// block until this one is dropped.
///
/// Methods take a definition's name. For a scenario or a table they also take its path, which is
/// required if several files have that name.
pub struct DefinitionEditor {
    pub(super) root: PathBuf,
    /// Every tool file, including those outside `tools/`.
    pub(super) tool_files: IndexSet<PathBuf>,
    /// The staged file changes. `None` outside a transaction.
    pub(super) staged: Mutex<Option<StagedFiles>>,
    validator: Option<Box<SaveValidator>>,
    _lock: File,
}

type SaveValidator =
    dyn Fn(DefinitionKind, &Document, &Document) -> Result<(), String> + Send + Sync;

impl DefinitionEditor {
    /// Blocks until the project's edit lock is acquired.
    pub fn lock(project: &Project) -> Result<Self, EditError> {
        let state = project.root.join(STATE_DIRECTORY);
        write_gitignore(&state)?;
        let locked = File::create(state.join("edit.lock")).and_then(|f| f.lock().map(|()| f));
        Ok(Self {
            root: project.root.clone(),
            tool_files: project.tool_files.values().cloned().collect(),
            staged: Mutex::default(),
            validator: None,
            _lock: locked.map_err(|error| FileError::from_io(&state, "write", &error))?,
        })
    }

    /// Calls `validator` with the old and new document before each save. An error rejects the save.
    pub fn with_validator(
        self,
        validator: impl Fn(DefinitionKind, &Document, &Document) -> Result<(), String>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self { validator: Some(Box::new(validator)), ..self }
    }

    pub fn read_definition(
        &self,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<StoredDefinition, EditError> {
        let (document, location) = self.find_definition(kind, name, None)?;
        Ok(location.read(&document, &self.root)?)
    }

    /// Lists every definition of `kind`.
    pub fn list_definitions(
        &self,
        kind: DefinitionKind,
    ) -> Result<Vec<StoredDefinition>, EditError> {
        let mut definitions = Vec::new();
        for path in self.list_files(kind)? {
            let document = self.read_file(&path)?;
            for location in (kind.locate_definitions)(&document)? {
                definitions.push(location.read(&document, &self.root)?);
            }
        }
        Ok(definitions)
    }

    /// Writes `value` to a new file, as the definition `name`.
    pub fn create_definition(
        &self,
        kind: DefinitionKind,
        name: &str,
        value: Value,
    ) -> Result<StoredDefinition, EditError> {
        self.create_definition_from_text(kind, name, &render_yaml(&value))
    }

    /// Writes a new definition from the YAML in `text`, preserving its comments.
    pub fn create_definition_from_text(
        &self,
        kind: DefinitionKind,
        name: &str,
        text: &str,
    ) -> Result<StoredDefinition, EditError> {
        validate_name(name)?;
        self.ensure_name_unused(kind, name)?;
        let mut document = Document::new(self.find_unused_path(kind, name), text);
        let value: Value = document.parse()?;
        let has_nested_name = value["function"]["name"] == name;
        if !has_nested_name
            && (kind.allows_multiple_per_file()
                || DefinitionLocation::from_document(&document).name != name)
        {
            let mut named = json::Object::from_iter([("name".to_owned(), name.into())]);
            let others = json::iter_entries(&value).filter(|(key, _)| *key != "name");
            named.extend(others.map(|(key, value)| (key.to_owned(), value.clone())));
            document.text = rewrite_document(&document, 0, &named.into())?;
        }
        self.save_definition(kind, &document, &[], |location| location.name == name)
    }

    /// Sets the definition `name` to `value`. A `version` of `None` skips the conflict check.
    pub fn update_definition(
        &self,
        kind: DefinitionKind,
        name: &str,
        value: Value,
        version: Option<&str>,
    ) -> Result<StoredDefinition, EditError> {
        let (document, location) = self.find_definition(kind, name, version)?;
        let text = apply_change(&document, &location, |root_value| {
            json::set_value(root_value, &location.pointer, value)
        })?;
        // After a rename, another OpenAPI operation may have the old name, so match by location.
        self.replace_file(kind, document, text, |new| {
            (new.value_index, &new.pointer) == (location.value_index, &location.pointer)
        })
    }

    /// Replaces the whole file that contains the definition `name` with `text`.
    pub fn update_definition_text(
        &self,
        kind: DefinitionKind,
        name: &str,
        text: String,
        version: Option<&str>,
    ) -> Result<StoredDefinition, EditError> {
        let (document, location) = self.find_definition(kind, name, version)?;
        if locate_definitions_leniently(kind, &document).len() > 1 {
            let message = format!(
                "the file that defines `{}` has other definitions; update it by `value`, not `text`",
                location.name
            );
            return Err(ValidationError::new("", message).into());
        }
        // A browser's text area converts line endings to LF.
        let text = restore_line_endings(&document.text, text.trim_start_matches('\u{feff}'));
        self.replace_file(kind, document, text, |new| new.name == location.name)
    }

    /// Deletes the definition `name`, and deletes its file if no other definitions remain.
    pub fn delete_definition(
        &self,
        kind: DefinitionKind,
        name: &str,
        version: Option<&str>,
    ) -> Result<(), EditError> {
        let (mut document, location) = self.find_definition(kind, name, version)?;
        let is_operation = location.pointer.starts_with("/paths/");
        if locate_definitions_leniently(kind, &document).len() == 1 && !is_operation {
            return Ok(self.write_file(&document.path, None)?);
        }
        if location.pointer.is_empty() {
            let span =
                document.parse_values()?.get(location.value_index).map(|(span, _)| span.clone());
            document.text.replace_range(span.unwrap_or_default(), "");
            document.text = document.text.trim_start().to_owned();
        } else {
            document.text = apply_change(&document, &location, |root_value| {
                drop(json::remove_value(root_value, &location.pointer))
            })?;
        }
        (kind.locate_definitions)(&document)?;
        Ok(self.write_file(&document.path, Some(document.text))?)
    }

    fn replace_file(
        &self,
        kind: DefinitionKind,
        old: Document,
        text: String,
        is_saved: impl Fn(&DefinitionLocation) -> bool,
    ) -> Result<StoredDefinition, EditError> {
        let old_names: Vec<_> = locate_definitions_leniently(kind, &old)
            .into_iter()
            .map(|location| location.name)
            .collect();
        self.save_definition(kind, &Document::new(old.path, text), &old_names, is_saved)
    }

    /// Writes `document` if it is valid and adds no name that is already defined.
    fn save_definition(
        &self,
        kind: DefinitionKind,
        document: &Document,
        old_names: &[String],
        is_saved: impl Fn(&DefinitionLocation) -> bool,
    ) -> Result<StoredDefinition, EditError> {
        let locations = (kind.locate_definitions)(document)?;
        let added: Vec<_> =
            locations.iter().filter(|location| !old_names.contains(&location.name)).collect();
        for location in &added {
            validate_name(&location.name)?;
            self.ensure_name_unused(kind, &location.name)?;
        }
        let saved = locations.iter().find(|location| is_saved(location)).or(added.first().copied());
        let saved = saved.ok_or_else(|| {
            ValidationError::new(
                "",
                format!("the file defines no {}; expected at least one", kind.kind_name),
            )
        })?;
        let stored = saved.read(document, &self.root)?;
        if let Some(validator) = &self.validator {
            validator(kind, &self.read_file(&document.path)?, document)
                .map_err(EditError::Rejected)?;
        }
        self.write_file(&document.path, Some(document.text.clone()))?;
        Ok(stored)
    }
}

fn apply_change(
    document: &Document,
    location: &DefinitionLocation,
    change: impl FnOnce(&mut Value),
) -> Result<String, FileError> {
    let parsed = document.parse_values()?.into_iter().nth(location.value_index);
    let mut root_value = parsed.map(|(_, value)| value).unwrap_or_default();
    change(&mut root_value);
    rewrite_document(document, location.value_index, &root_value)
}

fn validate_name(name: &str) -> Result<(), ValidationError> {
    let is_valid_length = (1..=MAX_NAME_CHARS).contains(&name.chars().count());
    if is_valid_length && name.trim() == name && !name.contains(char::is_control) {
        return Ok(());
    }
    let message = format!(
        "`name` must be one line of 1 to {MAX_NAME_CHARS} characters, with no leading or trailing spaces"
    );
    Err(ValidationError::new("/name", message))
}
