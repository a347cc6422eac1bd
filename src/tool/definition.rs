//! The tool definition: its parameters, response schemas and effect.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Binding, HttpOperation};
use crate::{json::is_default, schema::Schema};

/// A tool definition, independent of the format that it was imported from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub description: String,
    /// The schema of the arguments.
    pub parameters: Schema,
    /// The schema of a successful response. Without one, an answer is free-form JSON.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_schema: Option<Schema>,
    /// Whether `response_schema` was inferred from a traffic profile. If so, it guides generated
    /// answers but does not validate handwritten ones, since it changes with each rebuild.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(skip)]
    pub schema_is_observed: bool,
    /// The schemas of other statuses, keyed by `404`, `4XX` or `default`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status_schemas: IndexMap<String, Schema>,
    /// Whether the tool reads or writes, as declared. It never permits a live call.
    #[serde(default)]
    pub effect: ToolEffect,
    /// Result fields that are stored in the run's variables and never sent to the agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hidden_outputs: Vec<String>,
    /// Arguments that are excluded from a recording's key, such as an email's free-text body.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore_arguments: Vec<String>,
    /// Instructions to the agent on how to use the result.
    #[serde(default, skip_serializing_if = "is_default")]
    pub response_prompt: Option<String>,
    /// The names of the approvers. If the list is not empty, every call requires approval.
    #[serde(default, skip_serializing_if = "is_default")]
    pub approvers: Vec<String>,
    /// Which records the tool reads or writes. Inferred if omitted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub binding: Option<Binding>,
    /// The system that the tool belongs to: by default, the name of its file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// The tool's HTTP operation, if it was imported from an OpenAPI document.
    #[serde(default, skip_serializing_if = "is_default")]
    pub http: Option<HttpOperation>,
}

/// Whether a tool modifies state. An unknown effect is treated as a write.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolEffect {
    Read,
    Write,
    #[default]
    Unknown,
}

impl ToolEffect {
    pub fn may_write(self) -> bool {
        self != Self::Read
    }
}

impl Tool {
    /// Creates a tool that accepts any arguments and has no response schema.
    pub fn from_name(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: String::new(),
            parameters: serde_json::json!({"type": "object"}).into(),
            response_schema: None,
            schema_is_observed: false,
            status_schemas: IndexMap::new(),
            effect: ToolEffect::Unknown,
            hidden_outputs: Vec::new(),
            ignore_arguments: Vec::new(),
            response_prompt: None,
            approvers: Vec::new(),
            binding: None,
            source: None,
            http: None,
        }
    }

    /// Returns `effect`, or the effect in `binding` if `effect` is unknown.
    pub fn get_declared_effect(&self) -> ToolEffect {
        match &self.binding {
            Some(binding) if self.effect == ToolEffect::Unknown => binding.effect,
            _ => self.effect,
        }
    }

    /// Iterates over `hidden_outputs`, each with its JSON Pointer in a result.
    pub fn iter_hidden_pointers(&self) -> impl Iterator<Item = (&String, String)> {
        self.hidden_outputs.iter().map(|name| (name, to_output_pointer(name)))
    }

    /// Returns the default success status: the HTTP operation's, or 200.
    pub fn get_success_status(&self) -> u16 {
        self.http.as_ref().map_or(200, |operation| operation.status)
    }

    /// Returns the schema that an answer with `status` must match.
    pub fn get_schema(&self, status: u16) -> Option<&Schema> {
        self.select_schema(status, self.response_schema.as_ref())
    }

    /// Like [`Self::get_schema`], but ignores a response schema inferred from traffic.
    pub fn get_declared_schema(&self, status: u16) -> Option<&Schema> {
        let declared = self.response_schema.as_ref().filter(|_| !self.schema_is_observed);
        self.select_schema(status, declared)
    }

    fn select_schema<'s>(&'s self, status: u16, success: Option<&'s Schema>) -> Option<&'s Schema> {
        let get_by_key = |key: String| self.status_schemas.get(&key);
        let get_by_status =
            || get_by_key(status.to_string()).or_else(|| get_by_key(format!("{}XX", status / 100)));
        match status {
            _ if status == self.get_success_status() => success,
            ..400 => get_by_status().or(success),
            _ => get_by_status().or_else(|| get_by_key("default".into())),
        }
    }
}

/// Converts a dotted `name`, such as `session.token`, to a JSON Pointer.
pub fn to_output_pointer(name: &str) -> String {
    name.split('.')
        .fold(String::new(), |pointer, segment| crate::json::join_pointer(&pointer, segment))
}
