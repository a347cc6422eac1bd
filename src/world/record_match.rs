//! Uses a tool's binding to find the records in a call's arguments and result.

use serde_json::Value;

use super::{Record, RecordKey, RecordKind, is_same_name};
use crate::{
    json,
    schema::Shape,
    tool::{Binding, RecordLocator, Tool},
};

/// A pointer pattern that matches any object with the id field, for a result with no schema.
pub const ANY_OBJECT_PATTERN: &str = "/**";

/// Names of pagination arguments and fields.
const PAGINATION_NAMES: &[&str] = &[
    "page",
    "per_page",
    "page_size",
    "page_token",
    "offset",
    "cursor",
    "after",
    "has_more",
    "next_page",
    "next_cursor",
    "next_page_token",
    "page_info",
    "pagination",
];

/// A tool call with its tool's binding.
#[derive(Debug, Clone, Copy)]
pub struct BoundCall<'a> {
    pub tool: &'a Tool,
    pub binding: &'a Binding,
    pub arguments: &'a Value,
}

/// An occurrence of a record in a result.
#[derive(Debug, Clone)]
pub struct RecordMatch {
    pub key: RecordKey,
    pub pointer: String,
    pub in_list: bool,
    /// `(result_pointer, record_field_name)` of each bound field. The result may omit the field.
    pub fields: Vec<(String, String)>,
}

/// A result object that represents a record, before its fields are mapped to the record's.
pub(super) struct MatchedObject<'v> {
    pub key: RecordKey,
    locator: &'v RecordLocator,
    pointer: String,
    object: &'v Value,
}

impl MatchedObject<'_> {
    /// Whether `record` already contains all of this object's values. This is a fast path for
    /// scripted answers.
    pub fn is_subset_of(&self, record: &Record) -> bool {
        // Iterate over both field lists in order, to avoid hashing each field name.
        let mut in_order = record.fields.iter();
        let is_known = |(name, value): (&str, &Value)| {
            let next = in_order
                .next()
                .filter(|(stored_name, _)| *stored_name == name)
                .map(|(_, known)| known);
            next.or_else(|| record.fields.get(name)) == Some(value)
        };
        self.locator.fields.is_none()
            && record.stale.is_empty()
            && json::iter_entries(self.object).all(is_known)
    }
}

impl<'a> BoundCall<'a> {
    pub fn is_write(self) -> bool {
        self.binding.effect.may_write()
    }

