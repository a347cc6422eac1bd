//! Lazily parsed JSON values and objects.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::profile::stats::{CallSubject, compute_hash};

/// The maximum canonicalization depth. More deeply nested values are hashed as raw text.
const CANONICAL_DEPTH: usize = 4;

/// The text of one valid JSON value.
#[derive(Clone, Copy)]
pub struct RawJson<'a>(pub &'a str);

/// A JSON object whose values are unparsed text.
pub struct RawObject<'a>(pub Vec<(Cow<'a, str>, RawJson<'a>)>);

/// A JSON string, borrowed from the input unless it contains escape sequences.
#[derive(Deserialize)]
pub struct BorrowedKey<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// Whether `text` is a JSON object or array.
pub fn is_json_container(text: &str) -> bool {
    text.trim_ascii_start().starts_with(['{', '[']) && is_json(text)
}

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

impl<'a> RawJson<'a> {
    pub fn parse_record(self) -> Option<RawObject<'a>> {
        self.0.starts_with('{').then(|| serde_json::from_str(self.0).ok())?
    }

    /// Parses the items of an array. Returns an empty list for any other type.
    pub fn parse_items(self) -> Vec<RawJson<'a>> {
        let items = self.is_array().then(|| serde_json::from_str::<Vec<&RawValue>>(self.0).ok());
        items.into_iter().flatten().flatten().map(|item| RawJson(item.get())).collect()
    }

    pub fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    pub fn parse_string(self) -> Option<Cow<'a, str>> {
        self.0
            .starts_with('"')
            .then(|| serde_json::from_str(self.0).ok().map(|BorrowedKey(text)| text))?
    }

    /// Returns the content of a string, or the JSON text of any other value.
    pub fn to_text(self) -> Cow<'a, str> {
        self.parse_string().unwrap_or(Cow::Borrowed(self.0))
    }

    pub fn is_true(self) -> bool {
        ["true", "yes", "y", "1"]
            .iter()
            .any(|word| self.to_text().trim().eq_ignore_ascii_case(word))
    }

    /// Hashes the value into a subject, ignoring whitespace and key order.
    pub fn to_subject(self) -> CallSubject {
        CallSubject::from_id(&self.compute_canonical_hash(CANONICAL_DEPTH))
    }

    fn compute_canonical_hash(self, depth: usize) -> u32 {
        let hash_child = |json: RawJson| json.compute_canonical_hash(depth - 1);
        let fields = |record: RawObject| {
            let hashes =
                record.0.iter().map(|(key, value)| compute_hash(&(key, hash_child(*value))));
            hashes.fold(0, u32::wrapping_add)
        };
        match self.to_text() {
            text if depth == 0 => compute_hash(&text),
            _ if self.0.starts_with('{') => self.parse_record().map_or(0, fields),
            _ if self.is_array() => {
                compute_hash(&self.parse_items().into_iter().map(hash_child).collect::<Vec<_>>())
            }
            text if is_json_container(&text) => {
                RawJson(text.trim()).compute_canonical_hash(depth - 1)
            }
            text => compute_hash(&text),
        }
    }
}

impl<'a> RawObject<'a> {
    /// Returns the value at `path`, a key or dot-separated keys. The value may be `null`.
    pub fn get_nullable(&self, path: &str) -> Option<RawJson<'a>> {
        let get_direct =
            |name: &str| self.0.iter().find(|(key, _)| key == name).map(|(_, value)| *value);
        get_direct(path).or_else(|| {
            let (first, rest) = path.split_once('.')?;
            get_direct(first)?.parse_record()?.get_nullable(rest)
        })
    }

    /// Like `get_nullable`, but treats `null` as missing.
    pub fn get(&self, path: &str) -> Option<RawJson<'a>> {
        self.get_nullable(path).filter(|value| value.0 != "null")
    }

    pub fn get_first(&self, paths: &[&str]) -> Option<RawJson<'a>> {
        paths.iter().find_map(|path| self.get(path))
    }

    pub fn get_string(&self, path: &str) -> Option<Cow<'a, str>> {
        self.get(path)?.parse_string()
    }

    /// Returns the objects in the array at `path`.
    pub fn get_records(&self, path: &str) -> Vec<RawObject<'a>> {
        self.get(path)
            .into_iter()
            .flat_map(RawJson::parse_items)
            .filter_map(RawJson::parse_record)
            .collect()
    }
}

impl<'de> Deserialize<'de> for RawObject<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(RawObject(Vec::with_capacity(12)))
    }
}

impl<'de> Visitor<'de> for RawObject<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut object: A) -> Result<Self, A::Error> {
        while let Some((BorrowedKey(key), value)) = object.next_entry::<_, &RawValue>()? {
            self.0.push((key, RawJson(value.get())));
        }
        Ok(self)
    }
}
