//! Parses a normalized schema to the intermediate representation.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::{
    ir::{ArrayNode, ObjectNode, PropertyNode, SchemaIr, SchemaNode},
    merge::merge_schemas,
};
use crate::{
    json::{Object, as_list, iter_entries},
    schema::{
        JsonType,
        keywords::{collect_references, get_enum_values, get_reference_name, resolve_definition},
    },
};

/// The size and depth limits. Beyond either, a subschema becomes `SchemaNode::Any`, since merging
/// can multiply a schema's size.
const MAX_NODES: usize = 20_000;
const MAX_DEPTH: usize = 48;

const STRING_BOUNDS: &[&str] = &["format", "pattern", "minLength", "maxLength"];
const NUMBER_BOUNDS: &[&str] =
    &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
const LIST_BOUNDS: &[&str] = &["minItems", "maxItems", "uniqueItems"];

pub fn parse_ir(document: &Value) -> SchemaIr {
    let mut use_counts = HashMap::new();
    let definitions = iter_entries(&document["$defs"]).map(|(_, definition)| definition);
    definitions
        .chain([document])
        .flat_map(collect_references)
        .for_each(|name| *use_counts.entry(name).or_default() += 1);
    let mut reader = IrReader {
        document,
        use_counts,
        shared: IndexSet::new(),
        expansion_stack: Vec::new(),
        node_count: 0,
    };
    let root = reader.expand_schema(document);
    let mut definitions = Vec::new();
    while let Some(schema) = reader.shared.get_index(definitions.len()).cloned() {
        definitions.push(reader.expand_schema(&schema));
    }
    SchemaIr { root, definitions }
}

struct IrReader<'d> {
    document: &'d Value,
    use_counts: HashMap<&'d str, usize>,
    /// The schemas that become definitions: those that are used twice or are recursive.
    shared: IndexSet<Value>,
    /// The schemas being expanded, outermost first.
    expansion_stack: Vec<Value>,
    node_count: usize,
}