    /// Returns the shape of the response schema at `pointer`.
    pub fn get_shape(self, pointer: &str) -> Option<&'a Shape> {
        self.tool.response_schema.as_ref()?.shape().get_at_pointer(pointer)
    }

    pub fn list_kinds(self) -> impl Iterator<Item = RecordKind> + use<'a> {
        self.binding
            .records
            .iter()
            .map(|locator| RecordKind::new(&locator.kind))
            .chain(self.list_dependent_kinds())
    }

    pub fn list_dependent_kinds(self) -> impl Iterator<Item = RecordKind> + use<'a> {
        self.binding.also.iter().map(|kind| RecordKind::new(kind))
    }

    /// Returns the arguments that are not part of an id, and so may affect the result.
    pub fn list_non_id_arguments(self) -> impl Iterator<Item = (&'a str, Value)> {
        let is_id = move |name: &str| {
            self.binding
                .records
                .iter()
                .flat_map(|locator| &locator.id)
                .any(|part| part.argument.as_deref() == Some(name))
        };
        let from_arguments = json::iter_entries(self.arguments)
            .filter(move |(name, value)| !value.is_null() && !is_id(name));
        from_arguments.map(|(name, value)| (name, value.clone()))
    }

    /// Returns the keys of the records that the arguments identify.
    pub fn list_addressed_keys(self) -> Vec<RecordKey> {
        self.binding.records.iter().flat_map(|locator| self.list_locator_keys(locator)).collect()
    }

    /// Whether the result is a record that the arguments identify.
    pub fn returns_addressed_record(self) -> bool {
        self.binding
            .records
            .iter()
            .any(|locator| locator.at.is_some() && !self.list_locator_keys(locator).is_empty())
    }

    /// Returns the record keys of `locator` from the arguments, one per item if the id is a list.
    pub fn list_locator_keys(self, locator: &RecordLocator) -> Vec<RecordKey> {
        let key = |id| RecordKey { kind: RecordKind::new(&locator.kind), id };
        let parts: Option<Vec<&Value>> =
            locator.id.iter().map(|part| self.get_argument(part.argument.as_deref()?)).collect();
        match parts.as_deref() {
            None | Some([]) => Vec::new(),
            Some([Value::Array(ids)]) => ids.iter().filter_map(format_id).map(key).collect(),
            Some(parts) => join_id_parts(parts.iter().map(|part| format_id(part)))
                .map(key)
                .into_iter()
                .collect(),
        }
    }

    /// Returns `(result_pointer, argument_value)` for each field that must equal an id argument.
    pub fn list_echoed_arguments(self) -> Vec<(String, &'a Value)> {
        let mut echoes = Vec::new();
        for locator in &self.binding.records {
            let Some(record_pointer) = locator.get_pointer().filter(|_| !locator.is_list()) else {
                continue;
            };
            for part in &locator.id {
                let argument = part.argument.as_deref().and_then(|name| self.get_argument(name));
                if let (Some(field), Some(argument)) =
                    (&part.field, argument.filter(|a| format_id(a).is_some()))
                {
                    echoes.push((format!("{record_pointer}/{field}"), argument));
                }
            }
        }
        echoes
    }

    /// Returns every record in `result`, with parents before their nested records.
    pub fn find_matches(self, result: &Value) -> Vec<RecordMatch> {
        self.list_locators()
            .into_iter()
            .flat_map(|locator| self.find_locator_matches(locator, result))
            .collect()
    }

    /// Returns the binding's record locators, parents first.
    pub fn list_locators(self) -> Vec<&'a RecordLocator> {
        let mut locators: Vec<_> = self.binding.records.iter().collect();
        locators.sort_by_key(|locator| {
            locator.get_pointer().map(|record_pointer| record_pointer.matches('/').count())
        });
        locators
    }

    pub fn find_locator_matches(self, locator: &RecordLocator, result: &Value) -> Vec<RecordMatch> {
        self.find_locator_objects(locator, result)
            .into_iter()
            .map(|object| self.build_match(object))
            .collect()
    }

    pub(super) fn find_locator_objects<'v>(
        self,
        locator: &'v RecordLocator,
        result: &'v Value,
    ) -> Vec<MatchedObject<'v>> {
        let mut objects = Vec::new();
        match locator.get_pointer() {
            None => {}
            Some(ANY_OBJECT_PATTERN) => {
                collect_objects_with_id(locator, result, String::new(), &mut objects)
            }
            Some(path) => collect_objects_at_path(path, result, String::new(), &mut objects),
        }
        let kind = RecordKind::new(&locator.kind);
        let from_result = |(pointer, object)| {
            let key = RecordKey { kind: kind.clone(), id: self.extract_id(locator, object)? };
            Some(MatchedObject { key, locator, pointer, object })
        };
        objects.into_iter().filter_map(from_result).collect()
    }

    pub(super) fn build_match(
        self,
        MatchedObject { key, locator, pointer, object }: MatchedObject,
    ) -> RecordMatch {
        let fields = self.list_bound_fields(locator, &pointer, object);
        RecordMatch { key, fields, in_list: locator.is_list(), pointer }
    }

    fn get_argument(self, name: &str) -> Option<&'a Value> {
        get_value_by_path(self.arguments, name).filter(|value| !value.is_null())
    }

    fn extract_id(self, locator: &RecordLocator, object: &Value) -> Option<String> {
        join_id_parts(locator.id.iter().map(|part| {
            let from_arguments = || format_id(self.get_argument(part.argument.as_deref()?)?);
            let from_result = || format_id(find_id_value(locator, part.field.as_deref()?, object)?);
            if locator.is_list() {
                from_result().or_else(from_arguments)
            } else {
                from_arguments().or_else(from_result)
            }
        }))
    }

    fn list_bound_fields(
        self,
        locator: &RecordLocator,
        pointer: &str,
        object: &Value,
    ) -> Vec<(String, String)> {
        if let Some(fields) = &locator.fields {
            return fields
                .iter()
                .map(|(path, name)| (format!("{pointer}/{path}"), name.clone()))
                .collect();
        }
        let from_result = object.as_object().into_iter().flat_map(|fields| fields.keys());
        let listed = self.get_shape(pointer).into_iter().flat_map(|shape| shape.fields.keys());
        let names = from_result.chain(listed.filter(|name| object.get(name).is_none()));
        // A paginated list and its pagination fields are not fields of the record.
        let is_paged = !locator.is_list()
            && self.tool.parameters.shape().fields.keys().any(|name| is_pagination_name(name));
        let is_page_field =
            |name: &str| is_paged && (object[name].is_array() || is_pagination_name(name));
        let names = names.filter(|name| !locator.except.contains(name) && !is_page_field(name));
        // Exclude lists of other records, whose content changes whenever those records change.
        let contains_record_list = |field: &str| {
            self.binding.records.iter().any(|other| {
                other.is_record_list()
                    && other
                        .get_pointer()
                        .is_some_and(|record_pointer| json::is_within(record_pointer, field))
            })
        };
        let fields = names.map(|name| (json::join_pointer(pointer, name), name.clone()));
        fields.filter(|(field, _)| !contains_record_list(field)).collect()
    }
}

