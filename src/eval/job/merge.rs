//! Merges the results and traces of shards into jobs of this project.

use std::{collections::HashSet, path::PathBuf};

use indexmap::{IndexMap, IndexSet};

use super::{Job, JobOptions, JobSpec, RowOrigin, queue::JobWriter};
use crate::{
    engine::{Engine, EngineError},
    eval::report::ResultLine,
    file::FileError,
    project::{Table, TableColumn, ValidationError},
};

/// The merge state of one table.
struct TableMerge<'e> {
    job_writer: JobWriter<'e>,
    seen: HashSet<(u64, u32)>,
    expected: Option<u64>,
    columns: IndexSet<String>,
}

impl Job {
    /// Creates one job for each table in `files`. A missing or duplicate shard is an error.
    pub async fn merge_shards(
        engine: &Engine,
        files: &[PathBuf],
    ) -> Result<Vec<Self>, EngineError> {
        let mut tables = IndexMap::new();
        let mut outcome = read_shards(engine, files, &mut tables).await;
        if let Some((name, table)) = tables.iter().find(|(_, table)| {
            table.expected.is_some_and(|expected_count| expected_count != table.seen.len() as u64)
        }) {
            let (actual_count, expected_count) =
                (table.seen.len(), table.expected.unwrap_or_default());
            outcome = outcome.and(Err(ValidationError::new(
                "",
                format!("the input files contain {actual_count} of the {expected_count} rows of table `{name}`; a shard is missing"),
            )
            .into()));
        }
        let mut jobs = Vec::new();
        for (name, TableMerge { job_writer, columns, .. }) in tables {
            let columns = columns
                .into_iter()
                .map(|name| TableColumn { name, ..TableColumn::default() })
                .collect();
            let table = Table { name: Some(name), columns, ..Table::default() };
            jobs.push(
                job_writer
                    .commit_job(outcome.clone().map(|()| JobSpec {
                        table,
                        row_origin: RowOrigin::Merge,
                        ..JobSpec::default()
                    }))
                    .await,
            );
        }
        outcome.and(jobs.into_iter().collect())
    }
}

async fn read_shards<'e>(
    engine: &'e Engine,
    files: &[PathBuf],
    tables: &mut IndexMap<String, TableMerge<'e>>,
) -> Result<(), EngineError> {
    for path in files {
        for line in ResultLine::read_result_file(path)? {
            let ResultLine { row, table, of, traces } = line?;
            let create_merge = || TableMerge {
                job_writer: JobWriter::new(engine, JobOptions::default()),
                seen: HashSet::new(),
                expected: of,
                columns: IndexSet::new(),
            };
            let table_merge = tables.entry(table).or_insert_with(create_merge);
            if !table_merge.seen.insert((row.number, row.repeat)) || table_merge.expected != of {
                return Err(FileError::new(
                    path,
                    format!(
                        "row {} also occurs in another input file, or belongs to a different job",
                        row.format_label()
                    ),
                )
                .into());
            }
            table_merge.columns.extend(row.cells.keys().cloned());
            table_merge.job_writer.push_row(&row);
            engine.store().import_runs(traces).await?;
        }
    }
    Ok(())
}
