//! Defines the flags that several commands share, and builds the project, engine and scenario.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use tokio_util::task::TaskTracker;

use super::{exit::CliError, output};
use crate::{
    clock::ClockTime,
    engine::{Engine, EngineBuilder, OnStop, StopSettings},
    file::{Document, FileError, parse_variables},
    generate::RecordingMode,
    json::Object,
    model::{EnvironmentLookup, ModelConnector, ModelRole},
    project::{Project, Scenario, ScenarioFile, StopRules, ValidationError},
};

/// The webhook delivery tasks of all engines, which are awaited before the process exits.
pub static WEBHOOK_TASKS: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Project")]
pub struct GlobalFlags {
    /// The project directory. Defaults to the nearest directory that contains mockwright.yaml, or
    /// else the working directory.
    #[arg(long, short = 'C', global = true, value_name = "FOLDER")]
    pub project: Option<PathBuf>,
    /// A file of tool definitions, in addition to the project's. Can be repeated.
    #[arg(long, global = true, value_name = "FILE")]
    pub tools: Vec<PathBuf>,
    /// Print data as JSON.
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Models")]
pub struct EngineFlags {
    /// openai/NAME, anthropic/NAME, gemini/NAME, ollama/NAME, openrouter/NAME, azure/NAME, local,
    /// local/REPO or none. Overrides MOCKWRIGHT_MODEL and mockwright.yaml.
    #[arg(long)]
    pub model: Option<String>,
    /// The agent's model, if it differs from --model.
    #[arg(long, value_name = "MODEL")]
    pub agent_model: Option<String>,
    /// The simulated user's model.
    #[arg(long, value_name = "MODEL")]
    pub user_model: Option<String>,
    /// The judge's model.
    #[arg(long, value_name = "MODEL")]
    pub judge_model: Option<String>,
    /// Answer mocks from recordings and handlers only.
    #[arg(long, conflicts_with = "fresh")]
    pub replay: bool,
    /// Ignore existing recordings, and record new ones.
    #[arg(long)]
    pub fresh: bool,
    /// Disable live calls, and generate their responses instead.
    #[arg(long)]
    pub no_live: bool,
    /// How a stop is handled when no reviewer is present.
    #[arg(long, value_enum, default_value_t, value_name = "MODE", help_heading = "Stops")]
    pub on_stop: OnStop,
    /// Stop even if a remembered answer matches the call.
    #[arg(long, help_heading = "Stops")]
    pub ask_again: bool,
}

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Scenario")]
pub struct ScenarioFlags {
    /// The name or file of the base scenario.
    #[arg(long)]
    pub scenario: Option<String>,
    /// The state and behaviour of the systems behind the tools, in natural language.
    #[arg(long, value_name = "TEXT")]
    pub external_systems: Option<String>,
    /// Do not invent values that `external_systems` omits.
    #[arg(long)]
    pub strict: bool,
    /// The simulated date and time, such as 2027-03-10T09:00:00Z, or now.
    #[arg(long)]
    pub clock: Option<ClockTime>,
    /// Tools whose calls wait for a reviewer: names or patterns, separated by commas.
    #[arg(long, value_name = "TOOLS")]
    pub stop_on: Vec<String>,
    #[command(flatten)]
    pub variables: VariableFlags,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct VariableFlags {
    /// Set a variable to a string value. Can be repeated.
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = parse_variable)]
    pairs: Vec<(String, String)>,
}

impl GlobalFlags {
    pub fn load_project(&self) -> Result<Project, CliError> {
        self.load_project_containing(Path::new(""))
    }

    /// Opens an engine with default flags, for a command that sends no model requests.
    pub fn open_engine(&self) -> Result<Engine, CliError> {
        EngineFlags::default().open_engine(self.load_project()?)
    }