impl IrReader<'_> {
    fn read_node(&mut self, schema: &Value) -> SchemaNode {
        let is_used_twice = |name| self.use_counts.get(name) > Some(&1);
        let shared = match get_bare_reference(schema) {
            Some((name, reference)) if is_used_twice(name) => json!({"$ref": reference}),
            _ if get_reference_name(schema).is_some_and(is_used_twice) => schema.clone(),
            _ if self.expansion_stack.contains(schema) => schema.clone(),
            _ => return self.expand_schema(schema),
        };
        SchemaNode::Ref(self.shared.insert_full(shared).0)
    }

    fn expand_schema(&mut self, schema: &Value) -> SchemaNode {
        self.node_count += 1;
        if self.node_count > MAX_NODES || self.expansion_stack.len() > MAX_DEPTH {
            return SchemaNode::Any;
        }
        let Some(flat) = self.flatten_schema(schema) else { return SchemaNode::NEVER };
        self.expansion_stack.push(schema.clone());
        let node = self.read_flattened_schema(flat);
        self.expansion_stack.pop();
        node
    }

    /// Merges the `$ref` and `allOf` of `schema` into it. Returns `None` if any is `false`.
    fn flatten_schema(&self, schema: &Value) -> Option<Object> {
        let (mut flat, mut visited, mut pending) = (Object::new(), Vec::new(), vec![schema]);
        while let Some(schema) = pending.pop() {
            if schema == false {
                return None;
            }
            let is_merged = |keyword: &str| ["$ref", "allOf", "$defs"].contains(&keyword);
            merge_schemas(
                &mut flat,
                iter_entries(schema).filter(|(keyword, _)| !is_merged(keyword)),
            );
            pending.extend(as_list(&schema["allOf"]).iter().rev());
            if let Some((name, target)) = resolve_definition(self.document, schema)
                && !visited.contains(&name)
            {
                visited.push(name);
                pending.push(target);
            }
        }
        Some(flat)
    }

    fn read_flattened_schema(&mut self, mut flat: Object) -> SchemaNode {
        if let Some(options) = flat.shift_remove("anyOf").or_else(|| flat.shift_remove("oneOf")) {
            return self.read_union(as_list(&options), flat.into());
        }
        let schema = Value::Object(flat);
        let mut types = JsonType::parse_declared_types(&schema);
        if let Some(values) = get_enum_values(&schema) {
            let values =
                values.iter().filter(|value| JsonType::from_value(value).is_allowed_by(&types));
            let values: Vec<_> = values.cloned().collect();
            return if values.is_empty() { SchemaNode::NEVER } else { SchemaNode::Values(values) };
        }
        if schema.get("type").is_none() {
            let Some(implied) = infer_type(&schema) else { return SchemaNode::Any };
            types.push(implied);
        }
        SchemaNode::from_options(
            types.into_iter().map(|json_type| self.read_typed_node(json_type, &schema)),
        )
    }

    /// Parses a union. No dialect accepts sibling keywords, so `common` is merged into each option.
    fn read_union(&mut self, options: &[Value], common: Value) -> SchemaNode {
        SchemaNode::from_options(options.iter().map(|option| match get_bare_reference(option) {
            Some(_) if !has_constraints(&common) => self.read_node(option),
            _ => self.expand_schema(&json!({"allOf": [common, option]})),
        }))
    }

    fn read_typed_node(&mut self, json_type: JsonType, schema: &Value) -> SchemaNode {
        let bounds = match json_type {
            JsonType::Object => return SchemaNode::Object(self.read_object(schema)),
            JsonType::Array => return SchemaNode::Array(self.read_list(schema)),
            JsonType::String => STRING_BOUNDS,
            JsonType::Integer | JsonType::Number => NUMBER_BOUNDS,
            JsonType::Boolean | JsonType::Null => &[],
        };
        SchemaNode::Scalar(json_type, select_keywords(schema, bounds))
    }

    fn read_list(&mut self, schema: &Value) -> ArrayNode {
        let prefix: Vec<_> =
            as_list(&schema["prefixItems"]).iter().map(|s| self.read_node(s)).collect();
        let (mut items, mut bounds) =
            (self.read_node(&schema["items"]), select_keywords(schema, LIST_BOUNDS));
        if items == SchemaNode::NEVER {
            items = SchemaNode::Any;
            bounds.insert("maxItems".into(), prefix.len().into());
        }
        ArrayNode { prefix, items: Box::new(items), bounds }
    }

    fn read_object(&mut self, schema: &Value) -> ObjectNode {
        let required: IndexSet<_> =
            as_list(&schema["required"]).iter().filter_map(Value::as_str).collect();
        let unlisted = required.iter().filter(|name| schema["properties"].get(name).is_none());
        let unlisted = unlisted.map(|name| (*name, &schema["additionalProperties"]));
        let fields = iter_entries(&schema["properties"]).chain(unlisted).map(|(name, property)| {
            PropertyNode {
                name: name.to_owned(),
                node: self.read_node(property),
                required: required.contains(name),
            }
        });
        let fields: Vec<_> = fields.filter(|field| field.node != SchemaNode::NEVER).collect();
        let additional = self.read_additional_properties(schema, fields.is_empty()).map(Box::new);
        let patterned =
            iter_entries(&schema["patternProperties"]).map(|(pattern, _)| pattern).next();
        let key_pattern = patterned.or(schema["propertyNames"]["pattern"].as_str());
        ObjectNode { fields, additional, key_pattern: key_pattern.map(str::to_owned) }
    }

    /// Parses `additionalProperties`. An object that lists `properties` is assumed to be closed,
    /// unless it has a schema for additional properties.
    fn read_additional_properties(
        &mut self,
        schema: &Value,
        has_no_fields: bool,
    ) -> Option<SchemaNode> {
        let additional = &schema["additionalProperties"];
        let is_expected = iter_entries(additional).next().is_some() || has_no_fields;
        let patterned = iter_entries(&schema["patternProperties"]).map(|(_, values)| values);
        let mut described: Vec<_> = patterned.collect();
        described.extend((is_expected && described.is_empty()).then_some(additional));
        let additional =
            SchemaNode::from_options(described.into_iter().map(|values| self.read_node(values)));
        (additional != SchemaNode::NEVER).then_some(additional)
    }
}

/// Returns the definition name and `$ref`, if `schema` is only a reference and annotations.
fn get_bare_reference(schema: &Value) -> Option<(&str, &Value)> {
    match (get_reference_name(schema), as_list(&schema["allOf"])) {
        _ if has_constraints(schema) => None,
        (Some(name), []) => Some((name, &schema["$ref"])),
        (None, [only]) => get_bare_reference(only),
        _ => None,
    }
}

/// Whether `schema` has keywords that add a constraint to its node.
fn has_constraints(schema: &Value) -> bool {
    let lists_choices = ["enum", "const", "anyOf", "oneOf"].iter().any(|k| schema.get(k).is_some());
    lists_choices || infer_type(schema).is_some()
}

/// Returns the type that the keywords of `schema` imply.
fn infer_type(schema: &Value) -> Option<JsonType> {
    let keywords: [(_, &[&str]); 4] = [
        (
            JsonType::Object,
            &["properties", "required", "additionalProperties", "patternProperties"],
        ),
        (JsonType::Array, &["items", "prefixItems", "minItems", "maxItems"]),
        (JsonType::String, STRING_BOUNDS),
        (JsonType::Number, NUMBER_BOUNDS),
    ];
    keywords.into_iter().find(|(_, keys)| keys.iter().any(|k| schema.get(k).is_some())).map(|k| k.0)
}

fn select_keywords(schema: &Value, keywords: &[&str]) -> Object {
    keywords.iter().filter_map(|key| Some((key.to_string(), schema.get(key)?.clone()))).collect()
}
