//! Reads a row file as a stream. Cells of CSV and XLSX files remain strings.

use std::{
    fs::File,
    io::{BufRead, BufReader, Cursor, Read},
    path::Path,
};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::Value;

use super::{
    cases::{CaseReader, suggest_encoding},
    workbook,
};
use crate::{
    file::{
        ColumnFilter, CsvReader, Document, FileError, FilePosition, SkippedLines,
        create_utf8_reader,
    },
    json::Object,
};

/// An iterator over rows, each keyed by column name.
pub struct RowIterator<'r>(RowFormatReader<'r>);

enum RowFormatReader<'r> {
    Delimited(Box<CaseReader<'r>>),
    Objects(Box<dyn Iterator<Item = Result<Object, FileError>> + 'r>),
}

impl RowIterator<'_> {
    /// Returns the title, total and repeated header lines that were skipped so far.
    pub fn get_skipped_lines(&self) -> &[SkippedLines] {
        match &self.0 {
            RowFormatReader::Delimited(cases) => cases.get_skipped_lines(),
            RowFormatReader::Objects(_) => &[],
        }
    }
}

impl Iterator for RowIterator<'_> {
    type Item = Result<Object, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.0 {
            RowFormatReader::Delimited(cases) => cases.next(),
            RowFormatReader::Objects(objects) => objects.next(),
        }
    }
}

/// A row file, with the read options that cannot be inferred from its content.
#[derive(Debug, Clone, Copy)]
pub struct RowSource<'a> {
    pub path: &'a Path,
    /// The encoding of a CSV file that is neither UTF-8 nor UTF-16 with a byte order mark.
    pub encoding: Option<&'a str>,
    /// The sheet's name. Defaults to the workbook's first visible sheet.
    pub sheet: Option<&'a str>,
}

impl<'a> RowSource<'a> {
    pub fn open(self) -> Result<RowIterator<'a>, FileError> {
        self.open_rows_with_known_columns(&|_| false)
    }

    /// Opens the file as a row iterator. `is_known_column` distinguishes the header of a CSV file
    /// or sheet from a title row above it.
    pub fn open_rows_with_known_columns(
        self,
        is_known_column: ColumnFilter,
    ) -> Result<RowIterator<'a>, FileError> {
        let path = self.path;
        let file = || File::open(path).map_err(|error| FileError::from_io(path, "read", &error));
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("xlsx" | "xlsm") => self.read_delimited_rows(
                Cursor::new(workbook::read_sheet_as_csv(path, self.sheet)?),
                is_known_column,
            ),
            Some("xls" | "xlsb" | "ods" | "numbers") => Err(FileError::new(
                path,
                "the .xls, .xlsb, .ods and .numbers formats are not supported",
            )
            .with_fix("save the file as XLSX or CSV".to_owned())),
            Some("jsonl" | "ndjson") => Ok(read_json_lines(path, file()?)),
            Some("json" | "yaml" | "yml") => read_document_rows(&Document::read(path)?),
            _ => self.read_delimited_rows(
                DecodeReaderBytesBuilder::new()
                    .encoding(self.resolve_encoding()?)
                    .bom_override(true)
                    .utf8_passthru(true)
                    .build(file()?),
                is_known_column,
            ),
        }
    }

    fn resolve_encoding(self) -> Result<Option<&'static Encoding>, FileError> {
        let unknown = |label| {
            FileError::new(
                self.path,
                format!(
                    "`encoding` value `{label}` is not an encoding label, such as windows-1252"
                ),
            )
        };
        self.encoding
            .map(|label| Encoding::for_label(label.as_bytes()).ok_or_else(|| unknown(label)))
            .transpose()
    }

    fn read_delimited_rows(
        self,
        source: impl Read + 'a,
        is_known_column: ColumnFilter,
    ) -> Result<RowIterator<'a>, FileError> {
        let table = CsvReader::with_known_columns(self.path, source, is_known_column);
        let cases = CaseReader::new(self.path, table.map_err(suggest_encoding)?)?;
        Ok(RowIterator(RowFormatReader::Delimited(cases.into())))
    }
}

fn read_json_lines(path: &Path, file: File) -> RowIterator<'_> {
    let lines = BufReader::new(create_utf8_reader(file)).lines().enumerate();
    let rows = lines
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()))
        .map(move |(index, line)| {
            let line =
                line.map_err(|error| FileError::new(path, format!("line {}: {error}", index + 1)))?;
            serde_json::from_str(&line).map_err(|error| {
                let position = FilePosition::from_text(
                    &("\n".repeat(index) + &line),
                    index + 1,
                    error.column(),
                );
                FileError::new(path, format!("line {} must be one JSON object", index + 1))
                    .with_position(Some(position))
            })
        });
    RowIterator(RowFormatReader::Objects(Box::new(rows)))
}

fn read_document_rows(document: &Document) -> Result<RowIterator<'static>, FileError> {
    let rows = document.parse_values()?.into_iter().flat_map(|(_, value)| match value {
        Value::Array(rows) => rows,
        row => vec![row],
    });
    let object =
        |(index, row)| match row {
            Value::Object(row) => Ok(row),
            _ => Err(document
                .build_error_at(&format!("/{index}"), "a row must map column names to values")),
        };
    let rows: Vec<_> = rows.enumerate().filter(|(_, row)| !row.is_null()).map(object).collect();
    Ok(RowIterator(RowFormatReader::Objects(Box::new(rows.into_iter()))))
}
