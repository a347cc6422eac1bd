//! Rejects a column in which `.` may be a thousands separator, since `1.234` would be parsed as a
//! fraction.

use std::{collections::HashMap, path::Path};

use crate::{
    eval::numeral::{has_ambiguous_point, has_decimal_comma},
    file::{CsvRow, FileError},
};

/// Maps a column index to two line numbers: the first decimal comma, and the first ambiguous number
/// such as `1.234`.
#[derive(Default)]
pub struct DecimalMarkTracker(HashMap<usize, [Option<usize>; 2]>);

impl DecimalMarkTracker {
    pub fn check_row(&mut self, path: &Path, row: &CsvRow) -> Result<(), FileError> {
        for (column, cell) in row.cells.iter().enumerate() {
            let matches = [has_decimal_comma, has_ambiguous_point].map(|test| test(cell.trim()));
            let Some(index) = matches.iter().position(|is_match| *is_match) else { continue };
            let lines = self.0.entry(column).or_default();
            lines[index].get_or_insert(row.line);
            if let [Some(comma_line), Some(point_line)] = lines {
                let message = format!(
                    "column {} has a decimal comma on line {comma_line}, so the `.` in its number \
                     on line {point_line} is ambiguous",
                    column + 1
                );
                return Err(FileError::new(path, message)
                    .with_fix("save the numbers without thousands separators".to_owned()));
            }
        }
        Ok(())
    }
}
