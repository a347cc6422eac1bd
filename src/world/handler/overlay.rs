//! Overlays one handler call's uncommitted writes on the record store.

use indexmap::IndexMap;
use serde_json::Value;

use super::EarlyExit;
use crate::{
    json::{self, Object},
    world::{ChangeType, Record, RecordChange, RecordKey, RecordKind, RecordStore},
};

/// The record store with pending writes. Records are read and copied only on demand.
#[derive(Default)]
pub struct RecordOverlay {
    pub store: RecordStore,
    /// The uncommitted fields of each written record, or `None` if the call removed the record.
    pub pending_writes: IndexMap<RecordKey, Option<Object>>,
}

impl RecordOverlay {
    pub fn get_fields(&self, key: &RecordKey) -> Result<Option<&Object>, EarlyExit> {
        match (self.pending_writes.get(key), self.store.get_record(key)) {
            (Some(pending), _) => Ok(pending.as_ref()),
            (None, Some(record)) => get_current_fields(key, record),
            (None, None) => {
                self.require_declared_kind(&key.kind, || format!("found no {key}")).map(|()| None)
            }
        }
    }

    /// Returns the records of `kind` whose fields equal those of `filter`, oldest first.
    pub fn find_records(
        &self,
        kind: &RecordKind,
        filter: &Object,
    ) -> Result<Vec<(&String, &Object)>, EarlyExit> {
        self.require_declared_kind(kind, || format!("lists {kind}"))?;
        let has_value = |fields: &Object, (name, value): (&String, _)| {
            json::is_equal(fields.get(name).unwrap_or_default(), value)
        };
        let mut found = Vec::new();
        for (id, record) in self.store.list_records(kind) {
            let key = RecordKey { kind: kind.clone(), id: id.clone() };
            // A stale record is not an error if its non-stale fields already fail `filter`.
            let is_excluded = filter.iter().any(|entry| {
                let is_known = !record.fields.is_empty() && !record.stale.contains(entry.0);
                is_known && !has_value(&record.fields, entry)
            });
            match self.pending_writes.get(&key) {
                Some(pending) => found.extend(pending.as_ref().map(|fields| (id, fields))),
                None if is_excluded => {}
                None => found.extend(get_current_fields(&key, record)?.map(|fields| (id, fields))),
            }
        }
        let is_new = |key: &RecordKey| key.kind == *kind && self.store.get_record(key).is_none();
        let new = self.pending_writes.iter().filter(|(key, _)| is_new(key));
        found.extend(new.filter_map(|(key, fields)| Some((&key.id, fields.as_ref()?))));
        found.retain(|(_, fields)| filter.iter().all(|entry| has_value(fields, entry)));
        Ok(found)
    }

    /// Whether a stored, pending or deleted record has `key`.
    pub fn is_id_used(&self, key: &RecordKey) -> bool {
        self.pending_writes.contains_key(key) || self.store.get_record(key).is_some()
    }

    /// Drains the pending writes, and returns a change for each modified record.
    pub fn take_changes(&mut self) -> Vec<RecordChange> {
        let pending_writes = self.pending_writes.drain(..);
        pending_writes
            .filter_map(|(key, new)| compute_change(&key, self.store.get_record(&key), new))
            .collect()
    }

    fn require_declared_kind(
        &self,
        kind: &RecordKind,
        describe_action: impl Fn() -> String,
    ) -> Result<(), EarlyExit> {
        if self.store.is_declared(kind) {
            return Ok(());
        }
        Err(EarlyExit::Faulted(format!(
            "it {}, but the scenario does not say which {kind} exist; list them under `records`, \
             or write `{kind}: {{}}` there if there are none",
            describe_action()
        )))
    }
}

fn get_current_fields<'r>(
    key: &RecordKey,
    record: &'r Record,
) -> Result<Option<&'r Object>, EarlyExit> {
    match record {
        Record { removed: true, .. } => Ok(None),
        _ if is_stale(record) => Err(EarlyExit::Faulted(format!(
            "it reads {key}, which an earlier call may have changed without saying how; give that \
             call's tool a handler too"
        ))),
        Record { fields, .. } => Ok(Some(fields)),
    }
}

fn is_stale(record: &Record) -> bool {
    !record.stale.is_empty() || record.has_unreported_write && record.fields.is_empty()
}

/// Returns a field-level diff where possible, so that the trace shows only the modified fields.
fn compute_change(
    key: &RecordKey,
    old: Option<&Record>,
    new: Option<Object>,
) -> Option<RecordChange> {
    let (old, new) = match (old.filter(|old| !old.removed), new) {
        (_, None) => return Some(RecordChange::new(key, ChangeType::Removed)),
        (None, Some(fields)) => {
            return Some(RecordChange { fields, ..RecordChange::new(key, ChangeType::Replaced) });
        }
        (Some(old), Some(new)) => (old, new),
    };
    let differing = |left: &Object, right: &Object| -> Object {
        let differs = |(name, value): &(&String, &Value)| {
            right.get(*name).is_none_or(|other| !json::is_equal(value, other))
        };
        left.iter().filter(differs).map(|(name, value)| (name.clone(), value.clone())).collect()
    };
    let was = differing(&old.fields, &new);
    if is_stale(old) || was.keys().any(|name| !new.contains_key(name)) {
        return Some(RecordChange {
            fields: new,
            was,
            ..RecordChange::new(key, ChangeType::Replaced)
        });
    }
    let fields = differing(&new, &old.fields);
    (!fields.is_empty()).then(|| RecordChange {
        fields,
        was,
        ..RecordChange::new(key, ChangeType::Written)
    })
}
