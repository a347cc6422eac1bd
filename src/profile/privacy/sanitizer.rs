//! The only conversion from unsanitized statistics to shapes that are safe to commit.

use std::{cmp::Reverse, hash::Hash};

use indexmap::IndexMap;
use serde::Serialize;

use super::{
    IdentityKind, LoginSet, PrivacyRules,
    keys::{self, KeyDecision},
    patterns,
    values::FieldValues,
};
use crate::profile::{
    Frequencies, ResponseProfile, Shape,
    stats::{ObjectStats, OccurrenceStats, ResponseStats, StatsNode, StringStats},
};

const ADDRESS_PARTS: [&str; 5] = ["city", "zip", "postal", "postcode", "street"];

/// Text omitted from a profile, which the user may add to a `keep` list.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct KeepCandidate {
    pub kind: KeepCandidateKind,
    /// The tool name and the dot-separated keys of the field.
    pub path: String,
    /// The values, keys or messages that consist of vocabulary words.
    pub shown: Vec<String>,
    /// The other strings, as logged. They may be personal data, so they are never serialized.
    #[serde(skip)]
    pub withheld: Vec<String>,
}

/// The `keep` list to which a `KeepCandidate` can be added.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum KeepCandidateKind {
    Field,
    Message,
    Word,
}

/// Converts one tool's statistics to safe shapes, and adds omitted text to `candidates`.
pub struct StatsSanitizer<'r> {
    rules: &'r PrivacyRules,
    logins: &'r LoginSet,
    tool: &'r str,
    status: Option<u16>,
    has_capitalised_keys: bool,
    candidates: &'r mut Vec<KeepCandidate>,
}

/// The path and context of a node.
#[derive(Clone, Copy)]
struct FieldLocation<'p> {
    path: &'p str,
    name: &'p str,
    in_address: bool,
}

impl<'r> StatsSanitizer<'r> {
    pub fn new(
        rules: &'r PrivacyRules,
        logins: &'r LoginSet,
        tool: &'r str,
        candidates: &'r mut Vec<KeepCandidate>,
    ) -> Self {
        Self { rules, logins, tool, status: None, has_capitalised_keys: false, candidates }
    }

    pub fn sanitize_responses(
        &mut self,
        status: Option<u16>,
        stats: ResponseStats,
    ) -> ResponseProfile {
        (self.status, self.has_capitalised_keys) =
            (status, keys::has_capitalised_keys(&stats.body));
        let messages = self.sanitize_messages(&stats);
        let root = FieldLocation { path: self.tool, name: "", in_address: false };
        let shape = (stats.body.count_values() > 0).then(|| self.build_shape(stats.body, root));
        ResponseProfile { status, calls: stats.calls, messages, shape }
    }

    fn sanitize_messages(&mut self, stats: &ResponseStats) -> Frequencies {
        let others =
            stats.messages.iter().filter(|(_, occurrences)| occurrences.subjects.count() > 1);
        let others = others.map(|(template, _)| template.to_owned());
        let (withheld, shown) = others.partition(|template| self.logins.occurs_in_text(template));
        self.add_candidate(KeepCandidateKind::Message, self.tool, shown, withheld);
        compute_frequencies(
            stats.kept_messages.iter().map(|(text, n)| (text.clone(), *n)),
            stats.calls,
        )
    }

    fn build_shape(&mut self, node: StatsNode, location: FieldLocation) -> Shape {
        let mut shape = Shape {
            types: compute_frequencies(node.iter_type_counts(), node.count_values()),
            ..Shape::default()
        };
        if self.rules.is_hidden_field(self.tool, location.path, location.name) {
            return shape;
        }
        shape.values = self.sanitize_values(&node, location);
        if shape.values.values().sum::<f64>() < 0.9 {
            // In a field such as `user_id`, a prefix such as `usr_` is system-generated.
            let is_login = node.identity_kind == IdentityKind::Person
                && !location.name.to_lowercase().ends_with("id");
            self.describe_strings(&mut shape, &node.strings, is_login);
            (shape.range, shape.digits) = node.numbers.get_range_or_digits();
        }
        shape.length = node.lengths.get_length_bounds();
        shape.items = self.build_child_shape(node.items, location);
        shape.json = self.build_child_shape(node.json, location);
        node.objects
            .into_iter()
            .for_each(|objects| self.add_fields(&mut shape, *objects, location));
        shape
    }

    fn build_child_shape(
        &mut self,
        node: Option<Box<StatsNode>>,
        location: FieldLocation,
    ) -> Option<Box<Shape>> {
        node.filter(|node| node.count_values() > 0)
            .map(|node| Box::new(self.build_shape(*node, location)))
    }

