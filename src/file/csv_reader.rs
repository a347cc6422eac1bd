//! Streaming CSV reader that handles common separators, a byte order mark and title rows.

use std::{
    io::{self, Cursor, Read},
    path::{Path, PathBuf},
};

use csv::{ByteRecord, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::{
    ColumnFilter, FileError, SkipReason, SkippedLines,
    layout::{CsvLayout, build_csv_reader, count_used_cells},
    line_endings::LineFeedReader,
};

/// The number of leading bytes used to detect the separator and the header.
const SAMPLE_BYTES: u64 = 256 << 10;
const MAX_ROW_BYTES: u64 = 16 << 20;
/// The maximum number of columns, equal to Excel's limit.
const MAX_COLUMNS: usize = 16_384;
/// A sentinel appended to the input. It parses as a separate row unless a quote is unclosed.
const END_SENTINEL: &[u8] = b"\n\x1e";

/// A CSV header and an iterator over the rows. Error messages never include cell contents.
pub struct CsvReader<'r> {
    path: PathBuf,
    header: Vec<String>,
    /// The number of cells in the header row, including trailing empty cells.
    header_cell_count: usize,
    separator: u8,
    skipped: Vec<SkippedLines>,
    rows: csv::ByteRecordsIntoIter<io::Take<Box<dyn Read + 'r>>>,
}

/// A non-empty row.
#[derive(Debug, Clone, PartialEq)]
pub struct CsvRow {
    /// The 1-based line number where the row starts.
    pub line: usize,
    /// The cell values, one per column, plus any cells beyond the header's length.
    pub cells: Vec<String>,
}

/// Decodes `source` to UTF-8: strips a byte order mark, and transcodes UTF-16 that has one.
pub fn create_utf8_reader<'r>(source: impl Read + 'r) -> impl Read + 'r {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source)
}

impl<'r> CsvReader<'r> {
    /// Creates a reader and consumes `source` up to the first data row. `path` is used in errors.
    pub fn new(path: &Path, source: impl Read + 'r) -> Result<Self, FileError> {
        Self::with_known_columns(path, source, &|_| false)
    }

    /// Like [`Self::new`], using `is_known_column` to distinguish the header from a title row.
    pub fn with_known_columns(
        path: &Path,
        source: impl Read + 'r,
        is_known_column: ColumnFilter,
    ) -> Result<Self, FileError> {
        let (mut source, mut start) = (LineFeedReader::new(create_utf8_reader(source)), Vec::new());
        let sampled = source.by_ref().take(SAMPLE_BYTES).read_to_end(&mut start);
        sampled.map_err(|error| FileError::from_io(path, "read", &error))?;
        let layout = CsvLayout::detect_layout(&start, is_known_column);
        let input: Box<dyn Read> = Box::new(Cursor::new(start).chain(source).chain(END_SENTINEL));
        let rows =
            build_csv_reader(input.take(MAX_ROW_BYTES), layout.separator).into_byte_records();
        let (header, header_cell_count, skipped) = Default::default();
        let (path, separator) = (path.into(), layout.separator);
        let mut table = Self { path, header, header_cell_count, separator, skipped, rows };
        table.read_header(&layout)?;
        Ok(table)
    }

    /// Returns the non-empty lines skipped so far.
    pub fn get_skipped_lines(&self) -> &[SkippedLines] {
        &self.skipped
    }

    pub fn record_skip(&mut self, reason: SkipReason, line: usize) {
        SkippedLines::record_line(&mut self.skipped, &self.path, reason, line);
    }

    fn read_header(&mut self, layout: &CsvLayout) -> Result<(), FileError> {
        let mut last_title_line = None;
        for _ in 0..layout.title_count {
            let Some((row, _)) = self.read_row()? else { break };
            if is_code_fence(&row) {
                self.record_skip(SkipReason::CodeFence, row.line);
            } else if !row.cells[0].starts_with("sep=") {
                self.record_skip(SkipReason::Title, row.line);
                last_title_line = Some(row.line);
            }
        }
        let (header, cell_count) = self.read_row()?.ok_or_else(|| {
            FileError::new(&self.path, "expected a CSV header row, but the file is empty")
        })?;
        if let Some(line) =
            last_title_line.filter(|it| !layout.is_confirmed && it + 1 == header.line)
        {
            let message = format!("line {line} may be a title, or a header with unnamed columns");
            let fix = "name every column, or put an empty line below the title";
            return Err(FileError::new(&self.path, message).with_fix(fix.to_owned()));
        }
        self.header = header.cells.iter().map(|name| name.trim().to_owned()).collect();
        self.header_cell_count = cell_count;
        Ok(())
    }

