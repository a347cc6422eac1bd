//! The host functions that a handler can call, on JSON values. `handlers.d.ts` declares them.

use jiff::ZonedDateTime;
use serde_json::{Value, json};

use super::{EarlyExit, host::HostState};
use crate::{
    clock::{self, CalendarDuration},
    json::{self, Object},
    world::{RecordKey, RecordKind},
};

const MAX_ID_DIGITS: u64 = 15;

/// A host function. Its arguments are a JSON array, in which a missing argument is null. A result
/// of `None` becomes `undefined`.
pub(super) type HostFunction = fn(&HostState, &Value) -> HostFunctionResult;
type HostFunctionResult = Result<Option<Value>, EarlyExit>;

pub(super) const GLOBALS: &[(&str, HostFunction)] = &[
    ("fail", fail_call),
    ("unanswered", |_, args| Err(EarlyExit::Declined(json::to_text(&args[0])))),
    ("pass", |_, _| Err(EarlyExit::Passed)),
    ("now", |host, args| Ok(Some(clock::format_rfc3339(&read_offset_time(host, args)?).into()))),
    ("today", |host, args| Ok(Some(read_offset_time(host, args)?.date().to_string().into()))),
    ("shift", shift_time),
    ("money", round_money),
    ("random", RANDOM),
    ("pick", pick_choice),
    ("structuredClone", |_, args| Ok(Some(args[0].clone()))),
];

pub(super) const DB: &[(&str, HostFunction)] = &[
    ("get", get_record),
    ("list", |host, args| find_record_pairs(host, args, &Object::new())),
    ("find", |host, args| {
        find_record_pairs(host, args, require_object(&args[1], "what db.find looks for")?)
    }),
    ("put", put_record),
    ("remove", remove_record),
    ("newId", generate_id),
];

pub(super) const CALL: &[(&str, HostFunction)] = &[
    ("ordinalBy", get_argument_ordinal),
    ("variables", |host, _| Ok(Some(host.invocation.variables.clone().into()))),
];

pub(super) const CONSOLE: &[(&str, HostFunction)] = &[("log", log_values)];
pub(super) const MATH: &[(&str, HostFunction)] = &[("random", RANDOM)];

const RANDOM: HostFunction = |host, args| Ok(Some(generate_random_fraction(host, &args[0]).into()));

/// Returns `now` plus `period`, such as `-2 hours`. An empty `period` returns `now`.
pub fn offset_time(now: &ZonedDateTime, period: &str) -> Result<ZonedDateTime, String> {
    if period.trim().is_empty() {
        return Ok(now.clone());
    }
    now.checked_add(period.parse::<CalendarDuration>()?.0).map_err(|error| error.to_string())
}

fn fail_call(_: &HostState, args: &Value) -> HostFunctionResult {
    let status = if args[1].is_null() { Some(400) } else { args[1].as_u64() };
    let error = if args[0].is_null() { "The call failed".into() } else { args[0].clone() };
    match status {
        Some(status @ 400..600) => Err(EarlyExit::Failed { error, status: status as u16 }),
        _ => Err(build_argument_error("the status of fail", "from 400 to 599", &args[1])),
    }
}

fn read_offset_time(host: &HostState, args: &Value) -> Result<ZonedDateTime, EarlyExit> {
    let period = if args[0].is_null() { "" } else { require_string(&args[0], "a period")? };
    offset_time(&host.invocation.now, period).map_err(EarlyExit::Faulted)
}

fn shift_time(_: &HostState, args: &Value) -> HostFunctionResult {
    let shifted = clock::shift_time(
        require_string(&args[0], "a moment")?,
        require_string(&args[1], "a period")?,
    );
    Ok(Some(shifted.map_err(EarlyExit::Faulted)?.into()))
}

fn round_money(_: &HostState, args: &Value) -> HostFunctionResult {
    let amount =
        args[0].as_f64().ok_or_else(|| build_argument_error("an amount", "a number", &args[0]))?;
    let scale = 10_f64.powi(args[1].as_u64().unwrap_or(2).min(9) as i32);
    // Compensates for binary rounding: as an `f64`, 1.005 is slightly below 1.005.
    let scaled = amount * scale * (1.0 + 4.0 * f64::EPSILON);
    Ok(Some((scaled.round() / scale).into()))
}

fn generate_random_u64(host: &HostState, key: &Value) -> u64 {
    let call = &host.invocation;
    match key {
        Value::Null => {
            let previous_count = host.random_count.replace(host.random_count.get() + 1);
            json::derive_seed(&(call.seed, &call.tool, call.ordinal, previous_count))
        }
        key => json::derive_seed(&(call.seed, json::to_text(key))),
    }
}

