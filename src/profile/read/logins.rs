//! Collects logins from a call's subject and arguments. No other argument text is retained.

use std::collections::HashMap;

use super::{
    LogReader,
    record::{RawJson, is_json_container},
};
use crate::profile::privacy::{IdentityKind, could_be_login};

const MAX_DEPTH: usize = 3;
const MAX_KEYS: usize = 2_000;

/// A cache of the identity kind of each key, since classification is slow.
#[derive(Default)]
pub struct ArgumentKeyCache(HashMap<String, IdentityKind>);

impl ArgumentKeyCache {
    fn classify_key(&mut self, key: &str, outer: IdentityKind) -> IdentityKind {
        if outer != IdentityKind::Unknown || self.0.len() >= MAX_KEYS || key.len() > 64 {
            return outer.classify_field(key);
        }
        let cached_kind = self.0.get(key).copied();
        cached_kind
            .unwrap_or_else(|| *self.0.entry(key.into()).or_insert(outer.classify_field(key)))
    }
}

impl LogReader<'_> {
    pub(super) fn collect_subject_logins(&mut self, subject: Option<RawJson>) {
        if let Some(subject) = subject.filter(|json| may_contain_login(json.0)) {
            self.collect_logins(subject, IdentityKind::Person, MAX_DEPTH);
        }
    }

    /// Collects the logins in `arguments`, which many logs encode as a JSON string.
    pub(super) fn collect_argument_logins(&mut self, arguments: Option<RawJson>) {
        let text = arguments.map(RawJson::to_text).unwrap_or_default();
        if may_contain_login(&text) && is_json_container(&text) {
            self.collect_logins(RawJson(text.trim()), IdentityKind::Unknown, MAX_DEPTH);
        }
    }

    fn collect_logins(&mut self, json: RawJson, identity_kind: IdentityKind, depth: usize) {
        if identity_kind != IdentityKind::Unknown
            && let Some(text) = json.parse_string()
        {
            return self.collector.record_login(&text);
        }
        let Some(depth) = depth.checked_sub(1) else { return };
        json.parse_items()
            .into_iter()
            .for_each(|item| self.collect_logins(item, identity_kind, depth));
        for (key, value) in json.parse_record().into_iter().flat_map(|record| record.0) {
            let field_kind = self.argument_keys.classify_key(&key, identity_kind);
            self.collect_logins(value, field_kind, depth);
        }
    }
}

/// Whether `json` may contain a login. Avoids parsing in the common case that `json` has only ids.
fn may_contain_login(json: &str) -> bool {
    let mut parts = json.split('"').skip(1);
    while let (Some(text), Some(after)) = (parts.next(), parts.next()) {
        if text.ends_with('\\') || !after.starts_with(':') && could_be_login(text) {
            return true;
        }
    }
    false
}
