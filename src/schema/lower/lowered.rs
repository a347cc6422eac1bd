//! A schema lowered to a dialect, with the conversion of its values back to the original schema.

use serde_json::Value;

use super::{
    SchemaDialect,
    ir::{ObjectNode, PropertyNode, SchemaIr, SchemaNode},
    read::parse_ir,
    restore::ValueRestorer,
    write::IrWriter,
};
use crate::schema::Schema;

/// The property name of the object that wraps a non-object root.
const WRAPPER_KEY: &str = "value";

/// A schema in the dialect that one kind of server accepts.
#[derive(Debug)]
pub struct LoweredSchema {
    json: Value,
    ir: SchemaIr,
    dialect: SchemaDialect,
    wrapped: bool,
}

impl Schema {
    /// Lowers the schema to `dialect`. Returns `None` if it exceeds the dialect's size limits.
    pub fn lower_to_dialect(&self, dialect: SchemaDialect) -> Option<LoweredSchema> {
        let mut ir = parse_ir(self.normalized());
        let is_object =
            matches!(ir.root, SchemaNode::Object(_)) && !ir.is_json_encoded(&ir.root, dialect);
        let wrapped = dialect.needs_object_root && !is_object;
        if wrapped {
            let field = PropertyNode { name: WRAPPER_KEY.into(), node: ir.root, required: true };
            ir.root = SchemaNode::Object(ObjectNode {
                fields: vec![field],
                additional: None,
                key_pattern: None,
            });
        }
        let mut writer = IrWriter::new(&ir, dialect);
        let json = writer.write_document();
        dialect.accepts_size(&writer.size).then_some(LoweredSchema { json, ir, dialect, wrapped })
    }
}

impl LoweredSchema {
    pub fn json(&self) -> &Value {
        &self.json
    }

    /// Converts `value`, generated for the lowered schema, to a value of the original schema.
    pub fn restore_value(&self, mut value: Value) -> Result<Value, String> {
        let has_wrapper =
            value.as_object().is_some_and(|v| v.len() == 1 && v.contains_key(WRAPPER_KEY));
        if self.wrapped && !has_wrapper {
            value = serde_json::json!({WRAPPER_KEY: value});
        }
        let restorer = ValueRestorer { ir: &self.ir, dialect: self.dialect };
        restorer.restore_value(&self.ir.root, &mut value)?;
        Ok(if self.wrapped { value[WRAPPER_KEY].take() } else { value })
    }
}
