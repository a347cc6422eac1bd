//! A run's records by kind and id, and the effects that a call has on them.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{BoundCall, ChangeType, Record, RecordChange, RecordKey, RecordKind};
use crate::{
    json::{self, is_default},
    project::Records,
};

const MAX_RELATED_RECORDS: usize = 40;

/// The records of one run, rebuilt from the run's events and never shared between runs.
#[derive(Debug, Clone, Default)]
pub struct RecordStore {
    kinds: IndexMap<RecordKind, IndexMap<String, Record>>,
    /// The kinds for which the scenario declares every record.
    complete: BTreeSet<RecordKind>,
    /// The kinds for which the scenario declares only some records.
    open: BTreeSet<RecordKind>,
    /// Kinds in which a write may have created a record without returning its id.
    pub(super) kinds_with_unknown_ids: BTreeSet<RecordKind>,
    /// A counter that is incremented whenever an earlier answer may have become stale.
    version: u64,
}

/// An answer's effects on the run's state, which are committed atomically with the answer.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AnswerEffects {
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Vec<RecordChange>,
    /// Whether the call changed the system's state.
    #[serde(rename = "wrote", skip_serializing_if = "is_default")]
    pub mutated: bool,
    /// Whether `changes` is complete, because a handler or the model reported it.
    #[serde(skip_serializing_if = "is_default")]
    pub changes_reported: bool,
    /// Whether repeating the call could return a different answer without an intervening mutation.
    #[serde(deserialize_with = "deserialize_varies", skip_serializing_if = "is_default")]
    pub varies: bool,
}

/// Deserialises `varies`, which format 1 stored as the string `values` or `outcome`.
fn deserialize_varies<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Value::deserialize(deserializer).map(|value| value != false)
}

impl RecordStore {
    /// Creates the initial state, in which each kind of `records` is complete.
    pub fn new(records: &Records) -> Self {
        let mut store = Self::default();
        for (kind, records) in records {
            let kind = RecordKind::new(kind);
            let record = |(id, fields): (&String, &json::Object)| {
                (id.clone(), Record { fields: fields.clone(), ..Record::default() })
            };
            store.kinds.entry(kind.clone()).or_default().extend(records.iter().map(record));
            store.complete.insert(kind);
        }
        store
    }

    /// Marks `kinds` as having more records than the scenario lists.
    pub fn with_open_kinds(mut self, kinds: &[String]) -> Self {
        self.open.extend(kinds.iter().map(|kind| RecordKind::new(kind)));
        self.complete.retain(|kind| !self.open.contains(kind));
        self
    }

    /// Whether the scenario declares `kind` as complete or open.
    pub fn is_declared(&self, kind: &RecordKind) -> bool {
        self.is_complete(kind) || self.open.contains(kind)
    }

    pub fn is_complete(&self, kind: &RecordKind) -> bool {
        self.complete.contains(kind)
    }

    /// Returns the record with `key`. A deleted record is returned with `removed` set.
    pub fn get_record(&self, key: &RecordKey) -> Option<&Record> {
        self.kinds.get(&key.kind)?.get(&key.id)
    }

    /// Returns the ids and records of `kind`, oldest first, including deleted ones.
    pub fn list_records(
        &self,
        kind: &RecordKind,
    ) -> impl DoubleEndedIterator<Item = (&String, &Record)> + use<'_> {
        self.kinds.get(kind).into_iter().flatten()
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    /// Returns the current records in the form of a scenario's `records`.
    pub fn to_records(&self) -> Records {
        let existing = |records: &IndexMap<String, Record>| {
            let kept =
                records.iter().filter(|(_, record)| !record.removed && !record.fields.is_empty());
            kept.map(|(id, record)| (id.clone(), record.fields.clone())).collect()
        };
        self.kinds.iter().map(|(kind, records)| (kind.to_string(), existing(records))).collect()
    }

    /// Returns the records that have an unreported write, with their stale fields.
    pub fn list_stale_records(&self) -> Vec<RecordChange> {
        let mut changes = Vec::new();
        for (kind, records) in &self.kinds {
            for (id, record) in records.iter().filter(|(_, record)| record.has_unreported_write) {
                let key = RecordKey { kind: kind.clone(), id: id.clone() };
                let stale = record.stale.iter().cloned().collect();
                changes.push(RecordChange { stale, ..RecordChange::new(&key, ChangeType::Stale) });
            }
        }
        changes
    }

    /// Returns the records whose id is an argument of the call, then the newest of each kind that
    /// the call lists or depends on. A deleted record is null.
    pub fn find_related_records(
        &self,
        call: BoundCall,
    ) -> BTreeMap<RecordKind, BTreeMap<String, Value>> {
        let mut keys = call.list_addressed_keys();
        let arguments = json::collect_leaves(call.arguments);
        for kind in self.complete.iter().chain(&self.open) {
            let to_key =
                |(_, id): &(_, &Value)| RecordKey { kind: kind.clone(), id: json::to_text(id) };
            keys.extend(arguments.iter().map(to_key));
        }
        keys.retain(|key| self.get_record(key).is_some());
        let lists = call.binding.records.iter().filter(|locator| locator.is_list());
        for kind in
            lists.map(|locator| RecordKind::new(&locator.kind)).chain(call.list_dependent_kinds())
        {
            let newest = self.list_records(&kind).rev().take(MAX_RELATED_RECORDS);
            keys.extend(newest.map(|(id, _)| RecordKey { kind: kind.clone(), id: id.clone() }));
        }
        let mut related: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for key in keys.into_iter().take(MAX_RELATED_RECORDS) {
            let fields = match self.get_record(&key) {
                Some(record) if record.removed => Value::Null,
                Some(record) if !record.fields.is_empty() => record.fields.clone().into(),
                _ => continue,
            };
            related.entry(key.kind).or_default().insert(key.id, fields);
        }
        related
    }

    pub fn apply_change(&mut self, change: &RecordChange) {
        let records = self.kinds.entry(change.kind.clone()).or_default();
        records.entry(change.id.clone()).or_default().apply_change(change);
        self.version += u64::from(change.how == ChangeType::Overridden || !change.was.is_empty());
    }

    /// Applies the effects of an answered call.
    pub fn commit_effects(&mut self, call: BoundCall, effects: &AnswerEffects) {
        effects.changes.iter().for_each(|change| self.apply_change(change));
        if !effects.mutated {
            return;
        }
        self.version += 1;
        let is_unchanged =
            |kind: &RecordKind| effects.changes.iter().all(|change| change.kind != *kind);
        if !effects.changes_reported {
            self.kinds_with_unknown_ids.extend(call.list_kinds().filter(is_unchanged));
        }
    }
}
