//! Reruns a job's failed rows, reusing its options and the passes that are still valid.

use std::{
    collections::{HashMap, HashSet},
    num::NonZeroU32,
};

use super::{Job, JobOptions, JobSpec, RowOrigin, RowResult, create::TableRows};
use crate::{
    engine::{EngineError, Verdict},
    file::Document,
    json::{self, Object},
    project::{Scenario, ScenarioFile, TableFile},
    store::RowQuery,
};

/// The current definition of a job's table or scenarios.
pub enum RerunSource {
    Table(Box<TableFile>),
    Scenarios(Vec<ScenarioFile>),
}

/// The passed rows of an earlier job that need not run again.
pub(super) struct EarlierPasses {
    job: Job,
    /// Row numbers, keyed by `(content_hash, repeat)`.
    numbers: HashMap<(u64, u32), Vec<u64>>,
}

impl Job {
    /// Reads the job's table or scenarios from their files again.
    pub fn load_rerun_source(&self) -> Result<RerunSource, EngineError> {
        if self.spec.row_origin == RowOrigin::Merge && self.name() == Self::SCENARIOS {
            return self.find_merged_scenarios().map(RerunSource::Scenarios);
        }
        if self.spec.scenarios.is_empty() {
            return Ok(RerunSource::Table(self.load_table()?.into()));
        }
        let files =
            self.spec.scenarios.iter().enumerate().map(|(index, it)| self.load_scenario(index, it));
        files.collect::<Result<_, _>>().map(RerunSource::Scenarios)
    }

    /// Queues a rerun of `source` that reuses this job's passed rows. Rows from files are read
    /// again; other rows are copied from this job.
    pub async fn queue_rerun(
        &self,
        source: &RerunSource,
        options: JobOptions,
    ) -> Result<Self, EngineError> {
        let options =
            JobOptions { keep_passes_of: Some(self.clone()), shard: self.spec.shard, ..options };
        match source {
            RerunSource::Scenarios(files) => {
                Self::from_scenarios(&self.engine, files, options).await
            }
            RerunSource::Table(file) => {
                let is_from_files = self.spec.row_origin == RowOrigin::Files;
                let rows =
                    if is_from_files { TableRows::FromTable } else { TableRows::StoredIn(self) };
                Self::queue_table(&self.engine, file, rows, options).await
            }
        }
    }

    pub(super) fn count_repeats(&self) -> Result<NonZeroU32, EngineError> {
        let count = self.engine.store().count_job_repeats(self.id())?;
        Ok(NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN))
    }

    fn load_table(&self) -> Result<TableFile, EngineError> {
        let project = self.engine.project();
        let path = self.spec.paths.first().map(|path| project.root.join(path));
        if let Some(path) = path.filter(|path| path.is_file()) {
            return Ok(TableFile::read(&path)?);
        }
        let file = project.find_table(self.name())?;
        file.ok_or_else(|| EngineError::not_found("table", self.name()))
    }

    /// Reads the file of the scenario at `index`. Falls back to `stored` if the file is deleted or
    /// its path was not stored.
    fn load_scenario(&self, index: usize, stored: &Scenario) -> Result<ScenarioFile, EngineError> {
        let path = self.spec.paths.get(index).map(|path| self.engine.project().root.join(path));
        Ok(match path.unwrap_or_default() {
            path if path.is_file() => ScenarioFile::read(&path)?,
            path => ScenarioFile { scenario: stored.clone(), document: Document::new(path, "") },
        })
    }

    /// Finds each row's scenario file by row id (a name or a path), since a merged job stores no
    /// scenario definitions.
    fn find_merged_scenarios(&self) -> Result<Vec<ScenarioFile>, EngineError> {
        let files = self.engine.project().load_scenarios()?;
        let find_file = |row: Result<RowResult, _>| {
            let id = row?.id;
            let is_match = |file: &&ScenarioFile| {
                file.scenario.name.as_ref() == Some(&id) || file.document.path.ends_with(&id)
            };
            files
                .iter()
                .find(is_match)
                .cloned()
                .ok_or_else(|| EngineError::not_found("scenario", &id))
        };
        self.iter_rows()
            .filter(|row| !row.as_ref().is_ok_and(|row| row.repeat > 1))
            .map(find_file)
            .collect()
    }
}

impl JobOptions {
    /// Fills unset options from the `keep_passes_of` job, so that a rerun has the same pass
    /// criteria and live-call restrictions.
    pub(super) fn inherit_from_earlier_job(self) -> Result<Self, EngineError> {
        let Some(earlier) = self.keep_passes_of.clone() else { return Ok(self) };
        Ok(Self {
            repeat: Some(self.repeat.map_or_else(|| earlier.count_repeats(), Ok)?),
            variables: earlier.spec.variables.clone().into_iter().chain(self.variables).collect(),
            no_live: self.no_live || earlier.spec.no_live,
            agent: self.agent.or_else(|| earlier.spec.agent.clone()),
            ..self
        })
    }
}

impl EarlierPasses {
    /// Loads the passed rows of `job` whose definition and variables match `spec` and `variables`.
    /// A merged job stores neither, so all of its passed rows are loaded.
    pub fn load(job: &Job, spec: &JobSpec, variables: &Object) -> Result<Self, EngineError> {
        let hash_table =
            |spec: &JobSpec| json::derive_seed(&(&spec.table.scenario, &spec.table.columns));
        let is_same_table =
            hash_table(&job.spec) == hash_table(spec) && job.spec.variables == *variables;
        let scenarios: HashSet<_> = spec.scenarios.iter().map(json::derive_seed).collect();
        let is_current = |row: &RowResult| {
            let scenario = job.spec.scenarios.get(row.number as usize - 1);
            is_same_table && scenario.is_none_or(|it| scenarios.contains(&json::derive_seed(it)))
        };
        let mut numbers = HashMap::<_, Vec<_>>::new();
        let states = vec![Verdict::Passed.as_str().into()];
        for row in job.query_rows(RowQuery { states, ..RowQuery::default() }) {
            let row = row?;
            if job.spec.row_origin == RowOrigin::Merge || is_current(&row) {
                numbers.entry((row.hash_content(), row.repeat)).or_default().push(row.number);
            }
        }
        // Reversed so that `Vec::pop` returns the numbers of identical rows in ascending order.
        numbers.values_mut().for_each(|numbers| numbers.reverse());
        Ok(Self { job: job.clone(), numbers })
    }

    /// Returns `row` with the cells of its earlier passed result. Rows are matched by content hash,
    /// so inserting or reordering rows does not affect matching.
    pub fn take_pass(&mut self, row: &RowResult) -> Result<Option<RowResult>, EngineError> {
        let number = self.numbers.get_mut(&(row.hash_content(), row.repeat)).and_then(Vec::pop);
        let Some(number) = number else { return Ok(None) };
        let query = RowQuery { after: (number, row.repeat - 1), ..RowQuery::default() };
        let pass = self.job.read_page(&query, 1)?.pop();
        Ok(pass.map(|pass| RowResult { verdict: pass.verdict, cells: pass.cells, ..row.clone() }))
    }
}
