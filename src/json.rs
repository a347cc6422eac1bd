//! Utility functions for JSON values and JSON Pointers.

use serde::Serialize;
use serde_json::Value;
use serde_path_to_error::{Path, Segment};
use sha2::{Digest, Sha256};

/// A JSON object that keeps the order of its keys.
pub type Object = serde_json::Map<String, Value>;

/// Converts one of this crate's types, whose serialization cannot fail, to a JSON value.
pub fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// Returns the canonical form of `value`: keys sorted, and `5.0` converted to `5`.
pub fn canonicalize(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let mut sorted: Vec<_> = fields.iter().collect();
            sorted.sort_by_key(|(key, _)| *key);
            sorted.into_iter().map(|(key, value)| (key.clone(), canonicalize(value))).collect()
        }
        Value::Array(items) => items.iter().map(canonicalize).collect(),
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < 9e15 => (float as i64).into(),
            _ => value.clone(),
        },
        _ => value.clone(),
    }
}

/// Whether `left` and `right` have the same canonical form.
pub fn is_equal(left: &Value, right: &Value) -> bool {
    left == right || canonicalize(left) == canonicalize(right)
}

/// Returns the SHA-256 of the canonical form of `value`, in hex.
pub fn hash_value(value: &impl Serialize) -> String {
    hex::encode(Sha256::digest(to_canonical_string(value)))
}

/// Derives a deterministic RNG seed from `value`.
pub fn derive_seed(value: &impl Serialize) -> u64 {
    hash_text(&to_canonical_string(value))
}

/// Returns the first 64 bits of the SHA-256 of `text`.
pub fn hash_text(text: &str) -> u64 {
    Sha256::digest(text).iter().take(8).fold(0, |hash, byte| hash << 8 | u64::from(*byte))
}

fn to_canonical_string(value: &impl Serialize) -> String {
    to_string(&canonicalize(&to_value(value)))
}

/// Returns a string's content, or the JSON text of any other value.
pub fn to_text(value: &Value) -> String {
    value.as_str().map_or_else(|| serde_json::to_string(value).unwrap_or_default(), str::to_owned)
}

/// Returns the serialized name of an enum variant.
pub fn to_variant_name(variant: &impl Serialize) -> String {
    to_text(&to_value(variant))
}

/// Escapes `key` and appends it to the JSON Pointer `parent`.
pub fn join_pointer(parent: &str, key: &str) -> String {
    if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) {
        return format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"));
    }
    [parent, "/", key].concat()
}

/// Appends the `path` of a deserialization error to the JSON Pointer `parent`.
pub fn join_error_path(parent: &str, path: &Path) -> String {
    path.iter().fold(parent.to_owned(), |pointer, segment| match segment {
        Segment::Seq { index } => format!("{pointer}/{index}"),
        Segment::Map { key } => join_pointer(&pointer, key),
        _ => pointer,
    })
}

/// Splits `pointer` into its unescaped keys and indices.
pub fn split_pointer(pointer: &str) -> impl Iterator<Item = String> + '_ {
    pointer.split('/').skip(1).map(|segment| segment.replace("~1", "/").replace("~0", "~"))
}

/// Serializes one of this crate's types to JSON text.
pub fn to_string(value: &impl Serialize) -> String {
    // Preallocate for a typical answer, since reallocating takes as long as serializing.
    let mut bytes = Vec::with_capacity(1024);
    serde_json::to_writer(&mut bytes, value).ok();
    String::from_utf8(bytes).unwrap_or_default()
}

/// Returns every scalar and empty container in `value`, with its JSON Pointer.
pub fn collect_leaves(value: &Value) -> Vec<(String, &Value)> {
    fn visit_value<'v>(value: &'v Value, pointer: String, leaves: &mut Vec<(String, &'v Value)>) {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                fields
                    .iter()
                    .for_each(|(key, v)| visit_value(v, join_pointer(&pointer, key), leaves));
            }
            Value::Array(items) if !items.is_empty() => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(i, v)| visit_value(v, format!("{pointer}/{i}"), leaves));
            }
            _ => leaves.push((pointer, value)),
        }
    }
    let mut leaves = Vec::new();
    visit_value(value, String::new(), &mut leaves);
    leaves
}

/// Whether `value` equals its default. Used in `skip_serializing_if` to omit such fields.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Returns the items of an array, or an empty slice for any other value.
pub fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Iterates over the fields of `value`. The iterator is empty if `value` is not an object.
pub fn iter_entries(value: &Value) -> impl Iterator<Item = (&str, &Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

/// Whether the nesting depth of `value` exceeds `limit`.
pub fn is_deeper_than(value: &Value, limit: usize) -> bool {
    match value {
        Value::Array(items) => {
            limit == 0 || items.iter().any(|item| is_deeper_than(item, limit - 1))
        }
        Value::Object(fields) => {
            limit == 0 || fields.values().any(|field| is_deeper_than(field, limit - 1))
        }
        _ => false,
    }
}

/// Whether `pointer` equals `parent` or is a descendant of it.
pub fn is_within(pointer: &str, parent: &str) -> bool {
    pointer.strip_prefix(parent).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Sets the value at `pointer` to `new`, if that value or its parent object exists.
pub fn set_value(value: &mut Value, pointer: &str, new: Value) {
    if let Some(slot) = value.pointer_mut(pointer) {
        *slot = new;
    } else if let Some((Value::Object(parent), key)) = find_parent(value, pointer) {
        parent.insert(key, new);
    }
}

/// Removes the field or item at `pointer`.
pub fn remove_value(value: &mut Value, pointer: &str) -> Option<Value> {
    match find_parent(value, pointer)? {
        (Value::Object(fields), key) => fields.shift_remove(&key),
        (Value::Array(items), index) => {
            index.parse().ok().filter(|i| *i < items.len()).map(|i| items.remove(i))
        }
        _ => None,
    }
}

fn find_parent<'v>(value: &'v mut Value, pointer: &str) -> Option<(&'v mut Value, String)> {
    let (parent, _) = pointer.rsplit_once('/')?;
    Some((value.pointer_mut(parent)?, split_pointer(pointer).last()?))
}
