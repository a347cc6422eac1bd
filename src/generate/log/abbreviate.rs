//! Replaces repeated results with references to earlier lines, halving a long run's token cost.

use std::{collections::HashMap, fmt::Write};

use serde_json::Value;

use crate::json::{self, Object};

/// The minimum size of a result to abbreviate. Abbreviating a smaller result saves few bytes.
const MIN_RESULT_BYTES: usize = 80;

/// Joins `(description, result)` pairs into lines. Each line depends only on the preceding lines,
/// so appending a pair leaves the earlier text unchanged.
pub fn abbreviate_results<'a>(lines: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let (mut text, mut numbers_by_result) = (String::new(), HashMap::new());
    // Maps each description to `(result_number, result)` of its last unabbreviated result.
    let mut full_results: HashMap<&str, (usize, &str)> = HashMap::new();
    for (description, result) in lines {
        if result.len() < MIN_RESULT_BYTES {
            text.extend([description, result, "\n"]);
        } else if let Some(number) = numbers_by_result.get(result) {
            writeln!(text, "{description}as #{number}").ok();
        } else {
            let number = numbers_by_result.len() + 1;
            numbers_by_result.insert(result, number);
            let patch = full_results.get(description).and_then(|(base_number, base)| {
                Some(format!("as #{base_number} except {}", format_differences(base, result)?))
            });
            if patch.is_none() {
                full_results.insert(description, (number, result));
            }
            writeln!(text, "#{number} {description}{}", patch.as_deref().unwrap_or(result)).ok();
        }
    }
    text
}

/// Returns the differing values by JSON Pointer, if the structures match and few values differ.
fn format_differences(base: &str, result: &str) -> Option<String> {
    let (old, new): (Value, Value) = (base.parse().ok()?, result.parse().ok()?);
    let (old, new) = (json::collect_leaves(&old), json::collect_leaves(&new));
    old.iter().map(|leaf| &leaf.0).eq(new.iter().map(|leaf| &leaf.0)).then_some(())?;
    let changed = new.into_iter().zip(old).filter(|(new, old)| new.1 != old.1);
    let differences: Object =
        changed.map(|((pointer, value), _)| (pointer, value.clone())).collect();
    Some(json::to_string(&differences)).filter(|text| text.len() * 3 < result.len())
}
