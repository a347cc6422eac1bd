//! A simplified view of a schema: its types and fields, with references and combinations merged.

use indexmap::IndexMap;
use serde_json::Value;

use super::{
    JsonType,
    keywords::{get_enum_values, resolve_definition},
};
use crate::json::{as_list, iter_entries, split_pointer};

const MAX_DEPTH: usize = 12;
/// The maximum number of schemas read for one shape. Above this limit, the deepest levels are
/// omitted.
const MAX_SCHEMA_COUNT: usize = 10_000;

/// The types and fields of a schema's values. It may allow more than the schema does.
#[derive(Debug, Clone, PartialEq)]
pub struct Shape {
    /// The allowed JSON types. Empty if any type is allowed.
    pub types: Vec<JsonType>,
    /// The fields of every alternative. Empty where recursion or the size limit truncated the shape.
    pub fields: IndexMap<String, Shape>,
    /// The fields that every alternative requires.
    pub required: Vec<String>,
    pub items: Option<Box<Shape>>,
    /// The allowed values, from `enum` or `const`.
    pub choices: Vec<Value>,
    pub format: Option<String>,
    /// Whether additional fields are described or explicitly allowed, or no fields are listed.
    pub open: bool,
}

impl Default for Shape {
    /// Returns a shape that allows any value.
    fn default() -> Self {
        let (types, fields, required, choices) = Default::default();
        Self { types, fields, required, items: None, choices, format: None, open: true }
    }
}

impl Shape {
    /// Returns the shape at `pointer` in a value. An array segment is an index or `*`.
    pub fn get_at_pointer(&self, pointer: &str) -> Option<&Shape> {
        split_pointer(pointer).try_fold(self, |shape, segment| {
            let is_item = segment == "*" || segment.parse::<usize>().is_ok();
            shape.fields.get(&segment).or(shape.items.as_deref().filter(|_| is_item))
        })
    }

    /// Whether the shape allows `json_type`. A shape that allows numbers also allows integers.
    pub fn allows_type(&self, json_type: JsonType) -> bool {
        json_type.is_allowed_by(&self.types)
    }

    pub(super) fn from_schema(root: &Value) -> Self {
        let mut shape = Self::default();
        for depth in [1, 2, 3, 4, 6, MAX_DEPTH] {
            let mut reader = ShapeReader {
                root,
                definition_stack: Vec::new(),
                read_count: 0,
                is_truncated: false,
            };
            let deeper = reader.read_shape(root, depth);
            if depth == 1 || reader.read_count <= MAX_SCHEMA_COUNT {
                shape = deeper;
            }
            if !reader.is_truncated || reader.read_count > MAX_SCHEMA_COUNT {
                break;
            }
        }
        shape
    }

    fn is_extensible(&self) -> bool {
        self.open && !self.fields.is_empty()
    }

    /// Returns the shape of the values that match both `self` and `other`.
    fn intersect_shape(mut self, other: Self) -> Self {
        let both = |kind: &JsonType| self.allows_type(*kind) && other.allows_type(*kind);
        self.types = deduplicate(self.types.iter().chain(&other.types).copied().filter(both));
        match self.choices.is_empty() {
            true => self.choices = other.choices.clone(),
            false => self.choices.retain(|c| other.choices.is_empty() || other.choices.contains(c)),
        }
        self.required = deduplicate(self.required.iter().chain(&other.required).cloned());
        self.format = self.format.or(other.format.clone());
        self.merge_children(other, Self::intersect_shape)
    }

    /// Returns the shape of the values that match `self` or `other`.
    fn union_shape(mut self, other: Self) -> Self {
        if self.types == [JsonType::Null] && other.types != [JsonType::Null] {
            return other.union_shape(self);
        }
        match (self.allows_type(JsonType::Object), other.allows_type(JsonType::Object)) {
            (true, true) => self.required.retain(|name| other.required.contains(name)),
            (false, true) => self.required = other.required.clone(),
            (_, false) => {}
        }
        self.types = union_lists(self.types, &other.types);
        if other.types == [JsonType::Null] {
            self.choices = union_lists(self.choices, &[Value::Null]);
            return self;
        }
        self.choices = union_lists(self.choices, &other.choices);
        self.format = self.format.filter(|format| other.format.as_ref() == Some(format));
        self.merge_children(other, Self::union_shape)
    }