fn generate_random_fraction(host: &HostState, key: &Value) -> f64 {
    (generate_random_u64(host, key) >> 11) as f64 / (1_u64 << 53) as f64
}

fn pick_choice(host: &HostState, args: &Value) -> HostFunctionResult {
    let choices = json::as_list(&args[0]);
    let choice =
        choices.get((generate_random_fraction(host, &args[1]) * choices.len() as f64) as usize);
    choice
        .cloned()
        .map(Some)
        .ok_or_else(|| build_argument_error("the choices", "a list of some", &args[0]))
}

fn log_values(host: &HostState, args: &Value) -> HostFunctionResult {
    let words: Vec<_> = json::as_list(args).iter().map(json::to_text).collect();
    tracing::info!(handler = host.invocation.tool, logged = words.join(" "));
    Ok(None)
}

fn get_argument_ordinal(host: &HostState, args: &Value) -> HostFunctionResult {
    let name = require_string(&args[0], "an argument's name")?;
    let value = host.invocation.arguments.get(name);
    let value =
        value.ok_or_else(|| EarlyExit::Faulted(format!("the call has no argument `{name}`")))?;
    Ok(Some(host.counter.borrow().get_next_ordinal(name, value).into()))
}

fn get_record(host: &HostState, args: &Value) -> HostFunctionResult {
    if args[1].is_null() {
        return Ok(None);
    }
    Ok(host.overlay.borrow().get_fields(&parse_key(args)?)?.cloned().map(Value::Object))
}

fn find_record_pairs(host: &HostState, args: &Value, expected: &Object) -> HostFunctionResult {
    let overlay = host.overlay.borrow();
    let found = overlay.find_records(&parse_kind(args)?, expected)?;
    Ok(Some(found.into_iter().map(|(id, fields)| json!([id, fields])).collect()))
}

fn put_record(host: &HostState, args: &Value) -> HostFunctionResult {
    let record = require_object(&args[2], "a record")?.clone();
    host.overlay.borrow_mut().pending_writes.insert(parse_key(args)?, Some(record));
    Ok(Some(args[2].clone()))
}

fn remove_record(host: &HostState, args: &Value) -> HostFunctionResult {
    host.overlay.borrow_mut().pending_writes.insert(parse_key(args)?, None);
    Ok(None)
}

fn generate_id(host: &HostState, args: &Value) -> HostFunctionResult {
    let (kind, prefix) = (parse_kind(args)?, args[1].as_str().unwrap_or_default());
    // Avoid a leading zero, so that an id without a prefix is also a valid number.
    let lowest = 10_u64.pow(args[2].as_u64().unwrap_or(6).clamp(1, MAX_ID_DIGITS) as u32 - 1);
    let (count, start) = (lowest * 9, generate_random_u64(host, &Value::Null) % (lowest * 9));
    let mut ids = (0..count).map(|step| format!("{prefix}{}", lowest + (start + step) % count));
    let overlay = host.overlay.borrow();
    let free =
        ids.find(|id| !overlay.is_id_used(&RecordKey { kind: kind.clone(), id: id.clone() }));
    let exhausted_error =
        || EarlyExit::Faulted(format!("{kind} has used up the ids with so few digits"));
    Ok(Some(free.ok_or_else(exhausted_error)?.into()))
}

fn parse_kind(args: &Value) -> Result<RecordKind, EarlyExit> {
    require_string(&args[0], "a kind").map(RecordKind::new)
}

fn parse_key(args: &Value) -> Result<RecordKey, EarlyExit> {
    match &args[1] {
        id @ (Value::String(_) | Value::Number(_)) => {
            Ok(RecordKey { kind: parse_kind(args)?, id: json::to_text(id) })
        }
        other => Err(build_argument_error("an id", "a string or a number", other)),
    }
}

fn require_string<'v>(value: &'v Value, label: &str) -> Result<&'v str, EarlyExit> {
    value.as_str().ok_or_else(|| build_argument_error(label, "a string", value))
}

fn require_object<'v>(value: &'v Value, label: &str) -> Result<&'v Object, EarlyExit> {
    value.as_object().ok_or_else(|| build_argument_error(label, "an object", value))
}

fn build_argument_error(label: &str, expected: &str, actual: &Value) -> EarlyExit {
    EarlyExit::Faulted(format!("{label} must be {expected}, not {:.80}", actual.to_string()))
}
