//! The input of a compilation, its prompt values, and the fingerprint that detects stale output.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::ZonedDateTime;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    clock::{self, ClockTime},
    json::{self, Object},
    project::{ProjectDefinitions, Scenario},
    schema::Schema,
    text::collapse_whitespace,
    tool::Tool,
    world::handler::{Script, to_function_name},
};

const MAX_DESCRIPTION_CHARS: usize = 3000;
const SHORT_NOTE_BYTES: usize = 100;
/// The maximum size of one kind's records in the prompt. The first record is always included.
const MAX_SHOWN_BYTES: usize = 6000;

/// A scenario with the project definitions and tools that compiling it needs.
pub struct CompileInput<'a> {
    pub scenario: &'a Scenario,
    pub definitions: &'a ProjectDefinitions,
    /// All of the scenario's tools, compiled or not.
    pub tools: &'a IndexMap<String, Arc<Tool>>,
    /// The `clock` setting of the scenario or the project.
    pub clock: Option<ClockTime>,
    pub now: ZonedDateTime,
}

/// A fingerprint of the inputs from which compiled files were generated.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SourceFingerprint {
    text: String,
    strict: bool,
    clock: String,
    /// The hash of each tool's schemas, by tool name.
    tools: IndexMap<String, String>,
}

impl CompileInput<'_> {
    pub fn compute_fingerprint<'t>(
        &self,
        tools: impl IntoIterator<Item = &'t String>,
    ) -> SourceFingerprint {
        let zone = clock::get_zone_name(&self.now);
        let shape =
            |name: &String| Some((name.clone(), self.hash_tool_schemas(self.tools.get(name)?)));
        SourceFingerprint {
            text: compute_short_hash(&collapse_whitespace(&self.scenario.external_systems)),
            strict: self.scenario.strict,
            clock: format!("{} {zone}", self.clock.map_or("today".into(), String::from)),
            tools: tools.into_iter().filter_map(shape).collect(),
        }
    }

    /// Returns the hand-written scenario and project scripts that handle at least one tool.
    pub(super) fn list_handwritten_scripts(&self) -> impl Iterator<Item = &Script> {
        let scripts =
            [&self.scenario.handlers].into_iter().chain(self.definitions.handlers.values());
        scripts.filter(|script| self.tools.keys().any(|tool| script.find_handler(tool).is_some()))
    }

    /// Returns the template variables of `compile_subject.j2` for `tools`.
    pub(super) fn build_prompt_values(&self, tools: &[Arc<Tool>]) -> Value {
        let Scenario { external_systems, strict, records, open_kinds, .. } = self.scenario;
        let declared_kinds = records.iter().map(|(kind, records)| {
            let included = truncate_records(records);
            let (omitted_count, open) = (records.len() - included.len(), open_kinds.contains(kind));
            json!({"name": kind, "shown": included, "more": omitted_count, "open": open})
        });
        json!({
            "text": external_systems.trim(),
            "strict": strict,
            "now": clock::format_rfc3339(&self.now),
            "weekday": self.now.strftime("%A").to_string(),
            "time_zone": clock::get_zone_name(&self.now),
            "tools": tools.iter().map(|tool| self.describe_tool(tool)).collect::<Value>(),
            "given": declared_kinds.collect::<Value>(),
        })
    }

    fn describe_tool(&self, tool: &Tool) -> Value {
        json!({
            "name": tool.name,
            "function": to_function_name(&tool.name),
            "description": format!("{:.MAX_DESCRIPTION_CHARS$}", tool.description.trim()),
            "parameters": tool.parameters.get_description(),
            "parameter_notes": list_long_descriptions(&tool.parameters),
            "result": tool.response_schema.as_ref().map(Schema::get_description),
            "hidden_outputs": tool.hidden_outputs,
            "profile": self.definitions.profiles.get(&tool.name).map(|profile| profile.format_guidance()),
        })
    }

    /// Hashes the schemas of `tool`, excluding descriptions and traffic profiles.
    fn hash_tool_schemas(&self, tool: &Tool) -> String {
        let result = tool.get_declared_schema(tool.get_success_status());
        compute_short_hash(
            &[Some(&tool.parameters), result].map(|it| it.map(|it| strip_descriptions(it.json()))),
        )
    }
}

impl SourceFingerprint {
    /// Describes the first input that differs from `input`. Added and removed tools are ignored.
    pub fn describe_change(&self, input: &CompileInput) -> Option<String> {
        let now = input.compute_fingerprint(self.tools.keys());
        let changed_tool =
            now.tools.iter().find(|(name, shape)| self.tools.get(*name) != Some(shape));
        let parts = [
            (self.text != now.text, "the text"),
            (self.strict != now.strict, "`strict`"),
            (self.clock != now.clock, "the clock"),
        ];
        let part = parts.into_iter().find(|(differs, _)| *differs).map(|(_, it)| it.to_owned());
        let part = part.or(changed_tool.map(|(name, _)| format!("the schema of tool `{name}`")))?;
        Some(format!("{part} has changed"))
    }

    pub fn tools(&self) -> impl Iterator<Item = &String> {
        self.tools.keys()
    }
}

pub(super) fn compute_short_hash(value: &impl Serialize) -> String {
    json::hash_value(value)[..16].to_owned()
}

/// Returns the descriptions in `parameters` that exceed [`SHORT_NOTE_BYTES`]. The type summary
/// truncates these, although they often specify a constraint.
fn list_long_descriptions(parameters: &Schema) -> Vec<String> {
    let note = |(name, schema): (&str, &Value)| {
        let note = collapse_whitespace(schema["description"].as_str()?);
        (note.len() > SHORT_NOTE_BYTES).then(|| format!("{name}: {note:.MAX_DESCRIPTION_CHARS$}"))
    };
    json::iter_entries(&parameters.normalized()["properties"]).filter_map(note).collect()
}

fn truncate_records(records: &IndexMap<String, Object>) -> Object {
    let mut bytes = 0;
    let all = records.iter().map(|(id, record)| (id.clone(), Value::from(record.clone())));
    all.take_while(|(_, record)| {
        let fits = bytes < MAX_SHOWN_BYTES;
        bytes += record.to_string().len();
        fits
    })
    .collect()
}

fn strip_descriptions(schema: &Value) -> Value {
    let is_prose =
        |(key, value): &(&str, &Value)| ["description", "title"].contains(key) && value.is_string();
    match schema {
        Value::Object(_) => {
            let kept = json::iter_entries(schema).filter(|entry| !is_prose(entry));
            kept.map(|(key, value)| (key, strip_descriptions(value))).collect()
        }
        Value::Array(items) => items.iter().map(strip_descriptions).collect(),
        other => other.clone(),
    }
}
