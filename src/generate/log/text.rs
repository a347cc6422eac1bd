//! The call log as prompt text. It is append-only between compactions, to allow prompt caching.

use super::abbreviate::abbreviate_results;
use crate::text::truncate_middle;

const DEFAULT_BUDGET_BYTES: usize = 128 << 10;
const MIN_BUDGET_BYTES: usize = 2 << 10;
/// The size limit on unsummarised mutations, as a multiple of `budget`, which bounds memory use.
const MAX_BACKLOG_BUDGETS: usize = 32;

/// One line for each call, user message and clock change, kept within a byte budget.
#[derive(Debug)]
pub struct LogText {
    text: String,
    entries: Vec<LogTextEntry>,
    budget: usize,
    /// The length of `text` at which the next compaction runs.
    compaction_threshold: usize,
    entry_count: u64,
    dropped_read_count: u64,
    summary: String,
    overflowed: bool,
}

#[derive(Debug)]
struct LogTextEntry {
    number: u64,
    length: usize,
    /// The byte offset of the result in the line. Compaction truncates only results.
    result_offset: usize,
    is_read: bool,
}

impl LogText {
    pub fn new(budget: Option<usize>) -> Self {
        let budget = budget.unwrap_or(DEFAULT_BUDGET_BYTES).max(MIN_BUDGET_BYTES);
        let (text, entries, entry_count, dropped_read_count, summary, overflowed) =
            Default::default();
        Self {
            text,
            entries,
            budget,
            compaction_threshold: budget,
            entry_count,
            dropped_read_count,
            summary,
            overflowed,
        }
    }

    pub fn lines(&self) -> &str {
        &self.text
    }

    /// Returns [`Self::lines`] with repeated results replaced by references.
    pub fn format_for_prompt(&self) -> String {
        let mut remaining = self.text.as_str();
        abbreviate_results(self.entries.iter().map(|entry| {
            let line;
            (line, remaining) = remaining.split_at(entry.length);
            line[..line.len() - 1].split_at(entry.result_offset)
        }))
    }

    /// The model's summary of the entries that precede [`Self::lines`].
    pub fn summary(&self) -> &str {
        &self.summary
    }

    pub fn budget(&self) -> usize {
        self.budget
    }

    pub fn entry_count(&self) -> u64 {
        self.entry_count
    }

    pub fn dropped_read_count(&self) -> u64 {
        self.dropped_read_count
    }

    /// Appends `description` and `result` as one line. Compaction may drop it only if `is_read`.
    pub fn push(&mut self, description: &str, result: &str, is_read: bool) {
        self.entry_count += 1;
        if self.overflowed {
            return;
        }
        let start = self.text.len();
        self.text.push_str(&truncate_middle(description, self.budget / 4));
        let result_offset = self.text.len() - start;
        self.text.extend([&truncate_middle(result, self.budget / 2), "\n"]);
        let length = self.text.len() - start;
        self.entries.push(LogTextEntry {
            number: self.entry_count,
            length,
            result_offset,
            is_read,
        });
        if self.text.len() > self.compaction_threshold {
            self.compact_entries();
        }
    }

    /// Returns `(oldest_lines, last_entry_number)` to summarise, or `None` if `text` is within
    /// `budget`.
    pub fn find_lines_to_summarize(&self) -> Result<Option<(&str, u64)>, String> {
        if self.overflowed {
            let limit = self.budget.saturating_mul(MAX_BACKLOG_BUDGETS);
            return Err(format!(
                "the call log exceeds the limit of {limit} bytes of unsummarised mutations; declare \
                 `effect: read` on tools that only read, or raise `call_log_bytes`"
            ));
        }
        if self.text.len() <= self.budget {
            return Ok(None);
        }
        let (mut end, mut last_number) = (0, 0);
        for entry in &self.entries {
            if self.text.len() - end <= self.budget / 2 || end + entry.length > self.budget {
                break;
            }
            (end, last_number) = (end + entry.length, entry.number);
        }
        Ok(Some((&self.text[..end], last_number)))
    }

    /// Replaces the previous summary and the entries up to `last_number` with `summary`.
    pub fn apply_summary(&mut self, last_number: u64, summary: &str) {
        let count = self.entries.partition_point(|entry| entry.number <= last_number);
        let length: usize = self.entries.drain(..count).map(|entry| entry.length).sum();
        self.text.drain(..length);
        summary.clone_into(&mut self.summary);
        self.compaction_threshold = self.budget;
    }

    /// Shrinks `text` to half of `budget` if possible, so that the cached prefix rarely changes.
    fn compact_entries(&mut self) {
        let old_text = std::mem::take(&mut self.text);
        let mut remaining = old_text.as_str();
        for mut entry in std::mem::take(&mut self.entries) {
            let is_excess = self.text.len() + remaining.len() > self.budget / 2;
            let (line, rest) = remaining.split_at(entry.length);
            remaining = rest;
            if !is_excess || rest.len() < self.budget / 4 {
                self.text.push_str(line);
            } else if entry.is_read {
                self.dropped_read_count += 1;
                continue;
            } else {
                let (description, result) = line[..line.len() - 1].split_at(entry.result_offset);
                let result = truncate_middle(result, self.budget / 32);
                self.text.extend([description, &result, "\n"]);
                entry.length = description.len() + result.len() + 1;
            }
            self.entries.push(entry);
        }
        // A growth factor of 1.5 keeps total compaction cost linear when mutations fill the log.
        self.compaction_threshold = self.budget.max(self.text.len() * 3 / 2);
        if self.text.len() / MAX_BACKLOG_BUDGETS > self.budget {
            (self.text, self.entries, self.overflowed) = (String::new(), Vec::new(), true);
        }
    }
}
