//! `mockwright chat`: runs an interactive conversation with an agent whose tools are mocked.

use super::{
    chat_turn::ChatSession,
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags, ScenarioFlags},
    input::{StdinReader, split_first_word},
    output::{self, DIM, apply_style},
    resume,
    review_dialog::ReviewerFlags,
};
use crate::{
    agent,
    engine::{EngineError, ForkOptions, ForkPoint, Run, RunEdit},
    project::{NameOr, StopRules, ValidationError},
};

const HELP: &str = "\
/agent NAME             switch to another agent or version, or reload the current agent's file
/external-systems TEXT  replace the scenario's `external_systems`
/stop-on [TOOLS]        replace the `stop_on` tools
/fork TURN [AGENT]      fork the run at its state before TURN, and replay that turn
/quit
To send a message that starts with /, type //.";

#[derive(clap::Args)]
pub struct ChatArgs {
    /// An agent from agents/, as NAME or NAME@VERSION. Defaults to the project's only agent.
    #[arg(long, short)]
    agent: Option<String>,
    /// Resume an earlier conversation: a run id, an id prefix, or `latest`.
    #[arg(long, value_name = "RUN", num_args = 0..=1, default_missing_value = "latest")]
    #[arg(conflicts_with_all = ["agent", "scenario", "external_systems", "stop_on", "strict", "clock"])]
    resume: Option<String>,
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    engine: EngineFlags,
    #[command(flatten)]
    reviewer: ReviewerFlags,
}

pub async fn execute_command(args: ChatArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let run = open_run(&args, globals).await?;
    agent::validate_agent(&run).await?;
    output::print_note(apply_style(
        DIM,
        format_args!("Run {}. /help lists the commands.", run.id()),
    ));
    let mut chat = ChatSession::new(run, StdinReader::open(), args.reviewer, globals.json).await;
    let mut exit = chat.run_open_turn().await?;
    while !chat.is_waiting().await
        && let Some(input_line) = chat.input.read_line("you>").await?
    {
        let result = match input_line.strip_prefix('/') {
            Some("quit" | "exit") => break,
            Some(command) if !command.starts_with('/') => {
                execute_slash_command(&mut chat, command).await
            }
            _ if input_line.is_empty() => continue,
            rest => chat.send_message(rest.unwrap_or(&input_line)).await,
        };
        exit = exit.max(match result {
            // On a terminal, an error is printed and the conversation continues.
            Err(error) if chat.input.is_terminal => output::print_error(&error).min(Exit::Success),
            result => result?,
        });
    }
    Ok(exit)
}

async fn open_run(args: &ChatArgs, globals: &GlobalFlags) -> Result<Run, CliError> {
    if let Some(name) = &args.resume {
        let reader = globals.open_engine()?;
        let id = reader.resolve_run_id(name)?;
        let run = resume::open_engine_for_run(&reader, &id, &args.engine)?.open_run(&id).await?;
        run.apply_pending_decisions().await?;
        return Ok(run);
    }
    let engine = args.engine.open_engine(globals.load_project()?)?;
    let mut scenario = args.scenario.build_scenario(&engine.project())?;
    scenario.steps.clear();
    scenario.agent = args.agent.clone().map(NameOr::Name).or(scenario.agent);
    Ok(engine.start(scenario).await?)
}

async fn execute_slash_command(chat: &mut ChatSession, command: &str) -> Result<Exit, CliError> {
    chat.run.engine().reload_project()?;
    let edit = match split_first_word(command) {
        ("agent", name) if !name.is_empty() => build_agent_edit(name),
        ("external-systems", text) => {
            RunEdit { external_systems: Some(text.into()), ..RunEdit::default() }
        }
        ("stop-on", names) => {
            RunEdit { stop_on: Some(StopRules::from_names(names)), ..RunEdit::default() }
        }
        ("fork", rest) => return fork_run(chat, rest).await,
        ("help", _) => {
            output::print_note(HELP);
            return Ok(Exit::Success);
        }
        _ => {
            return Err(CliError::Usage(format!(
                "`/{command}` is not a command. Available commands:\n{HELP}"
            )));
        }
    };
    chat.run.apply_edit(edit).await?;
    Ok(Exit::Success)
}

async fn fork_run(chat: &mut ChatSession, input_line: &str) -> Result<Exit, CliError> {
    let (turn, agent) = split_first_word(input_line);
    let to_parse_error = |_| {
        EngineError::from(ValidationError::new("", "TURN must be a turn number, as in `/fork 2`"))
    };
    let fork_point = ForkPoint::Turn(turn.parse().map_err(to_parse_error)?);
    let options = ForkOptions { point: fork_point, edit: build_agent_edit(agent), no_live: false };
    let fork = chat.run.engine().fork_run(chat.run.id(), options).await?;
    output::print_note(apply_style(
        DIM,
        format_args!("Run {}, forked before turn {turn}.", fork.run.id()),
    ));
    chat.switch_run(fork.run).await;
    chat.send_message(&fork.next_message.unwrap_or_default()).await
}

fn build_agent_edit(name: &str) -> RunEdit {
    RunEdit { agent: (!name.is_empty()).then(|| NameOr::Name(name.into())), ..RunEdit::default() }
}
