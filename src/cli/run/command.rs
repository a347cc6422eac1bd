//! Defines the flags of `run`, and creates and executes its jobs.

use std::{
    collections::BTreeSet,
    num::{NonZeroU32, NonZeroUsize},
    path::{Path, PathBuf},
};

use indicatif::{ProgressBar, ProgressStyle};

use super::{selection::RunSelection, watch::FileWatcher};
use crate::{
    cli::{
        exit::{CliError, Exit},
        flags::{EngineFlags, GlobalFlags, VariableFlags},
        output,
        results::ResultFlags,
        signals::cancel_on_signals,
    },
    engine::{Engine, OnStop, Verdict},
    eval::{self, HaltReason, Job, JobOptions, RunOptions, Shard},
    generate::RecordedAnswer,
    project::{Project, TableFile},
};

#[derive(clap::Args)]
pub struct RunArgs {
    /// Scenario or table files, directories of them, scenario names, or a project. Defaults to the
    /// project's scenarios/.
    paths: Vec<PathBuf>,
    /// Run only the scenarios and tables with this tag. Can be repeated.
    #[arg(long)]
    tag: Vec<String>,
    /// The agent for every scenario, as NAME or NAME@VERSION.
    #[arg(long)]
    agent: Option<String>,
    /// The number of rows to run concurrently.
    #[arg(short, long, default_value = "8")]
    jobs: NonZeroUsize,
    /// Run each row N times, for pass rates and pass^k.
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU32>,
    /// Run one shard of the rows, as in 2/4. `merge` combines the shards' results.
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Resume the last job for these paths, using the definitions stored when it was queued.
    #[arg(long, conflicts_with_all = ["rerun_failed", "repeat", "watch"])]
    resume: bool,
    /// Reuse the last job's passed rows, and rerun the other rows.
    #[arg(long)]
    rerun_failed: bool,
    /// The maximum number of model requests. --resume continues a job that reached this limit.
    #[arg(long, value_name = "N")]
    max_requests: Option<u64>,
    /// The token budget. A request that is estimated to exceed the budget is not sent.
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Run again whenever a file changes.
    #[arg(long)]
    watch: bool,
    /// After a complete run of the whole project, delete the unused recorded answers.
    #[arg(long, conflicts_with_all = ["tag", "agent", "shard", "resume", "rerun_failed"])]
    prune: bool,
    /// List the recordings that --prune would delete, without deleting them.
    #[arg(long, requires = "prune")]
    dry_run: bool,
    #[command(flatten)]
    variables: VariableFlags,
    #[command(flatten)]
    results: ResultFlags,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: RunArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let options = RunOptions {
        concurrency: args.jobs.get(),
        max_requests: args.max_requests,
        max_tokens: args.max_tokens,
        ..RunOptions::default()
    };
    cancel_on_signals(options.cancel.clone())
        .map_err(|error| CliError::Failed(error.to_string()))?;
    let mut watched = args.paths.clone();
    loop {
        let loaded = args.load_selection(globals);
        if let Ok((project, selection)) = &loaded {
            let project_paths = project
                .list_watched_paths()
                .chain(selection.tables.iter().flat_map(TableFile::list_row_files));
            watched = project_paths
                .chain([project.root.join("scenarios")])
                .chain(args.paths.clone())
                .collect();
        }
        let watch = args
            .watch
            .then(|| FileWatcher::new(watched.clone(), &args.results.list_output_paths()));
        let result = async { args.run_jobs(loaded?, &options, globals).await }.await;
        let Some(watch) = watch else { return result };
        let exit = result.unwrap_or_else(|error| output::print_error(&error));
        output::print_note("Watching for changes.");
        if options.cancel.run_until_cancelled(watch.wait_for_change()).await.is_none() {
            return Ok(exit);
        }
    }
}

impl RunArgs {
    fn load_selection(&self, globals: &GlobalFlags) -> Result<(Project, RunSelection), CliError> {
        let project = globals
            .load_project_containing(self.paths.first().map_or(Path::new(""), PathBuf::as_path))?;
        let selection = RunSelection::new(&project, &self.paths, &self.tag)?;
        if self.prune && !selection.is_whole_project(&project)? {
            return Err(CliError::Usage(
                "--prune requires a run of all the project's scenarios and tables".into(),
            ));
        }
        if self.agent.is_some() && !selection.tables.is_empty() {
            return Err(CliError::Usage(
                "--agent applies only to scenarios; a table sets `agent` in its columns".into(),
            ));
        }
        self.results.check_outputs(selection.tables.iter().flat_map(TableFile::list_row_files))?;
        Ok((project, selection))
    }

