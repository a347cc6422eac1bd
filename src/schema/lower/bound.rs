//! Restricts a schema to small values, for small models that do not terminate their output.
//!
//! Such a model also omits every optional property, so a subset of those properties is made
//! required.

use serde_json::{Value, json};

use super::{
    ir::{ArrayNode, ObjectNode, PropertyNode, SchemaIr, SchemaNode},
    read::parse_ir,
};
use crate::{
    json::Object,
    schema::{JsonType, Schema},
};

/// The maximum number of optional properties in an object, indexed by nesting depth.
const MAX_OPTIONAL_BY_DEPTH: [usize; 3] = [24, 12, 6];
/// The maximum total of optional properties across all nested objects.
const MAX_NESTED_OPTIONAL: usize = 32;
const MAX_ITEMS: u64 = 3;
const MAX_MAP_PROPERTIES: usize = 6;
const MAP_KEY_PATTERN: &str = "^[a-z][a-zA-Z0-9_]*$";
/// The maximum magnitude of a number. A bounded number has no exponent, so it cannot overflow.
const MAX_NUMBER: i64 = 100_000_000_000_000;
const MAX_NODES: usize = 5000;
const FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"];

/// Whether to keep `pattern` and `multipleOf`, which cannot always be compiled to a grammar.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum PatternPolicy {
    Kept,
    Dropped,
}

impl Schema {
    /// Returns a narrower schema with no recursion and few items and properties, or `None` if no
    /// such value is valid. The caller must limit the length of strings and decimals.
    pub fn to_bounded(&self, patterns: PatternPolicy) -> Option<Value> {
        let ir = parse_ir(self.normalized());
        let mut limiter = SizeLimiter {
            ir: &ir,
            patterns,
            expansion_stack: Vec::new(),
            node_count: 0,
            nested_optional: 0,
        };
        limiter.restrict_node(&ir.root, 0)
    }
}

struct SizeLimiter<'s> {
    ir: &'s SchemaIr,
    patterns: PatternPolicy,
    /// The definitions being expanded.
    expansion_stack: Vec<usize>,
    node_count: usize,
    nested_optional: usize,
}

