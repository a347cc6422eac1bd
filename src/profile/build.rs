//! Builds profiles from logs.

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
    thread,
};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

use super::{
    DateWindow, FieldMapping, KeepCandidate, KeepCandidateKind, LogSkipReason, Profile,
    ProfileSettings,
    collect::{CallCollector, LogPosition},
    privacy::PrivacyRules,
    read::{LogReader, find_log_files, read_log},
};
use crate::{file::FileError, tool::Tool};

/// The maximum number of parser threads. More would only block on the file reader thread.
const MAX_THREADS: usize = 4;
/// How far in the future a call's timestamp may be, allowing for clock and time zone errors.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

/// The lower time bound of the calls that a build reads.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum TimeFilter {
    /// Includes only the calls of the last `window_days` days.
    #[default]
    Window,
    Time(Timestamp),
    AllTime,
}

/// A live call as a log record with the default field names, or a read error.
pub type LiveCall = Result<Value, FileError>;

/// The inputs of a profile build.
#[derive(Clone, Copy)]
pub struct ProfileBuilder<'b> {
    /// The tool definitions, possibly empty. HTTP requests are matched to their operations.
    pub tools: &'b [Tool],
    pub settings: &'b ProfileSettings,
    pub now: Timestamp,
    pub since: TimeFilter,
}

/// The profiles and diagnostics that a build produced.
#[derive(Debug, Clone, PartialEq)]
pub struct BuildOutput {
    /// The profiles, sorted by tool name.
    pub profiles: Vec<Profile>,
    pub skipped: Vec<SkipSummary>,
    /// The number of included calls that have no timestamp.
    pub undated: u64,
    /// The number of included calls that have no declared subject.
    pub without_subject: u64,
    pub candidates: Vec<KeepCandidate>,
}

/// The number of log records skipped for one `reason`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SkipSummary {
    pub reason: LogSkipReason,
    pub count: u64,
    /// The file and line of the first skipped record.
    pub first: String,
}

impl ProfileBuilder<'_> {
    /// Builds profiles from `sources`, which are files, directories or globs.
    pub fn build_from_logs(&self, sources: &[PathBuf]) -> Result<BuildOutput, FileError> {
        self.build_with_live_calls(sources, [])
    }

    /// Builds profiles from `sources` and from the project's live `calls`.
    pub fn build_with_live_calls(
        &self,
        sources: &[PathBuf],
        calls: impl IntoIterator<Item = LiveCall>,
    ) -> Result<BuildOutput, FileError> {
        let (logs, rules) =
            (list_log_files(sources)?, PrivacyRules::new(self.tools, self.settings));
        let collector = || CallCollector::new(&rules, self.tools, self.get_time_range());
        let threads =
            thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_THREADS));
        let mut readers: Vec<_> =
            (0..threads).map(|_| LogReader::new(&self.settings.fields, collector())).collect();
        for (log, path) in logs.iter().enumerate() {
            readers
                .iter_mut()
                .for_each(|reader| reader.collector.position = LogPosition { log, line: 0 });
            read_log(path, &mut readers)?;
        }
        let default_mapping = FieldMapping::default();
        let mut live = LogReader::new(&default_mapping, collector());
        live.collector.position.log = logs.len();
        calls
            .into_iter()
            .try_for_each(|call| call.map(|call| live.read_line(&call.to_string())))?;
        let mut merged = live.collector;
        readers.into_iter().for_each(|reader| merged.merge(reader.collector));
        Ok(self.finalize_profiles(merged, &rules, &logs))
    }

    /// Returns the earliest timestamp that is read, or `None` if there is no lower bound.
    pub fn get_window_start(&self) -> Option<Timestamp> {
        let window = SignedDuration::from_hours(i64::from(self.settings.window_days) * 24);
        match self.since {
            TimeFilter::Window => self.now.checked_sub(window).ok(),
            TimeFilter::Time(time) => Some(time),
            TimeFilter::AllTime => None,
        }
    }

    fn get_time_range(&self) -> Option<RangeInclusive<Timestamp>> {
        Some(self.get_window_start()?..=self.now.checked_add(MAX_CLOCK_SKEW).unwrap_or(self.now))
    }

    fn finalize_profiles(
        &self,
        mut merged: CallCollector,
        rules: &PrivacyRules,
        logs: &[PathBuf],
    ) -> BuildOutput {
        merged.redact_logins();
        merged.merge_rare_paths();
        merged.tools.retain(|_, stats| stats.count_calls() > 0);
        merged.tools.sort_keys();
        let format_day = |time: Timestamp| time.strftime("%F").to_string();
        let window =
            DateWindow { from: self.get_window_start().map(format_day), to: format_day(self.now) };
        let mut candidates = Vec::new();
        let profiles = (merged.tools.into_iter())
            .map(|(tool, stats)| {
                stats.into_profile(&tool, window.clone(), (rules, &merged.logins), &mut candidates)
            })
            .collect();
        let withheld: Vec<_> =
            merged.withheld_names.iter().map(|(name, _)| name.to_owned()).collect();
        if !withheld.is_empty() {
            let (kind, path) = (KeepCandidateKind::Word, "the names of tools".to_owned());
            candidates.push(KeepCandidate { kind, path, shown: Vec::new(), withheld });
        }
        let segments = merged.suggested_segments.iter().map(|(segment, _)| segment.to_owned());
        let shown: Vec<_> =
            segments.filter(|segment| !merged.logins.occurs_in_text(segment)).collect();
        if !shown.is_empty() {
            let (kind, path) = (KeepCandidateKind::Word, "path segments".to_owned());
            candidates.push(KeepCandidate { kind, path, shown, withheld: Vec::new() });
        }
        let skipped = (merged.skipped.into_iter())
            .map(|(reason, (count, first))| SkipSummary {
                reason,
                count,
                first: format_position(first, logs),
            })
            .collect();
        BuildOutput {
            profiles,
            skipped,
            undated: merged.undated,
            without_subject: merged.without_subject,
            candidates,
        }
    }
}

/// Expands `sources` to a deduplicated list of log files.
fn list_log_files(sources: &[PathBuf]) -> Result<Vec<PathBuf>, FileError> {
    let lists =
        sources.iter().map(|source| find_log_files(source)).collect::<Result<Vec<_>, _>>()?;
    let (mut logs, mut seen) = (lists.concat(), std::collections::HashSet::new());
    logs.retain(|log| seen.insert(log.canonicalize().unwrap_or_else(|_| log.clone())));
    Ok(logs)
}

fn format_position(position: LogPosition, logs: &[PathBuf]) -> String {
    let log =
        logs.get(position.log).map_or(Path::new("the project's live calls"), PathBuf::as_path);
    match position.line {
        0 => log.display().to_string(),
        line => format!("{}:{line}", log.display()),
    }
}
