//! Finds the runs and jobs that may be pruned.

use jiff::Timestamp;
use rusqlite::{Params, params};

use super::{Store, StoreError};

/// An SQL condition on `runs`: no event since parameter `?1`, and no unapplied stop.
const IS_IDLE_RUN: &str = "started_at < ?1
    AND (SELECT at FROM events WHERE run = runs.id ORDER BY seq DESC LIMIT 1) < ?1
    AND NOT EXISTS (SELECT 1 FROM stops WHERE run = runs.id AND NOT applied)";
/// An SQL query for the `(job, run_id)` pair of each job cell.
const JOB_RUNS: &str = "SELECT job, cell.value ->> 'run' AS run_id
    FROM job_rows, json_each(job_rows.body, '$.cells') AS cell WHERE run_id IS NOT NULL";

impl Store {
    /// Returns the ids of runs idle since `since`, excluding those of jobs not in `pruned_jobs`.
    pub fn list_idle_runs(
        &self,
        since: Timestamp,
        pruned_jobs: &[String],
    ) -> Result<Vec<String>, StoreError> {
        let sql = format!(
            "SELECT id FROM runs WHERE {IS_IDLE_RUN} AND id NOT IN
                (SELECT run_id FROM ({JOB_RUNS}) WHERE job NOT IN (SELECT value FROM json_each(?2)))"
        );
        self.query_ids(&sql, params![since.as_microsecond(), serde_json::to_string(pruned_jobs)?])
    }

    /// Returns the ids of jobs with no row written since `since`, whose runs are all idle or
    /// deleted.
    pub fn list_idle_jobs(&self, since: Timestamp) -> Result<Vec<String>, StoreError> {
        let sql = format!(
            "SELECT id FROM jobs WHERE created_at < ?1
                AND NOT EXISTS (SELECT 1 FROM job_rows WHERE job = jobs.id AND updated_at >= ?1)
                AND id NOT IN (SELECT job FROM ({JOB_RUNS}) JOIN runs ON runs.id = run_id
                    WHERE NOT ({IS_IDLE_RUN}))"
        );
        self.query_ids(&sql, [since.as_microsecond()])
    }

    fn query_ids(&self, sql: &str, values: impl Params) -> Result<Vec<String>, StoreError> {
        self.with_reader(|db| {
            Ok(db
                .prepare_cached(sql)?
                .query_map(values, |row| row.get(0))?
                .collect::<Result<_, _>>()?)
        })
    }
}
