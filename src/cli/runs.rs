//! `mockwright runs`: lists past runs, newest first.

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output,
};
use crate::store::{RunFilter, RunSummary};

#[derive(clap::Args)]
pub struct RunsArgs {
    /// A substring of a run's name, or an id prefix.
    search: Option<String>,
    #[arg(long, value_parser = ["passed", "failed", "not_graded", "waiting"])]
    verdict: Option<String>,
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: u32,
}

pub fn execute_command(
    RunsArgs { search, verdict, limit }: RunsArgs,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let engine = globals.open_engine()?;
    let runs = engine.list_runs(&RunFilter {
        search,
        verdict,
        limit: Some(limit),
        ..RunFilter::default()
    })?;
    match (globals.json, runs.is_empty()) {
        (true, _) => output::print_json(&runs),
        (false, true) => output::print_note("No runs."),
        (false, false) => output::print_table(
            ["RUN", "STARTED", "VERDICT", "CALLS", "NAME"],
            runs.into_iter().map(format_row),
        ),
    }
    Ok(Exit::Success)
}

fn format_row(run: RunSummary) -> [String; 5] {
    let started = run
        .started_at
        .to_zoned_datetime(jiff::tz::TimeZone::system())
        .strftime("%Y-%m-%d %H:%M:%S")
        .to_string();
    [
        run.id,
        started,
        run.verdict.unwrap_or_else(|| "open".into()),
        run.calls.to_string(),
        run.name.unwrap_or_default(),
    ]
}
