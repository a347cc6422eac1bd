//! Writes results in each format, and reads back JSON Lines results.

use std::{
    collections::HashSet,
    io::{self, Write},
    path::Path,
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{junit, markdown, sheets};
use crate::{
    eval::{Job, RowResult, rows::RowSource},
    file::FileError,
    json::is_default,
    store::ExportedRun,
};

/// The file format of exported results.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResultFormat {
    #[default]
    Jsonl,
    Csv,
    Xlsx,
    Junit,
    Markdown,
}

/// One line of JSON Lines results.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ResultLine {
    #[serde(flatten)]
    pub row: RowResult,
    pub table: String,
    /// The total line count of all shards. Set only in a shard's results.
    #[serde(default, skip_serializing_if = "is_default")]
    pub of: Option<u64>,
    /// The event logs of the row's runs. Set only in a shard's results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<ExportedRun>,
}

/// The results of one or more jobs, streamed from the store to the output.
#[derive(Clone, Copy)]
pub struct ResultReport<'a>(pub &'a [Job]);

impl ResultFormat {
    /// Returns the format for the extension of `path`.
    pub fn from_path(path: &Path) -> Result<Self, String> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("jsonl" | "ndjson") => Ok(Self::Jsonl),
            Some("csv") => Ok(Self::Csv),
            Some("xlsx") => Ok(Self::Xlsx),
            Some("xml") => Ok(Self::Junit),
            Some("md") => Ok(Self::Markdown),
            _ => Err("the file name must end in .jsonl, .csv, .xlsx, .xml (JUnit) or .md".into()),
        }
    }

    /// Returns the format's default extension and its media type.
    pub fn get_file_type(self) -> (&'static str, &'static str) {
        match self {
            Self::Jsonl => ("jsonl", "application/jsonl"),
            Self::Csv => ("csv", "text/csv"),
            Self::Xlsx => {
                ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
            }
            Self::Junit => ("xml", "application/xml"),
            Self::Markdown => ("md", "text/markdown"),
        }
    }
}

impl ResultLine {
    pub fn read_result_file(
        path: &Path,
    ) -> Result<impl Iterator<Item = Result<Self, FileError>>, FileError> {
        let to_file_error = move |message: String| {
            FileError::new(path, message)
                .with_fix("pass a results file written with -o FILE.jsonl".to_owned())
        };
        if ResultFormat::from_path(path) != Ok(ResultFormat::Jsonl) {
            return Err(to_file_error(
                "the results file must be JSON Lines (.jsonl or .ndjson)".into(),
            ));
        }
        let rows = RowSource { path, encoding: None, sheet: None }.open()?.enumerate();
        Ok(rows.map(move |(index, row)| {
            serde_json::from_value(row?.into())
                .map_err(|error| to_file_error(format!("row {}: {error}", index + 1)))
        }))
    }
}

impl<'a> ResultReport<'a> {
    pub fn write_results(
        self,
        format: ResultFormat,
        writer: &mut (dyn Write + Send),
    ) -> io::Result<()> {
        match format {
            ResultFormat::Jsonl => self.write_json_lines(writer),
            ResultFormat::Csv => sheets::write_csv(self, writer),
            ResultFormat::Xlsx => sheets::write_xlsx(self, writer),
            ResultFormat::Junit => junit::write_junit(self, writer),
            ResultFormat::Markdown => markdown::write_markdown(self, writer),
        }
    }

    /// Iterates over the rows of all jobs, in order.
    pub(super) fn iter_rows(self) -> impl Iterator<Item = io::Result<(&'a Job, RowResult)>> {
        self.0.iter().flat_map(|job| {
            job.iter_rows().map(move |row| row.map(|row| (job, row)).map_err(io::Error::other))
        })
    }

    fn write_json_lines(self, writer: &mut dyn Write) -> io::Result<()> {
        let mut snapshots = HashSet::new();
        for row in self.iter_rows() {
            let (job, row) = row?;
            let of = job.spec().shard.map(|_| job.spec().all_rows);
            let runs =
                row.cells.values().filter_map(|cell| cell.run.as_ref()).filter(|_| of.is_some());
            let traces = runs
                .filter_map(|run| job.engine().store().export_run(run, &mut snapshots).transpose());
            let traces = traces.collect::<Result<_, _>>().map_err(io::Error::other)?;
            serde_json::to_writer(
                &mut *writer,
                &ResultLine { row, table: job.name().to_owned(), of, traces },
            )?;
            writer.write_all(b"\n")?;
        }
        Ok(())
    }
}
