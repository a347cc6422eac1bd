//! Writes the totals and the rows that did not pass as Markdown, for a pull request or CI summary.

use std::io::{self, Write};

use super::{JobSummary, PassRate, ResultReport};
use crate::{engine::Verdict, eval::Job};

const MAX_ROWS: usize = 200;

pub fn write_markdown(report: ResultReport, writer: &mut dyn Write) -> io::Result<()> {
    for job in report.0 {
        let summary = job.compute_summary().map_err(io::Error::other)?;
        writeln!(writer, "## {}\n", escape_markdown(job.name()))?;
        write_rates(&summary, writer)?;
        write_unpassed_rows(
            job,
            (summary.rows.count_rows() - summary.rows.passed) as usize,
            writer,
        )?;
        writeln!(writer)?;
    }
    Ok(())
}

fn write_rates(summary: &JobSummary, writer: &mut dyn Write) -> io::Result<()> {
    writeln!(writer, "| | Passed | Failed | Not graded | Waiting | Pass rate |")?;
    writeln!(writer, "|---|--:|--:|--:|--:|---|")?;
    let columns = summary.columns.iter().map(|(name, rate)| (escape_markdown(name), rate));
    for (name, rate) in [("All".to_owned(), &summary.rows)].into_iter().chain(columns) {
        let PassRate { passed, failed, not_graded, waiting, .. } = rate;
        writeln!(writer, "| {name} | {passed} | {failed} | {not_graded} | {waiting} | {rate} |")?;
    }
    Ok(())
}

fn write_unpassed_rows(job: &Job, row_count: usize, writer: &mut dyn Write) -> io::Result<()> {
    if row_count > 0 {
        writeln!(writer, "\n| Row | Verdict | Reason |\n|---|---|---|")?;
    }
    let rows = job
        .iter_rows()
        .filter(|row| !row.as_ref().is_ok_and(|row| row.verdict == Some(Verdict::Passed)));
    for row in rows.take(MAX_ROWS) {
        let row = row.map_err(io::Error::other)?;
        let reason = escape_markdown(row.reason.as_deref().unwrap_or_default());
        writeln!(
            writer,
            "| {} | {} | {reason} |",
            escape_markdown(&row.format_label()),
            row.get_verdict_name()
        )?;
    }
    if row_count > MAX_ROWS {
        writeln!(writer, "\nAnd {} more.", row_count - MAX_ROWS)?;
    }
    Ok(())
}

/// Escapes Markdown syntax in `text`, and replaces control characters with spaces.
fn escape_markdown(text: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_control() => " ".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '#' | '&' | '~' | '$' | '@'
        | '!' => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
