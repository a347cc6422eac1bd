//! Detects spreadsheet rows that are not test cases: a second header, and totals.

use crate::file::CsvRow;

/// The number of rows that are sampled to infer a column's content type.
pub const SAMPLE_ROWS: usize = 20;
const TOTAL_LABELS: [&str; 10] = [
    "total",
    "totals",
    "grand total",
    "subtotal",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "合計",
    "合计",
];
/// Summary row labels that are also plausible test case names, so such a row is never skipped.
const AGGREGATE_LABELS: [&str; 2] = ["sum", "average"];

/// Whether `first` has units or further column names in columns where all `others` are numeric.
pub fn is_second_header(header: &[String], first: &CsvRow, others: &[&CsvRow]) -> bool {
    let has_digit = |cell: &str| cell.contains(|c: char| c.is_ascii_digit());
    let is_numeric = |cell: &str| has_digit(cell) && !cell.contains(char::is_alphabetic);
    let is_numeric_column =
        |column: &usize| others.iter().all(|row| is_numeric(&row.cells[*column]));
    let filled = (0..header.len()).filter(|column| !first.cells[*column].trim().is_empty());
    let text_cell_count = filled.clone().filter(is_numeric_column).count();
    let starts_empty = first.cells[0].trim().is_empty();
    let names_a_column = filled.clone().any(|column| header[column].is_empty());
    others.len() >= 2
        && !first.cells.iter().any(|cell| has_digit(cell))
        && (text_cell_count >= 2 || starts_empty && (text_cell_count == 1 || names_a_column))
}

/// A row's classification, based on the rows above it.
pub enum RowKind {
    Case,
    Total,
    /// The row is labelled as a total, but may be a test case.
    Ambiguous,
}

/// The running sum of each column.
#[derive(Default)]
pub struct ColumnSums {
    columns: Vec<ColumnSum>,
    rows: usize,
}

#[derive(Default, Clone)]
struct ColumnSum {
    sum: f64,
    filled_count: usize,
}

impl ColumnSums {
    pub fn add_row(&mut self, row: &CsvRow) -> RowKind {
        self.columns.resize(self.columns.len().max(row.cells.len()), ColumnSum::default());
        let kind = self.classify_row(row);
        if matches!(kind, RowKind::Case) {
            self.rows += 1;
            for (column, cell) in self.columns.iter_mut().zip(&row.cells) {
                column.sum += parse_number(cell).unwrap_or_default();
                column.filled_count += usize::from(!cell.trim().is_empty());
            }
        }
        kind
    }

    /// Returns `Total` if `row` has a total label, contains a column sum, and is empty in a column
    /// that every test case fills. A labelled row that meets only one of the last two conditions is
    /// `Ambiguous`.
    fn classify_row(&self, row: &CsvRow) -> RowKind {
        let mut cells = row.cells.iter().map(|cell| cell.trim()).zip(&self.columns);
        let mut filled = cells.clone().filter(|(cell, _)| !cell.is_empty());
        let label = filled.next().map_or("", |(cell, _)| cell.trim_end_matches(':'));
        let is_one_of = |labels: &[&str]| labels.iter().any(|it| it.eq_ignore_ascii_case(label));
        if self.rows < 2 || !is_one_of(&TOTAL_LABELS) && !is_one_of(&AGGREGATE_LABELS) {
            return RowKind::Case;
        }
        let numbers = filled.map(|(cell, column)| Some((parse_number(cell)?, column.sum)));
        let Some(numbers) = numbers.collect::<Option<Vec<_>>>() else { return RowKind::Case };
        let has_sum =
            numbers.iter().any(|(value, sum)| *value != 0.0 && (value - sum).abs() < 0.005);
        let is_incomplete =
            cells.any(|(cell, column)| cell.is_empty() && column.filled_count == self.rows);
        match (has_sum, is_incomplete) {
            (true, true) if is_one_of(&TOTAL_LABELS) => RowKind::Total,
            (false, false) => RowKind::Case,
            _ => RowKind::Ambiguous,
        }
    }
}

/// Parses `cell` as a number. The result is only compared with a sum, so a misinterpreted decimal
/// mark does not affect cell values.
fn parse_number(cell: &str) -> Option<f64> {
    if cell.len() > 32 || cell.contains(char::is_alphabetic) {
        return None;
    }
    let (whole, fraction) = (cell.rsplit_once([',', '.']))
        .filter(|(_, fraction)| fraction.bytes().filter(u8::is_ascii_digit).count() != 3)
        .unwrap_or((cell, ""));
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit() && c != '-', "");
    format!("{}.{}", digits(whole), digits(fraction)).parse().ok()
}
