//! Defines the flags of `exec`, and executes its run from start to verdict.

use std::{path::PathBuf, sync::Arc};

use super::{once, saved_tools};
use crate::{
    cli::{
        exit::{CliError, Exit},
        export,
        flags::{EngineFlags, GlobalFlags, ScenarioFlags},
        output, show,
    },
    engine::{StartOptions, Verdict},
    eval,
    project::{Agent, CommandLine, NameOr},
};

#[derive(clap::Args)]
pub struct ExecArgs {
    /// The agent command, after `--`. Runs once per user message, if the scenario has any.
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Add the tool definitions that the agent sent to this JSON file. Defaults to
    /// tools/agent.json.
    #[arg(long, value_name = "FILE")]
    save_tools: Option<Option<PathBuf>>,
    /// Pass an environment variable through unchanged, such as the API key of a provider that the
    /// agent calls directly. With such a key, tools in the agent's process run unmocked. Can be
    /// repeated.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keep_env: Vec<String>,
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: ExecArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = args.engine.open_engine(globals.load_project()?)?;
    let root = engine.project().root.clone();
    let tools_path =
        args.save_tools.clone().map(|path| path.unwrap_or(root.join("tools/agent.json")));
    // Validates `tools_path` before the command runs, so that an invalid file fails early.
    tools_path.as_deref().map(saved_tools::read_tools).transpose()?;
    let mut scenario = args.scenario.build_scenario(&engine.project())?;
    scenario.agent = Some(NameOr::Inline(Arc::new(args.build_agent())));
    let has_user_messages =
        scenario.simulated_user.is_some() || scenario.steps.iter().any(|step| step.user.is_some());
    let options = StartOptions { more_tools: true, ..StartOptions::default() };
    let run = engine.start_run_with_options(scenario, options).await?;
    export::set_trace_parent(&run).await?;
    if has_user_messages {
        eval::play(&run).await?;
    } else {
        once::run_command_once(&run, &args.command, &args.keep_env, globals.json).await?;
    }
    let trace = run.trace().await?;
    if globals.json {
        output::print_json(&trace)
    } else {
        show::print_trace(&trace, false)
    }
    show::print_default_model_note(&engine, trace.calls.iter().map(|call| &call.record.answer));
    tools_path.map(|path| saved_tools::append_tools(&path, &trace)).transpose()?;
    Ok(trace.verdict.unwrap_or(Verdict::Waiting).into())
}

impl ExecArgs {
    fn build_agent(&self) -> Agent {
        Agent {
            command: Some(CommandLine(self.command.clone())),
            folder: std::env::current_dir().ok(),
            keep_env: Some(self.keep_env.clone()),
            must_connect: Some(true),
            ..Agent::default()
        }
    }
}