    async fn run_jobs(
        &self,
        (project, selection): (Project, RunSelection),
        options: &RunOptions,
        globals: &GlobalFlags,
    ) -> Result<Exit, CliError> {
        let baseline = self.results.read_baseline()?;
        let engine = self.engine.create_builder(project)?.prunable(self.prune).open()?;
        let options =
            RunOptions { wait_for_stops: engine.on_stop() == OnStop::Wait, ..options.clone() };
        let jobs = self.queue_jobs(&engine, &selection).await?;
        let mut usage = eval::UsageTracker::new(&options);
        for job in &jobs {
            match run_job_with_progress(job, &options, &mut usage).await? {
                HaltReason::Finished => continue,
                HaltReason::Cancelled => {
                    output::print_warning("interrupted; add --resume to continue")
                }
                HaltReason::OverBudget => output::print_warning(
                    "the --max-requests or --max-tokens limit was reached; add --resume to continue",
                ),
            }
            break;
        }
        let exit = self.results.report_results(&jobs, baseline, globals).await?;
        if self.prune {
            prune_recordings(&engine, &selection, &jobs, self.dry_run)?;
        }
        Ok(exit)
    }

    async fn queue_jobs(
        &self,
        engine: &Engine,
        selection: &RunSelection,
    ) -> Result<Vec<Job>, CliError> {
        let mut jobs = Vec::new();
        let scenarios = (!selection.scenarios.is_empty()).then_some(None);
        for table in scenarios.into_iter().chain(selection.tables.iter().map(Some)) {
            let name = table.and_then(|file| file.table.name.as_deref()).unwrap_or(Job::SCENARIOS);
            let last_job = if self.resume && table.is_none() {
                Job::find_latest_for_scenarios(engine, &selection.scenarios, self.shard)?
            } else if self.rerun_failed && table.is_none() {
                Job::find_latest_overlapping(engine, &selection.scenarios, self.shard)?
            } else if self.resume || self.rerun_failed {
                Job::find_latest(engine, name, self.shard)?
            } else {
                None
            };
            let options = JobOptions {
                repeat: self.repeat,
                shard: self.shard,
                variables: self.variables.to_object(),
                no_live: self.engine.no_live,
                agent: self.agent.clone(),
                keep_passes_of: last_job.clone(),
            };
            jobs.push(match (last_job.filter(|_| self.resume), table) {
                (Some(last_job), _) => last_job,
                (None, Some(file)) => Job::from_table(engine, file, options).await?,
                (None, None) => Job::from_scenarios(engine, &selection.scenarios, options).await?,
            });
        }
        Ok(jobs)
    }
}

async fn run_job_with_progress(
    job: &Job,
    options: &RunOptions,
    usage: &mut eval::UsageTracker,
) -> Result<HaltReason, CliError> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {eta} {msg}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(job.count_unfinished_rows()?).with_style(style);
    let (mut failed_count, mut has_notified) = (0, false);
    let halt = job.run_rows_with_usage(usage, options, |row| {
        if row.verdict == Some(Verdict::Waiting) {
            if !std::mem::replace(&mut has_notified, true) && options.wait_for_stops {
                bar.suspend(|| {
                    output::print_note(
                        "A call is waiting for a reviewer: `mockwright review` answers it.",
                    )
                });
            }
            return;
        }
        if row.verdict == Some(Verdict::Failed) {
            failed_count += 1;
            bar.set_message(format!("{failed_count} failed"));
        }
        bar.inc(1);
    });
    let halt = halt.await;
    bar.finish_and_clear();
    Ok(halt?)
}

/// Deletes unused recordings if every row of `jobs` passed. A row that did not pass may have ended
/// before using its recordings.
fn prune_recordings(
    engine: &Engine,
    selection: &RunSelection,
    jobs: &[Job],
    dry_run: bool,
) -> Result<(), CliError> {
    let rows = Job::summarize_jobs(jobs)?.rows;
    if rows.passed < rows.count_rows() {
        output::print_warning("--prune deleted no recordings, since not every scenario passed");
        return Ok(());
    }
    let scenarios = selection.scenarios.iter().map(|file| &file.scenario.name);
    let names = scenarios.chain(selection.tables.iter().map(|file| &file.table.name));
    let names: BTreeSet<_> = names.filter_map(Option::as_deref).collect();
    let mut answer_count = 0;
    for pruned in engine.prune_recordings(names.into_iter(), dry_run)? {
        answer_count += pruned.answers.len();
        for RecordedAnswer { call, .. } in pruned.answers {
            let line = format!("{}: {} {}", pruned.path.display(), call.tool, call.arguments);
            output::print_note(output::sanitize_text(line));
        }
    }
    let action = if dry_run { "Would delete" } else { "Deleted" };
    output::print_note(format_args!(
        "{action} {}.",
        output::format_count(answer_count, "unused answer")
    ));
    Ok(())
}
