//! Compiles scenarios to records and handlers, and applies the output to new runs.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::{Engine, EngineError, Route, RunConfig};
use crate::{
    file::FileError,
    generate::compile::{
        CompilationResult, CompileInput, CompiledDirectory, CompiledScenario, SavedCompilation,
    },
    model::{ModelError, ModelRequestError},
    project::{Action, Scenario, ValidationError},
    tool::Tool,
};

/// The maximum tool count per compilation, since all tools must fit in one model request and reply.
const MAX_TOOLS: usize = 40;

/// The cached compile result for each output directory.
pub(super) type CompileCache =
    Mutex<HashMap<std::path::PathBuf, Arc<OnceCell<Result<Arc<CompiledScenario>, EngineError>>>>>;

/// Options for compiling a saved scenario.
#[derive(Debug, Clone, Default)]
pub struct CompileOptions {
    /// The names of the tools to compile. If empty, all tools with the `generate` action.
    pub only: Vec<String>,
    /// Whether to compile even if the compiled files are up to date.
    pub recompile: bool,
    /// Whether to recompile and also overwrite manual edits to the compiled files.
    pub force: bool,
}

/// A scenario's compiled files, and whether they match the current scenario.
#[derive(Debug, Clone)]
pub struct CompiledFiles {
    pub directory: CompiledDirectory,
    pub saved: SavedCompilation,
    /// The reason that the compiled files are stale and ignored. `None` if the files are up to
    /// date.
    pub stale_reason: Option<String>,
}

impl CompiledFiles {
    /// Returns a warning message if the files are stale.
    pub fn format_stale_warning(&self) -> Option<String> {
        let (directory, reason) = (self.directory.path().display(), self.stale_reason.as_ref()?);
        Some(format!(
            "{directory} is stale and is not used: {reason}; run `mockwright compile`, with `--keep` if \
             the files are still correct"
        ))
    }
}

impl Engine {
    /// Generates and validates a scenario's records and handlers with a model. Writes no files.
    pub async fn compile(
        &self,
        scenario: &Scenario,
        only: &[String],
    ) -> Result<CompilationResult, EngineError> {
        let run_config = self.build_compile_config(scenario)?;
        let (compile_input, tools) =
            (self.build_compile_input(&run_config), select_tools_to_compile(&run_config, only)?);
        let compiled =
            self.0.generator.compile(&compile_input, &tools, &self.project().prompts).await;
        Ok(compiled.map_err(|error| match error {
            ModelRequestError::Model(error) => error,
            ModelRequestError::Invalid { model, problems } => ModelError::Unavailable {
                model,
                reason: format!("no reply passed validation: {}", problems.join("; ")),
            },
        })?)
    }

    /// Compiles a named scenario into `compiled/`. Returns `None` if its files are up to date.
    pub async fn compile_to_files(
        &self,
        scenario: &Scenario,
        options: &CompileOptions,
    ) -> Result<Option<CompilationResult>, EngineError> {
        let directory = self.get_compiled_directory(scenario)?;
        let ensure_unedited = || match options.force {
            false if directory.read_files()?.is_some_and(|saved| saved.edited) => {
                Err(EngineError::Conflict(format!(
                    "{} has manual edits that compiling would overwrite; `--force` overwrites them, and \
                     `--keep` marks the files as up to date",
                    directory.path().display()
                )))
            }
            _ => Ok(()),
        };
        let is_fresh = |files: CompiledFiles| files.stale_reason.is_none();
        let is_requested = options.force || options.recompile || !options.only.is_empty();
        if !is_requested && self.read_compiled_files(scenario)?.is_some_and(is_fresh) {
            return Ok(None);
        }
        ensure_unedited()?;
        let compilation = self.compile(scenario, &options.only).await?;
        if compilation.report.is_accepted() {
            // The files may have been edited during the model request, which can take minutes.
            ensure_unedited()?;
            directory.write_files(&compilation)?;
        }
        Ok(Some(compilation))
    }

    pub fn read_compiled_files(
        &self,
        scenario: &Scenario,
    ) -> Result<Option<CompiledFiles>, EngineError> {
        self.find_compiled_files(&RunConfig::new(scenario.clone(), self.snapshot())?)
    }

    /// Marks the compiled files as up to date for the current `external_systems` and tools.
    pub fn mark_compiled_files_fresh(&self, scenario: &Scenario) -> Result<(), EngineError> {
        let run_config = self.build_compile_config(scenario)?;
        let name = scenario.name.as_deref().unwrap_or_default();
        let files = self.find_compiled_files(&run_config)?;
        let files = files.ok_or_else(|| EngineError::not_found("compiled scenario", name))?;
        Ok(files.directory.update_fingerprint(
            self.build_compile_input(&run_config)
                .compute_fingerprint(files.saved.fingerprint.tools()),
        )?)
    }

    /// Returns `scenario` with compiled records and handlers. Scenarios with the same
    /// `external_systems`, such as table rows, share one compilation result, which is saved so that
    /// a replay sends no model request.
    pub async fn with_compiled(&self, mut scenario: Scenario) -> Result<Scenario, EngineError> {
        let run_config = self.build_compile_config(&scenario)?;
        let tools = select_tools_to_compile(&run_config, &[])?;
        let compile_input = self.build_compile_input(&run_config);
        let origin = compile_input.compute_fingerprint(tools.iter().map(|tool| &tool.name));
        let key = (origin, scenario.records.keys().collect::<Vec<_>>());
        let directory = CompiledDirectory::from_text_key(&self.project().root, &key);
        let once = self.0.compiles.lock().entry(directory.path().into()).or_default().clone();
        let compiled = once
            .get_or_init(|| self.read_or_compile_scenario(&directory, &scenario))
            .await
            .clone()?;
        resolve_dates(&compiled, &compile_input, &directory)?.merge_into_scenario(&mut scenario);
        Ok(scenario)
    }

