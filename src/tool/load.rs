//! Loads tools from a JSON, JSON Lines or YAML file.

use std::path::Path;

use serde_json::Value;

use super::{Tool, import::ToolImporter};
use crate::file::{Document, FileError};

/// Loads the tools from the file at `path`, in any supported format.
pub fn load_tools(path: &Path) -> Result<Vec<Tool>, FileError> {
    parse_tools(&Document::read(path)?)
}

/// Parses the tools in `document`. A tool's `source` defaults to the file stem.
pub fn parse_tools(document: &Document) -> Result<Vec<Tool>, FileError> {
    let mut importer = ToolImporter::default();
    for (span, value) in document.parse_values()? {
        if value == Value::Null {
            return Err(FileError::new(
                &document.path,
                "expected tool definitions, but the document is empty or null",
            ));
        }
        importer.add_value(&value, "").map_err(|error| {
            document.slice_document(span).build_error_at(&error.pointer, &error.message)
        })?;
    }
    let stem = document.path.file_stem().map(|stem| stem.to_string_lossy().into_owned());
    let with_source = |tool: Tool| Tool { source: tool.source.or_else(|| stem.clone()), ..tool };
    Ok(importer.into_tools().into_iter().map(with_source).collect())
}
