//! Classifies an object's keys as field names or data.

use super::{LoginSet, PrivacyRules, logins::is_listed_person, terms::is_neutral_word};
use crate::profile::stats::{ObjectStats, StatsNode};

/// Whether a key is written to the profile.
#[derive(Clone, Copy, PartialEq)]
pub enum KeyDecision {
    Keep,
    /// The key may be a field name or a login, so it is suggested for review.
    Suggest,
    Drop,
}

/// Whether most field names under `node` start with an uppercase letter, as in `OrderId`.
pub fn has_capitalised_keys(node: &StatsNode) -> bool {
    score_capitalisation(node) > 1
}

fn score_capitalisation(node: &StatsNode) -> i64 {
    let frequent_fields = node
        .objects
        .iter()
        .flat_map(|objects| objects.fields.iter().filter(|(_, field)| is_frequent(field, objects)));
    let local_score: i64 =
        frequent_fields.map(|(key, _)| if is_capitalised(key) { 1 } else { -1 }).sum();
    local_score + node.iter_children().map(score_capitalisation).sum::<i64>()
}

/// Returns a decision for each key of `objects.fields`. These keys consist of vocabulary words, but
/// an infrequent key is classified as data if most of the object's keys are data. `name` is the
/// object's key in its parent.
pub fn classify_keys(
    (rules, logins): (&PrivacyRules, &LoginSet),
    name: &str,
    objects: &ObjectStats,
    tool_capitalises: bool,
) -> Vec<KeyDecision> {
    let is_keyed_by_people = objects.fields.keys().all(|key| logins.contains_login(key));
    let identifies_person = |key: &str, field: &StatsNode| {
        is_listed_person(name, key)
            || logins.occurs_in_name(key)
            || logins.contains_login(key) && (is_keyed_by_people || !is_frequent(field, objects))
    };
    let is_keyed_by_data = objects.other_keys.count_distinct() > objects.fields.len();
    let capitals = objects.fields.keys().filter(|key| is_capitalised(key)).count();
    let allows_capitals = tool_capitalises || capitals >= 3 && !is_keyed_by_data;
    let is_allowlisted =
        |key: &str| rules.is_declared_key(key) || rules.vocabulary.is_technical_name(key);
    let allowlisted_count = objects.fields.keys().filter(|key| is_allowlisted(key)).count();
    let is_record = !is_keyed_by_data && allowlisted_count * 2 > objects.fields.len();
    let decide = |(key, field): (&String, &StatsNode)| {
        let is_field =
            (allows_capitals || !is_capitalised(key) || key == "Message" || key == "Items")
                && !identifies_person(key, field)
                && (!is_keyed_by_data || is_frequent(field, objects));
        let is_record_member = is_record && is_frequent(field, objects) && is_neutral_word(key);
        match is_field {
            _ if rules.is_declared_key(key) => KeyDecision::Keep,
            true if is_record_member || is_allowlisted(key) => KeyDecision::Keep,
            true => KeyDecision::Suggest,
            false => KeyDecision::Drop,
        }
    };
    objects.fields.iter().map(decide).collect()
}

fn is_frequent(field: &StatsNode, objects: &ObjectStats) -> bool {
    field.count_values() * 2 > objects.count
}

fn is_capitalised(key: &str) -> bool {
    key.starts_with(char::is_uppercase)
}
