//! Compiled records and handlers, and how they are merged into a scenario.

use std::sync::LazyLock;

use jiff::ZonedDateTime;
use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{
    clock,
    json::Object,
    project::{Records, Scenario},
    world::{
        RecordKind,
        handler::{Script, offset_time},
    },
};

static PLACEHOLDER: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{(today|now)(\s*[+-][^{}]*)?\}").ok());

/// The records and handlers that replace `external_systems`, under the same keys as in a scenario.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct CompiledScenario {
    /// The initial records. When saved, a string may contain a date placeholder such as
    /// `{today -12 days}`.
    pub records: Records,
    pub open_kinds: Vec<String>,
    pub handlers: Script,
}

impl CompiledScenario {
    /// Returns a copy in which each date placeholder is resolved relative to `now`.
    pub fn resolve_dates(&self, now: &ZonedDateTime) -> Result<Self, String> {
        let mut records = Records::new();
        for (kind, unresolved) in &self.records {
            let resolved = unresolved.iter().map(|(id, it)| {
                Ok((resolve_placeholders(id, now)?, resolve_field_dates(it, now)?))
            });
            records.insert(kind.clone(), resolved.collect::<Result<_, String>>()?);
        }
        Ok(Self { records, open_kinds: self.open_kinds.clone(), handlers: self.handlers.clone() })
    }

    /// Merges `self` into `scenario`, whose own records, complete kinds and handlers take
    /// precedence.
    pub fn merge_into_scenario(self, scenario: &mut Scenario) {
        let declared = std::mem::replace(&mut scenario.records, self.records);
        let is_declared = |kind: &String| {
            declared.keys().any(|name| RecordKind::new(name) == RecordKind::new(kind))
        };
        scenario.open_kinds.extend(self.open_kinds.into_iter().filter(|kind| !is_declared(kind)));
        for (kind, records) in declared {
            scenario.records.entry(kind).or_default().extend(records);
        }
        scenario.compiled_handlers = self.handlers;
    }
}

fn resolve_field_dates(fields: &Object, now: &ZonedDateTime) -> Result<Object, String> {
    fields
        .iter()
        .map(|(name, it)| Ok((resolve_placeholders(name, now)?, resolve_value_dates(it, now)?)))
        .collect()
}

fn resolve_value_dates(value: &Value, now: &ZonedDateTime) -> Result<Value, String> {
    match value {
        Value::String(text) => resolve_placeholders(text, now).map(Value::String),
        Value::Array(items) => items.iter().map(|item| resolve_value_dates(item, now)).collect(),
        Value::Object(fields) => resolve_field_dates(fields, now).map(Value::Object),
        other => Ok(other.clone()),
    }
}

fn resolve_placeholders(text: &str, now: &ZonedDateTime) -> Result<String, String> {
    let Some(placeholder) = &*PLACEHOLDER else { return Ok(text.to_owned()) };
    let mut problem = None;
    let filled = placeholder.replace_all(text, |captures: &Captures| {
        match offset_time(now, captures.get(2).map_or("", |period| period.as_str())) {
            Ok(time) if &captures[1] == "today" => time.date().to_string(),
            Ok(time) => clock::format_rfc3339(&time),
            Err(reason) => problem.insert(format!("in `{text}`, {reason}")).clone(),
        }
    });
    problem.map_or(Ok(filled.into_owned()), Err)
}
