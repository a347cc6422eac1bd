//! `mockwright review`: prompts for an answer to each waiting stop.

use super::{
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags},
    input::StdinReader,
    output, resume,
    review_dialog::{ReviewDialog, ReviewOutcome, ReviewerFlags},
    show,
};
use crate::{
    engine::{Engine, EngineError, OnStop, STOP_POLL_INTERVAL, Stop, StopReview},
    store::StopFilter,
};

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// Review only this run's stops: a run id, an id prefix, or `latest`.
    run: Option<String>,
    /// List the stops without answering them. Implied by --json.
    #[arg(long)]
    list: bool,
    /// Wait for new stops when the queue is empty.
    #[arg(long, conflicts_with = "list")]
    follow: bool,
    #[command(flatten)]
    reviewer: ReviewerFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(
    mut args: ReviewArgs,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let reader = globals.open_engine()?;
    let run = args.run.as_deref().map(|name| reader.resolve_run_id(name)).transpose()?;
    let filter = StopFilter { run, ..StopFilter::default() };
    if args.list || globals.json {
        print_stops(&reader.list_reviews(&filter)?, globals.json);
        return Ok(Exit::Success);
    }
    if args.engine.on_stop == OnStop::Wait {
        // This process is the reviewer, so a resumed run must not block waiting for a reviewer.
        args.engine.on_stop = OnStop::Exit;
    }
    let exit = review_stops(&reader, &filter, &args).await?;
    let waiting_count = reader.store().count_waiting_stops(filter.run.as_deref())?;
    output::print_note(format_args!(
        "{} waiting.",
        output::format_count(waiting_count as usize, "stop")
    ));
    Ok(if waiting_count == 0 { exit } else { exit.max(Exit::Waiting) })
}

async fn review_stops(
    reader: &Engine,
    filter: &StopFilter,
    args: &ReviewArgs,
) -> Result<Exit, CliError> {
    let (mut input, mut exit) = (StdinReader::open(), Exit::Success);
    let mut next = StopFilter { limit: Some(1), ..filter.clone() };
    loop {
        let Some(StopReview { stop, .. }) = reader.list_reviews(&next)?.pop() else {
            if !args.follow
                || tokio::time::timeout(STOP_POLL_INTERVAL, tokio::signal::ctrl_c()).await.is_ok()
            {
                return Ok(exit);
            }
            continue;
        };
        next.after = Some(stop.id.clone());
        // A stop can be answered even if the run's models are unavailable, as when an API key is
        // unset.
        let run_engine = resume::open_engine_for_run(reader, &stop.run, &args.engine);
        let engine = run_engine.as_ref().unwrap_or(reader);
        match (ReviewDialog { engine, input: &mut input, reviewer: &args.reviewer })
            .prompt_for_answer(&stop.id)
            .await?
        {
            ReviewOutcome::Quit => return Ok(exit),
            ReviewOutcome::Skipped => {}
            ReviewOutcome::Answered => {
                let result = tokio::select! {
                    result = resume_stopped_run(run_engine, &stop) => result,
                    _ = tokio::signal::ctrl_c() => Err(CliError::Failed("interrupted by Ctrl-C".into())),
                };
                if let Err(error) = result {
                    exit = Exit::ExecutionFailed;
                    output::print_warning(format_args!(
                        "the answer to stop {} is saved, but run {} cannot be resumed: {error}",
                        stop.id, stop.run
                    ));
                    output::print_note(format_args!(
                        "`mockwright resume {}` retries the run.",
                        stop.run
                    ));
                }
            }
        }
    }
}

/// Resumes the run of `stop`. A run that another process has locked is resumed by that process.
async fn resume_stopped_run(engine: Result<Engine, CliError>, stop: &Stop) -> Result<(), CliError> {
    match engine?.open_run(&stop.run).await {
        Err(EngineError::Conflict(_)) => {
            output::print_note("Answered. The process that owns the run resumes it.")
        }
        run => show::print_trace(&resume::resume_and_release_run(run?).await?, false),
    }
    Ok(())
}

fn print_stops(stops: &[StopReview], json: bool) {
    let format_row = |StopReview { stop, caller_left, .. }: &StopReview| {
        let caller = if *caller_left { "disconnected" } else { "" };
        [
            stop.id.clone(),
            stop.run.clone(),
            stop.tool.clone(),
            stop.arguments.to_string(),
            caller.into(),
        ]
    };
    match (json, stops.is_empty()) {
        (true, _) => output::print_json(&stops),
        (false, true) => output::print_note("No stop is waiting."),
        (false, false) => {
            output::print_table(
                ["STOP", "RUN", "TOOL", "ARGUMENTS", "CALLER"],
                stops.iter().map(format_row),
            );
        }
    }
}