    fn merge_children(mut self, other: Self, merge: fn(Self, Self) -> Self) -> Self {
        let extensible = self.is_extensible() || other.is_extensible();
        for (name, right) in other.fields {
            match self.fields.get_mut(&name) {
                Some(left) => *left = merge(std::mem::take(left), right),
                None => drop(self.fields.insert(name, right)),
            }
        }
        self.items = match (self.items, other.items) {
            (Some(left), Some(right)) => Some(Box::new(merge(*left, *right))),
            (left, right) => left.or(right),
        };
        Self { open: extensible || self.fields.is_empty(), ..self }
    }
}

fn deduplicate<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().fold(Vec::new(), |mut unique, item| {
        unique.extend((!unique.contains(&item)).then_some(item));
        unique
    })
}

/// Returns the union of `left` and `right`, where an empty list allows every value.
fn union_lists<T: PartialEq + Clone>(mut left: Vec<T>, right: &[T]) -> Vec<T> {
    if left.is_empty() || right.is_empty() {
        return Vec::new();
    }
    let new: Vec<_> = right.iter().filter(|item| !left.contains(item)).cloned().collect();
    left.extend(new);
    left
}

struct ShapeReader<'s> {
    root: &'s Value,
    definition_stack: Vec<&'s str>,
    read_count: usize,
    /// Whether the depth limit omitted any field or item.
    is_truncated: bool,
}

impl<'s> ShapeReader<'s> {
    fn read_shape(&mut self, schema: &'s Value, depth: usize) -> Shape {
        self.read_count += 1;
        if self.read_count > 2 * MAX_SCHEMA_COUNT {
            return Shape::default();
        }
        let mut shape = self.read_own_shape(schema, depth);
        if let Some((name, target)) = resolve_definition(self.root, schema) {
            let depth = if self.definition_stack.contains(&name) { 0 } else { depth };
            self.definition_stack.push(name);
            shape = shape.intersect_shape(self.read_shape(target, depth));
            self.definition_stack.pop();
        }
        for member in as_list(&schema["allOf"]) {
            shape = shape.intersect_shape(self.read_shape(member, depth));
        }
        for keyword in ["anyOf", "oneOf"] {
            shape = self
                .read_union(as_list(&schema[keyword]), depth)
                .into_iter()
                .fold(shape, Shape::intersect_shape);
        }
        shape
    }

    fn read_union(
        &mut self,
        all: impl IntoIterator<Item = &'s Value>,
        depth: usize,
    ) -> Option<Shape> {
        let possible = all.into_iter().filter(|schema| **schema != false);
        possible.map(|schema| self.read_shape(schema, depth)).reduce(Shape::union_shape)
    }

    fn read_own_shape(&mut self, schema: &'s Value, depth: usize) -> Shape {
        let choices = get_enum_values(schema).unwrap_or_default();
        let mut shape = Shape {
            types: JsonType::parse_declared_types(schema),
            required: as_list(&schema["required"]).iter().map(crate::json::to_text).collect(),
            choices: choices.to_vec(),
            format: schema["format"].as_str().map(str::to_owned),
            ..Shape::default()
        };
        if shape.types.is_empty() {
            shape.types = deduplicate(choices.iter().map(JsonType::from_value));
        }
        let fields = iter_entries(&schema["properties"]).filter(|(_, field)| **field != false);
        let mut items = as_list(&schema["prefixItems"]).iter().chain(schema.get("items"));
        let Some(depth) = depth.checked_sub(1) else {
            self.is_truncated |= fields.count() > 0 || items.next().is_some();
            return shape;
        };
        shape.fields =
            fields.map(|(name, s)| (name.to_owned(), self.read_shape(s, depth))).collect();
        shape.items = self.read_union(items, depth).map(Box::new);
        let additional = ["additionalProperties", "patternProperties", "unevaluatedProperties"];
        shape.open = shape.fields.is_empty()
            || additional.iter().any(|keyword| schema.get(keyword).is_some_and(|s| *s != false));
        shape
    }
}
