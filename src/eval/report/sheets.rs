//! Writes results as CSV or XLSX, with every cell as text so that none is evaluated as a formula.

use std::io::{self, Write};

use indexmap::IndexSet;
use rust_xlsxwriter::{Format, Workbook};

use super::ResultReport;
use crate::{eval::RowResult, json};

/// The maximum length of a workbook cell.
const MAX_CELL_CHARS: usize = 32_767;
const TRUNCATION_MARKER: &str = " [truncated]";

pub fn write_csv(report: ResultReport, writer: &mut dyn Write) -> io::Result<()> {
    // Without a byte order mark, Excel decodes UTF-8 with the local code page.
    writer.write_all("\u{feff}".as_bytes())?;
    let mut csv_writer = csv::Writer::from_writer(writer);
    for_each_line(report, |cells| {
        Ok(csv_writer.write_record(cells.into_iter().map(escape_formula))?)
    })?;
    csv_writer.flush()
}

pub fn write_xlsx(report: ResultReport, writer: &mut (dyn Write + Send)) -> io::Result<()> {
    let (mut workbook, mut row) = (Workbook::new(), 0);
    let sheet = workbook.add_worksheet();
    sheet
        .set_freeze_panes(1, 0)
        .and_then(|sheet| sheet.set_row_format(0, &Format::new().set_bold()))
        .map_err(io::Error::other)?;
    for_each_line(report, |cells| {
        for (column, text) in (0..).zip(cells) {
            sheet.write_string(row, column, truncate_cell(text)).map_err(io::Error::other)?;
        }
        row += 1;
        Ok(())
    })?;
    workbook.save_to_writer(writer).map_err(io::Error::other)
}

fn truncate_cell(text: String) -> String {
    if text.chars().count() <= MAX_CELL_CHARS {
        return text;
    }
    text.chars().take(MAX_CELL_CHARS - TRUNCATION_MARKER.len()).collect::<String>()
        + TRUNCATION_MARKER
}

/// Prefixes a formula-like `text` with a quote, so that a spreadsheet treats the CSV cell as text.
fn escape_formula(text: String) -> String {
    let is_formula =
        text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
            && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text }
}

/// Passes the header to `write_line`, then each row's verdict, inputs and cells.
fn for_each_line(
    report: ResultReport,
    mut write_line: impl FnMut(Vec<String>) -> io::Result<()>,
) -> io::Result<()> {
    let (mut inputs, mut cells, mut runs) = (IndexSet::new(), IndexSet::new(), IndexSet::new());
    for row in report.iter_rows() {
        let (_, row) = row?;
        let fields = row
            .input
            .into_iter()
            .filter(|(name, value)| name != "id" || json::to_text(value) != row.id);
        inputs.extend(fields.map(|(name, _)| name));
        runs.extend(
            row.cells.iter().filter(|(_, cell)| cell.run.is_some()).map(|(name, _)| name.clone()),
        );
        cells.extend(row.cells.into_keys());
    }
    let fixed_columns = ["table", "id", "repeat", "verdict", "reason"].map(str::to_owned);
    let heading = |name: &String| match fixed_columns.contains(name) || cells.contains(name) {
        true => format!("row.{name}"),
        false => name.clone(),
    };
    write_line(
        fixed_columns
            .clone()
            .into_iter()
            .chain(inputs.iter().map(heading))
            .chain(cells.clone())
            .chain(runs.iter().map(|name| format!("{name} run")))
            .collect(),
    )?;
    for row in report.iter_rows() {
        let (job, row) = row?;
        let RowResult { id, repeat, reason, input, .. } = &row;
        let fixed_columns = [
            job.name(),
            id,
            &repeat.to_string(),
            row.get_verdict_name(),
            reason.as_deref().unwrap_or_default(),
        ]
        .map(str::to_owned);
        let input_values = inputs.iter().map(|name| input.get(name).map(json::to_text));
        let cell_values = cells.iter().map(|name| row.cells.get(name).map(|cell| cell.to_text()));
        let run_ids = runs.iter().map(|name| row.cells.get(name)?.run.clone());
        write_line(
            fixed_columns
                .into_iter()
                .chain(
                    input_values.chain(cell_values).chain(run_ids).map(Option::unwrap_or_default),
                )
                .collect(),
        )?;
    }
    Ok(())
}
