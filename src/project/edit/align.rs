//! Matches a container's new entries to its old entries, so that their comments are preserved.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet, VecDeque},
};

use serde_json::Value;

use crate::json::{self, Object};

/// The maximum number of pairs compared by similarity. Larger edits are matched by index.
const MAX_COMPARED_PAIRS: usize = 250_000;

/// An entry of the new container.
pub(super) struct AlignedEntry<'v> {
    /// The index of the matching old entry.
    pub old_index: Option<usize>,
    /// The mapping key. `None` for a list item.
    pub key: Option<&'v str>,
    pub value: &'v Value,
}

/// Matches `new` items to `old` by value, then `name` or `label`, `when`, similarity and index.
pub(super) fn align_items<'v>(old: &[Value], new: &'v [Value]) -> Vec<AlignedEntry<'v>> {
    let mut matches: Vec<Option<usize>> = vec![None; new.len()];
    let mut used = HashSet::new();
    let key_functions: [fn(&Value) -> Option<String>; 3] = [
        |item| Some(json::hash_value(item)),
        |item| item.get("name").or(item.get("label")).map(Value::to_string),
        |item| item.get("when").map(json::hash_value),
    ];
    for get_key in key_functions {
        let mut unmatched: HashMap<String, VecDeque<usize>> = HashMap::new();
        for (index, item) in old.iter().enumerate().filter(|(index, _)| !used.contains(index)) {
            get_key(item)
                .into_iter()
                .for_each(|key| unmatched.entry(key).or_default().push_back(index));
        }
        for (slot, item) in matches.iter_mut().zip(new).filter(|(slot, _)| slot.is_none()) {
            *slot = get_key(item).and_then(|key| unmatched.get_mut(&key)?.pop_front());
            used.extend(*slot);
        }
    }
    match_by_similarity(&mut matches, &Vec::from_iter(old), &Vec::from_iter(new));
    used.extend(matches.iter().flatten());
    let mut next = 0;
    for slot in &mut matches {
        *slot = slot.or_else(|| (next < old.len() && used.insert(next)).then_some(next));
        next = slot.map_or(next, |index| index + 1);
    }
    matches
        .into_iter()
        .zip(new)
        .map(|(old, value)| AlignedEntry { old_index: old, key: None, value })
        .collect()
}

/// Matches `new` keys to `old`, preserving key order. A new key counts as a rename of a removed key
/// with a similar value.
pub(super) fn align_fields<'v>(old: &Object, new: &'v Object) -> Vec<AlignedEntry<'v>> {
    let indices: HashMap<&String, usize> = old.keys().zip(0..).collect();
    let mut matches: Vec<_> = new.keys().map(|key| indices.get(key).copied()).collect();
    match_by_similarity(&mut matches, &Vec::from_iter(old.values()), &Vec::from_iter(new.values()));
    let mut previous_index = None;
    let align = |(old, (key, value)): (Option<usize>, (&'v String, &'v Value))| {
        previous_index = old.or(previous_index);
        (previous_index, AlignedEntry { old_index: old, key: Some(key), value })
    };
    let mut aligned: Vec<_> = matches.into_iter().zip(new).map(align).collect();
    aligned.sort_by_key(|(previous_index, _)| *previous_index);
    aligned.into_iter().map(|(_, entry)| entry).collect()
}

/// Pairs the unmatched entries that share the most leaf values. `matches` stores the index in
/// `old` of each entry of `new`.
fn match_by_similarity(matches: &mut [Option<usize>], old: &[&Value], new: &[&Value]) {
    let mut used: HashSet<usize> = matches.iter().flatten().copied().collect();
    let old_indices: Vec<_> = (0..old.len()).filter(|index| !used.contains(index)).collect();
    let new_indices: Vec<_> = (0..new.len()).filter(|index| matches[*index].is_none()).collect();
    if old_indices.len() * new_indices.len() > MAX_COMPARED_PAIRS {
        return;
    }
    let mut pairs = Vec::new();
    for new_index in new_indices {
        let leaves = json::collect_leaves(new[new_index]);
        for &old_index in &old_indices {
            let is_shared = |(pointer, leaf): &&(String, &Value)| {
                old[old_index].pointer(pointer).is_some_and(|old| json::is_equal(old, leaf))
            };
            let shared_count = leaves.iter().filter(is_shared).count();
            let rank = (Reverse(shared_count), new_index.abs_diff(old_index));
            pairs.extend((shared_count > 0).then_some((rank, new_index, old_index)));
        }
    }
    pairs.sort_unstable();
    for (_, new_index, old_index) in pairs {
        if matches[new_index].is_none() && used.insert(old_index) {
            matches[new_index] = Some(old_index);
        }
    }
}
