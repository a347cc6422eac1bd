//! Indexes the record kinds that a set of tools can read by id.

use indexmap::IndexMap;

use super::naming::{ParsedToolName, list_suffix_kinds, parse_id_prefix, parse_kind};
use crate::{
    schema::{JsonType, Shape},
    tool::{Tool, ToolEffect},
    world::{RecordKind, is_id_name, is_same_name, names::split_words},
};

/// Names of envelope fields that wrap a result's payload.
const ENVELOPE_FIELDS: &[&str] =
    &["data", "result", "results", "items", "records", "value", "content"];

/// A tool that reads one record by id.
pub struct RecordLookup<'t> {
    pub kind: RecordKind,
    /// The arguments that form the id, with the record's primary id last.
    pub id_arguments: Vec<&'t str>,
    /// The JSON Pointer to the record in the result.
    pub pointer: String,
    pub shape: Option<&'t Shape>,
}

/// Maps each kind to the first tool that reads it by id.
pub struct KindIndex<'t>(IndexMap<RecordKind, RecordLookup<'t>>);

impl<'t> KindIndex<'t> {
    pub fn new(tools: impl Iterator<Item = &'t Tool>) -> Self {
        let mut kinds = IndexMap::new();
        for lookup in tools.filter_map(RecordLookup::from_tool) {
            kinds.entry(lookup.kind.clone()).or_insert(lookup);
        }
        Self(kinds)
    }

    pub fn get(&self, kind: &RecordKind) -> Option<&RecordLookup<'t>> {
        self.0.get(kind)
    }

    /// Finds the kind that is a suffix of `name`, such as `order` for `pending_orders`.
    pub fn find_kind_by_suffix(&self, name: &[String]) -> Option<&RecordLookup<'t>> {
        list_suffix_kinds(name).find_map(|kind| self.0.get(&kind))
    }

    /// Finds the kind whose id is stored in an argument or field called `name`.
    pub fn find_kind_by_id_name(&self, name: &str) -> Option<&RecordLookup<'t>> {
        let by_argument = || {
            self.0.values().find(|lookup| {
                !is_same_name(name, "id") && is_same_name(lookup.get_primary_id_argument(), name)
            })
        };
        parse_id_prefix(name)
            .and_then(|subject| self.find_kind_by_suffix(&subject))
            .or_else(by_argument)
    }

    /// Finds the kind that shares an id field and over two thirds of its fields with `object`.
    pub fn find_similar_kind(&self, object: &Shape) -> Option<&RecordLookup<'t>> {
        let mut identified =
            object.fields.keys().filter_map(|name| self.find_kind_by_id_name(name));
        identified.find(|lookup| {
            object.fields.len() > 2
                && lookup.list_shared_fields(object).count() * 3 > object.fields.len() * 2
        })
    }
}

impl<'t> RecordLookup<'t> {
    pub fn from_tool(tool: &'t Tool) -> Option<Self> {
        let tool_name = ParsedToolName::from_tool(tool);
        let (pointer, shape) = unwrap_envelope(tool, &tool_name);
        let is_list = shape.map_or(tool_name.has_list_verb(), |shape| {
            shape.items.is_some() || tool_name.has_list_verb() && has_record_list(shape)
        });
        let id_arguments = list_required_scalars(tool);
        let is_in_result = |name: &&str| {
            shape.is_some_and(|shape| shape.fields.keys().any(|field| is_same_name(field, name)))
        };
        let identifies = id_arguments.iter().any(|name| is_id_name(name))
            || matches!(&id_arguments[..], [only] if is_in_result(only));
        if tool_name.infer_effect(tool) != ToolEffect::Read || is_list || !identifies {
            return None;
        }
        let subject = |name: &str| parse_id_prefix(name).and_then(|subject| parse_kind(&subject));
        let named_kind = id_arguments.iter().find_map(|name| {
            subject(name).filter(|kind| list_suffix_kinds(&tool_name.noun).any(|end| end == *kind))
        });
        let kind = named_kind
            .or_else(|| tool_name.infer_kind())
            .or_else(|| id_arguments.iter().find_map(|name| subject(name)))?;
        let mut id_arguments = id_arguments;
        id_arguments
            .sort_by_key(|name| (subject(name).as_ref() == Some(&kind), is_same_name(name, "id")));
        Some(Self { kind, id_arguments, pointer, shape })
    }

    pub fn get_primary_id_argument(&self) -> &'t str {
        self.id_arguments.last().copied().unwrap_or_default()
    }

    /// Returns the fields common to `object` and this kind, except those that are an enum in only
    /// one.
    pub fn list_shared_fields<'s>(&self, object: &'s Shape) -> impl Iterator<Item = &'s String> {
        let has = |name: &str, shape: &Shape| {
            self.find_field(name)
                .is_some_and(|(_, stored)| shape.choices.is_empty() == stored.choices.is_empty())
        };
        object.fields.iter().filter(move |(name, shape)| has(name, shape)).map(|(name, _)| name)
    }

    /// Finds the only field whose name starts with the words of `name`, such as `serial_number`
    /// for `serial`.
    pub fn find_field_by_prefix(&self, name: &str) -> Option<(&'t String, &'t Shape)> {
        let stems = |name: &str| {
            split_words(name).iter().map(|word| RecordKind::new(word)).collect::<Vec<_>>()
        };
        let start = stems(name);
        let mut longer = self
            .shape?
            .fields
            .iter()
            .filter(|(field_name, _)| stems(field_name).starts_with(&start));
        longer.next().filter(|_| longer.next().is_none())
    }

    pub fn find_field(&self, name: &str) -> Option<(&'t String, &'t Shape)> {
        self.shape?.fields.iter().find(|(field_name, _)| is_same_name(field_name, name))
    }
}

/// Returns the pointer and shape of the result's payload, inside any envelope such as `{data: …}`.
pub fn unwrap_envelope<'t>(
    tool: &'t Tool,
    tool_name: &ParsedToolName,
) -> (String, Option<&'t Shape>) {
    let root = tool.response_schema.as_ref().map(|schema| schema.shape());
    let root = root.filter(|root| !root.fields.is_empty() || root.items.is_some());
    let is_envelope = |(name, inner): &(&String, &Shape)| {
        let named = parse_kind(&split_words(name))
            .is_some_and(|kind| list_suffix_kinds(&tool_name.noun).any(|end| end == kind));
        (named || ENVELOPE_FIELDS.contains(&name.as_str()))
            && (!inner.fields.is_empty() || inner.items.is_some())
    };
    let bare = root.filter(|root| {
        !root.fields.keys().any(|name| is_id_name(name)) || tool_name.has_list_verb()
    });
    match bare.and_then(|root| root.fields.iter().find(is_envelope)) {
        Some((name, inner)) => (crate::json::join_pointer("", name), Some(inner)),
        None => (String::new(), root),
    }
}

fn has_record_list(shape: &Shape) -> bool {
    shape
        .fields
        .values()
        .any(|field| field.items.as_ref().is_some_and(|item| !item.fields.is_empty()))
}

fn list_required_scalars(tool: &Tool) -> Vec<&str> {
    let parameters = tool.parameters.shape();
    let scalar = |shape: &Shape| {
        [JsonType::String, JsonType::Integer, JsonType::Number]
            .into_iter()
            .any(|t| shape.allows_type(t))
    };
    let required =
        |name: &String| parameters.required.contains(name) || parameters.fields.len() == 1;
    parameters
        .fields
        .iter()
        .filter(|(name, shape)| required(name) && scalar(shape))
        .map(|(name, _)| name.as_str())
        .collect()
}
