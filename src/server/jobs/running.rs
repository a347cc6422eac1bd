//! Runs jobs in background tasks, and cancels them.

use std::collections::HashMap;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::{
    engine::EngineError,
    eval::{Job, JobStatus, RunOptions},
    server::App,
};

const MAX_CONCURRENCY: usize = 256;

/// The jobs that this server is running, by id.
#[derive(Default)]
pub struct RunningJobs(Mutex<HashMap<String, JobHandle>>);

#[derive(Clone)]
struct JobHandle {
    cancel: CancellationToken,
    stopped: CancellationToken,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobLimits {
    /// The number of rows to run concurrently. Default: 8. Maximum: 256.
    pub concurrency: Option<usize>,
    pub max_requests: Option<u64>,
    pub max_tokens: Option<u64>,
}

/// Runs `job` in a background task, which also waits for rows that are paused at a stop.
pub fn spawn_job(app: &App, job: Job, limits: JobLimits) -> Result<JobStatus, EngineError> {
    let (cancel, stopped, initial_status) =
        (app.shutdown().child_token(), CancellationToken::new(), job.get_status()?);
    let mut running = app.jobs().0.lock();
    if initial_status.running || running.contains_key(job.id()) {
        return Err(EngineError::Conflict(format!("job {} is running", job.id())));
    }
    running.insert(
        job.id().to_owned(),
        JobHandle { cancel: cancel.clone(), stopped: stopped.clone() },
    );
    let JobLimits { concurrency, max_requests, max_tokens } = limits;
    let concurrency = concurrency.unwrap_or(RunOptions::default().concurrency).min(MAX_CONCURRENCY);
    let options =
        RunOptions { concurrency, max_requests, max_tokens, wait_for_stops: true, cancel };
    let task_app = app.clone();
    app.spawn_task(async move {
        if let Err(error) = job.run_rows(&options, |_| {}).await {
            tracing::error!(job = job.id(), %error, "failed to run job");
        }
        task_app.jobs().0.lock().remove(job.id());
        stopped.cancel();
    });
    Ok(JobStatus { running: true, ..initial_status })
}

pub async fn stop_job(app: &App, id: &str) -> Result<Job, EngineError> {
    let running = app.jobs().0.lock().get(id).cloned();
    if let Some(JobHandle { cancel, stopped }) = running {
        cancel.cancel();
        stopped.cancelled().await;
    }
    let job = Job::open(app.engine(), id)?;
    if job.get_status()?.running {
        Err(EngineError::Conflict(format!("job {id} is being run by another process")))
    } else {
        Ok(job)
    }
}

/// Reports `job` as running as soon as it is registered, even before its task starts.
pub fn get_job_status(app: &App, job: &Job) -> Result<JobStatus, EngineError> {
    let is_registered = app.jobs().0.lock().contains_key(job.id());
    job.get_status().map(|status| JobStatus { running: status.running || is_registered, ..status })
}
