//! Routes that compile scenarios and read the compiled files.

use axum::{Json, extract::State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Body, Path, Problem, Query, Role, Route};
use crate::{
    engine::{CompileOptions, Engine},
    generate::compile::{CompileReport, CompiledScenario},
    project::Scenario,
};

pub fn build_routes() -> Vec<Route> {
    const COMPILED_PATH: &str = "/api/scenarios/{name}/compiled";
    vec![
        Route::post(
            "/api/compile",
            Role::Contributor,
            "Compile a scenario, and save nothing",
            compile_inline_scenario,
        )
        .query::<CompileQuery>()
        .body::<Scenario>()
        .reply::<CompileResponse>(200),
        Route::get(
            COMPILED_PATH,
            Role::Reviewer,
            "Read a scenario's records and handlers",
            get_compiled_files,
        )
        .reply::<CompiledFilesResponse>(200),
        Route::post(
            COMPILED_PATH,
            Role::Contributor,
            "Compile a saved scenario into its files",
            compile_saved_scenario,
        )
        .query::<CompileQuery>()
        .reply::<CompileResponse>(200),
    ]
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct CompileQuery {
    /// Comma-separated names of the tools to compile. Default: every generated tool.
    only: String,
    /// Whether to compile a saved scenario even if its compiled files are up to date.
    again: bool,
    /// Like `again`, and also overwrites manual edits.
    force: bool,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Compilation")]
struct CompileResponse {
    #[serde(flatten)]
    compiled: CompiledScenario,
    /// The compilation report. Null if the compiled files were up to date.
    report: Option<CompileReport>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "CompiledFiles")]
struct CompiledFilesResponse {
    #[serde(flatten)]
    compiled: CompiledScenario,
    /// The model that generated the files.
    model: String,
    edited: bool,
    /// The reason that the files are stale and unused. Null if they are up to date.
    stale: Option<String>,
}

impl From<CompileQuery> for CompileOptions {
    fn from(CompileQuery { only, again, force }: CompileQuery) -> Self {
        let only = only.split(',').map(str::trim).filter(|name| !name.is_empty());
        Self { only: only.map(str::to_owned).collect(), recompile: again, force }
    }
}

async fn compile_inline_scenario(
    State(engine): State<Engine>,
    Query(query): Query<CompileQuery>,
    Body(scenario): Body<Scenario>,
) -> Result<Json<CompileResponse>, Problem> {
    engine.reload_project()?;
    let compilation = engine.compile(&scenario, &CompileOptions::from(query).only).await?;
    Ok(Json(CompileResponse { compiled: compilation.resolved, report: Some(compilation.report) }))
}

async fn compile_saved_scenario(
    State(engine): State<Engine>,
    Path(name): Path<String>,
    Query(query): Query<CompileQuery>,
) -> Result<Json<CompileResponse>, Problem> {
    let scenario = load_scenario(&engine, &name)?;
    Ok(Json(match engine.compile_to_files(&scenario, &query.into()).await? {
        Some(compilation) => {
            CompileResponse { compiled: compilation.compiled, report: Some(compilation.report) }
        }
        None => CompileResponse {
            compiled: load_compiled_files(&engine, &scenario)?.compiled,
            report: None,
        },
    }))
}

async fn get_compiled_files(
    State(engine): State<Engine>,
    Path(name): Path<String>,
) -> Result<Json<CompiledFilesResponse>, Problem> {
    Ok(Json(load_compiled_files(&engine, &load_scenario(&engine, &name)?)?))
}

fn load_compiled_files(
    engine: &Engine,
    scenario: &Scenario,
) -> Result<CompiledFilesResponse, Problem> {
    let name = scenario.name.as_deref().unwrap_or_default();
    let files = engine.read_compiled_files(scenario)?;
    let files = files.ok_or_else(|| Problem::not_found("compiled scenario", name))?;
    let saved = files.saved;
    Ok(CompiledFilesResponse {
        compiled: saved.compiled,
        model: saved.model,
        edited: saved.edited,
        stale: files.stale_reason,
    })
}

fn load_scenario(engine: &Engine, name: &str) -> Result<Scenario, Problem> {
    engine.reload_project()?;
    let file = engine.project().find_scenario(name)?;
    Ok(file.ok_or_else(|| Problem::not_found("scenario", name))?.scenario)
}
