//! Flags that select the input logs of `profile` and the values that a profile may retain.

use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};

use super::{exit::CliError, output};
use crate::{
    engine::list_live_calls,
    json,
    profile::{
        BuildOutput, FieldMapping, LogSkipReason, ProfileBuilder, ProfileSettings, TimeFilter,
        parse_time,
    },
    project::{Project, STATE_DIRECTORY},
    store::Store,
    tool::Tool,
};

#[derive(Default, clap::Args)]
pub struct LogFlags {
    /// JSON Lines, CSV, transcripts, HAR or OpenTelemetry exports, plain or gzipped; directories;
    /// or - for standard input. Defaults to the sources in mockwright.yaml and the project's live
    /// calls.
    #[arg(value_name = "LOG")]
    paths: Vec<PathBuf>,
    /// Read only calls since this date or time, or from this many days ago, as in 90d.
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Read calls of any age.
    #[arg(long, conflicts_with = "since")]
    all: bool,
    /// Map tool, arguments, result, timestamp, status, is_error, latency_ms or subject to a key in
    /// the log. Can be repeated, as can the flags below.
    #[arg(long, alias = "map", value_name = "PART=KEY")]
    field: Vec<String>,
    /// Keep this field's values.
    #[arg(long, value_name = "FIELD")]
    keep: Vec<String>,
    /// Keep this error message, with {} as the placeholder for each variable part.
    #[arg(long, value_name = "MESSAGE")]
    keep_message: Vec<String>,
    /// Allow this word in keys, paths, tool names and categories.
    #[arg(long, value_name = "WORD")]
    keep_word: Vec<String>,
    /// Keep only this field's type.
    #[arg(long, value_name = "FIELD")]
    drop: Vec<String>,
    /// Never keep or suggest this error message.
    #[arg(long, value_name = "MESSAGE")]
    drop_message: Vec<String>,
    /// Remove this word from the vocabulary.
    #[arg(long, value_name = "WORD")]
    drop_word: Vec<String>,
}

impl LogFlags {
    pub fn build_profiles(&self, project: &Project) -> Result<BuildOutput, CliError> {
        let settings = &self.merge_settings(project.config.profiles.clone())?;
        let tools: Vec<_> =
            project.definitions.tools.values().map(|tool| Tool::clone(tool)).collect();
        let since = if self.all {
            TimeFilter::AllTime
        } else {
            self.since.map_or(TimeFilter::Window, TimeFilter::Time)
        };
        let builder = ProfileBuilder { tools: &tools, settings, now: Timestamp::now(), since };
        if self.paths.is_empty() {
            build_from_project(builder, project)
        } else {
            Ok(builder.build_from_logs(&self.paths)?)
        }
    }

    fn merge_settings(&self, mut settings: ProfileSettings) -> Result<ProfileSettings, CliError> {
        let ProfileSettings { fields, keep, drop, .. } = &mut settings;
        for mapping in &self.field {
            *fields = apply_field_mapping(fields, mapping)?;
        }
        keep.fields.extend_from_slice(&self.keep);
        keep.messages.extend_from_slice(&self.keep_message);
        keep.words.extend_from_slice(&self.keep_word);
        drop.fields.extend_from_slice(&self.drop);
        drop.messages.extend_from_slice(&self.drop_message);
        drop.words.extend_from_slice(&self.drop_word);
        Ok(settings)
    }
}

fn build_from_project(builder: ProfileBuilder, project: &Project) -> Result<BuildOutput, CliError> {
    let sources: Vec<_> =
        builder.settings.sources.iter().map(|source| project.root.join(source)).collect();
    let state_directory = project.root.join(STATE_DIRECTORY);
    let store = state_directory.is_dir().then(|| Store::open(&state_directory)).transpose()?;
    let build_output = builder.build_with_live_calls(
        &sources,
        store.iter().flat_map(|store| list_live_calls(store, builder)),
    )?;
    if sources.is_empty() && build_output.profiles.is_empty() && build_output.skipped.is_empty() {
        let usage = "no input log is specified; pass a LOG path, or list log paths under `profiles.sources` in mockwright.yaml";
        return Err(CliError::Usage(usage.to_owned()));
    }
    Ok(build_output)
}

fn apply_field_mapping(fields: &FieldMapping, mapping: &str) -> Result<FieldMapping, CliError> {
    let to_usage_error =
        |reason: &dyn std::fmt::Display| CliError::Usage(format!("--field {mapping}: {reason}"));
    let (part, key) =
        mapping.split_once('=').ok_or_else(|| to_usage_error(&"expected PART=KEY"))?;
    let mut fields = json::to_value(fields);
    fields[part] = key.into();
    serde_json::from_value(fields).map_err(|error| to_usage_error(&error))
}

fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let days_ago = || {
        let days: u16 = text.strip_suffix('d')?.parse().ok()?;
        Timestamp::now().checked_sub(SignedDuration::from_hours(i64::from(days) * 24)).ok()
    };
    parse_time(text)
        .or_else(days_ago)
        .ok_or("expected a date such as 2027-03-10, or a number of days such as 90d")
}

/// Prints the count and reason of skipped log entries. Fails if no profile was built.
pub fn report_skipped_entries(build_output: &BuildOutput) -> Result<(), CliError> {
    for skipped in &build_output.skipped {
        let (count, reason, first) = (skipped.count, skipped.reason, &skipped.first);
        let line = format!("{count} skipped: {reason} (first in {first})");
        match reason {
            LogSkipReason::OutsideWindow
            | LogSkipReason::OtherSpan
            | LogSkipReason::NotApi
            | LogSkipReason::Heading => output::print_note(output::sanitize_text(line)),
            _ => output::print_warning(line),
        }
    }
    if build_output.undated > 0 {
        output::print_note(format_args!(
            "calls without a timestamp, included regardless of the time window: {}",
            build_output.undated
        ));
    }
    if build_output.without_subject > 0 {
        output::print_note(format_args!(
            "{} had no subject, so subjects were identified by the ids in the arguments; --field subject=KEY sets the subject field",
            output::format_count(build_output.without_subject as usize, "call")
        ));
    }
    match build_output.profiles.is_empty() {
        true => Err(CliError::Failed(
            "the logs contain no valid tool call, so no profile changed".to_owned(),
        )),
        false => Ok(()),
    }
}
