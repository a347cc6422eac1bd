//! Stores a tool's version history, and restores a previous version.

use std::path::PathBuf;

use axum::{Json, extract::State};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::runtime::Handle;

use super::files::{self, ChangeResult, DefinitionChange, ProjectDefinition, VersionPrecondition};
use crate::{
    authoring::update_tool_references,
    engine::Engine,
    file::Document,
    json,
    project::edit::{DefinitionKind, EditError, StoredDefinition},
    server::{App, Body, Caller, Path, Problem, Role, Route},
    tool::{self, Tool},
};

pub fn build_routes() -> Vec<Route> {
    let (list_path, restore_path) =
        ("/api/tools/{name}/versions", "/api/tools/{name}/versions/{number}/restore");
    vec![
        Route::get(list_path, Role::Reviewer, "List the versions of a tool", list_versions)
            .reply::<ToolVersionList>(200),
        Route::post(
            restore_path,
            Role::Contributor,
            "Restore a version of a tool",
            restore_version,
        )
        .body::<VersionPrecondition>()
        .reply::<StoredDefinition>(200),
    ]
}

#[derive(Serialize, JsonSchema)]
pub struct ToolVersionList {
    /// The tool's versions, oldest first. Versions are retained after the tool is deleted.
    pub versions: Vec<ToolVersion>,
}

/// A saved version of a tool.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ToolVersion {
    /// The version number, starting at 1.
    #[serde(skip_deserializing)]
    pub number: usize,
    /// The time at which the version was saved or first detected.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The author. Null if the file was edited directly and not through the server.
    pub by: Option<String>,
    pub file: PathBuf,
    /// The definition as written in the file.
    pub value: Value,
    /// The parsed definition.
    pub tool: Tool,
}

impl ProjectDefinition for Tool {
    const KIND: DefinitionKind = DefinitionKind::TOOL;

    /// Records the current version before applying `change`, so that a crash cannot lose it.
    fn apply_change(change: DefinitionChange<'_, impl FnOnce() -> ChangeResult>) -> ChangeResult {
        let DefinitionChange { app, caller, editor, name, .. } = change;
        let engine = app.engine();
        if let Ok(before) = editor.read_definition(DefinitionKind::TOOL, name) {
            record_version(engine, &before, None)?;
        }
        let saved = change.apply_with_references(DefinitionKind::TOOL, update_tool_references)?;
        let Some(after) = saved else { return Ok(None) };
        Handle::current().block_on(engine.store().move_tool_versions(name, &after.name))?;
        record_version(engine, &after, Some(&caller.name))?;
        Ok(Some(after))
    }
}

/// Records `stored` as a version, unless it equals the latest version.
fn record_version(
    engine: &Engine,
    stored: &StoredDefinition,
    by: Option<&str>,
) -> Result<(), Problem> {
    let tools = tool::parse_tools(&Document::new(&stored.file, &stored.text))?;
    let Some(tool) = tools.into_iter().find(|tool| tool.name == stored.name) else { return Ok(()) };
    let last = load_versions(engine, &stored.name)?.pop();
    if last.is_some_and(|last| last.value == stored.value && last.tool == tool) {
        return Ok(());
    }
    let (at, by) = (engine.clock_and_ids().now(), by.map(str::to_owned));
    let (file, value) = (stored.file.clone(), stored.value.clone());
    let body = json::to_value(&ToolVersion { number: 0, at, by, file, value, tool }).to_string();
    Ok(Handle::current().block_on(engine.store().add_tool_version(&stored.name, body))?)
}

fn load_versions(engine: &Engine, name: &str) -> Result<Vec<ToolVersion>, Problem> {
    let stored_versions =
        engine.store().list_tool_versions::<ToolVersion>(name)?.into_iter().zip(1..);
    Ok(stored_versions.map(|(version, number)| ToolVersion { number, ..version }).collect())
}

pub async fn list_versions(
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<ToolVersionList>, Problem> {
    let versions = load_versions(app.engine(), &name)?;
    if versions.is_empty() {
        app.read_definition(DefinitionKind::TOOL, &name).await?;
    }
    Ok(Json(ToolVersionList { versions }))
}

/// Restores version `number`. A deleted tool is recreated in a new file.
async fn restore_version(
    State(app): State<App>,
    caller: Caller,
    Path((name, number)): Path<(String, String)>,
    Body(VersionPrecondition { version }): Body<VersionPrecondition>,
) -> Result<Json<StoredDefinition>, Problem> {
    let target =
        load_versions(app.engine(), &name)?.into_iter().find(|v| v.number.to_string() == number);
    let target = target.ok_or_else(|| Problem::not_found("version", &number))?;
    let saved = files::run_save::<Tool>(&app, &caller, name, move |editor, name| {
        // `value` may depend on the rest of its file, as an OpenAPI operation does.
        let standalone = json::to_value(&Tool { name: name.to_owned(), ..target.tool.clone() });
        let value = match editor.read_definition(DefinitionKind::TOOL, name) {
            Err(EditError::NotFound { .. }) => {
                return Ok(editor.create_definition(DefinitionKind::TOOL, name, standalone)?);
            }
            Ok(current) if current.file == target.file && target.tool.name == name => target.value,
            other => other.map(|_| standalone)?,
        };
        Ok(editor.update_definition(DefinitionKind::TOOL, name, value, version.as_deref())?)
    });
    saved.await
}