    /// Loads the project that contains `path`.
    pub fn load_project_containing(&self, path: &Path) -> Result<Project, CliError> {
        if let Some(directory) = self.project.as_ref().filter(|directory| !directory.is_dir()) {
            return Err(CliError::Usage(format!(
                "--project: {} is not a directory",
                directory.display()
            )));
        }
        let root = self
            .project
            .clone()
            .or_else(|| Project::find_root(path))
            .or_else(|| Project::find_root(Path::new("")));
        Ok(Project::load_with_tools(root.unwrap_or_default(), self.tools.clone())?)
    }
}

impl EngineFlags {
    pub fn open_engine(&self, project: Project) -> Result<Engine, CliError> {
        Ok(self.create_builder(project)?.open()?)
    }

    pub fn build_connector(&self, project: &Project) -> Result<ModelConnector, CliError> {
        Ok(ModelConnector {
            environment: load_environment(&project.root)?,
            on_progress: Some(output::create_progress_callback()),
            ..ModelConnector::new(project.config.provider.clone())
        })
    }

    pub fn create_builder(&self, project: Project) -> Result<EngineBuilder, CliError> {
        let connector = self.build_connector(&project)?;
        let exporter = super::export::get_span_exporter(&connector.environment);
        let mode = match (self.replay, self.fresh) {
            (true, _) => RecordingMode::Replay,
            (_, true) => RecordingMode::Fresh,
            _ => RecordingMode::Use,
        };
        let builder =
            Engine::builder(project).connector(connector).recordings(mode).no_live(self.no_live);
        let (on_stop, ask_again) = (self.on_stop, self.ask_again);
        let builder =
            builder.stops(StopSettings { on_stop, ask_again, deliveries: WEBHOOK_TASKS.clone() });
        let builder =
            exporter.into_iter().fold(builder, |builder, observer| builder.observer(observer));
        let role_models = [
            (ModelRole::Agent, &self.agent_model),
            (ModelRole::User, &self.user_model),
            (ModelRole::Judge, &self.judge_model),
        ];
        let named = role_models.into_iter().filter_map(|(role, name)| Some((role, name.as_ref()?)));
        let builder = named.fold(builder, |builder, (role, name)| builder.model_for(role, name));
        Ok(self.model.iter().fold(builder, EngineBuilder::model))
    }
}

impl ScenarioFlags {
    pub fn build_scenario(&self, project: &Project) -> Result<Scenario, CliError> {
        let mut scenario = self
            .scenario
            .as_deref()
            .map(|name| load_scenario(project, name))
            .transpose()?
            .unwrap_or_default();
        scenario.external_systems =
            self.external_systems.clone().unwrap_or(scenario.external_systems);
        scenario.strict |= self.strict;
        scenario.clock = self.clock.or(scenario.clock);
        scenario
            .stop_on
            .0
            .extend(self.stop_on.iter().flat_map(|names| StopRules::from_names(names).0));
        scenario.variables.extend(self.variables.to_object());
        Ok(scenario)
    }
}

impl VariableFlags {
    pub fn to_object(&self) -> Object {
        self.pairs.iter().map(|(name, value)| (name.clone(), value.as_str().into())).collect()
    }
}

/// Returns a lookup of the process's environment variables that falls back to `.env` in `root`.
pub fn load_environment(root: &Path) -> Result<EnvironmentLookup, FileError> {
    let path = root.join(".env");
    let mut from_file = HashMap::new();
    if path.is_file() {
        from_file = parse_variables(&Document::read(&path)?)?;
    }
    Ok(Arc::new(move |name| std::env::var(name).ok().or_else(|| from_file.get(name).cloned())))
}

/// Loads the scenario file at path `name`, or else the project's scenario with that name.
pub fn load_scenario(project: &Project, name: &str) -> Result<Scenario, CliError> {
    if Path::new(name).is_file() {
        return Ok(ScenarioFile::read(Path::new(name))?.scenario);
    }
    Ok(project
        .find_scenario(name)?
        .ok_or_else(|| {
            ValidationError::new("", format!("no scenario named `{name}` exists in scenarios/"))
        })?
        .scenario)
}

fn parse_variable(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "expected NAME=VALUE".into())
}
