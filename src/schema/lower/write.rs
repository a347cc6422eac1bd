//! Serializes the intermediate representation as the smallest equivalent schema in a dialect.

use serde_json::{Value, json};

use super::{
    dialect::{SchemaDialect, SchemaSize},
    ir::{ArrayNode, ObjectNode, PropertyNode, SchemaIr, SchemaNode},
};
use crate::{
    json::{self, Object},
    schema::JsonType,
};

pub struct IrWriter<'s> {
    ir: &'s SchemaIr,
    dialect: SchemaDialect,
    /// The definitions referenced so far. Each is named by its index in this set.
    used: indexmap::IndexSet<usize>,
    depth: usize,
    pub size: SchemaSize,
}

impl<'s> IrWriter<'s> {
    pub fn new(ir: &'s SchemaIr, dialect: SchemaDialect) -> Self {
        Self { ir, dialect, used: Default::default(), depth: 0, size: SchemaSize::default() }
    }

    pub fn write_document(&mut self) -> Value {
        let ir = self.ir;
        let (mut document, mut definitions) = (self.write_node(&ir.root), Object::new());
        while let Some(&index) = self.used.get_index(definitions.len()) {
            let definition = self.write_node(&ir.definitions[index]);
            definitions.insert(definitions.len().to_string(), definition);
        }
        if !definitions.is_empty() {
            document["$defs"] = definitions.into();
        }
        document
    }

    fn write_node(&mut self, node: &SchemaNode) -> Value {
        if self.ir.is_json_encoded(node, self.dialect) {
            return json!({"type": "string", "description": "JSON text"});
        }
        match node {
            // llama.cpp interprets the empty schema as an object.
            SchemaNode::Any => json!({"title": ""}),
            SchemaNode::Values(values) => self.write_enum(values),
            SchemaNode::Scalar(json_type, bounds) => {
                self.write_typed_schema(json_type.as_str(), bounds)
            }
            SchemaNode::Array(list) => self.write_list(list),
            SchemaNode::Object(object) => self.write_object(object),
            SchemaNode::Union(options) => {
                build_union(options.iter().map(|o| self.write_node(o)).collect())
            }
            SchemaNode::Ref(index) => {
                json!({"$ref": format!("#/$defs/{}", self.used.insert_full(*index).0)})
            }
        }
    }

    fn write_typed_schema(&self, name: &str, bounds: &Object) -> Value {
        let mut schema = Object::from_iter([("type".to_owned(), name.into())]);
        schema.extend(self.dialect.filter_bounds(bounds));
        schema.into()
    }

    fn write_enum(&mut self, values: &[Value]) -> Value {
        self.size.values += values.len();
        let characters = values.iter().map(|v| json::to_text(v).len()).sum::<usize>();
        self.size.characters += characters;
        if values.len() > 250 {
            self.size.long_enum_characters = self.size.long_enum_characters.max(characters);
        }
        if self.dialect.supports_free_form {
            return json!({"enum": values});
        }
        // Providers that enforce a schema require `type`, and allow only strings and numbers in
        // `enum`.
        let type_of = |value| JsonType::from_value(value).as_str();
        let types: indexmap::IndexSet<_> = values.iter().map(type_of).collect();
        let of_type = |name| match name {
            "null" | "boolean" => json!({"type": name}),
            _ => {
                let values: Vec<_> = values.iter().filter(|v| type_of(v) == name).collect();
                json!({"type": name, "enum": values})
            }
        };
        build_union(types.into_iter().map(of_type).collect())
    }

    fn write_list(&mut self, list: &ArrayNode) -> Value {
        let mut schema = self.write_typed_schema("array", &list.bounds);
        // Writes `items` or `prefixItems`, since llama.cpp would apply both to a tuple.
        if list.prefix.is_empty() {
            schema["items"] = self.write_node(&list.items);
        } else {
            schema["prefixItems"] = list.prefix.iter().map(|item| self.write_node(item)).collect();
        }
        schema
    }

    fn write_object(&mut self, object: &ObjectNode) -> Value {
        let strict = self.dialect.strict;
        self.depth += 1;
        self.size.depth = self.size.depth.max(self.depth);
        let mut schema = json!({"type": "object"});
        if strict || !object.fields.is_empty() {
            schema["properties"] = object
                .fields
                .iter()
                .map(|field| (field.name.clone(), self.write_field(field)))
                .collect();
        }
        let required = object.fields.iter().filter(|field| strict || field.required);
        let required: Vec<_> = required.map(|field| field.name.as_str()).collect();
        if strict || !required.is_empty() {
            schema["required"] = required.into();
        }
        match object.additional.as_deref() {
            None if strict || object.fields.is_empty() => {
                schema["additionalProperties"] = false.into();
            }
            None | Some(SchemaNode::Any) => {}
            Some(additional) => schema["additionalProperties"] = self.write_node(additional),
        }
        self.depth -= 1;
        schema
    }

    fn write_field(&mut self, field: &PropertyNode) -> Value {
        self.size.properties += 1;
        self.size.characters += field.name.len();
        let schema = self.write_node(&field.node);
        let has_null = self.ir.accepts_null(&field.node)
            && !self.ir.is_json_encoded(&field.node, self.dialect);
        if self.dialect.strict && !field.required && !has_null {
            return build_union(vec![schema, json!({"type": "null"})]);
        }
        schema
    }
}

/// Builds a union of `options`, using the shorter `type` list where that is equivalent.
fn build_union(mut options: Vec<Value>) -> Value {
    let is_null = |schema: &Value| schema["type"] == "null";
    let is_simple = |schema: &Value| schema["type"].is_string() && schema.get("enum").is_none();
    options.sort_by_key(is_null);
    match options.as_mut_slice() {
        [] => json!({"type": "null"}),
        [only] => only.take(),
        [other, null] if is_null(null) && is_simple(other) => {
            other["type"] = json!([other["type"], "null"]);
            other.take()
        }
        _ => json!({"anyOf": options}),
    }
}
