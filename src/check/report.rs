//! Checks a whole project without calling a model or a live tool.

use std::{path::Path, sync::Arc};

use futures_util::{StreamExt, stream};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Finding, FindingCollector, Severity, ToolRoute, project, resolve_routes, scenario};
use crate::{
    engine::{Engine, EngineError, RunConfig},
    eval::{check_table, find_contradictions},
    file::Document,
    model::ModelRequestError,
    project::{Scenario, ScenarioFile, ValidationError, list_optional_directory},
    tool::Tool,
};

const MAX_CONCURRENT_REQUESTS: usize = 8;

/// The result of checking a project.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CheckReport {
    /// The findings, with errors sorted first.
    pub findings: Vec<Finding>,
    /// The route of each tool in a run with no scenario.
    pub tools: Vec<ToolRoute>,
    /// The routes of each scenario that can start.
    pub scenarios: Vec<ScenarioRoutes>,
}

/// The route of each tool in one scenario.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct ScenarioRoutes {
    pub name: String,
    pub file: std::path::PathBuf,
    pub tools: Vec<ToolRoute>,
}

/// The project's tools and the scenarios' inline tools, by name.
pub(super) type KnownTools = IndexMap<String, Arc<Tool>>;

impl CheckReport {
    pub fn count_findings(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

/// Checks the most recently loaded version of the project of `engine`.
pub fn check_project(engine: &Engine) -> Result<CheckReport, EngineError> {
    let mut findings = FindingCollector::default();
    let default_config = build_run_config(engine, Scenario::default())?;
    let tools = resolve_routes(&default_config);
    let (mut known_tools, mut scenarios) = (KnownTools::new(), Vec::new());
    let mut register_tools = |run_config: &RunConfig| {
        for (name, tool) in
            run_config.tool_registry.tools.iter().chain(&run_config.tool_registry.built_in)
        {
            known_tools.entry(name.clone()).or_insert_with(|| tool.clone());
        }
    };
    register_tools(&default_config);
    scenario::check_live_tools(engine, &default_config, &tools, None, &mut findings);
    for file in read_scenario_files(engine, &mut findings)? {
        match build_run_config(engine, file.scenario.clone()) {
            Ok(run_config) => {
                register_tools(&run_config);
                let tools = resolve_routes(&run_config);
                scenario::check_scenario(
                    engine,
                    &run_config,
                    &tools,
                    &file.document,
                    &mut findings,
                );
                let name = file.scenario.name.unwrap_or_default();
                scenarios.push(ScenarioRoutes { name, file: file.document.path, tools });
            }
            Err(validation_error) => {
                findings.add_error("invalid_scenario", &file.document, validation_error)
            }
        }
    }
    check_tables(engine, &mut findings);
    project::check_definitions(&engine.project(), &known_tools, &mut findings);
    let mut findings = findings.all;
    findings.sort_by_cached_key(|finding| (finding.severity, finding.file.clone(), finding.line));
    Ok(CheckReport { findings, tools, scenarios })
}

fn build_run_config(
    engine: &Engine,
    mut scenario: Scenario,
) -> Result<RunConfig, crate::project::ValidationError> {
    scenario.no_live |= engine.is_live_disabled();
    RunConfig::new(scenario, engine.snapshot())
}

/// Returns the readable scenario files, and adds an error to `findings` for each other file.
fn read_scenario_files(
    engine: &Engine,
    findings: &mut FindingCollector,
) -> Result<Vec<ScenarioFile>, EngineError> {
    let paths = list_optional_directory(&engine.project().root.join("scenarios"))?;
    let read = |path: &std::path::PathBuf| {
        ScenarioFile::read(path)
            .map_err(|error| findings.add_finding(Severity::Error, "invalid_scenario", error))
            .ok()
    };
    Ok(paths.iter().filter_map(read).collect())
}

/// Reads `path` to locate findings. If the file is unreadable, its findings have no line number.
pub(super) fn read_document_or_empty(path: &Path) -> Document {
    Document::read(path).unwrap_or_else(|_| Document::new(path, ""))
}

fn check_tables(engine: &Engine, findings: &mut FindingCollector) {
    let errors = match engine.project().load_tables() {
        Ok(tables) => tables.iter().filter_map(|file| check_table(file).err()).collect(),
        Err(error) => vec![error],
    };
    errors
        .into_iter()
        .for_each(|error| findings.add_finding(Severity::Error, "invalid_table", error));
}

impl CheckReport {
    /// Asks a model whether each scenario's `external_systems` contradicts its brief or variables.
    pub async fn add_contradictions(&mut self, engine: &Engine) -> Result<(), ModelRequestError> {
        let files = self.scenarios.iter().flat_map(|routes| ScenarioFile::read(&routes.file));
        let requests = stream::iter(files.collect::<Vec<_>>())
            .map(|file| async move { (find_contradictions(engine, &file.scenario).await, file) });
        let (mut findings, mut replies) =
            (FindingCollector::default(), requests.buffered(MAX_CONCURRENT_REQUESTS));
        while let Some((reply, file)) = replies.next().await {
            for contradiction in reply? {
                findings.add_warning(
                    "contradiction",
                    &file.document,
                    ValidationError::new("/external_systems", contradiction),
                );
            }
        }
        self.findings.extend(findings.all);
        Ok(())
    }
}
