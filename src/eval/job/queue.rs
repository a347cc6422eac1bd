//! Writes a new job's rows to the store in batches.

use std::{collections::HashMap, num::NonZeroU32};

use super::{Job, JobOptions, JobSpec, RowResult, rerun::EarlierPasses};
use crate::{
    engine::{Engine, EngineError},
    json::{self, Object},
    project::ValidationError,
    store::{JobRow, StoredJob},
};

const MAX_ROWS: u64 = 10_000_000;
const BATCH_SIZE: usize = 1000;

/// A writer for a new job's rows. The job is not visible until `commit_job` succeeds.
pub(super) struct JobWriter<'e> {
    engine: &'e Engine,
    id: String,
    options: JobOptions,
    earlier_passes: Option<EarlierPasses>,
    ids: HashMap<String, u32>,
    pub row_count: u64,
    batch: Vec<JobRow>,
    commits: Vec<crate::store::Commit>,
}

impl<'e> JobWriter<'e> {
    pub fn new(engine: &'e Engine, options: JobOptions) -> Self {
        let (ids, row_count, batch, commits) = Default::default();
        Self {
            engine,
            id: engine.clock_and_ids().new_id(),
            options,
            earlier_passes: None,
            ids,
            row_count,
            batch,
            commits,
        }
    }

    /// Loads the passed rows of `options.keep_passes_of` that are still valid for `spec`.
    pub fn load_earlier_passes(&mut self, spec: &JobSpec) -> Result<(), EngineError> {
        let load = |job| EarlierPasses::load(job, spec, &self.options.variables);
        self.earlier_passes = self.options.keep_passes_of.as_ref().map(load).transpose()?;
        Ok(())
    }

    pub fn get_repeat_count(&self) -> u32 {
        self.options.repeat.map_or(1, NonZeroU32::get)
    }

    pub fn check_row_limit(&self, number: u64) -> Result<(), EngineError> {
        if number.saturating_mul(self.get_repeat_count().into()) > MAX_ROWS {
            let message = format!(
                "the row count multiplied by `repeat` exceeds the limit of {MAX_ROWS} rows per job"
            );
            return Err(ValidationError::new("", message).into());
        }
        Ok(())
    }

    pub fn add_row(&mut self, id: Option<String>, input: Object) -> Result<(), EngineError> {
        self.row_count += 1;
        self.check_row_limit(self.row_count)?;
        let id = id.filter(|id| !id.is_empty());
        let (has_id, id) = (id.is_some(), self.make_unique_id(id));
        if self.options.shard.is_some_and(|shard| !shard.contains_row(self.row_count)) {
            return Ok(());
        }
        self.add_repeats(RowResult {
            id,
            has_id,
            number: self.row_count,
            input,
            ..RowResult::default()
        })
    }

    /// Copies the input of `row`, which belongs to another job, preserving its id and number.
    pub fn add_row_copy(&mut self, row: RowResult) -> Result<(), EngineError> {
        let RowResult { id, has_id, number, input, .. } = row;
        self.row_count = number;
        self.check_row_limit(number)?;
        self.add_repeats(RowResult { id, has_id, number, input, ..RowResult::default() })
    }

    fn add_repeats(&mut self, mut row: RowResult) -> Result<(), EngineError> {
        for repeat in 1..=self.get_repeat_count() {
            row.repeat = repeat;
            let kept = self.earlier_passes.as_mut().map(|passes| passes.take_pass(&row));
            self.push_row(kept.transpose()?.flatten().as_ref().unwrap_or(&row));
        }
        Ok(())
    }

    /// Returns a unique row id. The second row with the same `id` becomes "id (2)", so that a
    /// baseline can distinguish the two rows.
    fn make_unique_id(&mut self, id: Option<String>) -> String {
        let Some(id) = id else { return self.row_count.to_string() };
        let occurrence_count = self.ids.entry(id.clone()).or_default();
        *occurrence_count += 1;
        if *occurrence_count > 1 { format!("{id} ({occurrence_count})") } else { id }
    }

    pub fn push_row(&mut self, row: &RowResult) {
        self.batch.push(row.into());
        if self.batch.len() == BATCH_SIZE {
            self.flush_batch();
        }
    }

    fn flush_batch(&mut self) {
        let (rows, now) = (std::mem::take(&mut self.batch), self.engine.clock_and_ids().now());
        self.commits.push(self.engine.store().save_job_rows(&self.id, rows, now));
    }

    /// Stores the job. If `spec` is an error or a write failed, deletes the rows and returns the
    /// error.
    pub async fn commit_job(
        mut self,
        spec: Result<JobSpec, EngineError>,
    ) -> Result<Job, EngineError> {
        self.flush_batch();
        let saved = futures_util::future::try_join_all(std::mem::take(&mut self.commits)).await;
        let store = self.engine.store();
        let spec = match saved.map_err(EngineError::from).and(spec) {
            Ok(spec) => spec,
            Err(error) => {
                return store.delete_job(&self.id).await.map_err(Into::into).and(Err(error));
            }
        };
        let all_rows = self.row_count * u64::from(self.get_repeat_count());
        let JobOptions { shard, variables, no_live, agent, .. } = self.options;
        let (spec, snapshot) = (
            JobSpec { shard, variables, no_live, agent, all_rows, ..spec },
            self.engine.snapshot(),
        );
        let stored = StoredJob {
            id: self.id,
            name: spec.table.name.clone().unwrap_or_default(),
            created_at: self.engine.clock_and_ids().now(),
            snapshot: snapshot.hash.clone(),
            spec: json::to_string(&spec),
        };
        store.create_job(stored.clone(), snapshot.json().clone()).await?;
        Job::from_stored(self.engine, stored)
    }
}
