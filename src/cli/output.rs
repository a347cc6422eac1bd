//! Prints data to stdout and diagnostics to stderr, with colour only on a terminal.

use std::{
    fmt::Display,
    io::{self, Write},
    sync::{Arc, OnceLock},
};

use anstyle::{AnsiColor, Style};
use comfy_table::{ContentArrangement, Table, presets};
use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use serde::Serialize;

use super::exit::{CliError, Exit};
use crate::{engine::Verdict, model::DownloadProgress};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();

static STDOUT_ERROR: OnceLock<io::Error> = OnceLock::new();

pub fn print_line(text: impl Display) {
    record_write_error(writeln!(anstream::stdout(), "{text}"));
}

pub fn print_json(value: &impl Serialize) {
    let text = serde_json::to_string_pretty(value).unwrap_or_default();
    record_write_error(writeln!(io::stdout(), "{text}"));
}

/// Stores the first write error without aborting the run. Ignores `BrokenPipe`, which occurs when
/// stdout is piped to `head`.
fn record_write_error(result: io::Result<()>) {
    if let Some(error) = result.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        STDOUT_ERROR.set(error).ok();
    }
}

/// Returns an error if a write to stdout failed, such as on a full disk.
pub fn check_stdout_error() -> Result<(), CliError> {
    let to_error =
        |error| Err(CliError::Failed(format!("cannot write the output to stdout: {error}")));
    STDOUT_ERROR.get().map_or(Ok(()), to_error)
}

pub fn print_note(text: impl Display) {
    writeln!(anstream::stderr(), "{text}").ok();
}

pub fn print_warning(text: impl Display) {
    print_note(format_args!("{} {}", apply_style(YELLOW, "warning:"), sanitize_text(text)));
}

pub fn print_error(error: &CliError) -> Exit {
    print_note(format_args!("{} {}", apply_style(RED, "error:"), sanitize_text(error)));
    error.to_exit_status()
}

/// Replaces control characters in untrusted `text`, so that a terminal does not interpret them.
pub fn sanitize_text(text: impl Display) -> String {
    text.to_string()
        .replace("\r\n", "\n")
        .replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

pub fn apply_style(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", sanitize_text(text))
}

pub fn format_verdict(verdict: Verdict) -> String {
    let style = match verdict {
        Verdict::Passed => GREEN,
        Verdict::Failed => RED,
        Verdict::Waiting | Verdict::NotGraded => YELLOW,
    };
    apply_style(style, verdict.as_str().replace('_', " "))
}

/// Formats `number` with the singular or plural of `noun`: "1 call", "2 calls".
pub fn format_count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Prints a borderless table with one row per line.
pub fn print_table<'h>(
    header: impl IntoIterator<Item = &'h str>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Disabled)
        .set_header(header.into_iter().map(sanitize_text));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(sanitize_text)));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    print_line(table.trim_fmt());
}

/// Returns a callback that draws a progress bar for the embedded model's download.
pub fn create_progress_callback() -> Arc<dyn Fn(DownloadProgress) + Send + Sync> {
    let active_bar: Mutex<Option<ProgressBar>> = Mutex::default();
    Arc::new(move |progress| match progress {
        DownloadProgress::Finished => {
            active_bar.lock().take().iter().for_each(ProgressBar::finish_and_clear)
        }
        DownloadProgress::Downloading { repository, bytes, total } => {
            let mut active_bar = active_bar.lock();
            let bar = active_bar.get_or_insert_with(|| {
                print_note(format_args!("Downloading {repository}, once."));
                let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes} {eta}");
                ProgressBar::new(total)
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
            });
            bar.set_length(total);
            bar.set_position(bytes);
        }
    })
}
