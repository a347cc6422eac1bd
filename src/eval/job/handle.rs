//! A handle to a stored job, with queries for its rows.

use std::{collections::HashSet, sync::Arc};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{JobSpec, RowOrigin, RowResult, Shard};
use crate::{
    engine::{Engine, EngineError},
    eval::report::{JobSummary, SummaryBuilder},
    json,
    project::ScenarioFile,
    store::{JobRow, RowQuery, StoreError, StoredJob},
};

const PAGE_SIZE: u32 = 500;

/// A job in a project's store. Clones refer to the same job.
#[derive(Clone)]
pub struct Job {
    pub(super) engine: Engine,
    pub(super) stored: Arc<StoredJob>,
    pub(super) spec: Arc<JobSpec>,
}

/// A job's progress.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct JobStatus {
    pub id: String,
    pub name: String,
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    pub columns: Vec<String>,
    pub shard: Option<Shard>,
    /// Whether a process is running the job.
    pub running: bool,
    /// The row count per verdict, including `pending`.
    pub counts: indexmap::IndexMap<String, u64>,
    /// One message for each kind of line that was skipped in the row files.
    pub skipped_lines: Vec<String>,
}

impl Job {
    pub fn open(engine: &Engine, id: &str) -> Result<Self, EngineError> {
        Self::from_stored(
            engine,
            engine.store().find_job(id)?.ok_or_else(|| EngineError::not_found("job", id))?,
        )
    }

