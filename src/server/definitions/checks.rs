//! Routes that return the findings of `check` for the project or for one scenario.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    check::{self, CheckReport, Finding, ToolRoute},
    engine::live::format_write_warning,
    project::{Action, edit::DefinitionKind},
    server::{App, Path, Problem, Role::Reviewer, Route, confirmed_routes::compute_routes_version},
};

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/check", Reviewer, "Check the project", check_project)
            .reply::<CheckReport>(200),
        Route::get("/api/scenarios/{name}/check", Reviewer, "Check a scenario", check_scenario)
            .reply::<ScenarioCheck>(200),
    ]
}

/// The findings and tool routes to review before a scenario is run.
#[derive(Serialize, JsonSchema)]
pub struct ScenarioCheck {
    /// The findings in the scenario's file.
    pub findings: Vec<Finding>,
    /// The route of each tool. Empty if the scenario cannot start.
    pub tools: Vec<ToolRoute>,
    /// The tools that are blocked unless a mock set answers.
    pub blocked: Vec<String>,
    /// The tools that run live unless a mock set answers.
    pub live: Vec<String>,
    /// Warnings about live tools that may modify real data.
    pub warnings: Vec<String>,
    /// The version of the routes in `tools`. A run request with an outdated value is rejected.
    pub routes_version: String,
}

pub async fn check_project(State(app): State<App>) -> Result<Json<CheckReport>, Problem> {
    app.run_file_task(|engine| engine.reload_project().and_then(|()| check::check_project(engine)))
        .await
        .map(Json)
}

pub async fn check_scenario(
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Json<ScenarioCheck>, Problem> {
    let file = app.read_definition(DefinitionKind::SCENARIO, &name).await?.file;
    let Json(CheckReport { mut findings, scenarios, .. }) =
        check_project(State(app.clone())).await?;
    let project = app.engine().project();
    let file = project.root.join(file);
    findings.retain(|finding| finding.file == file);
    let tools = scenarios
        .into_iter()
        .find(|checked| checked.file == file)
        .map_or(vec![], |checked| checked.tools);
    let list_tools_with_action = |action| -> Vec<_> {
        let routes = tools.iter().filter(|route| route.action == Some(action));
        routes.map(|route| route.tool.clone()).collect()
    };
    let (blocked, live) =
        (list_tools_with_action(Action::Block), list_tools_with_action(Action::Live));
    let defined = live.iter().filter_map(|name| project.definitions.tools.get(name));
    let warnings =
        defined.filter_map(|tool| format_write_warning(tool, &project.config.live)).collect();
    let routes_version = compute_routes_version(app.engine(), &tools);
    Ok(Json(ScenarioCheck { findings, tools, blocked, live, warnings, routes_version }))
}
