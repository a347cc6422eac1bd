//! Reads a CSV log by converting each row to the equivalent JSON record.

use std::{io::Read, path::Path};

use heck::ToSnakeCase;
use serde_json::Value;

use super::{
    LogReader, LogSkipReason, flat,
    record::{RawJson, RawObject, is_json},
};
use crate::{
    file::{CsvReader, FileError, SkipReason},
    json,
    profile::FieldMapping,
};

pub fn read_table(path: &Path, source: impl Read, reader: &mut LogReader) -> Result<(), FileError> {
    let is_known_column = |name: &str| {
        let name = normalize_column(name, reader.mapping);
        ["method", "url"].contains(&name.as_str())
            || validate_header(path, &[name], reader.mapping).is_ok()
    };
    let mut table = CsvReader::with_known_columns(path, source, &is_known_column)?;
    let columns: Vec<_> =
        table.header().iter().map(|name| normalize_column(name, reader.mapping)).collect();
    let has_decimal_commas = table.separator() == ';';
    validate_header(path, &columns, reader.mapping)?;
    for row in &mut table {
        let row = row?;
        reader.collector.position.line = row.line;
        if row.cells.len() > columns.len() {
            reader.collector.record_skip(LogSkipReason::TooManyCells);
            continue;
        }
        let cells: Vec<_> =
            row.cells.iter().map(|c| cell_to_json(c.trim(), has_decimal_commas)).collect();
        let fields = columns.iter().zip(&cells).filter(|(_, cell)| !cell.is_empty());
        reader.read_record(
            &RawObject(fields.map(|(name, cell)| (name.into(), RawJson(cell))).collect()),
            0,
        );
    }
    for skipped in
        table.get_skipped_lines().iter().filter(|it| it.reason != SkipReason::UnnamedColumn)
    {
        reader.collector.position.line = skipped.lines.first().copied().unwrap_or_default();
        (0..skipped.count).for_each(|_| reader.collector.record_skip(LogSkipReason::Heading));
    }
    Ok(())
}

/// Converts `name` to snake case (`Latency (ms)` to `latency_ms`), or to the spelling in
/// `mapping`.
fn normalize_column(name: &str, mapping: &FieldMapping) -> String {
    let (snake_case, mapped) = (name.to_snake_case(), json::to_value(mapping));
    let mut custom_key =
        json::collect_leaves(&mapped).into_iter().filter_map(|(_, custom_key)| custom_key.as_str());
    custom_key
        .find(|custom_key| custom_key.to_snake_case() == snake_case)
        .map_or(snake_case, str::to_owned)
}

/// Checks that `columns` has a tool column. The error omits `columns`, which may be a data row.
fn validate_header(
    path: &Path,
    columns: &[String],
    mapping: &FieldMapping,
) -> Result<(), FileError> {
    let header = RawObject(columns.iter().map(|name| (name.into(), RawJson("\"\""))).collect());
    let first_step = mapping.tool.as_deref().and_then(|custom_key| custom_key.split('.').next());
    let named = header.get_first(&["name", first_step.unwrap_or("name")]).is_some();
    if named
        || flat::parse_tool_target(&header, mapping)
            .or_else(|| flat::parse_http_target(&header))
            .is_some()
    {
        return Ok(());
    }
    Err(FileError::new(
        path,
        "unsupported log format: expected JSON, or a CSV file with a `tool` column",
    )
    .with_fix("if the column has another name, pass --field tool=NAME".to_owned()))
}

fn cell_to_json(cell: &str, has_decimal_commas: bool) -> String {
    let grouped =
        cell.contains(['\u{a0}', '\u{202f}']).then(|| cell.replace(['\u{a0}', '\u{202f}'], ""));
    let is_digits =
        |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit() || b",.".contains(&byte));
    let cell = grouped.as_deref().filter(is_digits).unwrap_or(cell);
    let is_numeric = is_digits(&cell);
    let number = match (is_numeric && cell.contains(','), has_decimal_commas) {
        (true, true) => cell.replace('.', "").replace(',', "."),
        (true, false) if cell.split([',', '.']).nth(1).is_some_and(|group| group.len() == 3) => {
            cell.replace(',', "")
        }
        (true, false) => cell.replace(',', "."),
        (false, _) => cell.to_owned(),
    };
    if cell.is_empty() || is_json(&number) { number } else { Value::from(cell).to_string() }
}