    /// Lists up to `limit` jobs, newest first, optionally filtered by `name`.
    pub fn list_jobs(
        engine: &Engine,
        name: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Self>, EngineError> {
        engine
            .store()
            .list_jobs(name, limit)?
            .into_iter()
            .map(|stored| Self::from_stored(engine, stored))
            .collect()
    }

    /// Returns the latest job matching `name` and `shard`, excluding jobs with uploaded rows.
    pub fn find_latest(
        engine: &Engine,
        name: &str,
        shard: Option<Shard>,
    ) -> Result<Option<Self>, EngineError> {
        let is_match =
            |job: &Self| job.spec.shard == shard && job.spec.row_origin != RowOrigin::Upload;
        Ok(Self::list_jobs(engine, Some(name), PAGE_SIZE)?.into_iter().find(is_match))
    }

    /// Returns the latest job for `shard` that contains any scenario in `files`.
    pub fn find_latest_overlapping(
        engine: &Engine,
        files: &[ScenarioFile],
        shard: Option<Shard>,
    ) -> Result<Option<Self>, EngineError> {
        let names: HashSet<_> = files.iter().map(|file| &file.scenario.name).collect();
        // A merged job stores no scenarios to compare.
        let overlaps = |spec: &JobSpec| {
            spec.scenarios.is_empty()
                || spec.scenarios.iter().any(|scenario| names.contains(&scenario.name))
        };
        let mut jobs = Self::list_jobs(engine, Some(Self::SCENARIOS), PAGE_SIZE)?.into_iter();
        Ok(jobs.find(|job| job.spec.shard == shard && overlaps(&job.spec)))
    }

    /// Returns the latest job for `shard` with exactly the scenarios in `files`, or else an
    /// unfinished job with some of those scenarios.
    pub fn find_latest_for_scenarios(
        engine: &Engine,
        files: &[ScenarioFile],
        shard: Option<Shard>,
    ) -> Result<Option<Self>, EngineError> {
        let requested_names: HashSet<_> = files.iter().map(|file| &file.scenario.name).collect();
        let mut overlapping = None;
        let jobs = Self::list_jobs(engine, Some(Self::SCENARIOS), PAGE_SIZE)?;
        for job in jobs.iter().filter(|job| job.spec.shard == shard) {
            let job_names: HashSet<_> =
                job.spec.scenarios.iter().map(|scenario| &scenario.name).collect();
            if job_names == requested_names {
                return Ok(Some(
                    if job.count_unfinished_rows()? > 0 { job } else { overlapping.unwrap_or(job) }
                        .clone(),
                ));
            }
            if overlapping.is_none()
                && !job_names.is_disjoint(&requested_names)
                && job.count_unfinished_rows()? > 0
            {
                overlapping = Some(job);
            }
        }
        Ok(overlapping.cloned())
    }

    pub(super) fn from_stored(engine: &Engine, stored: StoredJob) -> Result<Self, EngineError> {
        let spec = serde_json::from_str(&stored.spec).map_err(StoreError::from)?;
        Ok(Self { engine: engine.clone(), stored: Arc::new(stored), spec })
    }

    pub fn id(&self) -> &str {
        &self.stored.id
    }

    pub fn name(&self) -> &str {
        &self.stored.name
    }

    pub fn spec(&self) -> &JobSpec {
        &self.spec
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn get_status(&self) -> Result<JobStatus, EngineError> {
        Ok(JobStatus {
            id: self.id().to_owned(),
            name: self.name().to_owned(),
            created_at: self.stored.created_at,
            columns: self.spec.table.columns.iter().map(|column| column.name.clone()).collect(),
            shard: self.spec.shard,
            running: self.engine.store().is_job_running(self.id()),
            counts: self.engine.store().count_job_rows_by_state(self.id())?.into_iter().collect(),
            skipped_lines: self.spec.skipped_lines.iter().map(ToString::to_string).collect(),
        })
    }

    /// Counts the rows that are `pending` or `waiting`.
    pub fn count_unfinished_rows(&self) -> Result<u64, EngineError> {
        let counts = self.get_status()?.counts;
        Ok(["pending", "waiting"].iter().filter_map(|state| counts.get(*state)).sum())
    }

    /// Iterates over all rows in order, reading one page at a time.
    pub fn iter_rows(&self) -> impl Iterator<Item = Result<RowResult, EngineError>> + Send + use<> {
        self.query_rows(RowQuery::default())
    }

    pub fn read_page(&self, query: &RowQuery, limit: u32) -> Result<Vec<RowResult>, EngineError> {
        Ok(self.engine.store().list_job_rows(self.id(), query, limit)?)
    }

    pub fn compute_summary(&self) -> Result<JobSummary, EngineError> {
        Self::summarize_jobs(std::slice::from_ref(self))
    }

    pub fn summarize_jobs(jobs: &[Self]) -> Result<JobSummary, EngineError> {
        let mut builder = SummaryBuilder::default();
        for (index, job) in jobs.iter().enumerate() {
            job.iter_rows().try_for_each(|row| row.map(|row| builder.add_row(index, &row)))?;
        }
        Ok(builder.build())
    }

    /// Deletes the job and its rows, but not its runs.
    pub async fn delete_job(&self) -> Result<(), EngineError> {
        let _lock = self.acquire_lock()?;
        Ok(self.engine.store().delete_job(self.id()).await?)
    }

    pub(super) fn acquire_lock(&self) -> Result<impl Send + use<>, EngineError> {
        self.engine
            .store()
            .lock_job(self.id())?
            .ok_or_else(|| EngineError::Conflict(format!("job {} is running", self.id())))
    }

    pub(super) fn query_rows(
        &self,
        query: RowQuery,
    ) -> impl Iterator<Item = Result<RowResult, EngineError>> + Send + use<> {
        let (job, mut next) = (self.clone(), Some(query));
        let pages =
            std::iter::from_fn(move || {
                let query = next.take()?;
                let page = job.read_page(&query, PAGE_SIZE);
                let last = page
                    .as_ref()
                    .ok()
                    .filter(|rows| rows.len() == PAGE_SIZE as usize)
                    .and_then(|rows| rows.last());
                next = last.map(|row| RowQuery { after: (row.number, row.repeat), ..query });
                Some(page.map_or_else(
                    |error| vec![Err(error)],
                    |rows| rows.into_iter().map(Ok).collect(),
                ))
            });
        pages.flatten()
    }
}

impl From<&RowResult> for JobRow {
    fn from(row: &RowResult) -> Self {
        Self {
            number: row.number,
            repeat: row.repeat,
            state: row.get_verdict_name(),
            body: json::to_string(row),
        }
    }
}
