//! The lines of a CSV file or sheet that were not read as data, so that each can be reported.

use std::{fmt, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_LISTED_LINES: usize = 10;

/// The reason that a line, or a part of a line, was skipped.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SkipReason {
    Title,
    RepeatedHeader,
    CodeFence,
    Total,
    UnnamedColumn,
}

/// The lines of one file that were skipped for one reason.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SkippedLines {
    /// The file's name, without its directory.
    pub file: String,
    pub reason: SkipReason,
    pub count: u64,
    /// The first 10 line numbers, counting from 1.
    pub lines: Vec<usize>,
}

impl SkippedLines {
    pub(super) fn record_line(
        entries: &mut Vec<Self>,
        path: &Path,
        reason: SkipReason,
        line: usize,
    ) {
        let Some(entry) = entries.iter_mut().find(|entry| entry.reason == reason) else {
            let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            return entries.push(Self { file, reason, count: 1, lines: vec![line] });
        };
        entry.count += 1;
        if entry.lines.len() < MAX_LISTED_LINES {
            entry.lines.push(line);
        }
    }
}

impl fmt::Display for SkippedLines {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let content = match self.reason {
            SkipReason::Title => "a title above the header",
            SkipReason::RepeatedHeader => "a repeated header",
            SkipReason::CodeFence => "a Markdown code fence",
            SkipReason::Total => "a total row",
            SkipReason::UnnamedColumn => "the cells after the last named column",
        };
        let lines: Vec<_> = self.lines.iter().map(usize::to_string).collect();
        let noun = if self.count == 1 { "line" } else { "lines" };
        write!(f, "{}: skipped {content} on {noun} {}", self.file, lines.join(", "))?;
        match self.count - lines.len() as u64 {
            0 => Ok(()),
            unlisted_count => write!(f, " and {unlisted_count} more"),
        }
    }
}
