//! `mockwright prune`: deletes old runs and jobs.

use serde_json::json;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output,
};
use crate::clock::CalendarDuration;

#[derive(clap::Args)]
pub struct PruneArgs {
    /// Delete the runs and jobs that have been inactive for this duration, such as 30d, except
    /// those waiting for a reviewer.
    #[arg(long, value_name = "AGE")]
    older_than: CalendarDuration,
    /// List the runs and jobs that would be deleted, without deleting them.
    #[arg(long)]
    dry_run: bool,
}

pub async fn execute_command(args: PruneArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = globals.open_engine()?;
    if args.dry_run {
        let (runs, jobs) =
            (engine.list_old_runs(args.older_than)?, engine.list_old_jobs(args.older_than)?);
        if globals.json {
            output::print_json(&json!({"runs": runs, "jobs": jobs}));
        } else {
            runs.iter().for_each(output::print_line);
            jobs.iter().for_each(|id| output::print_line(format_args!("job {id}")));
        }
        output::print_note(format_args!("Would delete {}.", format_counts(runs.len(), jobs.len())));
        return Ok(Exit::Success);
    }
    let pruned = engine.prune_runs(args.older_than).await?;
    if globals.json {
        output::print_json(&pruned);
    }
    output::print_note(format_args!(
        "Deleted {}.",
        format_counts(pruned.deleted, pruned.deleted_jobs)
    ));
    if pruned.in_use > 0 {
        output::print_warning(format_args!(
            "kept {} that another process has locked; a server prunes its runs with --keep-runs",
            output::format_count(pruned.in_use, "old run")
        ));
    }
    Ok(Exit::Success)
}

fn format_counts(run_count: usize, job_count: usize) -> String {
    format!(
        "{} and {}",
        output::format_count(run_count, "run"),
        output::format_count(job_count, "job")
    )
}
