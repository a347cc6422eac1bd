//! `--save-tools`: saves the tool definitions that an agent sent to a tool file.

use std::path::Path;

use indexmap::IndexMap;
use serde_json::Value;

use crate::{
    cli::output,
    engine::{Event, Trace},
    file::{Document, FileError, write_json_durably},
    json,
};

pub fn read_tools(path: &Path) -> Result<Vec<Value>, FileError> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    serde_json::from_str(&Document::read(path)?.text).map_err(|_| {
        FileError::new(path, "the --save-tools file must contain a JSON list")
            .with_fix("pass another file to --save-tools".to_owned())
    })
}

/// Appends the tools in `trace` to the file at `path`. Existing definitions are not overwritten,
/// since they may have been edited.
pub fn append_tools(path: &Path, trace: &Trace) -> Result<(), FileError> {
    let mut saved = read_tools(path)?;
    let mut seen = IndexMap::new();
    for stored in &trace.events {
        if let Event::ToolsAdded { tools } = &stored.event {
            seen.extend(tools.iter().map(|tool| (tool.name.as_str(), json::to_value(tool))));
        }
    }
    for tool in &saved {
        seen.shift_remove(
            tool.get("function").unwrap_or(tool)["name"].as_str().unwrap_or_default(),
        );
    }
    let added = output::format_count(seen.len(), "new tool");
    if !seen.is_empty() {
        saved.extend(seen.into_values());
        write_json_durably(path, &saved)?;
    }
    output::print_note(format_args!("Saved {added} in {}.", path.display()));
    Ok(())
}
