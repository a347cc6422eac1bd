//! JSON Pointer patterns from models, which may omit the leading slash or use `*` as a wildcard.

use serde_json::Value;

use crate::json;

/// Whether `pointer` is at or below a location that `pattern` matches.
pub fn matches_pattern(pattern: &str, pointer: &str) -> bool {
    let mut actual = pointer.split('/').skip(1);
    split_segments(pattern)
        .all(|segment| actual.next().is_some_and(|actual| segment == "*" || segment == actual))
}

/// Returns the pointers in `result` that match `pattern`, or `pattern` itself if there are none.
pub fn expand_pattern(pattern: &str, result: &Value) -> Vec<String> {
    let depth = split_segments(pattern).count();
    let truncate_pointer =
        |pointer: &str| pointer.split('/').take(depth + 1).collect::<Vec<_>>().join("/");
    let leaves = json::collect_leaves(result);
    let mut found: Vec<_> = leaves
        .iter()
        .filter(|(leaf, _)| matches_pattern(pattern, leaf))
        .map(|(leaf, _)| truncate_pointer(leaf))
        .collect();
    found.dedup();
    if found.is_empty() {
        found.push(split_segments(pattern).flat_map(|segment| ["/", segment]).collect());
    }
    found
}

/// Strips a leading `/result` from `pattern`, unless `result` has a field of that name.
pub fn strip_result_prefix(pattern: &str, result: &Value) -> String {
    let pointer = format!("/{}", pattern.trim_start_matches('/'));
    let inner = pointer
        .strip_prefix("/result")
        .filter(|_| json::is_within(&pointer, "/result") && result.get("result").is_none());
    inner.unwrap_or(pattern).to_owned()
}

fn split_segments(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split('/').filter(|segment| !segment.is_empty())
}