impl SizeLimiter<'_> {
    fn restrict_node(&mut self, node: &SchemaNode, depth: usize) -> Option<Value> {
        self.node_count += 1;
        match node {
            SchemaNode::Any if depth == 0 => {
                self.restrict_map(MAP_KEY_PATTERN, &SchemaNode::Any, depth)
            }
            SchemaNode::Any => {
                let types = [JsonType::String, JsonType::Number, JsonType::Boolean];
                Some(
                    json!({"anyOf": types.map(|json_type| self.restrict_scalar(json_type, &Object::new()))}),
                )
            }
            SchemaNode::Values(values) => Some(json!({"enum": values})),
            SchemaNode::Scalar(json_type, bounds) => Some(self.restrict_scalar(*json_type, bounds)),
            SchemaNode::Array(list) => self.restrict_array(list, depth),
            SchemaNode::Object(object) => self.restrict_object(object, depth),
            SchemaNode::Union(options) => {
                let options: Vec<_> =
                    options.iter().filter_map(|o| self.restrict_node(o, depth)).collect();
                (!options.is_empty()).then(|| json!({"anyOf": options}))
            }
            SchemaNode::Ref(index)
                if self.expansion_stack.contains(index) || self.node_count > MAX_NODES =>
            {
                None
            }
            SchemaNode::Ref(index) => {
                self.expansion_stack.push(*index);
                let schema = self.restrict_node(&self.ir.definitions[*index], depth);
                self.expansion_stack.pop();
                schema
            }
        }
    }

    fn restrict_scalar(&self, json_type: JsonType, bounds: &Object) -> Value {
        let mut schema = bounds.clone();
        schema.retain(|keyword, value| match keyword.as_str() {
            "format" => value.as_str().is_some_and(|format| FORMATS.contains(&format)),
            "pattern" | "multipleOf" => self.patterns == PatternPolicy::Kept,
            // A `maxLength` of 1000 or more is never reached and only slows the grammar.
            "maxLength" => value.as_f64() < Some(1000.0),
            _ => value.as_f64().map(f64::abs) < Some(MAX_NUMBER as f64),
        });
        if matches!(json_type, JsonType::Integer | JsonType::Number) {
            schema.entry("minimum").or_insert((-MAX_NUMBER).into());
            schema.entry("maximum").or_insert(MAX_NUMBER.into());
        }
        let format = schema.get("format").and_then(Value::as_str);
        if let Some(pattern) = format.and_then(get_format_pattern) {
            schema.entry("pattern").or_insert(pattern.into());
        }
        schema.insert("type".into(), json_type.as_str().into());
        schema.into()
    }

    fn restrict_array(&mut self, list: &ArrayNode, depth: usize) -> Option<Value> {
        let bound = |keyword| list.bounds.get(keyword).and_then(Value::as_u64);
        let (schema_min, schema_max) =
            (bound("minItems").unwrap_or(0), bound("maxItems").unwrap_or(u64::MAX));
        let prefix = list.prefix.iter().map(|item| self.restrict_node(item, depth + 1));
        let prefix = prefix.collect::<Option<Vec<_>>>()?;
        let items = self.restrict_node(&list.items, depth);
        let (min_items, max_items) = match items {
            _ if !prefix.is_empty() => (prefix.len() as u64, prefix.len() as u64),
            None if schema_min > 0 => return None,
            None => (0, 0),
            _ if depth >= MAX_OPTIONAL_BY_DEPTH.len() => (0, 0),
            // A grammar cannot enforce `uniqueItems`.
            _ if list.bounds.get("uniqueItems") == Some(&Value::Bool(true)) => (1, 1),
            _ => (1, if depth < 2 { MAX_ITEMS } else { 1 }),
        };
        let [min_items, max_items] =
            [min_items, max_items].map(|count| count.max(schema_min).min(schema_max));
        Some(json!({
            "type": "array", "prefixItems": prefix, "items": items.unwrap_or(false.into()),
            "minItems": min_items, "maxItems": max_items,
        }))
    }

    fn restrict_object(&mut self, object: &ObjectNode, depth: usize) -> Option<Value> {
        if let (Some(additional), []) = (&object.additional, &object.fields[..]) {
            let keys =
                object.key_pattern.as_deref().filter(|_| self.patterns == PatternPolicy::Kept);
            let map = self.restrict_map(keys.unwrap_or(MAP_KEY_PATTERN), additional, depth);
            return map.or(Some(json!({"const": {}})));
        }
        let mut remaining = MAX_OPTIONAL_BY_DEPTH.get(depth).copied().unwrap_or(0);
        let mut properties = Object::new();
        for field in &object.fields {
            if field.required
                || contains_constant(&field.node)
                || self.select_optional_field(field, depth, &mut remaining)
            {
                match self.restrict_node(&field.node, depth + 1) {
                    Some(schema) => drop(properties.insert(field.name.clone(), schema)),
                    None if field.required => return None,
                    None => {}
                }
            }
        }
        let required: Vec<_> = properties.keys().collect();
        Some(json!({
            "type": "object", "properties": properties, "required": required,
            "additionalProperties": false,
        }))
    }

    /// Whether to include the optional `field`. Names that start with `error` are excluded.
    fn select_optional_field(
        &mut self,
        field: &PropertyNode,
        depth: usize,
        remaining: &mut usize,
    ) -> bool {
        let has_capacity =
            *remaining > 0 && (depth == 0 || self.nested_optional < MAX_NESTED_OPTIONAL);
        let is_selected = has_capacity && !field.name.to_lowercase().starts_with("error");
        *remaining -= usize::from(is_selected);
        self.nested_optional += usize::from(is_selected && depth > 0);
        is_selected
    }

    fn restrict_map(&mut self, keys: &str, values: &SchemaNode, depth: usize) -> Option<Value> {
        Some(json!({
            "type": "object", "patternProperties": {keys: self.restrict_node(values, depth + 1)?},
            "additionalProperties": false,
            "minProperties": 1, "maxProperties": if depth == 0 { MAX_MAP_PROPERTIES } else { 2 },
        }))
    }
}

/// Returns a stricter pattern for `format`. The default grammars allow values that validation
/// rejects, such as any leap second, and implausible years.
fn get_format_pattern(format: &str) -> Option<&'static str> {
    match format {
        "date" => Some("^(19|20)[0-9-]{8}$"),
        "date-time" => Some("^(19|20)[0-9-]{8}T[0-9:]{6}[0-5][0-9](Z|[+-][0-9:]{5})$"),
        "time" => Some("^[0-9:]{6}[0-5][0-9](Z|[+-][0-9:]{5})$"),
        "email" => Some(r"^[\w.+-]{1,40}@([a-z0-9]{1,20}[.-]){0,2}[a-z0-9]{1,20}\.[a-z]{2,10}$"),
        _ => None,
    }
}

/// Whether `node` contains a constant at any depth, which the caller expects in the value.
fn contains_constant(node: &SchemaNode) -> bool {
    match node {
        SchemaNode::Values(values) => values.len() == 1,
        SchemaNode::Object(object) => {
            object.fields.iter().any(|field| contains_constant(&field.node))
        }
        SchemaNode::Array(list) => list.prefix.iter().chain([&*list.items]).any(contains_constant),
        _ => false,
    }
}
