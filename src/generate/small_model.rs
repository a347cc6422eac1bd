//! Generates answers with `none` or the embedded model. These models cannot read the call log, so
//! bindings and pinned values enforce consistency.

use serde_json::{Value, json};

use super::{
    CallContext, GeneratedAnswer, ValueOrigin,
    origin::compute_origins,
    pins::{PinnedValue, ResultPinner},
    reply::{ModelReply, ReplyRejection},
};
use crate::{
    json::{self, Object},
    schema::{Schema, build_closed_object},
    tool::RecordLocator,
    world::{
        AnswerEffects, ChangeType, RecordKey, RecordKind, RecordMatch, Reply, Transaction,
        coerce_value, is_same_name,
    },
};

/// Returns a success answer that is sampled from the schema and consistent with the run's records.
pub fn simulate_success(call: CallContext) -> Result<GeneratedAnswer, String> {
    let (schema, seed) = (get_result_schema(call), compute_seed(call));
    let sampled =
        schema.sample_value_at(seed, call.run.now.timestamp()).map_err(|it| it.to_string())?;
    let mut result = match call.get_profile().and_then(|profile| profile.success.as_ref()) {
        Some(success) => success.apply_to_sample(sampled, &schema, seed, call.run.now.timestamp()),
        None => sampled,
    };
    for flag in ["success", "ok"] {
        if result[flag] == false {
            result[flag] = true.into();
        }
    }
    build_answer(call, &mut ModelReply::from_result(result)).map_err(|it| it.to_string())
}

/// Derives the sampling seed, which is stable for a call until the store version changes.
pub fn compute_seed(CallContext { bound_call, run }: CallContext) -> u64 {
    json::derive_seed(&(
        &bound_call.tool.name,
        bound_call.arguments,
        run.store.version(),
        run.scenario.seed,
    ))
}

/// Returns the tool's response schema, or else the schema of a generic record or record list.
pub fn get_result_schema(CallContext { bound_call, .. }: CallContext) -> Schema {
    let build_object = |properties: Value| {
        let required: Vec<_> =
            json::iter_entries(&properties).map(|(key, _)| key.to_owned()).collect();
        build_closed_object(properties, &required)
    };
    let build_generic = || {
        let text = json!({"type": "string"});
        let time = json!({"type": "string", "format": "date-time"});
        let record = build_object(
            json!({"id": text, "name": text, "description": text, "created_at": time}),
        );
        let list = json!({"type": "array", "items": record, "minItems": 1, "maxItems": 3});
        match bound_call.binding.records.iter().any(RecordLocator::is_list) {
            _ if bound_call.is_write() => {
                build_object(json!({"id": text, "success": {"const": true}}))
            }
            true => build_object(json!({"results": list})),
            false => record,
        }
    };
    bound_call.tool.response_schema.clone().unwrap_or_else(|| build_generic().into())
}

pub fn build_answer(
    call: CallContext,
    reply: &mut ModelReply,
) -> Result<GeneratedAnswer, ReplyRejection> {
    let CallContext { bound_call, run } = call;
    let (mut transaction, pinner) =
        (Transaction::new(run.store), ResultPinner { call, is_capable: false });
    reply.mutated = bound_call.is_write();
    if reply.mutated {
        replace_duplicate_ids(call, &mut reply.result);
        transaction.mark_bound_records_stale(bound_call);
        write_arguments(call, &mut transaction);
    }
    let pins = pinner.apply_pins(&mut reply.result, &transaction);
    enforce_declared_values(pinner, &mut reply.result, &pins)?;
    let origins = compute_origins(call, reply, &pins);
    if run.scenario.strict {
        let invented = origins.iter().filter(|(_, origin)| **origin == ValueOrigin::Invented);
        reply.left_out = invented.map(|(pointer, _)| pointer.clone()).collect();
    }
    reply.validate(bound_call.tool, run.scenario.strict, false)?;
    for record_match in pinner.find_pinnable_records(&reply.result) {
        let is_created = reply.mutated
            && !record_match.in_list
            && transaction.get_record(&record_match.key).is_none()
            && !bound_call.list_addressed_keys().contains(&record_match.key);
        transaction.store_observed_values(
            &record_match,
            &reply.result,
            if is_created { ChangeType::Written } else { ChangeType::Seen },
        );
    }
    Ok(GeneratedAnswer {
        reply: Reply { status: bound_call.tool.get_success_status(), result: reply.result.clone() },
        effects: AnswerEffects {
            changes: transaction.changes,
            mutated: reply.mutated,
            ..AnswerEffects::default()
        },
        origins,
        left_out: reply.left_out.clone(),
    })
}