    fn sanitize_values(
        &mut self,
        node: &StatsNode,
        FieldLocation { path, name, in_address }: FieldLocation,
    ) -> Frequencies {
        let Self { rules, logins, tool, status, .. } = *self;
        let field = FieldValues {
            rules,
            logins,
            tool,
            path,
            name,
            in_address,
            status,
            values: &node.values,
        };
        let values = node.values.iter().filter(|(value, _)| !rules.is_dropped_message(value));
        let (kept, rest): (Vec<_>, Vec<_>) =
            values.partition(|(v, occurrences)| field.should_keep_value(v, occurrences));
        let is_message = |(value, _): &(&str, _)| value.split(' ').count() > 3;
        if field.is_candidate() && !rest.iter().any(is_message) {
            let rest = rest.iter().map(|(value, _)| (*value).to_owned());
            let (shown, withheld) = rest.partition(|value| field.is_displayable(value));
            self.add_candidate(KeepCandidateKind::Field, path, shown, withheld);
        }
        compute_frequencies(
            kept.into_iter()
                .map(|(value, occurrences)| (value.to_owned(), occurrences.occurrence_count)),
            node.count_values(),
        )
    }

    fn describe_strings(&self, shape: &mut Shape, strings: &StringStats, is_login: bool) {
        shape.format = strings.find_dominant_format();
        let regex = |(layout, pattern): &(String, _)| {
            let regex =
                |is_personal| patterns::build_regex(self.rules, layout, pattern, is_personal);
            let with_words =
                regex(is_login).filter(|with_words| !self.may_identify_person(with_words));
            Some((with_words.or_else(|| regex(true))?, pattern.occurrences.occurrence_count))
        };
        let regexes: Vec<_> = strings.patterns.iter().filter_map(regex).collect();
        if regexes.iter().map(|(_, occurrence_count)| occurrence_count).sum::<u64>() * 2
            > strings.count
        {
            shape.patterns = compute_frequencies(regexes, strings.count);
        }
    }

    fn may_identify_person(&self, pattern: &str) -> bool {
        let prefix = pattern.split('[').next().unwrap_or_default();
        self.logins.occurs_in_text(prefix) || !self.rules.vocabulary.is_technical_prefix(prefix)
    }

    fn add_fields(&mut self, shape: &mut Shape, objects: ObjectStats, location: FieldLocation) {
        let decisions = keys::classify_keys(
            (self.rules, self.logins),
            location.name,
            &objects,
            self.has_capitalised_keys,
        );
        self.suggest_keys(&objects, &decisions, location.path);
        let ObjectStats { count, fields, mut others, other_key_strings, .. } = objects;
        let is_part = |key: &String| ADDRESS_PARTS.iter().any(|p| key.to_lowercase().contains(p));
        let in_address = fields.keys().any(is_part);
        for ((key, node), decision) in fields.into_iter().zip(decisions) {
            let path = &format!("{}.{key}", location.path);
            if decision == KeyDecision::Keep {
                let present = (node.count_values() < count)
                    .then(|| compute_frequency(node.count_values(), count));
                let field = self.build_shape(node, FieldLocation { path, name: &key, in_address });
                shape.fields.insert(key, Shape { present, ..field });
            } else if !self.rules.is_hidden_field(self.tool, path, &key) {
                others.merge(node);
            }
        }
        let path = &format!("{}.*", location.path);
        shape.other_fields = self
            .build_child_shape(Some(others.into()), FieldLocation { path, name: "*", in_address });
        let mut keys = Shape::default();
        self.describe_strings(&mut keys, &other_key_strings, false);
        shape.other_keys = (keys != Shape::default()).then(|| keys.into());
    }

    /// Suggests unknown keys that most objects have, since they may be domain-specific fields.
    fn suggest_keys(&mut self, objects: &ObjectStats, decisions: &[KeyDecision], path: &str) {
        let is_frequent = |(_, occurrences): &(&str, &OccurrenceStats)| {
            occurrences.occurrence_count * 2 > objects.count
        };
        let frequent_keys =
            objects.other_keys.iter().filter(is_frequent).map(|(key, _)| key.to_owned());
        let undecided =
            objects.fields.keys().zip(decisions).filter(|(_, it)| **it == KeyDecision::Suggest);
        let (known_logins, shown): (Vec<_>, _) =
            undecided.map(|(key, _)| key.clone()).partition(|key| self.logins.contains_login(key));
        self.add_candidate(
            KeepCandidateKind::Word,
            path,
            shown,
            frequent_keys.chain(known_logins).collect(),
        );
    }

    fn add_candidate(
        &mut self,
        kind: KeepCandidateKind,
        path: &str,
        shown: Vec<String>,
        withheld: Vec<String>,
    ) {
        if !shown.is_empty() || !withheld.is_empty() {
            self.candidates.push(KeepCandidate { kind, path: path.to_owned(), shown, withheld });
        }
    }
}

/// Converts `counts` to fractions of `total`, in descending order.
pub fn compute_frequencies<K: Hash + Eq>(
    counts: impl IntoIterator<Item = (K, u64)>,
    total: u64,
) -> IndexMap<K, f64> {
    let mut counts: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 0).collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts.into_iter().map(|(name, count)| (name, compute_frequency(count, total))).collect()
}

/// Rounds `count / total` to two decimals, never up to 1 or down to 0.
fn compute_frequency(count: u64, total: u64) -> f64 {
    let exact = count as f64 / total as f64;
    if count >= total { 1.0 } else { ((exact * 100.0).round() / 100.0).clamp(0.01, 0.99) }
}