    /// Applies the compiled files to the scenario if they are up to date, and otherwise logs a
    /// warning.
    pub(super) fn apply_compiled_files(
        &self,
        run_config: &mut RunConfig,
    ) -> Result<(), EngineError> {
        let has_compiled_handlers = !run_config.scenario.compiled_handlers.is_empty();
        let Some(files) =
            (if has_compiled_handlers { None } else { self.find_compiled_files(run_config)? })
        else {
            return Ok(());
        };
        match files.format_stale_warning() {
            Some(warning) => tracing::warn!("{warning}"),
            None => resolve_dates(
                &files.saved.compiled,
                &self.build_compile_input(run_config),
                &files.directory,
            )?
            .merge_into_scenario(&mut run_config.scenario),
        }
        Ok(())
    }

    async fn read_or_compile_scenario(
        &self,
        directory: &CompiledDirectory,
        scenario: &Scenario,
    ) -> Result<Arc<CompiledScenario>, EngineError> {
        if let Some(saved) = directory.read_files()? {
            return Ok(saved.compiled.into());
        }
        let compilation = self.compile(scenario, &[]).await?;
        for tool in compilation.report.tools.iter().filter(|tool| !tool.problems.is_empty()) {
            tracing::warn!("tool `{}` was not compiled: {}", tool.tool, tool.problems.join("; "));
        }
        if compilation.report.is_accepted() {
            directory.write_files(&compilation)?;
        }
        Ok(compilation.compiled.into())
    }

    fn find_compiled_files(
        &self,
        run_config: &RunConfig,
    ) -> Result<Option<CompiledFiles>, EngineError> {
        let Some(name) = &run_config.scenario.name else { return Ok(None) };
        let directory = CompiledDirectory::from_scenario_name(&self.project().root, name);
        Ok(directory.read_files()?.map(|saved| CompiledFiles {
            stale_reason: saved.fingerprint.describe_change(&self.build_compile_input(run_config)),
            directory,
            saved,
        }))
    }

    /// Returns the directory of a named scenario's compiled files.
    pub fn get_compiled_directory(
        &self,
        scenario: &Scenario,
    ) -> Result<CompiledDirectory, ValidationError> {
        let name = scenario.name.as_deref();
        let name = name.ok_or_else(|| {
            ValidationError::new("/name", "`name` is required to save a compiled scenario")
        })?;
        Ok(CompiledDirectory::from_scenario_name(&self.project().root, name))
    }

    fn build_compile_config(&self, scenario: &Scenario) -> Result<RunConfig, ValidationError> {
        let no_live = scenario.no_live || self.0.no_live;
        let run_config = RunConfig::new(Scenario { no_live, ..scenario.clone() }, self.snapshot())?;
        run_config.validate_handlers().map(|()| run_config)
    }

    fn build_compile_input<'p>(&self, run_config: &'p RunConfig) -> CompileInput<'p> {
        CompileInput {
            scenario: &run_config.scenario,
            definitions: &run_config.snapshot.definitions,
            tools: &run_config.tool_registry.tools,
            clock: run_config.scenario.clock.or(self.project().config.clock),
            now: self.resolve_start_time(&run_config.scenario),
        }
    }
}

fn resolve_dates(
    compiled: &CompiledScenario,
    compile_input: &CompileInput,
    directory: &CompiledDirectory,
) -> Result<CompiledScenario, FileError> {
    compiled
        .resolve_dates(&compile_input.now)
        .map_err(|message| FileError::new(directory.records_path(), message))
}

/// Returns the tools in `only`, or by default every generated tool, except those with a scenario
/// handler.
fn select_tools_to_compile(
    run_config: &RunConfig,
    only: &[String],
) -> Result<Vec<Arc<Tool>>, ValidationError> {
    let all = &run_config.tool_registry.tools;
    if let Some(unknown) = only.iter().find(|name| !all.contains_key(*name)) {
        return Err(ValidationError::from_unknown_name("", "tool", unknown, all.keys()));
    }
    let is_generated = |tool: &Tool| {
        let action =
            Route::for_tool(run_config, tool, run_config.tool_registry.proposed_bindings()).action;
        matches!(action, Action::Generate | Action::Client)
    };
    let is_selected = |tool: &&Arc<Tool>| {
        let chosen = if only.is_empty() { is_generated(tool) } else { only.contains(&tool.name) };
        chosen && run_config.scenario.handlers.find_handler(&tool.name).is_none()
    };
    let tools: Vec<_> = all.values().filter(is_selected).cloned().collect();
    let message = match tools.len() {
        0 => "no tool to compile: every tool has a scenario handler or a non-`generate` action"
            .to_owned(),
        1..=MAX_TOOLS => return Ok(tools),
        count => format!(
            "{count} tools exceed the limit of {MAX_TOOLS} for one compile; select a subset \
             with `--only`"
        ),
    };
    Err(ValidationError::new("", message))
}
