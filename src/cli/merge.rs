//! `mockwright merge`: merges the results and traces of shards into one job.

use std::path::PathBuf;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    results::ResultFlags,
};
use crate::eval::Job;

#[derive(clap::Args)]
pub struct MergeArgs {
    /// The output file of each `run --shard I/N -o FILE.jsonl`.
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    results: ResultFlags,
}

pub async fn execute_command(args: MergeArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let baseline = args.results.read_baseline()?;
    let jobs = Job::merge_shards(&globals.open_engine()?, &args.files).await?;
    if jobs.is_empty() {
        return Err(CliError::Usage("the input files contain no results".into()));
    }
    args.results.report_results(&jobs, baseline, globals).await
}
