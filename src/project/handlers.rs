//! Loads handler scripts from `handlers/`.

use std::path::Path;

use indexmap::IndexMap;

use super::walk::walk_directory;
use crate::{
    file::{Document, FileError, FilePosition},
    world::handler::Script,
};

/// Parses `document` as a handler script, and checks that it loads.
pub fn parse_script(document: &Document) -> Result<Script, FileError> {
    let script = Script::from(document.text.clone());
    script.list_functions().map_err(|error| {
        let position = error.line.map(|line| FilePosition::from_text(&document.text, line, 1));
        FileError::new(&document.path, error.message).with_position(position)
    })?;
    Ok(script)
}

/// Loads `handlers/`, keyed by relative path. Fails if a tool in `tools` has two handlers.
pub(super) fn load_handlers<'t>(
    root: &Path,
    tools: impl Iterator<Item = &'t String>,
) -> Result<IndexMap<String, Script>, FileError> {
    let directory = root.join("handlers");
    let mut scripts = IndexMap::new();
    for entry in directory.is_dir().then(|| walk_directory(&directory)).into_iter().flatten() {
        let path = entry
            .map_err(|error| FileError::from_io(&directory, "read", &error.into()))?
            .into_path();
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("js")) {
            let name = path.strip_prefix(root).unwrap_or(&path).display().to_string();
            scripts.insert(name, parse_script(&Document::read(&path)?)?);
        }
    }
    for tool in tools {
        let mut files = scripts.iter().filter(|(_, script)| script.find_handler(tool).is_some());
        if let (Some((first, _)), Some((second, _))) = (files.next(), files.next()) {
            let message = format!("the tool `{tool}` also has a handler in {first}");
            return Err(FileError::new(root.join(second), message)
                .with_fix("remove one of the two handlers".to_owned()));
        }
    }
    Ok(scripts)
}
