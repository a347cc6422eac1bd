//! Queues a job by copying its rows and the project's definitions into the store.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::{Job, JobOptions, JobSpec, RowOrigin, queue::JobWriter};
use crate::{
    engine::{Engine, EngineError, RunConfig},
    eval::{rows::RowSource, table::CompiledColumns},
    file::SkippedLines,
    json::{self, Object},
    project::{NameOr, ScenarioFile, Table, TableColumn, TableFile, ValidationError},
};

/// The maximum JSON nesting depth of a cell, well below the depth that the store can deserialise.
const MAX_CELL_DEPTH: usize = 64;

/// The source of a job's rows: the table's `rows` key, an upload, or an earlier job.
#[derive(Clone, Copy)]
pub(super) enum TableRows<'a> {
    FromTable,
    Uploaded(RowSource<'a>),
    StoredIn(&'a Job),
}

/// Reads a table's rows from its files, or from an upload.
#[derive(Clone, Copy)]
struct RowReader<'a> {
    file: &'a TableFile,
    columns: &'a CompiledColumns,
    upload: Option<RowSource<'a>>,
}

impl Job {
    /// The job name and column name used by every scenario job.
    pub const SCENARIOS: &str = "scenarios";

    pub async fn from_table(
        engine: &Engine,
        file: &TableFile,
        options: JobOptions,
    ) -> Result<Self, EngineError> {
        Self::queue_table(engine, file, TableRows::FromTable, options).await
    }

    /// Queues a table with uploaded `rows`, whose sender may lack permission to edit the project.
    pub async fn from_uploaded_rows(
        engine: &Engine,
        file: &TableFile,
        rows: RowSource<'_>,
        options: JobOptions,
    ) -> Result<Self, EngineError> {
        Self::queue_table(engine, file, TableRows::Uploaded(rows), options).await
    }

    pub async fn from_scenarios(
        engine: &Engine,
        files: &[ScenarioFile],
        options: JobOptions,
    ) -> Result<Self, EngineError> {
        let (options, mut scenarios) = (options.inherit_from_earlier_job()?, Vec::new());
        for file in files {
            let mut scenario = file.scenario.clone();
            scenario.agent = options.agent.clone().map(NameOr::Name).or(scenario.agent);
            let run_config = RunConfig::new(scenario.clone(), engine.snapshot());
            run_config
                .and_then(|run_config| run_config.validate_scenario(false))
                .map_err(|error| error.into_file_error(&file.document))?;
            scenarios.push(scenario);
        }
        let column = TableColumn { name: Self::SCENARIOS.into(), ..TableColumn::default() };
        let table =
            Table { name: Some(Self::SCENARIOS.into()), columns: vec![column], ..Table::default() };
        let paths = files.iter().map(|file| get_stored_path(engine, &file.document.path)).collect();
        let spec =
            JobSpec { table, scenarios, paths, row_origin: RowOrigin::Files, ..JobSpec::default() };
        let mut job_writer = JobWriter::new(engine, options);
        job_writer.load_earlier_passes(&spec)?;
        let added = spec
            .list_scenario_ids()
            .into_iter()
            .try_for_each(|id| job_writer.add_row(Some(id), Object::new()));
        job_writer.commit_job(added.map(|()| spec)).await
    }

    pub(super) async fn queue_table(
        engine: &Engine,
        file: &TableFile,
        rows: TableRows<'_>,
        options: JobOptions,
    ) -> Result<Self, EngineError> {
        let columns = CompiledColumns::new(&file.table)
            .map_err(|error| error.into_file_error(&file.document))?;
        let table_name = file.table.name.as_deref().unwrap_or_default();
        let (row_origin, upload) = match rows {
            TableRows::FromTable => (RowOrigin::Files, None),
            TableRows::Uploaded(source) => (RowOrigin::Upload, Some(source)),
            TableRows::StoredIn(_) => (RowOrigin::Upload, None),
        };
        if row_origin == RowOrigin::Upload && columns.has_settings_from_rows() {
            return Err(ValidationError::new("", format!("table `{table_name}` reads `agent`, `tools`, `allow_live` or `no_live` from its rows, so it does not accept uploaded rows")).into());
        }
        let table = Table { rows: Default::default(), ..file.table.clone() };
        let paths = vec![get_stored_path(engine, &file.document.path)];
        let spec = JobSpec { table, paths, row_origin, ..JobSpec::default() };
        let mut job_writer = JobWriter::new(engine, options.inherit_from_earlier_job()?);
        job_writer.load_earlier_passes(&spec)?;
        let mut fields = IndexSet::new();
        let added = match rows {
            TableRows::StoredIn(job) => copy_rows(&mut job_writer, job, &mut fields),
            _ => {
                RowReader { file, columns: &columns, upload }.add_rows(&mut job_writer, &mut fields)
            }
        };
        let spec = added.and_then(|skipped_lines| {
            let unknown_id = file.table.id.as_ref().filter(|id| !fields.contains(*id));
            let checked = match unknown_id {
                _ if job_writer.row_count == 0 => {
                    Err(ValidationError::new("/rows", format!("table `{table_name}` has no rows")))
                }
                Some(id) => {
                    Err(ValidationError::from_unknown_name("/id", "field in the rows", id, &fields))
                }
                None => columns.check_fields(&fields),
            };
            checked.map_err(|error| error.into_file_error(&file.document))?;
            Ok(JobSpec { skipped_lines, ..spec })
        });
        job_writer.commit_job(spec).await
    }
}

