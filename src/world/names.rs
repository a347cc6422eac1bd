//! Normalises names, so that `orderId` equals `order_id` and `Orders` equals `order`.

use std::{
    cmp::Ordering,
    fmt,
    hash::{Hash, Hasher},
    sync::Arc,
};

use heck::ToSnakeCase;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The suffixes that mark a name as an id.
const ID_WORDS: &[&str] = &[
    "id",
    "ids",
    "iid",
    "uuid",
    "sid",
    "key",
    "number",
    "no",
    "code",
    "tag",
    "sku",
    "ref",
    "reference",
    "slug",
];

/// A record kind. Comparisons ignore case, separators and plural suffixes.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
pub struct RecordKind {
    name: Arc<str>,
    stem: Arc<str>,
}

impl RecordKind {
    pub fn new(name: &str) -> Self {
        let mut stem: String = normalize_chars(name).collect();
        // `boxes` equals `box` and `cases` equals `case`, but `plane` differs from `plan`.
        while stem.len() > 2
            && ["s", "se", "xe", "ze", "che", "she", "ie", "oe"]
                .iter()
                .any(|suffix| stem.ends_with(suffix))
        {
            stem.pop();
        }
        if stem.ends_with('y') {
            stem.replace_range(stem.len() - 1.., "i");
        }
        Self { name: name.into(), stem: stem.into() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl PartialEq for RecordKind {
    fn eq(&self, other: &Self) -> bool {
        self.stem == other.stem
    }
}

impl Eq for RecordKind {}

impl Hash for RecordKind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.stem.hash(state);
    }
}

impl Ord for RecordKind {
    fn cmp(&self, other: &Self) -> Ordering {
        self.stem.cmp(&other.stem)
    }
}

impl PartialOrd for RecordKind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<String> for RecordKind {
    fn from(name: String) -> Self {
        Self::new(&name)
    }
}

impl From<RecordKind> for String {
    fn from(kind: RecordKind) -> Self {
        kind.name().to_owned()
    }
}

impl fmt::Display for RecordKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// Whether two field names differ only in case and separators.
pub fn is_same_name(left: &str, right: &str) -> bool {
    if left.is_ascii() && right.is_ascii() {
        return normalize_ascii(left).eq(normalize_ascii(right));
    }
    normalize_chars(left).eq(normalize_chars(right))
}

/// Whether a field called `name` is likely to contain an id.
pub fn is_id_name(name: &str) -> bool {
    split_words(name).last().is_some_and(|word| ID_WORDS.contains(&word.as_str()))
}

pub(super) fn split_words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// A fast path for [`normalize_chars`], which does a Unicode table lookup for each character.
fn normalize_ascii(name: &str) -> impl Iterator<Item = u8> + '_ {
    name.bytes().filter(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase())
}

fn normalize_chars(name: &str) -> impl Iterator<Item = char> + '_ {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}
