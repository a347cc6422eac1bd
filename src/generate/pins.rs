//! Overwrites a result's ids with the arguments, and its bound fields with their known values.
//!
//! This applies to small models, and to tools whose definition has a `binding`.

use serde_json::Value;

use super::{CallContext, ValueOrigin};
use crate::{
    json,
    schema::{JsonType, Shape},
    world::{ChangeType, Record, RecordMatch, Transaction, coerce_value, is_same_name},
};

/// Pins the values of one call's result.
#[derive(Clone, Copy)]
pub struct ResultPinner<'a> {
    pub call: CallContext<'a>,
    pub is_capable: bool,
}

/// A result value that the engine overwrote.
#[derive(Debug)]
pub struct PinnedValue {
    pub pointer: String,
    /// The value's origin, or `None` if the value comes from the current write.
    pub origin: Option<ValueOrigin>,
    generated: Option<Value>,
}

impl<'a> ResultPinner<'a> {
    pub fn apply_pins(self, result: &mut Value, transaction: &Transaction) -> Vec<PinnedValue> {
        let bound_call = self.call.bound_call;
        let mut pins = Vec::new();
        let mut apply_pin = |result: &mut Value, pointer: String, pinned_value: &Value, origin| {
            let (generated, shape) =
                (result.pointer(&pointer).cloned(), bound_call.get_shape(&pointer));
            if let Some(coerced) = coerce_value(pinned_value, generated.as_ref(), shape)
                .filter(|_| generated.is_some() || shape.is_some())
            {
                json::set_value(result, &pointer, coerced);
                pins.push(PinnedValue { pointer, origin, generated });
            }
        };
        for (pointer, argument) in self.list_echoed_arguments(result) {
            apply_pin(result, pointer, argument, Some(ValueOrigin::Arguments));
        }
        self.remove_nonexistent_items(result, transaction);
        // Store matches sequentially, so that a record occurring twice in `result` is consistent.
        let mut observed = transaction.clone();
        for locator in bound_call.list_locators() {
            for record_match in bound_call
                .find_locator_matches(locator, result)
                .into_iter()
                .filter(|candidate| !self.is_alternate_view(candidate))
            {
                for (pointer, name) in &record_match.fields {
                    let Some(pinned_value) = self.find_pinned_value(
                        &observed,
                        &record_match,
                        name,
                        bound_call.get_shape(pointer),
                    ) else {
                        continue;
                    };
                    let is_from_store = self
                        .find_pinned_value(
                            &Transaction::new(self.call.run.store),
                            &record_match,
                            name,
                            None,
                        )
                        .is_some_and(|old| old == pinned_value);
                    apply_pin(
                        result,
                        pointer.clone(),
                        &pinned_value,
                        is_from_store.then_some(ValueOrigin::World),
                    );
                }
                observed.store_observed_values(&record_match, result, ChangeType::Seen);
            }
        }
        self.revert_invalid_pins(result, pins)
    }

    /// Whether a read's non-id arguments contradict the record, as with a price in another
    /// currency. Such a match is neither pinned nor stored.
    fn is_alternate_view(self, record_match: &RecordMatch) -> bool {
        let CallContext { bound_call, run } = self.call;
        let record = run
            .store
            .get_record(&record_match.key)
            .filter(|_| !bound_call.is_write() && !record_match.in_list);
        record.is_some_and(|record| {
            record
                .find_conflicting_fields(&bound_call.list_non_id_arguments().collect())
                .next()
                .is_some()
        })
    }

    pub fn find_pinnable_records(self, result: &Value) -> Vec<RecordMatch> {
        let mut records = self.call.bound_call.find_matches(result);
        records.retain(|record| !self.is_alternate_view(record));
        records
    }

