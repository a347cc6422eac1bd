//! `mockwright mcp`: serves a run over MCP on stdio, optionally mirroring a real server's tools.

use std::sync::Arc;

use super::{
    exit::{CliError, Exit},
    export,
    flags::{self, EngineFlags, GlobalFlags, ScenarioFlags},
    output,
};
use crate::{
    engine::live::ConnectionPool,
    eval,
    project::{LiveTarget, LiveTargetSpec, OneOrMany, Project, Scenario, ValidationError},
    server,
    tool::Tool,
};

/// The source name for a mirrored server that is not under `live.sources`.
const MIRROR_SOURCE: &str = "mirror";

#[derive(clap::Args)]
pub struct McpArgs {
    /// Serve the tools of a real MCP server: a name under `live.sources`, or a URL. Calls are
    /// forwarded to that server only if the tool's policy is `live`.
    #[arg(long, value_name = "SERVER")]
    mirror: Option<String>,
    /// Like --mirror, for a stdio server. The command follows `--`.
    #[arg(last = true, value_name = "COMMAND", conflicts_with = "mirror")]
    command: Vec<String>,
    /// An environment variable to pass to the mirrored program. Can be repeated.
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "command")]
    keep_env: Vec<String>,
    /// Serve only the tools of this source. Can be repeated.
    #[arg(long, value_name = "NAME", conflicts_with_all = ["mirror", "command"])]
    source: Vec<String>,
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: McpArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let mut project = globals.load_project()?;
    match args.resolve_mirror_target(&project)? {
        Some((source, target)) => mirror_tools(&mut project, source, target).await?,
        None => filter_tools_by_source(&mut project, &args.source)?,
    }
    let engine = args.engine.open_engine(project)?;
    let mut scenario = args.scenario.build_scenario(&engine.project())?;
    remove_unplayable_steps(&mut scenario);
    scenario.simulated_user = None;
    let run = engine.start(scenario).await?;
    if run.lock_state().await.run_config.tool_registry.tools.is_empty() {
        output::print_warning(
            "there are no tools to serve; pass a project with -C, or a tool file with --tools",
        );
    }
    export::set_trace_parent(&run).await?;
    eval::begin_first_step(&run).await?;
    output::print_note(format_args!("Serving run {} over MCP.", run.id()));
    server::serve_stdio(run.clone()).await.map_err(|error| CliError::Failed(error.to_string()))?;
    if run.lock_state().await.calls == 0 {
        eval::finalize_run_with_error(&run, "the client made no call").await?;
    } else {
        eval::finalize_run(&run).await?;
    }
    Ok(Exit::Success)
}

/// Removes the user messages from `scenario`. Also removes its steps, unless a step has
/// expectations, mocks or `allow_tools`, since ignoring those could cause a false pass.
fn remove_unplayable_steps(scenario: &mut Scenario) {
    let steps = &mut scenario.steps;
    if steps.len() > 1 || steps.iter().any(|step| step.call.is_some()) {
        output::print_warning(
            "the MCP client drives the run, so steps cannot be advanced and their calls cannot be executed",
        );
    }
    if steps
        .iter()
        .all(|step| step.expect.is_empty() && step.mocks.is_empty() && step.allow_tools.is_none())
    {
        steps.clear();
    }
    steps.iter_mut().for_each(|step| step.user = None);
}

impl McpArgs {
    fn resolve_mirror_target(
        &self,
        project: &Project,
    ) -> Result<Option<(String, LiveTarget)>, CliError> {
        let command_line = match &self.mirror {
            None if self.command.is_empty() => return Ok(None),
            None => self.command.clone(),
            Some(address) if address.contains("://") => vec![address.clone()],
            Some(name) => {
                let sources = &project.config.live.sources;
                let unknown = || {
                    ValidationError::from_unknown_name(
                        "",
                        "source in `live.sources`",
                        name,
                        sources.keys(),
                    )
                };
                return Ok(Some((name.clone(), sources.get(name).ok_or_else(unknown)?.clone())));
            }
        };
        let env = self.keep_env.iter().map(|name| (name.clone(), format!("${{{name}}}"))).collect();
        let raw_target =
            LiveTargetSpec { mcp: OneOrMany(command_line), env, ..LiveTargetSpec::default() };
        Ok(Some((MIRROR_SOURCE.into(), raw_target.try_into().map_err(CliError::Usage)?)))
    }
}

/// Replaces the tools of `project` with those that `target` lists. A project definition with the
/// same name takes precedence, since it may have a response schema or approvers.
async fn mirror_tools(
    project: &mut Project,
    source: String,
    target: LiveTarget,
) -> Result<(), CliError> {
    let connections = ConnectionPool::new(&project.root, flags::load_environment(&project.root)?);
    let listed = connections.list_mcp_tools(&source, &target).await;
    let listed = listed
        .map_err(|error| CliError::Failed(format!("cannot mirror source `{source}`: {error}")))?;
    let definitions = Arc::make_mut(&mut project.definitions);
    let project_tools = std::mem::take(&mut definitions.tools);
    for tool in listed {
        let project_tool = project_tools
            .get(&tool.name)
            .map(|definition| Tool { source: tool.source.clone(), ..Tool::clone(definition) });
        definitions.tools.insert(tool.name.clone(), Arc::new(project_tool.unwrap_or(tool)));
    }
    project.config.live.sources.insert(source, target);
    Ok(())
}

fn filter_tools_by_source(
    project: &mut Project,
    source_names: &[String],
) -> Result<(), ValidationError> {
    let tools = &mut Arc::make_mut(&mut project.definitions).tools;
    let known_names = || tools.values().filter_map(|tool| tool.source.as_ref());
    if let Some(name) =
        source_names.iter().find(|name| !known_names().any(|known_name| known_name == *name))
    {
        return Err(ValidationError::from_unknown_name("", "source", name, known_names()));
    }
    tools.retain(|_, tool| {
        source_names.is_empty()
            || tool.source.as_ref().is_some_and(|source| source_names.contains(source))
    });
    Ok(())
}
