//! Deletes old runs and jobs.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::Serialize;

use super::{Engine, EngineError};
use crate::{clock::CalendarDuration, project::ValidationError};

/// The minimum age at which orphaned job rows are deleted. Newer rows may belong to a job that is
/// still being enqueued.
const MIN_ORPHAN_AGE: SignedDuration = SignedDuration::from_hours(24);

/// The counts of deleted runs, skipped runs and deleted jobs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct PruneSummary {
    pub deleted: usize,
    /// The count of runs that were skipped because this or another process is using them.
    pub in_use: usize,
    pub deleted_jobs: usize,
}

impl Engine {
    /// Returns the runs with no event for `age`. Excludes runs that wait at a stop, and runs of a
    /// retained job, since resuming that job would repeat their calls.
    pub fn list_old_runs(&self, age: CalendarDuration) -> Result<Vec<String>, EngineError> {
        Ok(self.store().list_idle_runs(self.compute_cutoff(age)?, &self.list_old_jobs(age)?)?)
    }

    /// Returns the jobs that are not running, and whose rows and runs are unchanged for `age`.
    pub fn list_old_jobs(&self, age: CalendarDuration) -> Result<Vec<String>, EngineError> {
        let mut jobs = self.store().list_idle_jobs(self.compute_cutoff(age)?)?;
        jobs.retain(|id| !self.store().is_job_running(id));
        Ok(jobs)
    }

    fn compute_cutoff(&self, age: CalendarDuration) -> Result<Timestamp, ValidationError> {
        let now = self.clock_and_ids().now().to_zoned_datetime(TimeZone::UTC);
        let since = now.checked_sub(age.0).ok().filter(|since| *since <= now);
        since.map(|since| since.timestamp()).ok_or_else(|| {
            ValidationError::new(
                "",
                format!("`{age}` is not a valid age; expected a non-negative duration"),
            )
        })
    }

    /// Deletes the jobs that have been idle for `age`, and returns their count.
    async fn prune_jobs(&self, age: CalendarDuration) -> Result<usize, EngineError> {
        let mut deleted_count = 0;
        for id in self.list_old_jobs(age)? {
            if let Some(_lock) = self.store().lock_job(&id)? {
                self.store().delete_job(&id).await?;
                deleted_count += 1;
            }
        }
        let cutoff = self.clock_and_ids().now().checked_sub(MIN_ORPHAN_AGE).unwrap_or_default();
        self.store().delete_orphaned_job_rows(cutoff).await?;
        Ok(deleted_count)
    }

    /// Deletes the jobs and runs that have been idle for `age`, with their rows and logs.
    /// Recordings are retained.
    pub async fn prune_runs(&self, age: CalendarDuration) -> Result<PruneSummary, EngineError> {
        let mut pruned =
            PruneSummary { deleted_jobs: self.prune_jobs(age).await?, ..PruneSummary::default() };
        for id in self.list_old_runs(age)? {
            // The registry holds one reference, and `run` holds another.
            if self.find_loaded_run(&id).is_some_and(|run| Arc::strong_count(&run.core) > 2) {
                pruned.in_use += 1;
                continue;
            }
            match self.delete_run(&id).await {
                Ok(()) | Err(EngineError::NotFound { .. }) => pruned.deleted += 1,
                Err(EngineError::Conflict(_)) => pruned.in_use += 1,
                Err(error) => return Err(error),
            }
        }
        Ok(pruned)
    }
}
