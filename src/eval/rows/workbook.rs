//! Reads one sheet of a workbook, with each cell formatted as the spreadsheet displays it.

use std::{
    fs::File,
    io::{self, BufReader, Read},
    path::Path,
};

use calamine::{Data, DataRef, Reader, Sheet, SheetVisible, Xlsx, XlsxError, open_workbook};

use crate::file::{FileError, suggest_name};

/// The number of cells that are sampled to detect whether a sheet has more than one column.
const SAMPLE_CELLS: usize = 1000;
const MAX_SHEET_BYTES: usize = 256 << 20;
/// The uncompressed size limit is this multiple of the file size, clamped to `UNCOMPRESSED_BYTES`.
const MAX_COMPRESSION_RATIO: u64 = 200;
const UNCOMPRESSED_BYTES: (u64, u64) = (16 << 20, 1 << 30);

/// Converts the sheet to CSV, so that the CSV reader handles titles and empty rows for both
/// formats.
pub fn read_sheet_as_csv(path: &Path, sheet: Option<&str>) -> Result<Vec<u8>, FileError> {
    let to_file_error = |error| match error {
        XlsxError::Io(error) => FileError::from_io(path, "read", &error),
        other => FileError::new(path, format!("the XLSX workbook cannot be read: {other}")),
    };
    check_uncompressed_size(path)?;
    let mut workbook: Xlsx<_> = open_workbook(path).map_err(to_file_error)?;
    let sheets = workbook.sheets_metadata().to_vec();
    let selected = sheets.iter().find(|candidate| {
        sheet.map_or(candidate.visible == SheetVisible::Visible, |name| candidate.name == name)
    });
    let Some(selected) = selected else {
        let name = sheet.unwrap_or_default();
        return Err(FileError::new(path, format!("the workbook has no sheet named `{name}`"))
            .with_fix(suggest_name(name, sheets.iter().map(|candidate| &*candidate.name))));
    };
    let mut cells = workbook.worksheet_cells_reader(&selected.name).map_err(to_file_error)?;
    let (mut csv, mut last, mut is_wide) = (Vec::new(), (0, 0), false);
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(to_file_error)? {
        let format = cells.styles().get(style).and_then(|style| style.number_format.as_ref());
        let text = format_cell(
            cell.get_value().clone().into(),
            format.map_or("", |format| &format.format_code),
        );
        let (row, column) = cell.get_position();
        if text.is_empty() {
            continue;
        }
        is_wide |= row == last.0 && !csv.is_empty();
        if row > last.0 {
            csv.extend(std::iter::repeat_n(b'\n', (row - last.0) as usize));
            last.1 = 0;
        }
        csv.extend(std::iter::repeat_n(b',', column.saturating_sub(last.1) as usize));
        csv.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
        last = (row, column);
        if csv.len() > MAX_SHEET_BYTES {
            return Err(FileError::new(
                path,
                format!(
                    "sheet `{}` exceeds the size limit of {} MiB",
                    selected.name,
                    MAX_SHEET_BYTES >> 20
                ),
            ));
        }
    }
    drop(cells);
    let has_table = |other: &&Sheet| {
        let Ok(mut cells) = workbook.worksheet_cells_reader(&other.name) else { return false };
        let cells = std::iter::from_fn(|| cells.next_cell().ok()?).take(SAMPLE_CELLS);
        let filled = cells.filter(|cell| *cell.get_value() != DataRef::Empty);
        let rows: Vec<_> = filled.map(|cell| cell.get_position().0).collect();
        rows.array_windows().any(|[row, next]| row == next)
    };
    let others =
        sheets.iter().filter(|candidate| candidate.visible == SheetVisible::Visible).skip(1);
    match others.filter(|_| sheet.is_none() && !is_wide).find(has_table) {
        Some(table) => Err(FileError::new(
            path,
            format!("sheet `{}` has one column and may be only a cover sheet", selected.name),
        )
        .with_fix(format!("set the table's `sheet`, such as {}", table.name))),
        None => Ok(csv),
    }
}

/// Returns an error if the archive at `path` exceeds the uncompressed size limit, since calamine
/// loads all shared strings and styles into memory.
fn check_uncompressed_size(path: &Path) -> Result<(), FileError> {
    let to_file_error = |error| FileError::from_io(path, "read", &error);
    let file = File::open(path).map_err(to_file_error)?;
    let size = file.metadata().map_err(to_file_error)?.len();
    let max_bytes = size
        .saturating_mul(MAX_COMPRESSION_RATIO)
        .clamp(UNCOMPRESSED_BYTES.0, UNCOMPRESSED_BYTES.1);
    // calamine reports the error for a corrupt archive.
    let Ok(mut archive) = zip::ZipArchive::new(BufReader::new(file)) else { return Ok(()) };
    let mut remaining_bytes = max_bytes + 1;
    for index in 0..archive.len() {
        let Ok(mut part) = archive.by_index(index).map(|part| part.take(remaining_bytes)) else {
            continue;
        };
        io::copy(&mut part, &mut io::sink()).ok();
        remaining_bytes = part.limit();
    }
    if remaining_bytes > 0 {
        return Ok(());
    }
    let message =
        format!("the workbook's uncompressed size exceeds the limit of {} MiB", max_bytes >> 20);
    Err(FileError::new(path, message).with_fix("save the sheet as CSV".to_owned()))
}

fn format_cell(value: Data, format: &str) -> String {
    match value {
        Data::Float(number) => format_number(number, format),
        Data::DateTime(datetime) if datetime.is_datetime() => match datetime.to_ymd_hms_milli() {
            (_, _, _, hour, minute, second, _) if datetime.as_f64() < 1.0 => {
                format!("{hour:02}:{minute:02}:{second:02}")
            }
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
            }
        },
        other => other.to_string(),
    }
}

/// Formats `number` with the zero padding of `format`, such as `00000` or `#,##0.00`, without
/// rounding.
fn format_number(number: f64, format: &str) -> String {
    // A spreadsheet stores 15 significant digits; further digits are floating-point error.
    let digits = format!("{number:.14e}").parse().unwrap_or(number).abs().to_string();
    let pattern = format
        .split(';')
        .next()
        .filter(|pattern| !pattern.contains(['%', 'E', '/']))
        .unwrap_or_default();
    let pattern = pattern
        .rsplit(']')
        .find(|part| part.contains('0') && !part.contains('['))
        .or(pattern.split('[').next())
        .unwrap_or_default();
    let count_zeros = |part: &str| part.matches('0').count();
    let (width, decimals) =
        pattern.split_once('.').map_or((count_zeros(pattern), 0), |(whole, fraction)| {
            (count_zeros(whole), count_zeros(fraction))
        });
    let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
    let (sign, point) = (
        if number < 0.0 { "-" } else { "" },
        if fraction.is_empty() && decimals == 0 { "" } else { "." },
    );
    format!("{sign}{whole:0>width$}{point}{fraction:0<decimals$}")
}
