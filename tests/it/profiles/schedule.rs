//! Scheduled profile rebuilds: timing, the time window and retries.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use mockwright::{
    file::FileError,
    profile::{ProfileBuilder, RebuildSchedule, RebuildTask, load_profiles},
};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::logs::{BuildConfig, to_jsonl};

/// A project whose log has a call at noon on each day of January to March 2027.
struct ScheduleFixture {
    directory: TempDir,
    build_config: BuildConfig,
}

fn parse_time(day_and_hour: &str) -> Timestamp {
    format!("2027-{day_and_hour}:00:00Z").parse().unwrap()
}

fn iterate_hours(start: &str, count: i64) -> impl Iterator<Item = Timestamp> {
    let start = parse_time(start);
    (0..count).map(move |hour| start + SignedDuration::from_hours(hour))
}

impl ScheduleFixture {
    fn new(mut settings: Value) -> Self {
        settings["sources"] = json!(["calls.jsonl"]);
        let project = Self {
            directory: tempfile::tempdir().unwrap(),
            build_config: BuildConfig::with_settings(settings),
        };
        project.write_log_until(parse_time("04-01T00"));
        project
    }

    fn write_log_until(&self, end: Timestamp) {
        let noons = iterate_hours("01-01T12", 90 * 24).step_by(24).filter(|noon| *noon < end);
        let calls: Vec<_> = noons
            .map(|timestamp| json!({"tool": "ping", "result": 1, "timestamp": timestamp}))
            .collect();
        fs::write(self.directory.path().join("calls.jsonl"), to_jsonl(&calls)).unwrap();
    }

    /// Runs the rebuild if it is due at `now`, as a newly started server does.
    fn rebuild_if_due(&self, now: Timestamp) -> Option<Result<(), FileError>> {
        let root = self.directory.path();
        let rebuild = RebuildTask {
            schedule: &self.build_config.settings.schedule.parse().unwrap(),
            build: ProfileBuilder { now, ..self.build_config.create_builder() },
            root,
            output_directory: &root.join("traffic_profiles"),
            state_file: &root.join("state.json"),
        };
        rebuild.is_due().then(|| rebuild.rebuild_profiles([]).map(drop))
    }

    fn list_rebuild_times(&self, times: impl Iterator<Item = Timestamp>) -> Vec<Timestamp> {
        times.filter(|now| self.rebuild_if_due(*now).is_some()).collect()
    }

    /// Returns the saved profile's window start, window end and call count.
    fn read_profile_summary(&self) -> Value {
        let profiles = load_profiles(&self.directory.path().join("traffic_profiles")).unwrap();
        json!([profiles["ping"].window.from, profiles["ping"].window.to, profiles["ping"].calls])
    }
}

#[test]
fn profiles_are_built_immediately_and_then_each_monday_from_the_last_30_days() {
    let project = ScheduleFixture::new(json!({}));
    project.write_log_until(parse_time("02-22T03"));
    let expected = ["02-03T09", "02-08T03", "02-15T03", "02-22T03"].map(parse_time);
    assert_eq!(project.list_rebuild_times(iterate_hours("02-03T09", 21 * 24)), expected);
    assert_eq!(project.read_profile_summary(), json!(["2027-01-23", "2027-02-22", 30]));
}

#[test]
fn one_rebuild_catches_up_after_weeks_of_downtime() {
    let project = ScheduleFixture::new(json!({}));
    project.rebuild_if_due(parse_time("02-03T09"));
    assert_eq!(
        project.list_rebuild_times(iterate_hours("03-03T15", 6 * 24)),
        ["03-03T15", "03-08T03"].map(parse_time)
    );
}

#[test]
fn the_schedule_and_the_window_can_be_set() {
    let project = ScheduleFixture::new(json!({"schedule": "0 6 * * *", "window_days": 7}));
    project.write_log_until(parse_time("02-05T06"));
    assert_eq!(
        project.list_rebuild_times(iterate_hours("02-03T09", 48)),
        ["02-03T09", "02-04T06", "02-05T06"].map(parse_time)
    );
    assert_eq!(project.read_profile_summary(), json!(["2027-01-29", "2027-02-05", 7]));
    assert!(
        ScheduleFixture::new(json!({"schedule": "off"}))
            .rebuild_if_due(parse_time("02-03T09"))
            .is_none()
    );
    assert!(
        "fortnightly".parse::<RebuildSchedule>().unwrap_err().to_string().contains("weekly, daily")
    );
}

#[test]
fn a_build_that_fails_or_finds_nothing_keeps_the_last_good_profile() {
    let project = ScheduleFixture::new(json!({}));
    project.rebuild_if_due(parse_time("02-03T09"));
    let last_summary = project.read_profile_summary();
    assert!(project.rebuild_if_due(parse_time("09-01T00")).unwrap().is_ok());
    fs::remove_file(project.directory.path().join("calls.jsonl")).unwrap();
    assert!(project.rebuild_if_due(parse_time("10-01T00")).unwrap().is_err());
    assert_eq!(project.read_profile_summary(), last_summary);
}

#[test]
fn a_failed_build_is_retried_after_an_hour() {
    let project = ScheduleFixture::new(json!({}));
    fs::remove_file(project.directory.path().join("calls.jsonl")).unwrap();
    assert!(project.rebuild_if_due(parse_time("02-03T09")).unwrap().is_err());
    project.write_log_until(parse_time("02-03T09"));
    assert_eq!(project.list_rebuild_times(iterate_hours("02-03T09", 24)), [parse_time("02-03T10")]);
}
