//! Starts a run only if the tool routes still match the caller's `routes_version`.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{App, Caller, Problem};
use crate::{
    check::{self, ToolRoute},
    engine::{Engine, Run, RunConfig, StartOptions},
    json,
    project::Scenario,
};

#[derive(Deserialize, JsonSchema)]
pub struct ConfirmedRoutes {
    /// The `routes_version` from a scenario check or the tool list. The response is 409 if a tool's
    /// action or a live target has changed since the version was read.
    routes_version: Option<String>,
}

/// Hashes the action of each of `routes` and the project's live targets.
pub fn compute_routes_version(engine: &Engine, routes: &[ToolRoute]) -> String {
    let actions: Vec<_> = routes.iter().map(|route| (&route.tool, route.action)).collect();
    json::hash_value(&(actions, &engine.project().config.live))
}

impl ConfirmedRoutes {
    pub async fn start_run(
        self,
        app: &App,
        caller: &Caller,
        mut scenario: Scenario,
    ) -> Result<Run, Problem> {
        let Some(expected_version) = self.routes_version else {
            return app.start_run(caller, scenario, StartOptions::default()).await;
        };
        let engine = app.engine();
        engine.reload_project()?;
        // The run uses the snapshot that was compared, so a concurrent save cannot change its
        // routes.
        let snapshot = engine.snapshot();
        scenario.no_live |= engine.is_live_disabled();
        let routes = check::resolve_routes(&RunConfig::new(scenario.clone(), snapshot.clone())?);
        if compute_routes_version(engine, &routes) != expected_version {
            let detail = "the tools' actions or live targets changed after `routes_version` was \
                read, so no run was started; review the tool routes again";
            return Err(Problem::new(StatusCode::CONFLICT, detail));
        }
        let options = StartOptions { snapshot: Some(snapshot), ..StartOptions::default() };
        app.start_run(caller, scenario, options).await
    }
}
