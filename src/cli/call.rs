//! `mockwright call`: makes one tool call without an agent.

use serde_json::Value;

use super::{
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags, ScenarioFlags},
    output, show,
};
use crate::{
    engine::{
        Answer, Call, Engine, EngineError, OnStop, Outcome, Run, RunConfig, StartOptions, Verdict,
    },
    project::{Scenario, ValidationError},
};

#[derive(clap::Args)]
pub struct CallArgs {
    tool: String,
    /// The call's arguments, as a JSON object.
    #[arg(default_value = "{}", value_parser = parse_arguments)]
    arguments: Value,
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: CallArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = args.engine.open_engine(globals.load_project()?)?;
    let run =
        start_run(&engine, args.scenario.build_scenario(&engine.project())?, &args.tool).await?;
    let call = Call::new(args.tool, args.arguments);
    let answer = match engine.on_stop() {
        OnStop::Wait => run.call_and_wait(call).await?,
        _ => run.call(call).await?,
    };
    let verdict = match answer.outcome {
        Outcome::Waiting => Verdict::Waiting,
        _ => run.end_run(Verdict::Passed, None).await?,
    };
    print_answer(&run, &answer, globals);
    Ok(if answer.outcome == Outcome::Invalid { Exit::InvalidInput } else { verdict.into() })
}

async fn start_run(
    engine: &Engine,
    mut scenario: Scenario,
    tool_name: &str,
) -> Result<Run, EngineError> {
    scenario.steps.clear();
    let run_config = RunConfig::new(scenario.clone(), engine.snapshot())?;
    run_config.validate_scenario(false)?;
    if run_config.tool_registry.get(tool_name).is_none() {
        let mut error = ValidationError::from_unknown_name(
            "",
            "tool",
            tool_name,
            run_config.tool_registry.list_names(),
        );
        error.fix.get_or_insert("pass the tool's definition with --tools FILE".into());
        return Err(error.into());
    }
    engine
        .start_run_with_options(
            scenario,
            StartOptions { more_tools: true, ..StartOptions::default() },
        )
        .await
}

fn print_answer(run: &Run, answer: &Answer, globals: &GlobalFlags) {
    show::print_default_model_note(run.engine(), [answer]);
    match (globals.json, answer.outcome) {
        (true, _) => output::print_json(answer),
        (false, Outcome::Waiting | Outcome::Unanswered) => {}
        (false, _) => output::print_json(&answer.result),
    }
    let id = output::apply_style(output::DIM, format_args!("run {}", run.id()));
    output::print_note(format_args!("{}  {id}", show::format_headline(answer)));
    answer.reason.iter().for_each(|reason| output::print_note(output::sanitize_text(reason)));
}

pub fn parse_arguments(text: &str) -> Result<Value, String> {
    serde_json::from_str(text)
        .map_err(|error| format!(r#"{error}; expected JSON, such as '{{"order_id": "A100"}}'"#))
}
