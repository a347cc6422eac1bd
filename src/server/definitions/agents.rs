//! Routes for agent definitions.

use std::sync::Arc;

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Serialize;

use super::files::{
    self, ChangeResult, CreateRequest, DefinitionChange, ProjectDefinition, SaveRequest,
    VersionPrecondition,
};
use crate::{
    authoring::update_agent_references,
    engine::Engine,
    project::{
        Agent,
        edit::{DefinitionKind, StoredDefinition},
    },
    server::{
        Problem,
        Role::{Contributor, Reviewer},
        Route,
    },
};

pub fn build_routes() -> Vec<Route> {
    let (collection_path, item_path) = ("/api/agents", "/api/agents/{name}");
    vec![
        Route::get(collection_path, Reviewer, "List agents", list_agents).reply::<AgentList>(200),
        Route::post(
            collection_path,
            Contributor,
            "Create an agent",
            files::create_definition::<Agent>,
        )
        .body::<CreateRequest<Agent>>()
        .reply::<StoredDefinition>(201),
        Route::get(item_path, Reviewer, "Read an agent", files::get_definition::<Agent>)
            .reply::<StoredDefinition>(200),
        Route::put(item_path, Contributor, "Save an agent", files::save_definition::<Agent>)
            .body::<SaveRequest<Agent>>()
            .reply::<StoredDefinition>(200),
        Route::delete(item_path, Contributor, "Delete an agent", files::delete_definition::<Agent>)
            .query::<VersionPrecondition>()
            .reply_empty(204),
    ]
}

impl ProjectDefinition for Agent {
    const KIND: DefinitionKind = DefinitionKind::AGENT;

    fn apply_change(change: DefinitionChange<'_, impl FnOnce() -> ChangeResult>) -> ChangeResult {
        change.apply_with_references(DefinitionKind::AGENT, update_agent_references)
    }
}

#[derive(Serialize, JsonSchema)]
pub struct AgentList {
    pub agents: Vec<Arc<Agent>>,
}

pub async fn list_agents(State(engine): State<Engine>) -> Result<Json<AgentList>, Problem> {
    engine.reload_project()?;
    Ok(Json(AgentList { agents: engine.project().definitions.agents.values().cloned().collect() }))
}
