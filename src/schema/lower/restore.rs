//! Converts a value generated for a lowered schema to a value of the original schema.

use serde_json::Value;

use super::{
    SchemaDialect,
    ir::{ArrayNode, ObjectNode, SchemaIr, SchemaNode},
};
use crate::json::Object;

#[derive(Clone, Copy)]
pub struct ValueRestorer<'s> {
    pub ir: &'s SchemaIr,
    pub dialect: SchemaDialect,
}

impl ValueRestorer<'_> {
    /// Converts `value` in place. A value that matches no option of `node` is left unchanged, so
    /// that validation reports it.
    pub fn restore_value(self, node: &SchemaNode, value: &mut Value) -> Result<(), String> {
        if self.ir.is_json_encoded(node, self.dialect) {
            decode_json_string(value)?;
            return Self { dialect: SchemaDialect::COMPATIBLE, ..self }.restore_value(node, value);
        }
        let options = self.ir.flatten_options(node).into_iter();
        match value {
            Value::Object(fields) => {
                let objects = options.filter_map(|option| match option {
                    SchemaNode::Object(object) => Some(object),
                    _ => None,
                });
                let closest = objects.min_by_key(|object| self.count_mismatches(object, fields));
                closest.map_or(Ok(()), |object| self.restore_object(object, fields))
            }
            Value::Array(items) => {
                let lists = options.filter_map(|option| match option {
                    SchemaNode::Array(list) => Some(list),
                    _ => None,
                });
                self.restore_list(&lists.collect::<Vec<_>>(), items)
            }
            _ => Ok(()),
        }
    }

    fn restore_list(self, lists: &[&ArrayNode], items: &mut [Value]) -> Result<(), String> {
        let get_item_node =
            |list: &ArrayNode, index| list.prefix.get(index).unwrap_or(&*list.items).clone();
        items.iter_mut().enumerate().try_for_each(|(index, item)| match lists {
            [list] => self.restore_value(list.prefix.get(index).unwrap_or(&list.items), item),
            _ => self.restore_value(
                &SchemaNode::Union(lists.iter().map(|l| get_item_node(l, index)).collect()),
                item,
            ),
        })
    }

    fn restore_object(self, object: &ObjectNode, fields: &mut Object) -> Result<(), String> {
        fields.retain(|name, value| {
            let means_absent =
                |node| !self.ir.accepts_null(node) || self.ir.is_json_encoded(node, self.dialect);
            !value.is_null()
                || object.find_field(name).is_none_or(|f| f.required || !means_absent(&f.node))
        });
        fields.iter_mut().try_for_each(|(name, value)| {
            let node =
                object.find_field(name).map(|field| &field.node).or(object.additional.as_deref());
            node.map_or(Ok(()), |node| self.restore_value(node, value))
        })
    }

    /// Counts the unknown, missing and invalid `fields`, to select the closest option of a union.
    fn count_mismatches(self, object: &ObjectNode, fields: &Object) -> usize {
        let unknown = fields.keys().filter(|name| object.find_field(name).is_none());
        let invalid = object.fields.iter().filter(|field| match fields.get(&field.name) {
            None => field.required,
            Some(Value::Null) => field.required && !self.ir.accepts_null(&field.node),
            Some(value) => matches!(
                self.ir.flatten_options(&field.node)[..],
                [SchemaNode::Values(values)] if !values.contains(value)
            ),
        });
        unknown.count() + invalid.count()
    }
}

/// Parses a JSON string in place. Plain text is kept, since models often omit a string's quotes.
fn decode_json_string(value: &mut Value) -> Result<(), String> {
    let Some(text) = value.as_str() else { return Ok(()) };
    match serde_json::from_str(text) {
        Ok(decoded) => *value = decoded,
        Err(error) if text.trim_start().starts_with(['{', '[']) => {
            return Err(format!("a JSON-encoded string contains invalid JSON: {error}"));
        }
        Err(_) => {}
    }
    Ok(())
}