/// Writes each argument to the addressed record's field of the same name.
fn write_arguments(CallContext { bound_call, run }: CallContext, transaction: &mut Transaction) {
    let [key] = &bound_call.list_addressed_keys()[..] else { return };
    let fields = run.bindings.list_fields(&key.kind, run.tools);
    let to_field = |(name, value): (&str, &Value)| {
        let (field, shapes) = fields.iter().find(|(field, _)| {
            is_same_name(field, name) || is_same_name(&format!("new{field}"), name)
        })?;
        Some((
            field.clone(),
            coerce_value(value, None, shapes.first().copied()).filter(|it| !it.is_null())?,
        ))
    };
    let patch: Object = json::iter_entries(bound_call.arguments).filter_map(to_field).collect();
    transaction.apply_merge_patch(key, &patch.into());
}

/// Assigns a created record the next unused id if its id belongs to another record.
fn replace_duplicate_ids(call: CallContext, result: &mut Value) {
    let CallContext { bound_call, run } = call;
    let creates_record = |locator: &&RecordLocator| {
        let is_list = locator.at.as_deref().is_some_and(|path| path.ends_with("/*"));
        locator.id.len() == 1 && !is_list && bound_call.list_locator_keys(locator).is_empty()
    };
    for locator in bound_call.list_locators().into_iter().filter(creates_record) {
        let created = bound_call.find_locator_matches(locator, result).pop();
        let Some(created) = created.filter(|it| has_duplicate_id(call, it, result)) else {
            continue;
        };
        let mut unused_key = created.key.clone();
        while run.store.get_record(&unused_key).is_some() {
            unused_key.id = increment_id(&unused_key.id);
        }
        for (pointer, _) in &created.fields {
            let id = result.pointer_mut(pointer).filter(|it| json::to_text(it) == created.key.id);
            if let Some(id) = id {
                let number = unused_key.id.parse().ok().filter(|_| id.is_number());
                *id = number.unwrap_or_else(|| unused_key.id.clone().into());
            }
        }
    }
}

fn has_duplicate_id(call: CallContext, created: &RecordMatch, result: &Value) -> bool {
    let Some(record) = call.run.store.get_record(&created.key) else { return false };
    let differs = |(pointer, name): &(String, String)| {
        let values = record.find_field(name).zip(result.pointer(pointer));
        values.is_some_and(|((_, old), new)| !json::is_equal(old, new))
    };
    record.is_written() && created.fields.iter().any(differs)
        || record.find_conflicting_fields(call.bound_call.arguments).next().is_some()
}

/// Increments the numeric suffix of `id`: `RF-0099` becomes `RF-0100`.
fn increment_id(id: &str) -> String {
    let digits = id.bytes().rev().take_while(u8::is_ascii_digit).take(18).count();
    let (prefix, number) = id.split_at(id.len() - digits);
    format!("{prefix}{:0digits$}", number.parse::<u64>().unwrap_or(1) + 1)
}

/// Rejects a read whose result has an invented value because the declared value violates the
/// schema.
fn enforce_declared_values(
    pinner: ResultPinner,
    result: &mut Value,
    pins: &[PinnedValue],
) -> Result<(), ReplyRejection> {
    let CallContext { bound_call, run } = pinner.call;
    let find_declared = |key: &RecordKey, name: &str| {
        run.store
            .get_record(key)
            .filter(|record| !record.is_written() && !bound_call.is_write())?;
        let (_, records) =
            run.scenario.records.iter().find(|(it, _)| RecordKind::new(it) == key.kind)?;
        records
            .get(&key.id)?
            .iter()
            .find(|(field_name, _)| is_same_name(field_name, name))
            .map(|(_, value)| value)
    };
    for RecordMatch { key, fields, .. } in pinner.find_pinnable_records(result) {
        for (pointer, name) in fields {
            let is_invented =
                result.pointer(&pointer).is_some() && pins.iter().all(|pin| pin.pointer != pointer);
            match find_declared(&key, &name).filter(|_| is_invented) {
                None | Some(Value::Object(_) | Value::Array(_)) => {}
                Some(Value::Null) => drop(json::remove_value(result, &pointer)),
                Some(value) => {
                    let reason = format!(
                        "`records` sets `{name}` of {key} to {value}, which is invalid at {pointer} in \
                         the response schema of {}; correct the record, or the tool's binding if \
                         it maps the wrong field",
                        bound_call.tool.name
                    );
                    return Err(ReplyRejection::Incomplete { reason, left_out: Vec::new() });
                }
            }
        }
    }
    Ok(())
}
