//! Converts the rows of a CSV file or sheet to test cases, keyed by column name.

use std::{
    collections::{HashSet, VecDeque},
    path::Path,
};

use super::{
    decimal_marks::DecimalMarkTracker,
    row_classifier::{self, ColumnSums, RowKind},
};
use crate::{
    file::{CsvReader, CsvRow, FileError, SkipReason, SkippedLines},
    json::Object,
};

pub struct CaseReader<'a> {
    path: &'a Path,
    table: CsvReader<'a>,
    /// The rows that were read ahead to detect a second header.
    buffered: VecDeque<Result<CsvRow, FileError>>,
    sums: ColumnSums,
    decimal_marks: DecimalMarkTracker,
}

impl<'a> CaseReader<'a> {
    pub fn new(path: &'a Path, mut table: CsvReader<'a>) -> Result<Self, FileError> {
        let mut seen = HashSet::new();
        if let Some(name) = table.header().iter().find(|it| !it.is_empty() && !seen.insert(*it)) {
            return Err(FileError::new(path, format!("two columns are named `{name}`")));
        }
        let mut buffered = VecDeque::new();
        // A row that fails to parse may be unterminated, so read-ahead stops at that row.
        while buffered.len() < row_classifier::SAMPLE_ROWS
            && buffered.back().is_none_or(Result::is_ok)
        {
            let Some(row) = table.next() else { break };
            buffered.push_back(row);
        }
        if let [first, others @ ..] = &buffered.iter().flatten().collect::<Vec<_>>()[..]
            && row_classifier::is_second_header(table.header(), first, others)
        {
            let kind = "a second header or a row of units";
            return Err(build_ambiguity_error(
                path,
                first.line,
                kind,
                "move it below another test case",
            ));
        }
        let (sums, decimal_marks) = Default::default();
        Ok(Self { path, table, buffered, sums, decimal_marks })
    }

    pub fn get_skipped_lines(&self) -> &[SkippedLines] {
        self.table.get_skipped_lines()
    }

    /// Converts `row` to a test case. Returns `None` for a total row.
    fn convert_row(&mut self, row: CsvRow) -> Result<Option<Object>, FileError> {
        match self.sums.add_row(&row) {
            RowKind::Case => {
                self.decimal_marks.check_row(self.path, &row)?;
                self.key_cells_by_header(row).map(Some)
            }
            RowKind::Total => {
                self.table.record_skip(SkipReason::Total, row.line);
                Ok(None)
            }
            RowKind::Ambiguous => Err(build_ambiguity_error(
                self.path,
                row.line,
                "a total",
                "move it directly below the header",
            )),
        }
    }

    fn key_cells_by_header(&self, CsvRow { line, cells }: CsvRow) -> Result<Object, FileError> {
        let header = self.table.header();
        if cells.len() > header.len() {
            let (actual, expected) = (cells.len(), header.len());
            let message = format!("line {line} has {actual} cells, and the header has {expected}");
            let fix = "name every column, and quote each cell that contains the delimiter";
            return Err(FileError::new(self.path, message).with_fix(fix.to_owned()));
        }
        let named = header.iter().zip(cells).filter(|(name, _)| !name.is_empty());
        Ok(named.map(|(name, text)| (name.clone(), text.trim().into())).collect())
    }
}

impl Iterator for CaseReader<'_> {
    type Item = Result<Object, FileError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let row = self.buffered.pop_front().or_else(|| self.table.next())?;
            let case = row.map_err(suggest_encoding).and_then(|row| self.convert_row(row));
            if let Some(case) = case.transpose() {
                return Some(case);
            }
        }
    }
}

pub fn suggest_encoding(mut error: FileError) -> FileError {
    if let Some(fix) = error.fix.as_mut().filter(|fix| fix.contains("UTF-8")) {
        fix.push_str(", or set the table's `encoding`, such as windows-1252");
    }
    error
}

fn build_ambiguity_error(path: &Path, line: usize, kind: &str, fix: &str) -> FileError {
    FileError::new(
        path,
        format!("line {line} looks like {kind}; delete it, or if it is a test case, {fix}"),
    )
}
