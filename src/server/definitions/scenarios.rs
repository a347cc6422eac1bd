//! Routes that edit and run saved scenarios, and save a run as a scenario.

use std::{path::PathBuf, sync::Arc};

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{self, CreateRequest, ProjectDefinition, SaveRequest, VersionPrecondition};
use crate::{
    engine::{Engine, Run, Verdict},
    eval,
    file::{Document, FileError, get_file_stem},
    json::{self, Object},
    project::{
        Agent, NameOr, Scenario, ScenarioFile,
        edit::{DefinitionKind, StoredDefinition},
        list_optional_directory,
    },
    server::{
        App, Body, Caller, Path, Problem, Query,
        Role::{Contributor, Reviewer},
        Route,
        confirmed_routes::ConfirmedRoutes,
    },
};

pub fn build_routes() -> Vec<Route> {
    let (collection_path, item_path) = ("/api/scenarios", "/api/scenarios/{name}");
    vec![
        Route::get(collection_path, Reviewer, "List scenarios", list_scenarios)
            .reply::<ScenarioList>(200),
        Route::post(
            collection_path,
            Contributor,
            "Create a scenario",
            files::create_definition::<Scenario>,
        )
        .body::<CreateRequest<Scenario>>()
        .reply::<StoredDefinition>(201),
        Route::get(item_path, Reviewer, "Read a scenario", files::get_definition::<Scenario>)
            .reply::<StoredDefinition>(200),
        Route::put(item_path, Contributor, "Save a scenario", files::save_definition::<Scenario>)
            .body::<SaveRequest<Scenario>>()
            .reply::<StoredDefinition>(200),
        Route::delete(
            item_path,
            Contributor,
            "Delete a scenario",
            files::delete_definition::<Scenario>,
        )
        .query::<VersionPrecondition>()
        .reply_empty(204),
        Route::post(
            "/api/scenarios/{name}/runs",
            Contributor,
            "Run a saved scenario",
            run_scenario,
        )
        .query::<ConfirmedRoutes>()
        .body::<RunScenarioRequest>()
        .reply::<ScenarioRun>(201),
        Route::post(
            "/api/runs/{id}/scenario",
            Contributor,
            "Save a run as a scenario",
            save_run_as_scenario,
        )
        .body::<SaveScenarioRequest>()
        .reply::<StoredDefinition>(201),
    ]
}

impl ProjectDefinition for Scenario {
    const KIND: DefinitionKind = DefinitionKind::SCENARIO;
}

#[derive(Serialize, JsonSchema)]
pub struct ScenarioList {
    pub scenarios: Vec<ScenarioSummary>,
}

#[derive(Serialize, JsonSchema)]
pub struct ScenarioSummary {
    pub name: String,
    /// The file path, which identifies the scenario in routes. Several files may have the same
    /// `name`.
    pub file: PathBuf,
    pub description: Option<String>,
    pub tags: Vec<String>,
    pub steps: usize,
    /// The parse or validation error, if the file is not a valid scenario.
    pub mistake: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RunScenarioRequest {
    /// Whether to play the steps. If false, the run stays open for messages and calls.
    play: Option<bool>,
    /// Variables that override the scenario's variables of the same names.
    variables: Object,
    /// An agent that overrides the scenario's agent.
    agent: Option<NameOr<Arc<Agent>>>,
    /// Whether to generate a response for every call that would have run live.
    no_live: bool,
}

#[derive(Serialize, JsonSchema)]
struct ScenarioRun {
    /// The run's id. Its steps are played after this response is sent.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct SaveScenarioRequest {
    pub name: String,
}

pub async fn list_scenarios(State(engine): State<Engine>) -> Result<Json<ScenarioList>, Problem> {
    let root = &engine.project().root;
    let paths = list_optional_directory(&root.join(DefinitionKind::SCENARIO.relative_path))?;
    let summary = |path: PathBuf| {
        let parsed = ScenarioFile::read(&path).map(|file| file.scenario);
        ScenarioSummary::new(path.strip_prefix(root).unwrap_or(&path).to_owned(), parsed)
    };
    Ok(Json(ScenarioList { scenarios: paths.into_iter().map(summary).collect() }))
}

impl ScenarioSummary {
    fn new(file: PathBuf, parsed: Result<Scenario, FileError>) -> Self {
        let mistake = parsed.as_ref().err().map(FileError::to_string);
        let Scenario { name, description, tags, steps, .. } = parsed.unwrap_or_default();
        let name = name.unwrap_or_else(|| get_file_stem(&file));
        Self { name, file, description, tags, steps: steps.len(), mistake }
    }
}

/// Loads the saved scenario whose path or name is `name`.
pub async fn load_saved_scenario(app: &App, name: &str) -> Result<ScenarioFile, Problem> {
    let StoredDefinition { name, file, text, .. } =
        app.read_definition(DefinitionKind::SCENARIO, name).await?;
    let document = Document::new(file, text);
    let scenario = document.parse_or_default()?;
    Ok(ScenarioFile { scenario: Scenario { name: Some(name), ..scenario }, document })
}

async fn run_scenario(
    State(app): State<App>,
    caller: Caller,
    Path(name): Path<String>,
    Query(confirmed): Query<ConfirmedRoutes>,
    Body(options): Body<RunScenarioRequest>,
) -> Result<(StatusCode, Json<ScenarioRun>), Problem> {
    let mut scenario = load_saved_scenario(&app, &name).await?.scenario;
    scenario.variables.extend(options.variables);
    scenario.agent = options.agent.or(scenario.agent);
    scenario.no_live |= options.no_live;
    let run = confirmed.start_run(&app, &caller, scenario).await?;
    let id = run.id().to_owned();
    if options.play != Some(false) {
        let shutdown = app.shutdown().clone();
        app.spawn_task(async move {
            _ = shutdown.run_until_cancelled(play_run_in_background(run)).await
        });
    }
    Ok((StatusCode::CREATED, Json(ScenarioRun { id })))
}

/// Plays `run`, and records any error in its trace, since no caller awaits the result.
async fn play_run_in_background(run: Run) {
    if let Err(error) = eval::play(&run).await {
        run.end_run(Verdict::NotGraded, Some(error.to_string())).await.ok();
    }
}

async fn save_run_as_scenario(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Body(SaveScenarioRequest { name }): Body<SaveScenarioRequest>,
) -> Result<(StatusCode, Json<StoredDefinition>), Problem> {
    let capture = app.engine().capture_run(&id).await?;
    let scenario = json::to_value(&capture.scenario);
    let saved = files::run_save::<Scenario>(&app, &caller, name, move |editor, name| {
        Ok(editor.create_definition(DefinitionKind::SCENARIO, name, scenario)?)
    });
    let saved = saved.await?;
    app.engine().save_captured_answers(capture, &saved.name)?;
    Ok((StatusCode::CREATED, saved))
}
