//! Routes for the project's tools and the action that the policy assigns to each.

use std::sync::Arc;

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{self, CreateRequest, SaveRequest, VersionPrecondition};
use crate::{
    check,
    engine::{self, Engine, RunConfig},
    json::Object,
    profile::Profile,
    project::{
        Action, Scenario,
        edit::{DefinitionKind, StoredDefinition},
    },
    server::{
        App, Body, Caller, Path, Problem, Query,
        Role::{Contributor, Reviewer},
        Route,
        confirmed_routes::compute_routes_version,
    },
    tool::{self, Tool, ToolEffect},
};

pub fn build_routes() -> Vec<Route> {
    let (collection_path, item_path) = ("/api/tools", "/api/tools/{name}");
    vec![
        Route::get(collection_path, Reviewer, "List tools", list_tools)
            .query::<ToolFilter>()
            .reply::<ToolList>(200),
        Route::post(
            collection_path,
            Contributor,
            "Create a tool",
            files::create_definition::<Tool>,
        )
        .body::<CreateRequest<Tool>>()
        .reply::<StoredDefinition>(201),
        Route::get(item_path, Reviewer, "Read a tool", get_tool).reply::<ToolDetails>(200),
        Route::put(item_path, Contributor, "Save a tool", files::save_definition::<Tool>)
            .body::<SaveRequest<Tool>>()
            .reply::<StoredDefinition>(200),
        Route::patch(item_path, Contributor, "Change some keys of a tool", patch_tool)
            .body::<ToolPatch>()
            .reply::<StoredDefinition>(200),
        Route::delete(item_path, Contributor, "Delete a tool", files::delete_definition::<Tool>)
            .query::<VersionPrecondition>()
            .reply_empty(204),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolFilter {
    /// A substring of the tool's name or description.
    pub search: Option<String>,
    pub source: Option<String>,
    pub effect: Option<ToolEffect>,
    /// Whether the policy sets an action for the tool.
    pub reviewed: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolList {
    pub tools: Vec<ToolSummary>,
    /// The version of the tools' actions. A run request with an outdated value is rejected.
    pub routes_version: String,
}

/// A tool, and the action for calls that no mock set answers.
#[derive(Serialize, JsonSchema)]
pub struct ToolSummary {
    /// The tool definition. If it has no response schema, the schema from its profile is used.
    #[serde(flatten)]
    pub tool: Arc<Tool>,
    pub action: Action,
    pub why: &'static str,
    /// Whether the policy names the tool or its source.
    pub reviewed: bool,
    /// The policy's setting for this tool.
    pub tool_policy: Option<Action>,
    /// The policy's setting for this tool's source.
    pub source_policy: Option<Action>,
    pub has_profile: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct ToolDetails {
    #[serde(flatten)]
    pub stored: StoredDefinition,
    /// The tool's summary. Null if a validation error in another file prevents it from loading.
    pub tool: Option<ToolSummary>,
    pub profile: Option<Profile>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ToolPatch {
    /// The tool `version` that the client read. The request fails if it is out of date.
    version: String,
    /// Keys to set, such as `response_schema` and `effect`, in any of the tool file formats. A
    /// null value removes the key.
    set: Object,
}

pub async fn list_tools(
    State(engine): State<Engine>,
    Query(filter): Query<ToolFilter>,
) -> Result<Json<ToolList>, Problem> {
    engine.reload_project()?;
    let run_config = RunConfig::new(Scenario::default(), engine.snapshot())?;
    let scenario = Scenario { no_live: engine.is_live_disabled(), ..Scenario::default() };
    let routes = check::resolve_routes(&RunConfig::new(scenario, run_config.snapshot.clone())?);
    let routes_version = compute_routes_version(&engine, &routes);
    let summaries =
        run_config.tool_registry.tools.values().map(|tool| ToolSummary::new(tool, &run_config));
    Ok(Json(ToolList {
        tools: summaries.filter(|summary| filter.matches_summary(summary)).collect(),
        routes_version,
    }))
}

pub async fn get_tool(
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<ToolDetails>, Problem> {
    let stored = app.read_definition(DefinitionKind::TOOL, &name).await?;
    let run_config = RunConfig::new(Scenario::default(), app.engine().snapshot())?;
    let tool =
        run_config.tool_registry.tools.get(&name).map(|tool| ToolSummary::new(tool, &run_config));
    let profile = run_config.snapshot.definitions.profiles.get(&name).cloned();
    Ok(Json(ToolDetails { stored, tool, profile }))
}

async fn patch_tool(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Body(ToolPatch { version, set }): Body<ToolPatch>,
) -> Result<Json<StoredDefinition>, Problem> {
    let saved = files::run_save::<Tool>(&app, &caller, name, move |editor, name| {
        let StoredDefinition { mut value, pointer, .. } =
            editor.read_definition(DefinitionKind::TOOL, name)?;
        for (key, new) in set {
            tool::set_key(&mut value, pointer.starts_with("/paths/"), &key, new)
                .map_err(Problem::invalid)?;
        }
        Ok(editor.update_definition(DefinitionKind::TOOL, name, value, Some(&version))?)
    });
    saved.await
}

impl ToolSummary {
    fn new(tool: &Arc<Tool>, run_config: &RunConfig) -> Self {
        let definitions = &run_config.snapshot.definitions;
        let policy = &definitions.policy;
        let route =
            engine::Route::for_tool(run_config, tool, run_config.tool_registry.proposed_bindings());
        Self {
            tool: tool.clone(),
            action: route.action,
            why: route.reason,
            reviewed: policy.get_action(tool).is_some(),
            tool_policy: policy.tools.get(&tool.name).copied(),
            source_policy: tool.source.as_ref().and_then(|name| policy.sources.get(name)).copied(),
            has_profile: definitions.profiles.contains_key(&tool.name),
        }
    }
}

impl ToolFilter {
    fn matches_summary(&self, summary: &ToolSummary) -> bool {
        let tool = &summary.tool;
        let contains_term = |term: &String| {
            let term = term.trim().to_lowercase();
            [&tool.name, &tool.description].iter().any(|text| text.to_lowercase().contains(&term))
        };
        self.search.as_ref().is_none_or(contains_term)
            && (self.source.is_none() || self.source == tool.source)
            && self.effect.is_none_or(|effect| effect == tool.effect)
            && self.reviewed.is_none_or(|reviewed| reviewed == summary.reviewed)
    }
}
