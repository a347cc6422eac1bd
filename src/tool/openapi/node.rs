//! A value in an OpenAPI document, with its JSON Pointer.

use serde_json::Value;

use crate::{
    json::{self, join_pointer},
    schema::{LocatedError, parse_local_pointer},
};

/// The maximum length of a `$ref` chain to a parameter, body or response.
const MAX_REFERENCE_DEPTH: usize = 32;

#[derive(Clone)]
pub(super) struct DocumentNode<'d> {
    document: &'d Value,
    pub value: &'d Value,
    pub pointer: String,
}

impl<'d> DocumentNode<'d> {
    pub fn from_document(document: &'d Value) -> Self {
        Self { document, value: document, pointer: String::new() }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.value
            .get(key)
            .filter(|value| !value.is_null())
            .map(|value| self.build_child(key, value))
    }

    /// Returns the trimmed string at `key`, unless it is blank.
    pub fn get_text(&self, key: &str) -> Option<&'d str> {
        self.value[key].as_str().map(str::trim).filter(|text| !text.is_empty())
    }

    /// Returns the entries of the map at `key`, excluding `x-` extensions.
    pub fn get_entries(&self, key: &str) -> Vec<(&'d str, Self)> {
        let Some(map) = self.get(key) else { return Vec::new() };
        let entries = json::iter_entries(map.value).filter(|(name, _)| !name.starts_with("x-"));
        entries.map(|(name, value)| (name, map.build_child(name, value))).collect()
    }

    /// Returns the items of the array at `key`.
    pub fn get_items(&self, key: &str) -> Vec<Self> {
        let Some(list) = self.get(key) else { return Vec::new() };
        let items = json::as_list(list.value).iter().enumerate();
        items.map(|(index, value)| list.build_child(&index.to_string(), value)).collect()
    }

    /// Follows `$ref` to its final target. Returns `self` if it is not a reference.
    pub fn resolve_reference(mut self) -> Result<Self, LocatedError> {
        for _ in 0..MAX_REFERENCE_DEPTH {
            let Some(reference) = self.get_text("$ref") else { return Ok(self) };
            let target = parse_local_pointer(reference).and_then(|pointer| {
                Some(Self {
                    document: self.document,
                    value: self.document.pointer(&pointer)?,
                    pointer,
                })
            });
            self = target.ok_or_else(|| {
                LocatedError::unresolved_reference(self.pointer + "/$ref", reference)
            })?;
        }
        Err(LocatedError::new(
            self.pointer,
            format!(
                "`$ref` forms a cycle or exceeds the maximum chain length of {MAX_REFERENCE_DEPTH}"
            ),
        ))
    }

    /// Returns the preferred media type in `content`, with its schema.
    pub fn get_content(&self) -> Option<(&'d str, Option<Self>)> {
        let (media_type, media) =
            self.get_entries("content").into_iter().min_by_key(|m| rank_media_type(m.0))?;
        Some((media_type, media.get("schema")))
    }

    /// Returns the preferred media type in OpenAPI 2.0's `key` list, on this node or the root.
    pub fn get_media_type(&self, key: &str) -> Option<&'d str> {
        let listed = json::as_list(self.value.get(key).unwrap_or(&self.document[key]));
        listed.iter().filter_map(Value::as_str).min_by_key(|media_type| rank_media_type(media_type))
    }

    fn build_child(&self, key: &str, value: &'d Value) -> Self {
        Self { document: self.document, value, pointer: join_pointer(&self.pointer, key) }
    }
}

/// Ranks `media_type`, lowest first: JSON, which arguments and answers use, then form encodings.
fn rank_media_type(media_type: &str) -> usize {
    let preferred = ["application/json", "json", "*/*", "urlencoded", "form-data"];
    preferred.iter().position(|part| media_type.contains(part)).unwrap_or(preferred.len())
}

/// Returns `media_type`, unless it is plain JSON or a wildcard.
pub(super) fn filter_non_json_media_type(media_type: Option<&str>) -> Option<String> {
    let is_json = |media_type: &&str| {
        matches!(
            media_type.split(';').next(),
            Some("application/json" | "*/*" | "application/*+json")
        )
    };
    media_type.filter(|media_type| !is_json(media_type)).map(str::to_owned)
}
