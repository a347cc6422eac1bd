//! The route that reports how a tool's profile changed at its last rebuild.

use axum::{Json, extract::State};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    engine::Engine,
    profile::{self, Profile, ProfileDrift},
    server::{Path, Problem, Role, Route},
};

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/tools/{name}/drift", Role::Reviewer, "Read a profile's drift", get_drift)
            .reply::<ToolDrift>(200),
    ]
}

#[derive(Default, Serialize, JsonSchema)]
struct ToolDrift {
    /// The date on which the previous profile was built. Null if there is no previous profile.
    since: Option<String>,
    changes: Vec<ProfileDrift>,
}

async fn get_drift(
    State(engine): State<Engine>,
    Path(name): Path<String>,
) -> Result<Json<ToolDrift>, Problem> {
    engine.reload_project()?;
    let project = engine.project();
    let current = project.definitions.profiles.get(&name);
    let current = current.ok_or_else(|| Problem::not_found("profile", &name))?;
    let to_single_entry_map = |profile: &Profile| IndexMap::from([(name.clone(), profile.clone())]);
    let drift = |previous: Profile| ToolDrift {
        changes: profile::diff_profiles(
            &to_single_entry_map(&previous),
            &to_single_entry_map(current),
        ),
        since: Some(previous.window.to),
    };
    Ok(Json(project.load_previous_profile(&name)?.map(drift).unwrap_or_default()))
}