impl RowReader<'_> {
    /// Adds each row to `job_writer`, and its field names to `fields`. Returns the skipped lines.
    fn add_rows(
        self,
        job_writer: &mut JobWriter,
        fields: &mut IndexSet<String>,
    ) -> Result<Vec<SkippedLines>, EngineError> {
        // Counts the rows first, so that `MAX_ROWS` is checked before any repeats are stored.
        if job_writer.get_repeat_count() > 1 {
            let mut numbers = 1..;
            self.for_each_row(|_| job_writer.check_row_limit(numbers.next().unwrap_or(u64::MAX)))?;
        }
        self.for_each_row(|row| {
            if row.values().any(|cell| json::is_deeper_than(cell, MAX_CELL_DEPTH)) {
                let number = job_writer.row_count + 1;
                let message =
                    format!("row {number} exceeds the maximum nesting depth of {MAX_CELL_DEPTH}");
                return Err(ValidationError::new("/rows", message)
                    .into_file_error(&self.file.document)
                    .into());
            }
            collect_field_names(fields, &row);
            let id = row.iter().find(|(name, _)| self.is_id_field(name)).map(|(_, id)| id);
            job_writer.add_row(id.filter(|id| !id.is_null()).map(json::to_text), row)
        })
    }

    fn is_id_field(self, name: &str) -> bool {
        self.file.table.id.as_ref().map_or(name.eq_ignore_ascii_case("id"), |id| id == name)
    }

    fn for_each_row(
        self,
        mut visit: impl FnMut(Object) -> Result<(), EngineError>,
    ) -> Result<Vec<SkippedLines>, EngineError> {
        if let Some(source) = self.upload {
            return self.read_file(source, &mut visit);
        }
        let (table, mut skipped) = (&self.file.table, Vec::new());
        let (encoding, sheet) = (table.encoding.as_deref(), table.sheet.as_deref());
        for entry in table.rows.iter() {
            match entry {
                NameOr::Inline(row) => visit(row.clone())?,
                NameOr::Name(path) => {
                    let source = RowSource { path: &self.file.resolve_path(path), encoding, sheet };
                    skipped.extend(self.read_file(source, &mut visit)?);
                }
            }
        }
        Ok(skipped)
    }

    fn read_file(
        self,
        source: RowSource,
        visit: &mut impl FnMut(Object) -> Result<(), EngineError>,
    ) -> Result<Vec<SkippedLines>, EngineError> {
        let is_known_column = |name: &str| self.is_id_field(name) || self.columns.reads_field(name);
        let mut rows = source.open_rows_with_known_columns(&is_known_column)?;
        rows.try_for_each(|row| visit(row?))?;
        Ok(rows.get_skipped_lines().to_vec())
    }
}

fn copy_rows(
    job_writer: &mut JobWriter,
    job: &Job,
    fields: &mut IndexSet<String>,
) -> Result<Vec<SkippedLines>, EngineError> {
    for row in job.iter_rows() {
        let row = row?;
        if row.repeat == 1 {
            collect_field_names(fields, &row.input);
            job_writer.add_row_copy(row)?;
        }
    }
    // `row_count` includes the rows of other shards.
    job_writer.row_count =
        job_writer.row_count.max(job.spec.all_rows / u64::from(job.count_repeats()?.get()));
    Ok(job.spec.skipped_lines.clone())
}

fn collect_field_names(fields: &mut IndexSet<String>, row: &Object) {
    fields.extend(row.keys().filter(|name| !fields.contains(*name)).cloned().collect::<Vec<_>>());
}

/// Returns `path` relative to the project root where possible, so that the project can be moved.
fn get_stored_path(engine: &Engine, path: &Path) -> PathBuf {
    let [path, root] = [path, &engine.project().root]
        .map(|it| Path::new(".").join(it).canonicalize().unwrap_or_else(|_| it.into()));
    // JSON can represent only UTF-8 paths.
    path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned().into()
}
