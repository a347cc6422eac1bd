//! Resolves a `$ref` within its own document. External documents are never fetched.

use std::{cell::OnceCell, collections::HashMap};

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::keywords::KeywordType;
use crate::json::{as_list, iter_entries, join_pointer};

/// The base URI of a document that has no `$id`.
const DEFAULT_BASE_URI: &str = "schema://document/root";

pub(super) struct ReferenceResolver<'d> {
    document: &'d Value,
    ids: OnceCell<IdIndex>,
}

/// An index of the subschemas that have an `$id` or an anchor, by URI and JSON Pointer.
#[derive(Default)]
struct IdIndex {
    pointers: HashMap<Url, String>,
    bases: HashMap<String, Url>,
}

/// Returns the JSON Pointer in a local `reference`, such as `#/components/schemas/Pet`.
pub(crate) fn parse_local_pointer(reference: &str) -> Option<String> {
    let pointer = percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
    (pointer.is_empty() || pointer.starts_with('/')).then(|| pointer.into_owned())
}

impl<'d> ReferenceResolver<'d> {
    pub fn new(document: &'d Value) -> Self {
        Self { document, ids: OnceCell::new() }
    }

    /// Resolves the `$ref` of `schema`, located at `source_pointer`, if it has one.
    pub fn resolve_target(
        &self,
        schema: &Value,
        source_pointer: &str,
    ) -> Option<(String, &'d Value)> {
        self.resolve_reference(schema.get("$ref")?.as_str()?, source_pointer)
    }

    /// Resolves `reference` relative to `source_pointer`. Returns the target's pointer and value.
    pub fn resolve_reference(
        &self,
        reference: &str,
        source_pointer: &str,
    ) -> Option<(String, &'d Value)> {
        let lookup =
            |pointer: String| self.document.pointer(&pointer).map(|value| (pointer, value));
        let ids = self.ids.get_or_init(|| IdIndex::from_document(self.document));
        // Some schema generators set `id` on every field but still use `#` for the root.
        ids.find_pointer(reference, source_pointer)
            .and_then(lookup)
            .or_else(|| lookup(parse_local_pointer(reference)?))
    }
}

impl IdIndex {
    fn from_document(document: &Value) -> Self {
        let mut ids = Self::default();
        if let Ok(base) = Url::parse(DEFAULT_BASE_URI) {
            ids.add_resource(&base, "");
            ids.collect_ids(document, "", &base);
            for (name, schema) in iter_entries(&document["components"]["schemas"]) {
                ids.collect_ids(schema, &join_pointer("/components/schemas", name), &base);
            }
        }
        ids
    }

    fn add_resource(&mut self, uri: &Url, pointer: &str) {
        self.pointers.entry(uri.clone()).or_insert_with(|| pointer.to_owned());
        if uri.fragment().is_none() {
            self.bases.insert(pointer.to_owned(), uri.clone());
        }
    }

    fn collect_ids(&mut self, schema: &Value, pointer: &str, base: &Url) {
        let id = schema["$id"].as_str().or(schema["id"].as_str());
        let id = id.and_then(|id| base.join(id.trim_end_matches('#')).ok()).filter(|id| id != base);
        id.iter().for_each(|id| self.add_resource(id, pointer));
        let base = id.as_ref().filter(|id| id.fragment().is_none()).unwrap_or(base);
        for anchor in ["$anchor", "$dynamicAnchor"].iter().filter_map(|key| schema[key].as_str()) {
            base.join(&format!("#{anchor}")).iter().for_each(|id| self.add_resource(id, pointer));
        }
        for (suffix, inner) in get_raw_subschemas(schema) {
            self.collect_ids(inner, &format!("{pointer}{suffix}"), base);
        }
    }

    fn find_pointer(&self, reference: &str, source_pointer: &str) -> Option<String> {
        let mut parents = std::iter::successors(Some(source_pointer), |ancestor| {
            Some(ancestor.rsplit_once('/')?.0)
        });
        let mut uri =
            parents.find_map(|ancestor| self.bases.get(ancestor))?.join(reference).ok()?;
        let Some(fragment_pointer) =
            parse_local_pointer(&format!("#{}", uri.fragment().unwrap_or("")))
        else {
            return self.pointers.get(&uri).cloned();
        };
        uri.set_fragment(None);
        Some(format!("{}{fragment_pointer}", self.pointers.get(&uri)?))
    }
}

/// Returns the direct subschemas of a schema of any draft, each with its relative pointer.
fn get_raw_subschemas(schema: &Value) -> Vec<(String, &Value)> {
    let mut found = Vec::new();
    for (keyword, value) in iter_entries(schema) {
        let keyword_type = match keyword {
            "definitions" | "$defs" | "dependencies" => Some(KeywordType::SchemaMap),
            "additionalItems" => Some(KeywordType::Schema),
            "items" if value.is_array() => Some(KeywordType::SchemaList),
            _ => KeywordType::from_keyword(keyword),
        };
        let suffix = |key: &str| join_pointer(&format!("/{keyword}"), key);
        match keyword_type {
            Some(KeywordType::Schema) => found.push((format!("/{keyword}"), value)),
            Some(KeywordType::SchemaList) => found.extend(
                as_list(value).iter().enumerate().map(|(i, s)| (suffix(&i.to_string()), s)),
            ),
            Some(KeywordType::SchemaMap) => {
                found.extend(iter_entries(value).map(|(n, s)| (suffix(n), s)))
            }
            _ => {}
        }
    }
    found
}
