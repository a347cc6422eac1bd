//! Spelling suggestions for mistyped names.

/// Returns the candidate most similar to `name`, if its Jaro-Winkler similarity exceeds 0.8.
pub fn find_closest_name<'c>(
    name: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<&'c str> {
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&name, &candidate.to_lowercase()), candidate))
        .filter(|(similarity, _)| *similarity > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Returns "did you mean `x`?" if a candidate is similar to `name`.
pub fn suggest_name<'c>(
    name: &str,
    candidates: impl IntoIterator<Item = &'c str>,
) -> Option<String> {
    find_closest_name(name, candidates).map(|candidate| format!("did you mean `{candidate}`?"))
}

/// Whether `actual` is within one edit of `expected`, or two if `expected` has 10 or more bytes.
/// This is stricter than [`find_closest_name`], since callers reject input that might be
/// intentional.
pub fn is_typo_of(actual: &str, expected: &str) -> bool {
    let max_edits = if expected.len() < 10 { 1 } else { 2 };
    // The length check is far cheaper than the edit distance, and rules out most pairs.
    actual.chars().count().abs_diff(expected.chars().count()) <= max_edits
        && strsim::osa_distance(actual, expected) <= max_edits
}
