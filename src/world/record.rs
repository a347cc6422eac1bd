//! One record, and the changes that a call makes to it.

use std::{collections::BTreeSet, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{RecordKind, is_same_name, record_match::format_id};
use crate::json::{Object, is_default};

/// Identifies a record by kind and id, such as ticket 5.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RecordKey {
    pub kind: RecordKind,
    pub id: String,
}

/// The known state of one record in a run.
#[derive(Debug, Clone, Default)]
pub struct Record {
    pub fields: Object,
    /// The names of the fields whose values may be outdated and are therefore not pinned.
    pub stale: BTreeSet<String>,
    /// The names of the fields that a write has set.
    pub written: BTreeSet<String>,
    /// Whether a write affected the record without reporting its changes.
    pub has_unreported_write: bool,
    pub removed: bool,
}

/// One call's change to one record.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RecordChange {
    pub kind: RecordKind,
    pub id: String,
    pub how: ChangeType,
    /// The new values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: Object,
    /// The previous values.
    #[serde(default, skip_serializing_if = "is_default")]
    pub was: Object,
    /// The fields that are no longer pinned.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stale: Vec<String>,
}

/// The type of a record change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeType {
    /// An answer contained values that were not pinned.
    Seen,
    /// A write set these fields.
    Written,
    /// A scripted, human or live answer replaced pinned values.
    Overridden,
    /// A write replaced the whole record.
    Replaced,
    Removed,
    /// A write affected the record without reporting its changes.
    Stale,
    /// The values can change without a write. This variant occurs only in format-1 traces.
    Varies,
}

impl Record {
    /// Returns the stored name and value of the field `name`, ignoring case and separators.
    pub fn find_field(&self, name: &str) -> Option<(&String, &Value)> {
        self.fields
            .get_key_value(name)
            .or_else(|| self.fields.iter().find(|(stored_name, _)| is_same_name(stored_name, name)))
    }

    /// Returns the fields whose value differs from the argument of the same name.
    pub fn find_conflicting_fields<'a>(
        &'a self,
        arguments: &'a Value,
    ) -> impl Iterator<Item = &'a String> {
        arguments.as_object().into_iter().flatten().filter_map(|(name, argument)| {
            let (name, stored) = self.find_field(name)?;
            (!is_same_name(&format_id(argument)?, &format_id(stored)?)).then_some(name)
        })
    }

    /// Whether any write has affected the record.
    pub fn is_written(&self) -> bool {
        self.has_unreported_write || self.removed || !self.written.is_empty()
    }

    pub(super) fn apply_change(&mut self, change: &RecordChange) {
        if matches!(change.how, ChangeType::Replaced | ChangeType::Removed) {
            *self = Self::default();
        }
        for (name, value) in &change.fields {
            self.stale.remove(name);
            self.fields.insert(name.clone(), value.clone());
        }
        if matches!(change.how, ChangeType::Written | ChangeType::Replaced) {
            self.written.extend(change.fields.keys().cloned());
        }
        self.stale.extend(change.stale.iter().cloned());
        self.has_unreported_write |= change.how == ChangeType::Stale;
        self.removed =
            change.how == ChangeType::Removed || self.removed && change.fields.is_empty();
    }
}

impl RecordChange {
    pub fn new(key: &RecordKey, how: ChangeType) -> Self {
        let (kind, id) = (key.kind.clone(), key.id.clone());
        Self { kind, id, how, fields: Object::new(), was: Object::new(), stale: Vec::new() }
    }

    pub fn key(&self) -> RecordKey {
        RecordKey { kind: self.kind.clone(), id: self.id.clone() }
    }
}

impl fmt::Display for RecordKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.id)
    }
}
