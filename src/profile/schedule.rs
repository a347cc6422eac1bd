//! Schedules profile rebuilds and persists the time of the last one.

use std::{
    fs,
    path::{Path, PathBuf},
};

use croner::Cron;
use jiff::{SignedDuration, Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::{BuildOutput, LiveCall, Profile, ProfileBuilder, load_profiles, save_profiles};
use crate::file::{FileError, write_json};

const RETRY_AFTER: SignedDuration = SignedDuration::from_hours(1);
const MIN_LIVE_CALLS_TO_REPLACE: u64 = 100;

/// The times at which `serve` rebuilds profiles.
#[derive(Debug, Clone)]
pub struct RebuildSchedule(Option<Box<Cron>>);

/// A `schedule` value that cannot be parsed.
#[derive(Debug, Clone, thiserror::Error)]
#[error(
    "invalid schedule `{0}`: expected weekly, daily, off or a cron expression such as `0 3 * * MON`"
)]
pub struct ScheduleError(String);

/// A scheduled rebuild of one project's profiles. The current time is `build.now`.
pub struct RebuildTask<'r> {
    pub schedule: &'r RebuildSchedule,
    pub build: ProfileBuilder<'r>,
    /// The directory that `sources` are relative to.
    pub root: &'r Path,
    /// The directory that profiles are written to.
    pub output_directory: &'r Path,
    /// The file that persists the time and outcome of the last rebuild across restarts.
    pub state_file: &'r Path,
}

#[derive(Serialize, Deserialize)]
struct LastRebuild {
    at: Timestamp,
    failed: bool,
}

impl std::str::FromStr for RebuildSchedule {
    type Err = ScheduleError;

    fn from_str(text: &str) -> Result<Self, ScheduleError> {
        let cron = match text.trim().to_lowercase().as_str() {
            "off" | "never" | "false" => return Ok(Self(None)),
            "weekly" => "0 3 * * MON",
            "daily" => "0 3 * * *",
            _ => text,
        };
        cron.parse().map(|cron| Self(Some(Box::new(cron)))).map_err(|_| ScheduleError(text.into()))
    }
}

impl RebuildSchedule {
    /// Returns the first scheduled time after `time`, if there is one.
    pub fn find_next_time(&self, time: Timestamp) -> Option<Timestamp> {
        let time = time.to_zoned_datetime(TimeZone::UTC);
        Some(self.0.as_ref()?.find_next_occurrence(&time, false).ok()?.timestamp())
    }
}

impl RebuildTask<'_> {
    /// Whether a scheduled time has passed since the last rebuild, or no rebuild has run yet.
    /// Multiple missed times cause a single rebuild.
    pub fn is_due(&self) -> bool {
        let now = self.build.now;
        let last =
            fs::read(self.state_file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        // A future timestamp was written by an incorrect clock, so it is ignored.
        let Some(LastRebuild { at, failed }) = last.filter(|last: &LastRebuild| last.at <= now)
        else {
            return self.schedule.0.is_some();
        };
        let is_retry = failed && now.duration_since(at) >= RETRY_AFTER;
        self.schedule.find_next_time(at).is_some_and(|next| next <= now || is_retry)
    }

    /// Rebuilds profiles from `settings.sources` and `live_calls`. The profile of a tool with no
    /// calls is unchanged. If a source cannot be read, no profile changes.
    pub fn rebuild_profiles(
        &self,
        live_calls: impl IntoIterator<Item = LiveCall>,
    ) -> Result<BuildOutput, FileError> {
        let sources = self.build.settings.sources.iter().map(|source| self.root.join(source));
        let output =
            self.build.build_with_live_calls(&sources.collect::<Vec<PathBuf>>(), live_calls);
        let saved = output.and_then(|output| self.save_output(output));
        write_json(self.state_file, &LastRebuild { at: self.build.now, failed: saved.is_err() })?;
        saved
    }

    /// Saves the profiles in `output`. If `sources` is empty, a profile with fewer than
    /// `MIN_LIVE_CALLS_TO_REPLACE` calls does not replace a profile built from more calls.
    fn save_output(&self, mut output: BuildOutput) -> Result<BuildOutput, FileError> {
        if self.build.settings.sources.is_empty() {
            let old = load_profiles(self.output_directory)?;
            let is_larger =
                |new: &Profile| old.get(&new.tool).is_none_or(|old| old.calls <= new.calls);
            output.profiles.retain(|new| new.calls >= MIN_LIVE_CALLS_TO_REPLACE || is_larger(new));
        }
        save_profiles(self.output_directory, &output.profiles).map(|_| output)
    }
}
