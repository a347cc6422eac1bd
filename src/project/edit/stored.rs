//! A stored definition and its location in a file.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::DefinitionKind;
use crate::{
    file::{Document, FileError, get_file_stem},
    json::{self, Object},
};

/// A definition in its source form, which may differ from its parsed form.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct StoredDefinition {
    pub name: String,
    /// The file path, relative to the project's root if the file is inside it.
    pub file: PathBuf,
    /// A JSON Pointer into the file. Empty if the definition is the whole file.
    pub pointer: String,
    pub value: Value,
    /// A hash of the definition. A save with a stale `version` is rejected.
    pub version: String,
    /// The text of the whole file.
    pub text: String,
}

/// The location of a definition in its file.
#[derive(Debug, Clone)]
pub(super) struct DefinitionLocation {
    pub name: String,
    /// The index of the containing value in a JSON Lines file, and otherwise 0.
    pub value_index: usize,
    pub pointer: String,
}

impl StoredDefinition {
    /// Returns the file path or name that uniquely identifies this definition within `kind`.
    pub fn get_reference(&self, kind: DefinitionKind) -> String {
        match kind.is_identified_by_path() {
            true => self.file.display().to_string(),
            false => self.name.clone(),
        }
    }
}

impl DefinitionLocation {
    pub fn from_document(document: &Document) -> Self {
        let value: Value = document.parse().unwrap_or_default();
        let declared_name = Some(&value["name"]).filter(|name| !name.is_null()).map(json::to_text);
        let name = declared_name
            .filter(|name| !name.is_empty())
            .unwrap_or_else(|| get_file_stem(&document.path));
        Self { name, value_index: 0, pointer: String::new() }
    }

    pub fn read(&self, document: &Document, root: &Path) -> Result<StoredDefinition, FileError> {
        let values = document.parse_values()?;
        let value =
            values.get(self.value_index).and_then(|(_, value)| value.pointer(&self.pointer));
        let value = value.filter(|value| !value.is_null()).cloned().unwrap_or(Object::new().into());
        // Tools that share a file are versioned separately, so that their edits do not conflict.
        let version = match self.pointer.is_empty() && values.len() == 1 {
            true => json::hash_value(&document.text),
            false => json::hash_value(&value),
        };
        Ok(StoredDefinition {
            name: self.name.clone(),
            file: document.path.strip_prefix(root).unwrap_or(&document.path).to_owned(),
            pointer: self.pointer.clone(),
            value,
            version,
            text: document.text.clone(),
        })
    }
}
