//! Explains what changed when no recorded answer matches a call.

use std::{collections::BTreeSet, path::Path};

use serde_json::Value;

use super::{RecordingFile, RecordingLine, RecordingPosition, ScenarioKey};
use crate::{
    generate::log::RunHistory,
    json::{self, Object},
};

/// The maximum number of lines compared to explain a miss, which bounds its cost.
const MAX_COMPARED_LINES: usize = 500;
const EXCERPT_CHARS: usize = 60;

pub fn explain_miss(
    file: &RecordingFile,
    path: &Path,
    position: &RecordingPosition,
    history: &RunHistory,
) -> String {
    let (path, call) = (path.display(), &position.call);
    if file.line_count() == 0 {
        return format!("there is no recording of `{}` for this scenario", call.tool);
    }
    let difference = find_mismatch(file, &position.scenario, history).unwrap_or_else(|| {
        let answers = list_children(file, Some(position.context_id()));
        let calls = answers.filter_map(|line| line.to_answer().ok()?).map(|answer| answer.call);
        let of_tool = calls.filter(|other| other.tool == call.tool).map(|other| to_object(&other));
        describe_closest_difference(of_tool, &to_object(call)).unwrap_or_else(|| {
            format!("no call of `{}` is recorded after the same history", call.tool)
        })
    });
    let mut answers =
        (0..file.line_count().min(MAX_COMPARED_LINES)).map(|index| file.get_answer(index));
    let note = match answers.any(|answer| answer.is_some_and(|answer| answer.migrated)) {
        true => ". The file was migrated from format 1, which lacked this key, so re-record it",
        false => "",
    };
    format!("no recorded answer in {path} matches: {difference}{note}")
}

/// Describes the first difference between a non-empty recording and the scenario or `history`.
pub fn find_mismatch(
    file: &RecordingFile,
    key: &ScenarioKey,
    history: &RunHistory,
) -> Option<String> {
    let root_id = key.root_id();
    if !file.has_context(root_id) {
        let recorded = list_children(file, None).filter_map(|line| line.to_scenario());
        return describe_closest_difference(recorded.map(|key| to_object(&key)), &to_object(key));
    }
    let unknown = history.steps().rev().take_while(|step| !file.has_context(root_id ^ step.hash));
    let step = unknown.last()?;
    let actual = step.to_object();
    let is_comparable = |other: &Object| {
        other.keys().next() == actual.keys().next() && other.get("tool") == actual.get("tool")
    };
    let recorded = list_children(file, Some(root_id ^ step.previous_hash))
        .filter(|line| line.id.is_some() && is_comparable(&line.body))
        .map(|line| line.body.into_iter().filter(|(key, _)| actual.contains_key(key)).collect());
    let subject = actual.get("tool").map(|tool| format!("in the earlier call of {tool}, "));
    Some(match describe_closest_difference(recorded, &actual) {
        Some(difference) => subject.unwrap_or_default() + &difference,
        None => format!("no recorded run contains the step {:.160}", json::to_string(&actual)),
    })
}

fn list_children(
    file: &RecordingFile,
    context_id: Option<u64>,
) -> impl Iterator<Item = RecordingLine> {
    let newest = file.find_children(context_id).iter().rev().take(MAX_COMPARED_LINES);
    newest.map(|index| file.get_line(*index))
}

fn to_object(value: &impl serde::Serialize) -> Object {
    RecordingLine::new(value, None, None).body
}

/// Describes how `actual` differs from the most similar of `recorded`.
fn describe_closest_difference(
    recorded: impl Iterator<Item = Object>,
    actual: &Object,
) -> Option<String> {
    let get = |object: &Object, key: &str| object.get(key).cloned().unwrap_or_default();
    let list_differences = |recorded: Object| {
        let keys: BTreeSet<_> = recorded.keys().chain(actual.keys()).collect();
        let values = keys.into_iter().map(|key| (key, get(&recorded, key), get(actual, key)));
        let changed = values.filter(|(_, before, after)| !json::is_equal(before, after));
        changed.map(|(key, before, after)| describe_change(key, &before, &after)).collect()
    };
    let closest: Vec<String> = recorded.map(list_differences).min_by_key(Vec::len)?;
    Some(match closest.is_empty() {
        true => "an answer with the same key is recorded, but cannot be reused".to_owned(),
        false => closest.join(", and "),
    })
}

/// Describes the change of `key`, with excerpts of `before` and `after` at the first difference.
fn describe_change(key: &str, before: &Value, after: &Value) -> String {
    match key {
        "records" => return "`records` changed".to_owned(),
        "scripted_reads" => return "the mock or handler of a read tool changed".to_owned(),
        "repeat" => return "the call was repeated a different number of times".to_owned(),
        _ => {}
    }
    let [before, after] = [before, after].map(|value| json::to_text(&json::canonicalize(value)));
    let shared_count = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
    let start = shared_count.saturating_sub(EXCERPT_CHARS / 2);
    let format_excerpt = |text: &str| {
        let prefix = if start > 0 { "…" } else { "" };
        let suffix = if text.chars().count() > start + EXCERPT_CHARS { "…" } else { "" };
        let excerpt: String = text.chars().skip(start).take(EXCERPT_CHARS).collect();
        format!("{prefix}{excerpt}{suffix}")
    };
    format!("`{key}` changed from `{}` to `{}`", format_excerpt(&before), format_excerpt(&after))
}
