//! Detects a CSV file's separator and header row from a sample of its first bytes.

use std::io::Read;

use csv::ByteRecord;

const SEPARATORS: [u8; 4] = *b"|\t;,";
/// The separator for a single-column file, whose lines are never split.
const NO_SEPARATOR: u8 = 0x1f;
const SAMPLE_ROWS: usize = 50;

/// Whether a string is the name of a column that the caller reads.
pub type ColumnFilter<'f> = &'f dyn Fn(&str) -> bool;

pub(super) struct CsvLayout {
    pub separator: u8,
    /// The number of non-empty rows above the header.
    pub title_count: usize,
    /// Whether the header row has more known column names than any preceding row.
    pub is_confirmed: bool,
}

impl CsvLayout {
    /// Detects the layout from the bytes in `start`. `is_known_column` distinguishes a header with
    /// few names from a title row.
    pub fn detect_layout(start: &[u8], is_known_column: ColumnFilter) -> Self {
        let separator = detect_separator(start);
        let rows = parse_sample_rows(start, separator);
        let is_known =
            |cell: &&[u8]| str::from_utf8(cell).is_ok_and(|it| is_known_column(it.trim()));
        let max_title_count = count_title_rows(&rows);
        let counts =
            rows.iter().take(max_title_count + 1).map(|row| row.iter().filter(is_known).count());
        let counts: Vec<_> = counts.collect();
        let highest = counts.iter().copied().max().unwrap_or_default();
        let best: Vec<_> = (0..counts.len()).filter(|index| counts[*index] == highest).collect();
        let [title_count] = best[..] else {
            return Self { separator, title_count: max_title_count, is_confirmed: false };
        };
        let is_single_column = title_count < max_title_count && rows[title_count].len() == 1;
        let separator = if is_single_column { NO_SEPARATOR } else { separator };
        Self { separator, title_count, is_confirmed: true }
    }
}

pub(super) fn build_csv_reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).from_reader(source)
}

fn detect_separator(start: &[u8]) -> u8 {
    let ranked = SEPARATORS
        .map(|separator| (score_consistency(&parse_sample_rows(start, separator)), separator));
    match ranked.into_iter().max_by_key(|(score, _)| *score) {
        Some(((_, 1..), separator)) => separator,
        _ if parse_sample_rows(start, b',').first().is_some_and(|header| header.len() > 1) => b',',
        _ => NO_SEPARATOR,
    }
}

fn parse_sample_rows(start: &[u8], separator: u8) -> Vec<ByteRecord> {
    let rows = build_csv_reader(start, separator).into_byte_records().flatten();
    rows.filter(|row| count_used_cells(row) > 0).take(SAMPLE_ROWS).collect()
}

/// Returns the number of cells up to and including the last non-empty one.
pub(super) fn count_used_cells(row: &ByteRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim_ascii().is_empty()).count()
}

/// Scores a separator as `(all_rows_match_header_length, matching_cell_count)`. The correct
/// separator leaves no quote character in a column name.
fn score_consistency(rows: &[ByteRecord]) -> (bool, usize) {
    let table = &rows[count_title_rows(rows)..];
    // After the first line, `Hi, there` is a sentence in a single column rather than a header.
    let is_prose = |row: &ByteRecord| {
        table.len() < rows.len() && row.iter().skip(1).all(|cell| cell.starts_with(b" "))
    };
    let is_header =
        |row: &&ByteRecord| row.len() > 1 && !row.as_slice().contains(&b'"') && !is_prose(row);
    table.first().filter(is_header).map_or((false, 0), |header| {
        let matching_count = table.iter().filter(|row| row.len() == header.len()).count();
        (matching_count == rows.len(), matching_count * header.len())
    })
}

/// Counts leading title rows, such as Excel's `sep=;`. A title row has at most half the typical
/// number of cells.
fn count_title_rows(rows: &[ByteRecord]) -> usize {
    let mut widths: Vec<_> = rows.iter().map(count_used_cells).collect();
    widths.sort_unstable();
    let typical_width = widths.get(widths.len() * 3 / 4).copied().unwrap_or_default();
    let title_count =
        rows.iter().take_while(|row| count_used_cells(row) * 2 <= typical_width).count();
    title_count
        + usize::from(
            matches!(&rows[title_count..], [row, next, _, ..] if is_group_heading_row(row, next)),
        )
}

/// Whether `row` contains only group headings (merged cells) for the column names in `next`.
fn is_group_heading_row(row: &ByteRecord, next: &ByteRecord) -> bool {
    let is_name = |cell: &[u8]| cell.trim_ascii().first().is_some_and(|b| !b.is_ascii_digit());
    let heading_count = row.iter().filter(|cell| !cell.trim_ascii().is_empty()).count();
    let names = next.iter().take(count_used_cells(next));
    count_used_cells(next) >= heading_count + 2
        && heading_count * 2 <= count_used_cells(next)
        && names.into_iter().all(is_name)
}