impl RecordLocator {
    /// Returns `at` as a JSON Pointer, in which the root is the empty string.
    pub fn get_pointer(&self) -> Option<&str> {
        self.at.as_deref().map(|record_pointer| record_pointer.trim_end_matches('/'))
    }

    /// Whether the list's items are whole records, unlike an order's lines, which add fields.
    pub(super) fn is_record_list(&self) -> bool {
        self.is_list() && self.fields.is_none() && self.except.is_empty()
    }

    pub fn is_list(&self) -> bool {
        self.at.as_ref().is_some_and(|record_pointer| record_pointer.contains('*'))
    }
}

fn is_pagination_name(name: &str) -> bool {
    PAGINATION_NAMES.iter().any(|known| is_same_name(known, name))
}

/// Converts an id to a string, so that 5 and "5" identify the same record.
pub(super) fn format_id(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(_) => Some(json::canonicalize(value).to_string()),
        _ => None,
    }
}

fn join_id_parts(parts: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(parts.collect::<Option<Vec<_>>>()?.join("/")).filter(|id| !id.is_empty())
}

/// Returns the value at `path`, such as `address/city`.
fn get_value_by_path<'v>(value: &'v Value, path: &str) -> Option<&'v Value> {
    value.get(path).or_else(|| value.pointer(&format!("/{path}")))
}

/// Finds the id in `object`. Without a schema, it may be named `id`, `order_id` or `orderId`.
fn find_id_value<'v>(locator: &RecordLocator, field: &str, object: &'v Value) -> Option<&'v Value> {
    let find_by_name = |expected: &str| {
        Some(object.as_object()?.iter().find(|(name, _)| is_same_name(name, expected))?.1)
    };
    let find_by_alias = || {
        find_by_name(field)
            .or_else(|| find_by_name(&format!("{}id", locator.kind)))
            .or_else(|| find_by_name("id"))
    };
    get_value_by_path(object, field)
        .or_else(|| find_by_alias().filter(|_| locator.get_pointer() == Some(ANY_OBJECT_PATTERN)))
}

fn collect_objects_at_path<'v>(
    path: &str,
    value: &'v Value,
    pointer: String,
    found: &mut Vec<(String, &'v Value)>,
) {
    let Some(path) = path.strip_prefix('/') else {
        return found.extend(value.is_object().then_some((pointer, value)));
    };
    let (segment, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    for (pointer, child) in list_children(value, &pointer)
        .filter(|(child, _)| segment == "*" || child[pointer.len() + 1..] == *segment)
    {
        collect_objects_at_path(rest, child, pointer, found);
    }
}

fn collect_objects_with_id<'v>(
    locator: &RecordLocator,
    value: &'v Value,
    pointer: String,
    found: &mut Vec<(String, &'v Value)>,
) {
    let mut fields = locator.id.iter().filter_map(|part| part.field.as_deref());
    if fields.next_back().is_some_and(|field| find_id_value(locator, field, value).is_some()) {
        return found.push((pointer, value));
    }
    list_children(value, &pointer)
        .for_each(|(pointer, child)| collect_objects_with_id(locator, child, pointer, found));
}

fn list_children<'v>(value: &'v Value, pointer: &str) -> impl Iterator<Item = (String, &'v Value)> {
    let items = value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .map(move |(i, item)| (format!("{pointer}/{i}"), item));
    let fields = value.as_object().into_iter().flatten();
    items.chain(fields.map(move |(name, field)| (json::join_pointer(pointer, name), field)))
}
