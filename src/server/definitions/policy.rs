//! Routes that read, save and patch the policy, and move or remove its orphaned settings.

use axum::{Json, extract::State};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{self, ProjectDefinition, SaveRequest};
use crate::{
    authoring::policy::{self, PolicyOverview, PolicySubject},
    engine::{Engine, live::format_write_warning},
    project::{
        Action, Policy, Project,
        edit::{DefinitionKind, EditError, StoredDefinition},
    },
    server::{
        App, Body, Caller, Path, Problem,
        Role::{Owner, Reviewer},
        Route,
    },
    tool::Tool,
};

const POLICY_NAME: &str = "policy";

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/policy", Reviewer, "Read the policy", get_policy)
            .reply::<StoredDefinition>(200),
        Route::put("/api/policy", Owner, "Save the policy", save_policy)
            .body::<SaveRequest<Policy>>()
            .reply::<StoredDefinition>(200),
        Route::patch("/api/policy", Owner, "Change some settings of the policy", patch_policy)
            .body::<PolicyPatch>()
            .reply::<PolicyPatchResponse>(200),
        Route::get(
            "/api/policy/overview",
            Reviewer,
            "Say how the policy bears on tools",
            get_overview,
        )
        .reply::<PolicyOverview>(200),
        Route::post(
            "/api/policy/move",
            Owner,
            "Move the settings of what is gone",
            move_orphaned_settings,
        )
        .body::<MoveSettingsRequest>()
        .reply::<MoveSettingsResponse>(200),
        Route::post(
            "/api/policy/tidy",
            Owner,
            "Remove the settings of what is gone",
            remove_orphaned_settings,
        )
        .reply::<RemovedSettings>(200),
    ]
}

impl ProjectDefinition for Policy {
    const KIND: DefinitionKind = DefinitionKind::POLICY;
}

/// Changes to the policy's settings. A null value removes the setting.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PolicyPatch {
    /// The policy `version` that the client read. The request fails if it is out of date.
    version: String,
    #[serde(default)]
    tools: IndexMap<String, Option<Action>>,
    #[serde(default)]
    sources: IndexMap<String, Option<Action>>,
    /// Whether to return the changes without saving them.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Serialize, JsonSchema)]
struct PolicyPatchResponse {
    /// The policy's current version.
    version: String,
    changes: Vec<ToolActionChange>,
}

/// A change to a tool's action. Null means that the policy has no setting for the tool.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "PolicyChange")]
struct ToolActionChange {
    tool: String,
    from: Option<Action>,
    to: Option<Action>,
    /// A warning if running the tool live may modify real data.
    warning: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct MoveSettingsRequest {
    from: PolicySubject,
    to: String,
}

#[derive(Serialize, JsonSchema)]
struct MoveSettingsResponse {
    warnings: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct RemovedSettings {
    removed: Vec<PolicySubject>,
}

pub async fn get_policy(State(app): State<App>) -> Result<Json<StoredDefinition>, Problem> {
    app.read_definition(DefinitionKind::POLICY, POLICY_NAME).await.map(Json)
}

async fn save_policy(
    app: State<App>,
    caller: Caller,
    body: Body<SaveRequest<Policy>>,
) -> Result<Json<StoredDefinition>, Problem> {
    files::save_definition(app, caller, Path(POLICY_NAME.to_owned()), body).await
}

pub async fn get_overview(State(app): State<App>) -> Result<Json<PolicyOverview>, Problem> {
    app.run_file_task(policy::get_overview).await.map(Json)
}

async fn patch_policy(
    State(app): State<App>,
    caller: Caller,
    Body(PolicyPatch { version, tools, sources, dry_run }): Body<PolicyPatch>,
) -> Result<Json<PolicyPatchResponse>, Problem> {
    let tools = tools.into_iter().map(|(name, action)| (PolicySubject::Tool(name), action));
    let sources = sources.into_iter().map(|(name, action)| (PolicySubject::Source(name), action));
    let engine = app.engine().clone();
    let changed = app.edit_definitions(&caller, move |editor| {
        engine.reload_project()?;
        let StoredDefinition { mut value, version: current, .. } =
            editor.read_definition(DefinitionKind::POLICY, POLICY_NAME)?;
        if current != version {
            return Err(
                EditError::Stale { kind_name: POLICY_NAME, name: POLICY_NAME.into() }.into()
            );
        }
        for (subject, action) in tools.chain(sources) {
            policy::write_setting(&engine, &mut value, &subject, action)?;
        }
        let new = serde_json::from_value(value.clone()).map_err(Problem::invalid)?;
        let changes = diff_tool_actions(&engine.project(), &new);
        let version = match dry_run {
            true => version,
            false => {
                editor
                    .update_definition(DefinitionKind::POLICY, POLICY_NAME, value, Some(&version))?
                    .version
            }
        };
        Ok(PolicyPatchResponse { version, changes })
    });
    changed.await.map(Json)
}

fn diff_tool_actions(project: &Project, new: &Policy) -> Vec<ToolActionChange> {
    let change = |tool: &Tool| {
        let (from, to) = (project.definitions.policy.get_action(tool), new.get_action(tool));
        let warning =
            format_write_warning(tool, &project.config.live).filter(|_| to == Some(Action::Live));
        (from != to).then(|| ToolActionChange { tool: tool.name.clone(), from, to, warning })
    };
    project.definitions.tools.values().filter_map(|tool| change(tool)).collect()
}

async fn move_orphaned_settings(
    State(app): State<App>,
    caller: Caller,
    Body(MoveSettingsRequest { from, to }): Body<MoveSettingsRequest>,
) -> Result<Json<MoveSettingsResponse>, Problem> {
    app.run_file_task(Engine::reload_project).await?;
    let settings = &app.engine().project().definitions.policy;
    let section =
        if matches!(from, PolicySubject::Tool(_)) { &settings.tools } else { &settings.sources };
    if section.get(from.get_name()) == Some(&Action::Live) {
        app.authorize_live_calls(&caller, &format!("enabling live calls of `{to}`"))?;
    }
    let warnings =
        app.run_file_task(move |engine| policy::move_settings(engine, &from, &to)).await?;
    Ok(Json(MoveSettingsResponse { warnings }))
}

async fn remove_orphaned_settings(
    State(app): State<App>,
) -> Result<Json<RemovedSettings>, Problem> {
    Ok(Json(RemovedSettings {
        removed: app.run_file_task(policy::remove_orphaned_settings).await?,
    }))
}
