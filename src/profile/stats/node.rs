//! The tree of statistics, with one node per path in a response.

use indexmap::IndexMap;

use super::{BoundedCounter, StringStats, histogram::SubjectHistogram};
use crate::profile::{ShapeType, privacy::IdentityKind};

const TYPES: [ShapeType; 7] = [
    ShapeType::Object,
    ShapeType::Array,
    ShapeType::String,
    ShapeType::Integer,
    ShapeType::Number,
    ShapeType::Boolean,
    ShapeType::Null,
];

/// Statistics of the values at one path.
#[derive(Default)]
pub struct StatsNode {
    types: [u64; TYPES.len()],
    pub identity_kind: IdentityKind,
    /// The counts of short strings and integers. Cleared if the counter overflows.
    pub values: BoundedCounter,
    pub strings: StringStats,
    pub numbers: SubjectHistogram,
    pub lengths: SubjectHistogram,
    pub items: Option<Box<StatsNode>>,
    pub objects: Option<Box<ObjectStats>>,
    /// Statistics of the JSON embedded in strings.
    pub json: Option<Box<StatsNode>>,
}

/// Statistics of the objects at one path.
#[derive(Default)]
pub struct ObjectStats {
    pub count: u64,
    /// The statistics for each key that could be a field name.
    pub fields: IndexMap<String, StatsNode>,
    /// The combined statistics of the values whose keys are not in `fields`.
    pub others: StatsNode,
    pub other_keys: BoundedCounter<32>,
    pub other_key_strings: StringStats,
}

impl StatsNode {
    pub fn with_identity_kind(identity_kind: IdentityKind) -> Self {
        Self { identity_kind, ..Self::default() }
    }

    pub fn record_type(&mut self, kind: ShapeType) {
        self.types[kind as usize] += 1;
    }

    pub fn count_values(&self) -> u64 {
        self.types.iter().sum()
    }

    /// Yields the count of each type. If any number was fractional, integers count as numbers.
    pub fn iter_type_counts(&self) -> impl Iterator<Item = (ShapeType, u64)> {
        let mut counts = self.types;
        if counts[ShapeType::Number as usize] > 0 {
            counts[ShapeType::Number as usize] +=
                std::mem::take(&mut counts[ShapeType::Integer as usize]);
        }
        TYPES.into_iter().zip(counts)
    }

    pub fn iter_children(&self) -> impl Iterator<Item = &StatsNode> {
        let fields = self.objects.iter().flat_map(|o| o.fields.values().chain([&o.others]));
        fields.chain(self.items.as_deref()).chain(self.json.as_deref())
    }

    pub fn merge(&mut self, other: Self) {
        self.types.iter_mut().zip(other.types).for_each(|(count, incoming)| *count += incoming);
        if self.identity_kind == IdentityKind::Unknown {
            self.identity_kind = other.identity_kind;
        }
        self.values.merge_until_overflow(other.values);
        self.strings.merge(other.strings);
        self.numbers.merge(other.numbers);
        self.lengths.merge(other.lengths);
        other
            .items
            .into_iter()
            .for_each(|incoming| self.items.get_or_insert_default().merge(*incoming));
        other
            .json
            .into_iter()
            .for_each(|incoming| self.json.get_or_insert_default().merge(*incoming));
        other
            .objects
            .into_iter()
            .for_each(|incoming| self.objects.get_or_insert_default().merge(*incoming));
    }
}

impl ObjectStats {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        for (key, incoming) in other.fields {
            self.fields.entry(key).or_default().merge(incoming);
        }
        self.others.merge(other.others);
        self.other_keys.merge(other.other_keys);
        self.other_key_strings.merge(other.other_key_strings);
    }
}