    /// Reads the next non-empty row, with its cell count including trailing empty cells.
    fn read_row(&mut self) -> Result<Option<(CsvRow, usize)>, FileError> {
        loop {
            self.rows.reader_mut().get_mut().set_limit(MAX_ROW_BYTES);
            let record = match self.rows.next() {
                // `MAX_ROW_BYTES` of empty lines must not be treated as the end of the file.
                None if self.rows.reader().get_ref().limit() == 0 => Ok(ByteRecord::new()),
                None => return Ok(None),
                Some(record) => record,
            };
            let record =
                record.map_err(|error| FileError::from_io(&self.path, "read", &error.into()))?;
            let cell_count = record.len();
            let row = self.parse_row(record)?;
            let is_empty = row.cells.iter().all(|cell| cell.trim_ascii().is_empty());
            if !is_empty && row.cells[0].as_bytes() != &END_SENTINEL[1..] {
                return Ok(Some((row, cell_count)));
            }
        }
    }

    /// Returns the line number where `record` starts. It is computed from the record's end, since
    /// the reported start position includes preceding empty lines.
    fn get_start_line(&self, record: &ByteRecord) -> usize {
        let inner_count = record.as_slice().iter().filter(|byte| **byte == b'\n').count();
        let is_unterminated =
            record.as_slice().ends_with(END_SENTINEL) || self.rows.reader().get_ref().limit() == 0;
        let end_line = self.rows.reader().position().line() as usize;
        end_line.saturating_sub(inner_count + usize::from(!is_unterminated))
    }

    /// Returns the trimmed column names.
    pub fn header(&self) -> &[String] {
        &self.header
    }

    /// Returns the detected separator. A file that uses `;` usually has decimal commas.
    pub fn separator(&self) -> char {
        self.separator.into()
    }

    fn is_header(&self, row: &CsvRow) -> bool {
        row.cells.iter().map(|cell| cell.trim_start_matches('\u{feff}').trim()).eq(&self.header)
    }

    fn parse_row(&self, record: ByteRecord) -> Result<CsvRow, FileError> {
        let (line, width) = (self.get_start_line(&record), count_used_cells(&record));
        if self.rows.reader().get_ref().limit() == 0 {
            let message =
                format!("the row at line {line} exceeds the limit of {} MiB", MAX_ROW_BYTES >> 20);
            return Err(FileError::new(&self.path, message)
                .with_fix("check for an unterminated quoted field".to_owned()));
        }
        if width > MAX_COLUMNS {
            let message =
                format!("line {line} exceeds the limit of {MAX_COLUMNS} columns: found {width}");
            return Err(FileError::new(&self.path, message));
        }
        if record.as_slice().ends_with(END_SENTINEL) {
            let unclosed =
                FileError::new(&self.path, format!("unterminated quoted field on line {line}"));
            return Err(unclosed.with_fix(
                "close the quote, and escape a quote inside a cell by doubling it".to_owned(),
            ));
        }
        let record = StringRecord::from_byte_record(record).map_err(|_| {
            FileError::new(&self.path, format!("line {line} is not UTF-8 text"))
                .with_fix("save the file as CSV UTF-8".to_owned())
        })?;
        let mut cells: Vec<_> =
            record.iter().take(width.max(self.header.len())).map(str::to_owned).collect();
        cells.resize(width.max(self.header.len()), String::new());
        Ok(CsvRow { line, cells })
    }
}

impl Iterator for CsvReader<'_> {
    type Item = Result<CsvRow, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (mut row, cell_count) = match self.read_row().transpose()? {
                Ok(row) => row,
                Err(error) => return Some(Err(error)),
            };
            if row.cells[0] == "```" && is_code_fence(&row) {
                self.record_skip(SkipReason::CodeFence, row.line);
            } else if self.header.len() > 1 && self.is_header(&row) {
                // Concatenated exports each repeat the header.
                self.record_skip(SkipReason::RepeatedHeader, row.line);
            } else {
                if row.cells.len() > self.header.len() && cell_count <= self.header_cell_count {
                    self.record_skip(SkipReason::UnnamedColumn, row.line);
                    row.cells.truncate(self.header.len());
                }
                return Some(Ok(row));
            }
        }
    }
}

fn is_code_fence(row: &CsvRow) -> bool {
    row.cells[0].starts_with("```") && row.cells[1..].iter().all(String::is_empty)
}
