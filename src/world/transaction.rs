//! Buffers one call's record changes until all of them are validated.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    AnswerEffects, BoundCall, ChangeType, Record, RecordChange, RecordKey, RecordMatch,
    RecordStore, Reply,
    coerce::{extend_value, merge_values},
};
use crate::json::{self, Object};

/// A view of the record store with one call's uncommitted changes applied.
#[derive(Debug, Clone)]
pub struct Transaction<'w> {
    store: &'w RecordStore,
    modified: HashMap<RecordKey, Record>,
    pub changes: Vec<RecordChange>,
}

impl<'w> Transaction<'w> {
    pub fn new(store: &'w RecordStore) -> Self {
        Self { store, modified: HashMap::new(), changes: Vec::new() }
    }

    pub fn get_record(&self, key: &RecordKey) -> Option<&Record> {
        self.modified.get(key).or_else(|| self.store.get_record(key))
    }

    pub fn apply_change(&mut self, change: RecordChange) {
        let key = change.key();
        let record = self
            .modified
            .entry(key)
            .or_insert_with_key(|key| self.store.get_record(key).cloned().unwrap_or_default());
        record.apply_change(&change);
        self.changes.push(change);
    }

    /// Applies a JSON Merge Patch (RFC 7396) to a record. A null `patch` deletes the record.
    pub fn apply_merge_patch(&mut self, key: &RecordKey, patch: &Value) {
        let Some(patch) = patch.as_object() else {
            return self.apply_change(RecordChange::new(key, ChangeType::Removed));
        };
        let values = patch.iter().filter(|(_, value)| !value.is_null());
        let values = values.map(|(name, value)| (name.as_str(), value));
        self.set_fields(key, ChangeType::Written, values, |patch, old, _| {
            let mut value = old.cloned().unwrap_or_default();
            json_patch::merge(&mut value, patch);
            Some(value)
        });
        let Some(record) = self.get_record(key) else { return };
        let deleted = patch.iter().filter(|(_, value)| value.is_null());
        let deleted = deleted.filter_map(|(name, _)| record.find_field(name));
        let was: Object = deleted.map(|(name, value)| (name.clone(), value.clone())).collect();
        if !was.is_empty() {
            let (mut fields, mut stale) = (record.fields.clone(), record.stale.clone());
            fields.retain(|name, _| !was.contains_key(name));
            stale.retain(|name| !was.contains_key(name));
            let stale = stale.into_iter().collect();
            self.apply_change(RecordChange {
                fields,
                was,
                stale,
                ..RecordChange::new(key, ChangeType::Replaced)
            });
        }
    }

    fn mark_record_stale(&mut self, key: &RecordKey) {
        let record = self.get_record(key);
        let fresh = record
            .into_iter()
            .flat_map(|record| record.fields.keys().filter(|name| !record.stale.contains(*name)));
        let stale: Vec<String> = fresh.cloned().collect();
        if !stale.is_empty() || record.is_none_or(|record| !record.has_unreported_write) {
            self.apply_change(RecordChange { stale, ..RecordChange::new(key, ChangeType::Stale) });
        }
    }

    /// Marks the call's bound records as stale, for a write that does not report its changes.
    pub fn mark_bound_records_stale(&mut self, bound_call: BoundCall) {
        let store = self.store;
        let dependent_keys = bound_call.list_dependent_kinds().flat_map(|kind| {
            let ids: Vec<_> = store.list_records(&kind).map(|(id, _)| id.clone()).collect();
            ids.into_iter().map(move |id| RecordKey { kind: kind.clone(), id })
        });
        for key in bound_call.list_addressed_keys().into_iter().chain(dependent_keys) {
            self.mark_record_stale(&key);
        }
    }

    /// Stores the values in `result` whose fields are unknown or stale.
    pub fn store_observed_values(
        &mut self,
        record_match: &RecordMatch,
        result: &Value,
        how: ChangeType,
    ) {
        self.set_fields(
            &record_match.key,
            how,
            list_matched_values(record_match, result),
            |new, old, stale| match old {
                Some(old) if !stale => {
                    Some(extend_value(old, new)).filter(|extended| extended != old)
                }
                _ => Some(new.clone()),
            },
        );
    }

    /// Returns the effects of a scripted, human or live answer, whose values override known ones.
    pub fn apply_authoritative_reply(
        mut self,
        bound_call: BoundCall,
        reply: &Reply,
    ) -> AnswerEffects {
        if reply.is_error() {
            return AnswerEffects::default();
        }
        let mutated = bound_call.is_write();
        if mutated {
            self.mark_bound_records_stale(bound_call);
        }
        let how = if mutated { ChangeType::Written } else { ChangeType::Seen };
        self.override_records_from_result(bound_call, &reply.result, how, |_| true);
        AnswerEffects { changes: self.changes, mutated, ..AnswerEffects::default() }
    }

    /// Stores the values of the records in `result` that pass `filter`, replacing known values.
    pub fn override_records_from_result(
        &mut self,
        bound_call: BoundCall,
        result: &Value,
        how: ChangeType,
        filter: impl Fn(&RecordKey) -> bool,
    ) {
        let locators = bound_call.list_locators().into_iter();
        let objects = locators.flat_map(|locator| bound_call.find_locator_objects(locator, result));
        for object in objects.filter(|object| filter(&object.key)) {
            if self.get_record(&object.key).is_some_and(|record| object.is_subset_of(record)) {
                continue;
            }
            let record_match = bound_call.build_match(object);
            let differing = |new: &Value, old: Option<&Value>, stale: bool| {
                old.filter(|_| !stale)
                    .map(|old| (merge_values(new, old), old))
                    .filter(|(new, old)| !json::is_equal(new, old))
                    .map(|(new, _)| new)
            };
            self.set_fields(
                &record_match.key,
                ChangeType::Overridden,
                list_matched_values(&record_match, result),
                differing,
            );
            self.store_observed_values(&record_match, result, how);
        }
    }

    /// Sets `values` on the record `key`. `choose` maps `(new_value, old_value, is_stale)` to the
    /// value to store.
    fn set_fields<'v>(
        &mut self,
        key: &RecordKey,
        how: ChangeType,
        values: impl Iterator<Item = (&'v str, &'v Value)>,
        choose: impl Fn(&Value, Option<&Value>, bool) -> Option<Value>,
    ) {
        let record = self.get_record(key);
        let mut change = RecordChange::new(key, how);
        for (name, new) in values {
            let old = record.and_then(|record| record.find_field(name));
            let name = old.map_or(name, |(name, _)| name);
            let stale = record.is_some_and(|record| record.stale.contains(name));
            if let Some(value_to_store) = choose(new, old.map(|(_, old)| old), stale) {
                change.was.extend(
                    old.filter(|(_, old)| !json::is_equal(old, &value_to_store))
                        .map(|(name, old)| (name.clone(), old.clone())),
                );
                change.fields.insert(name.to_owned(), value_to_store);
            }
        }
        if !change.fields.is_empty() {
            self.apply_change(change);
        }
    }
}

fn list_matched_values<'v>(
    record_match: &'v RecordMatch,
    result: &'v Value,
) -> impl Iterator<Item = (&'v str, &'v Value)> {
    record_match
        .fields
        .iter()
        .filter_map(|(pointer, name)| Some((name.as_str(), result.pointer(pointer)?)))
}
