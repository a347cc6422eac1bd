//! Finds a definition's file. A reference is matched to existing files, never opened as a path.

use std::path::PathBuf;

use indexmap::IndexSet;

use super::{DefinitionEditor, DefinitionKind, EditError, stored::DefinitionLocation};
use crate::{
    file::{Document, FileError},
    project::{TableFile, file_lookup::resolve_reference, list_optional_directory},
};

const MAX_STEM_CHARS: usize = 60;

impl DefinitionEditor {
    /// Lists the name of every definition of `kind`, except in tool files that cannot be parsed.
    pub fn list_names(&self, kind: DefinitionKind) -> Result<IndexSet<String>, EditError> {
        let documents = self.read_documents(kind)?;
        Ok(documents
            .flat_map(|document| locate_definitions_leniently(kind, &document))
            .map(|location| location.name)
            .collect())
    }

    pub(super) fn find_definition(
        &self,
        kind: DefinitionKind,
        reference: &str,
        version: Option<&str>,
    ) -> Result<(Document, DefinitionLocation), EditError> {
        let (kind_name, name) = (kind.kind_name, reference.to_owned());
        let found = match kind.is_identified_by_path() {
            true => self.find_definition_by_path_or_name(kind, reference)?,
            false => self.find_definition_by_name(kind, reference)?,
        };
        let Some((document, location)) = found else {
            return Err(EditError::NotFound { kind_name, name });
        };
        if version.is_some() && version != Some(&location.read(&document, &self.root)?.version) {
            return Err(EditError::Stale { kind_name, name });
        }
        Ok((document, location))
    }

    pub(super) fn ensure_name_unused(
        &self,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<(), EditError> {
        match self.find_definition_by_name(kind, name)? {
            Some(_) => {
                Err(EditError::AlreadyExists { kind_name: kind.kind_name, name: name.to_owned() })
            }
            None => Ok(()),
        }
    }

    fn find_definition_by_name(
        &self,
        kind: DefinitionKind,
        name: &str,
    ) -> Result<Option<(Document, DefinitionLocation)>, FileError> {
        Ok(self.read_documents(kind)?.find_map(|document| {
            let location = locate_definitions_leniently(kind, &document)
                .into_iter()
                .find(|location| location.name == name)?;
            Some((document, location))
        }))
    }

    fn find_definition_by_path_or_name(
        &self,
        kind: DefinitionKind,
        reference: &str,
    ) -> Result<Option<(Document, DefinitionLocation)>, EditError> {
        let candidates =
            self.read_documents(kind)?.map(|file| (DefinitionLocation::from_document(&file), file));
        let found = resolve_reference(reference, candidates.collect(), |(location, document)| {
            (&location.name, document.path.strip_prefix(&self.root).unwrap_or(&document.path))
        })?;
        Ok(found.map(|(location, document)| (document, location)))
    }

    fn read_documents(
        &self,
        kind: DefinitionKind,
    ) -> Result<impl Iterator<Item = Document>, FileError> {
        Ok(self.list_files(kind)?.into_iter().flat_map(|path| self.read_file(&path)))
    }

    pub(super) fn list_files(&self, kind: DefinitionKind) -> Result<IndexSet<PathBuf>, FileError> {
        let kind_path = self.root.join(kind.relative_path);
        if kind.is_single_file() {
            return Ok([kind_path].into());
        }
        let mut paths = list_optional_directory(&kind_path)?;
        // The `tables/` directory also contains row files.
        paths.retain(|path| {
            kind.relative_path != DefinitionKind::TABLE.relative_path
                || TableFile::is_table_file(path)
        });
        let others =
            self.tool_files.iter().filter(|path| kind.allows_multiple_per_file() && path.exists());
        Ok(paths.into_iter().chain(others.cloned()).collect())
    }

    pub(super) fn find_unused_path(&self, kind: DefinitionKind, name: &str) -> PathBuf {
        let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
        let stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let stem: String = stem.chars().take(MAX_STEM_CHARS).collect();
        let stem = if stem.is_empty() { "unnamed" } else { &stem };
        let path = |stem: &str| self.root.join(kind.relative_path).join(format!("{stem}.yaml"));
        let mut numbered = (2..).map(|number| path(&format!("{stem}-{number}")));
        let is_unused = |path: &PathBuf| path.symlink_metadata().is_err();
        Some(path(stem)).filter(is_unused).or_else(|| numbered.find(is_unused)).unwrap_or_default()
    }
}

/// Locates the definitions in `document`, even if `document` is invalid, so that it can be edited.
pub(super) fn locate_definitions_leniently(
    kind: DefinitionKind,
    document: &Document,
) -> Vec<DefinitionLocation> {
    let unchecked =
        || (!kind.allows_multiple_per_file()).then(|| DefinitionLocation::from_document(document));
    (kind.locate_definitions)(document).unwrap_or_else(|_| unchecked().into_iter().collect())
}
