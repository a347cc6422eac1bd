//! Runs an editing operation under the project's edit lock.

use std::sync::Arc;

use crate::{
    engine::{Engine, EngineError},
    project::{Project, ValidationError, edit::DefinitionEditor},
    tool::Tool,
};

/// Runs `action` under the edit lock, and refreshes `engine` before and after it.
pub(super) fn with_editor<T>(
    engine: &Engine,
    action: impl FnOnce(&DefinitionEditor, &Project) -> Result<T, EngineError>,
) -> Result<T, EngineError> {
    let editor = DefinitionEditor::lock(&engine.project())?;
    engine.reload_project()?;
    let result = action(&editor, &engine.project());
    engine.reload_project()?;
    result
}

/// Finds the project or built-in tool called `name`.
pub(super) fn find_tool(engine: &Engine, name: &str) -> Result<Arc<Tool>, ValidationError> {
    let tool_registry = &engine.snapshot().tool_registry;
    tool_registry.get(name).cloned().ok_or_else(|| {
        ValidationError::from_unknown_name("", "tool", name, tool_registry.list_names())
    })
}
