//! Computes the drift in a tool's traffic between two builds.

use std::{collections::HashSet, fmt};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Profile, ResponseProfile, Shape, guidance::format_percent};

/// The minimum change in a response's rate that is reported as drift.
const MIN_RATE_CHANGE: f64 = 0.1;

/// One difference between two profiles of a tool.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ProfileDrift {
    pub tool: String,
    pub change: DriftKind,
    /// The response kind and the field path, as in `success: items[].price`.
    pub place: String,
    pub detail: String,
}

/// The kind of difference between two profiles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DriftKind {
    NewTool,
    ToolNotSeen,
    NewError,
    ErrorNotSeen,
    NewSuccess,
    SuccessNotSeen,
    ChangedRate,
    ChangedLatency,
    NewField,
    FieldNotSeen,
    ChangedType,
    ChangedFormat,
    NowOptional,
    NewValue,
}

type ProfileDifference = (DriftKind, String, String);

/// Returns the drift from the `old` to the `new` profiles. Both maps are keyed by tool name.
pub fn diff_profiles(
    old: &IndexMap<String, Profile>,
    new: &IndexMap<String, Profile>,
) -> Vec<ProfileDrift> {
    let diff_tool = |(tool, pair): (&String, JoinedEntry<Profile>)| {
        let differences = match pair {
            JoinedEntry::Old(_) => vec![(DriftKind::ToolNotSeen, String::new(), String::new())],
            JoinedEntry::New(new) => {
                vec![(DriftKind::NewTool, String::new(), format!("{} calls", new.calls))]
            }
            JoinedEntry::Both(old, new) => compare_profiles(old, new),
        };
        let tool = tool.clone();
        differences.into_iter().map(move |(change, place, detail)| ProfileDrift {
            tool: tool.clone(),
            change,
            place,
            detail,
        })
    };
    join_by_key(old, new).flat_map(diff_tool).collect()
}

enum JoinedEntry<'p, T> {
    Old(&'p T),
    New(&'p T),
    Both(&'p T, &'p T),
}

fn join_by_key<'p, T>(
    old: &'p IndexMap<String, T>,
    new: &'p IndexMap<String, T>,
) -> impl Iterator<Item = (&'p String, JoinedEntry<'p, T>)> {
    let pair = |key, new| {
        old.get::<String>(key).map_or(JoinedEntry::New(new), |old| JoinedEntry::Both(old, new))
    };
    let old_only = old.iter().filter(|(key, _)| !new.contains_key(*key));
    new.iter()
        .map(move |(key, new)| (key, pair(key, new)))
        .chain(old_only.map(|(k, old)| (k, JoinedEntry::Old(old))))
}

fn compare_profiles(old: &Profile, new: &Profile) -> Vec<ProfileDifference> {
    let rate = |responses: &ResponseProfile, profile: &Profile| {
        responses.calls as f64 / profile.calls.max(1) as f64
    };
    let mut differences = Vec::new();
    for (name, pair) in join_by_key(&old.list_responses(), &new.list_responses()) {
        let (added, removed) = match name.as_str() {
            "success" => (DriftKind::NewSuccess, DriftKind::SuccessNotSeen),
            _ => (DriftKind::NewError, DriftKind::ErrorNotSeen),
        };
        match pair {
            JoinedEntry::Old(_) => differences.push((removed, name.clone(), String::new())),
            JoinedEntry::New(after) => {
                differences.push((added, name.clone(), format_percent(rate(after, new))))
            }
            JoinedEntry::Both(before, after) => {
                let (from, to) = (rate(before, old), rate(after, new));
                if (from - to).abs() >= MIN_RATE_CHANGE {
                    differences.push((
                        DriftKind::ChangedRate,
                        name.clone(),
                        format_change(format_percent(from), format_percent(to)),
                    ));
                }
                differences.extend(compare_responses(name, before, after));
            }
        }
    }
    let medians = old.latency_ms.zip(new.latency_ms).map(|(old, new)| (old.p50, new.p50));
    if let Some((from, to)) =
        medians.filter(|(from, to)| *from.max(to) > from.min(to).saturating_mul(2))
    {
        differences.push((
            DriftKind::ChangedLatency,
            "p50".to_owned(),
            format_change(from, format!("{to} ms")),
        ));
    }
    differences
}

fn compare_responses(
    name: &str,
    old: &ResponseProfile,
    new: &ResponseProfile,
) -> Vec<ProfileDifference> {
    let [old, new] = [old, new]
        .map(|responses| responses.shape.iter().flat_map(Shape::list_descendants).collect());
    let (mut differences, mut reported_paths) = (Vec::new(), Vec::<&String>::new());
    for (path, pair) in join_by_key::<&Shape>(&old, &new) {
        let location = if path.is_empty() { name.to_owned() } else { format!("{name}: {path}") };
        let is_descendant = |parent: &&String| {
            path.strip_prefix(*parent).is_some_and(|rest| rest.starts_with(['.', '[', '(']))
        };
        let changes = match pair {
            JoinedEntry::Both(old, new) => compare_shapes(old, new),
            // Descendants of an added or removed field are not reported separately.
            _ if reported_paths.iter().any(is_descendant) || path.ends_with("(key)") => continue,
            JoinedEntry::Old(old) => vec![(DriftKind::FieldNotSeen, old.format_type_names())],
            JoinedEntry::New(new) => vec![(DriftKind::NewField, new.format_type_names())],
        };
        if !matches!(pair, JoinedEntry::Both(..)) {
            reported_paths.push(path);
        }
        differences
            .extend(changes.into_iter().map(|(change, detail)| (change, location.clone(), detail)));
    }
    differences
}

fn compare_shapes(old: &Shape, new: &Shape) -> Vec<(DriftKind, String)> {
    let mut differences = Vec::new();
    if old.types.keys().collect::<HashSet<_>>() != new.types.keys().collect() {
        differences.push((
            DriftKind::ChangedType,
            format_change(old.format_type_names(), new.format_type_names()),
        ));
    }
    if let Some((from, to)) = old.format.zip(new.format).filter(|(from, to)| from != to) {
        differences.push((DriftKind::ChangedFormat, format_change(from, to)));
    }
    if let (None, Some(frequency)) = (old.present, new.present) {
        differences
            .push((DriftKind::NowOptional, format!("present in {}", format_percent(frequency))));
    }
    let values = new.values.keys().filter(|value| !old.values.contains_key(*value));
    differences.extend(values.map(|value| (DriftKind::NewValue, value.clone())));
    differences
}

fn format_change(from: impl fmt::Display, to: impl fmt::Display) -> String {
    format!("{from} -> {to}")
}

impl fmt::Display for ProfileDrift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let change = crate::json::to_variant_name(&self.change).replace('_', " ");
        write!(f, "{}: {change}", self.tool)?;
        if !self.place.is_empty() {
            write!(f, ": {}", self.place)?;
        }
        if self.detail.is_empty() { Ok(()) } else { write!(f, " ({})", self.detail) }
    }
}
