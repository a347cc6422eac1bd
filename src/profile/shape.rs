//! The shape of the values at one path in a response: types, formats and ranges.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Number;

use crate::json::{self, is_default};

/// Relative frequencies from 0 to 1, keyed by name, in descending order.
pub type Frequencies = IndexMap<String, f64>;

/// A summary of the values at one path in a response.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Shape {
    /// The relative frequency of each type, including `null`.
    pub types: IndexMap<ShapeType, f64>,
    /// The fraction of parent objects that contain this field. Omitted if the fraction is 1.
    #[serde(skip_serializing_if = "is_default")]
    pub present: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub format: Option<StringFormat>,
    /// The regular expressions that id values match, with their frequencies.
    #[serde(skip_serializing_if = "is_default")]
    pub patterns: Frequencies,
    /// The literal values that passed the privacy rules, with their frequencies.
    #[serde(skip_serializing_if = "is_default")]
    pub values: Frequencies,
    /// Rounded lower and upper bounds of the numbers, excluding outliers.
    #[serde(skip_serializing_if = "is_default")]
    pub range: Option<[Number; 2]>,
    /// The minimum and maximum digit count of numbers long enough to identify a person.
    #[serde(skip_serializing_if = "is_default")]
    pub digits: Option<[u32; 2]>,
    /// Rounded lower and upper bounds of the array lengths, excluding outliers.
    #[serde(skip_serializing_if = "is_default")]
    pub length: Option<[u64; 2]>,
    #[serde(skip_serializing_if = "is_default")]
    pub items: Option<Box<Shape>>,
    #[serde(skip_serializing_if = "is_default")]
    pub fields: IndexMap<String, Shape>,
    /// The shape of the keys that are not in `fields`, as in an object keyed by id.
    #[serde(skip_serializing_if = "is_default")]
    pub other_keys: Option<Box<Shape>>,
    /// The shape of the values under `other_keys`.
    #[serde(skip_serializing_if = "is_default")]
    pub other_fields: Option<Box<Shape>>,
    /// The shape of the JSON embedded in string values.
    #[serde(skip_serializing_if = "is_default")]
    pub json: Option<Box<Shape>>,
}

/// A JSON type.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShapeType {
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    Null,
}

/// A well-known string format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StringFormat {
    DateTime,
    /// A date and time with no offset.
    LocalDateTime,
    Date,
    LocalTime,
    Uuid,
    Email,
    Uri,
    Ipv4,
    /// A number with a fraction, written as a string.
    Decimal,
}

impl Shape {
    /// Lists this shape and its descendants, each with a path such as
    /// `orders[].payments.*.source`.
    pub fn list_descendants(&self) -> Vec<(String, &Shape)> {
        let mut shapes = Vec::new();
        self.collect_descendants(String::new(), &mut shapes);
        shapes
    }

    /// Formats the keys of `types`, as in `string or null`.
    pub fn format_type_names(&self) -> String {
        self.types.keys().map(ShapeType::to_string).collect::<Vec<_>>().join(" or ")
    }

    fn collect_descendants<'s>(&'s self, path: String, shapes: &mut Vec<(String, &'s Shape)>) {
        shapes.push((path.clone(), self));
        let child_path =
            |step: &str| format!("{path}{}{step}", if path.is_empty() { "" } else { "." });
        self.items.iter().for_each(|items| items.collect_descendants(format!("{path}[]"), shapes));
        self.json.iter().for_each(|json| json.collect_descendants(format!("{path}(json)"), shapes));
        self.fields
            .iter()
            .for_each(|(key, field)| field.collect_descendants(child_path(key), shapes));
        self.other_keys
            .iter()
            .for_each(|keys| keys.collect_descendants(child_path("(key)"), shapes));
        self.other_fields
            .iter()
            .for_each(|fields| fields.collect_descendants(child_path("*"), shapes));
    }
}

impl fmt::Display for ShapeType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&json::to_variant_name(self))
    }
}

impl fmt::Display for StringFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&json::to_variant_name(self))
    }
}