    /// Returns `(pointer, argument_value)` for each field that must equal an argument: ids and, for
    /// a small model, every field with the same name as an argument.
    fn list_echoed_arguments(self, result: &mut Value) -> Vec<(String, &'a Value)> {
        let bound_call = self.call.bound_call;
        let arguments = bound_call
            .arguments
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null());
        let mut echoes = bound_call.list_echoed_arguments();
        if self.is_capable {
            return echoes;
        }
        let lists =
            bound_call.find_matches(result).into_iter().filter(|record_match| record_match.in_list);
        let parent_pointers: Vec<_> = [String::new()]
            .into_iter()
            .chain(lists.map(|record_match| record_match.pointer))
            .collect();
        for (name, value) in arguments {
            if let (None, Some(fields)) = (&bound_call.tool.response_schema, result.as_object_mut())
            {
                fields.insert(name.clone(), value.clone());
            }
            for parent_pointer in parent_pointers.iter().filter(|_| name != "id") {
                let fields = result
                    .pointer(parent_pointer)
                    .and_then(Value::as_object)
                    .into_iter()
                    .flat_map(|fields| fields.keys());
                echoes.extend(
                    fields
                        .filter(|field| is_same_name(field, name))
                        .map(|field| (json::join_pointer(parent_pointer, field), value)),
                );
            }
        }
        echoes
    }

    /// Returns the stored value of field `name`, or `None` if it is unknown or may change.
    fn find_pinned_value(
        self,
        transaction: &Transaction,
        record_match: &RecordMatch,
        name: &str,
        shape: Option<&Shape>,
    ) -> Option<Value> {
        let record = transaction.get_record(&record_match.key)?;
        let (name, value) = record.find_field(name)?;
        // A small model cannot infer a write's effects, so it may change only a status field.
        let may_change =
            record.stale.contains(name) && (self.is_capable || is_status_field(name, shape));
        (!may_change).then(|| value.clone())
    }

    /// Removes list items whose record was deleted or is absent from a complete kind.
    fn remove_nonexistent_items(self, result: &mut Value, transaction: &Transaction) {
        let CallContext { bound_call, run } = self.call;
        let is_undeclared = |record_match: &RecordMatch| {
            run.store.is_complete(&record_match.key.kind) && !run.scenario.has_external_systems()
        };
        let is_nonexistent = |record_match: &RecordMatch| {
            transaction
                .get_record(&record_match.key)
                .map_or_else(|| is_undeclared(record_match), |r: &Record| r.removed)
        };
        let is_item = |record_match: &RecordMatch| {
            record_match
                .pointer
                .rsplit('/')
                .next()
                .is_some_and(|last| last.parse::<usize>().is_ok())
        };
        for locator in bound_call
            .list_locators()
            .into_iter()
            .filter(|locator| locator.is_list() && !bound_call.is_write())
        {
            for record_match in bound_call
                .find_locator_matches(locator, result)
                .iter()
                .rev()
                .filter(|s| is_item(s) && is_nonexistent(s))
            {
                json::remove_value(result, &record_match.pointer);
            }
        }
    }

    /// Reverts the pins that violate the response schema, which indicates an incorrect binding.
    fn revert_invalid_pins(
        self,
        result: &mut Value,
        mut pins: Vec<PinnedValue>,
    ) -> Vec<PinnedValue> {
        let Some(schema) = &self.call.bound_call.tool.response_schema else { return pins };
        for violation in schema.find_violations(result) {
            let (invalid, kept) =
                pins.into_iter().partition(|pin| json::is_within(&violation.pointer, &pin.pointer));
            pins = kept;
            for PinnedValue { pointer, generated, .. } in Vec::into_iter(invalid).rev() {
                match generated {
                    Some(generated) => json::set_value(result, &pointer, generated),
                    None => drop(json::remove_value(result, &pointer)),
                }
            }
        }
        pins
    }
}

fn is_status_field(name: &str, shape: Option<&Shape>) -> bool {
    let is_choice =
        shape.is_some_and(|shape| !shape.choices.is_empty() || shape.types == [JsonType::Boolean]);
    is_choice || is_same_name(name, "status") || is_same_name(name, "state")
}
