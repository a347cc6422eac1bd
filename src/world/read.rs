//! Answers a read from stored records, without a model.

use serde_json::Value;

use super::{BoundCall, Record, RecordKey, RecordStore, coerce_value};
use crate::{json, schema::Shape};

impl RecordStore {
    /// Whether every record that a read addresses is known not to exist.
    pub fn is_known_missing(&self, bound_call: BoundCall) -> bool {
        let addressed = bound_call.list_addressed_keys();
        let missing = |key| match self.get_record(key) {
            Some(record) if record.removed || !record.fields.is_empty() => record.removed,
            _ => self.is_complete(&key.kind) && !self.may_contain_record(key),
        };
        !bound_call.is_write() && !addressed.is_empty() && addressed.iter().all(missing)
    }

    /// Whether `key` may exist although it is not stored: `key.id` equals another field of a
    /// record, or a write created a record without returning its id.
    fn may_contain_record(&self, key: &RecordKey) -> bool {
        let mut values =
            self.list_records(&key.kind).flat_map(|(_, record)| record.fields.values());
        self.kinds_with_unknown_ids.contains(&key.kind)
            || values.any(|value| value.as_str() == Some(&key.id))
    }

    /// Builds the result of a read by id, if every field is known and none is stale.
    /// `previous_result` is the last result of the same call, which determines the fields.
    pub fn build_read_result(
        &self,
        bound_call: BoundCall,
        previous_result: Option<&Value>,
    ) -> Option<Value> {
        if !is_read_by_id(bound_call) {
            return None;
        }
        let mut result = self.build_template(bound_call, previous_result.cloned())?;
        let mut filled = Vec::new();
        for (pointer, argument) in bound_call.list_echoed_arguments() {
            if result.pointer(&pointer).is_some() {
                json::set_value(
                    &mut result,
                    &pointer,
                    coerce_value(argument, None, bound_call.get_shape(&pointer))?,
                );
                filled.push(pointer);
            }
        }
        // Process locators in order, since a nested record's id is a field of its parent.
        for locator in bound_call.list_locators() {
            for record_match in bound_call.find_locator_matches(locator, &result) {
                let record = self.get_record(&record_match.key).filter(|record| !record.removed)?;
                for (pointer, name) in record_match.fields {
                    let Some((name, stored_value)) =
                        record.find_field(&name).filter(|_| !filled.contains(&pointer))
                    else {
                        continue;
                    };
                    let coerced = coerce_value(stored_value, None, bound_call.get_shape(&pointer))
                        .filter(|_| !record.stale.contains(name))?;
                    json::set_value(&mut result, &pointer, coerced);
                    filled.push(pointer);
                }
            }
        }
        let is_filled =
            |(leaf, _): &(String, _)| filled.iter().any(|pointer| json::is_within(leaf, pointer));
        let valid =
            bound_call.tool.response_schema.as_ref().is_none_or(|schema| schema.accepts(&result));
        (valid && json::collect_leaves(&result).iter().all(is_filled)).then_some(result)
    }

    /// Returns a result template with the fields of `previous_result`, or else of the schema.
    fn build_template(
        &self,
        bound_call: BoundCall,
        previous_result: Option<Value>,
    ) -> Option<Value> {
        if let Some(shape) = bound_call.get_shape("").filter(|shape| !shape.fields.is_empty()) {
            return previous_result.or_else(|| Some(build_null_template(bound_call, shape, "")));
        }
        // Without a response schema, the result is the declared record.
        let [key] = &bound_call.list_addressed_keys()[..] else { return None };
        let Record { fields, written, .. } = self.get_record(key)?;
        let declared = || {
            let ids = bound_call
                .list_echoed_arguments()
                .into_iter()
                .map(|(pointer, id)| (pointer[1..].to_owned(), id.clone()));
            self.is_complete(&key.kind).then(|| ids.chain(fields.clone()).collect())
        };
        let mut template = previous_result.or_else(declared)?;
        let added: Vec<_> = written.iter().filter(|name| template.get(name).is_none()).collect();
        template.as_object_mut()?.extend(added.into_iter().map(|name| (name.clone(), Value::Null)));
        Some(template)
    }
}

/// Whether all the arguments of a read are ids. Any other argument could affect the result.
fn is_read_by_id(bound_call: BoundCall) -> bool {
    !bound_call.is_write()
        && bound_call.binding.also.is_empty()
        && !bound_call.binding.records.iter().any(|locator| locator.is_record_list())
        && bound_call.returns_addressed_record()
        && bound_call.list_non_id_arguments().next().is_none()
}

/// Builds a result with null fields, and nested objects only where the binding points into them.
fn build_null_template(bound_call: BoundCall, shape: &Shape, pointer: &str) -> Value {
    let is_bound = bound_call.binding.records.iter().any(|locator| {
        let record_pointer = locator.get_pointer().unwrap_or_default();
        let mut paths =
            locator.fields.iter().flatten().filter_map(|(path, _)| path.rsplit_once('/'));
        json::is_within(record_pointer, pointer)
            || paths
                .any(|(parent, _)| json::is_within(&format!("{record_pointer}/{parent}"), pointer))
    });
    let field = |(name, inner): (&String, &Shape)| {
        (name.clone(), build_null_template(bound_call, inner, &json::join_pointer(pointer, name)))
    };
    if is_bound { shape.fields.iter().map(field).collect() } else { Value::Null }
}
