//! The reply that a model writes for a call: its schema, parsing and validation.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{dates::resolve_dates, pointers::strip_result_prefix, strict::clear_left_out_values};
use crate::{
    json::{self, Object, is_default},
    schema::{Schema, build_closed_object},
    tool::{Tool, ToolEffect},
};

const MAX_RESULT_DEPTH: usize = 100;
/// The value of `changes` if changes were requested and the model returned no valid patch.
const UNKNOWN_CHANGES: &str = "unknown";

/// A model's result or error for one call, with metadata for state tracking.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelReply {
    pub status: u16,
    #[serde(skip_serializing_if = "is_default")]
    pub error: String,
    #[serde(skip_serializing_if = "is_default")]
    pub result: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub mutated: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub varies: bool,
    /// A JSON Merge Patch on the records, by kind and id, or null if it was not requested.
    #[serde(skip_serializing_if = "is_default")]
    pub changes: Value,
    #[serde(skip_serializing_if = "is_default")]
    pub undescribed: bool,
    /// Under `strict`, JSON Pointers to the values that `external_systems` does not specify.
    #[serde(skip_serializing_if = "is_default")]
    pub left_out: Vec<String>,
    /// JSON Pointers to the dates that `resolve_dates` computed from an offset.
    #[serde(skip_serializing_if = "is_default")]
    pub derived: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub why: String,
}

/// The reason that a model reply cannot be served.
#[derive(Debug, Clone)]
pub enum ReplyRejection {
    /// Validation errors, which are sent to the model in a repair request.
    Invalid(Vec<String>),
    /// A value that the answer requires is missing or invalid in the scenario.
    Incomplete { reason: String, left_out: Vec<String> },
}

/// The run settings that determine a reply's keys and how the reply is parsed.
#[derive(Debug, Clone)]
pub struct ReplyFormat {
    pub strict: bool,
    pub has_text: bool,
    pub needs_changes: bool,
    pub now: jiff::ZonedDateTime,
}

impl ReplyFormat {
    /// Returns the schema of a reply for `tool`, with only the keys that the call can use.
    pub fn build_schema(&self, tool: &Tool) -> Schema {
        let (effect, boolean) = (tool.get_declared_effect(), json!({"type": "boolean"}));
        let keys = [
            ("why", json!({"type": "string"}), true),
            ("undescribed", boolean.clone(), self.strict),
            ("status", json!({"type": "integer"}), true),
            ("error", json!({"type": ["string", "null"]}), true),
            ("result", json!({}), true),
            ("mutated", boolean.clone(), effect == ToolEffect::Unknown),
            ("varies", boolean, true),
            ("changes", json!({"type": "object"}), self.needs_changes && effect.may_write()),
            ("left_out", json!({"type": "array", "items": {"type": "string"}}), self.strict),
            ("dates", json!({"type": "object"}), self.has_text),
        ];
        let included = keys.into_iter().filter(|(.., is_included)| *is_included);
        let mut properties: Object =
            included.map(|(key, schema, _)| (key.into(), schema)).collect();
        let required: Vec<_> = properties.keys().filter(|key| *key != "dates").cloned().collect();
        let Some(result) = &tool.response_schema else {
            return build_closed_object(properties.into(), &required).into();
        };
        properties["result"] = json!({"anyOf": [{}, {"type": "null"}]});
        Schema::nest_schema(
            build_closed_object(properties.into(), &required),
            "/properties/result/anyOf/0",
            result,
        )
    }

    /// Parses a capable model's reply. Malformed metadata gets a safe default instead of failing.
    pub fn parse(&self, tool: &Tool, mut value: Value) -> Result<ModelReply, Vec<String>> {
        let undescribed = self.strict && value["undescribed"] == true;
        let error = Some(&value["error"]).filter(|it| !it.is_null()).map(json::to_text);
        let error = error.unwrap_or_default().trim().to_owned();
        let status = match value["status"].as_u64() {
            _ if undescribed => 404,
            Some(status @ 400..600) => status as u16,
            Some(200..300) if value["result"].is_null() && !error.is_empty() => {
                return Err(vec!["an `error` needs a `status` from 400 to 599".into()]);
            }
            Some(200..300) if value.get("result").is_some() => 200,
            Some(200..300) => return Err(vec!["a success needs a `result`".into()]),
            _ => return Err(vec!["`status` must be 200, or from 400 to 599".into()]),
        };
        let is_success = status == 200;
        let mut reply = ModelReply {
            status,
            error: if is_success { String::new() } else { error },
            result: if is_success { value["result"].take() } else { Value::Null },
            mutated: value["mutated"].as_bool().unwrap_or(is_success),
            varies: value["varies"] == true,
            undescribed,
            why: value["why"].as_str().unwrap_or_default().to_owned(),
            ..ModelReply::default()
        };
        reply.apply_declared_effect(tool);
        if self.needs_changes && reply.mutated {
            let changes = Some(value["changes"].take()).filter(is_merge_patch);
            reply.changes = changes.unwrap_or_else(|| UNKNOWN_CHANGES.into());
        }
        let left_out = json::as_list(&value["left_out"]).iter().filter_map(Value::as_str);
        let left_out = left_out.filter(|_| self.strict);
        reply.left_out =
            left_out.map(|pointer| strip_result_prefix(pointer, &reply.result)).collect();
        resolve_dates(&mut reply, &value["dates"], &self.now);
        match reply.clone().validate(tool, self.strict, true) {
            Err(ReplyRejection::Invalid(problems)) => Err(problems),
            _ => Ok(reply),
        }
    }
}

/// Whether `changes` maps each kind and id to an object or null.
fn is_merge_patch(changes: &Value) -> bool {
    let is_patch = |record: &Value| record.is_object() || record.is_null();
    let is_kind = |kind: &Value| kind.as_object().is_some_and(|it| it.values().all(is_patch));
    changes.as_object().is_some_and(|kinds| kinds.values().all(is_kind))
        && !json::is_deeper_than(changes, MAX_RESULT_DEPTH)
}

impl ModelReply {
    /// Wraps the reply of a model that writes only the result.
    pub fn from_result(result: Value) -> Self {
        Self { status: 200, result, ..Self::default() }
    }

    /// Whether the reply stays valid until the next mutation.
    pub fn is_stable(&self) -> bool {
        !self.mutated && !self.varies && !self.undescribed
    }

    /// Overrides `mutated` with the declared effect of `tool`. Sets `varies` for a failed write, so
    /// that the reply is never reused.
    pub(super) fn apply_declared_effect(&mut self, tool: &Tool) {
        match tool.get_declared_effect() {
            ToolEffect::Read => self.mutated = false,
            ToolEffect::Write => {
                self.mutated = self.status < 400;
                self.varies |= !self.mutated;
            }
            ToolEffect::Unknown => {}
        }
    }

    /// Clears the values in `left_out`, then checks the result against the tool's definition.
    pub(super) fn validate(
        &mut self,
        tool: &Tool,
        strict: bool,
        requires_hidden_outputs: bool,
    ) -> Result<(), ReplyRejection> {
        if self.undescribed {
            let reason = format!(
                "`strict` is set, and `external_systems` does not describe this call of `{}`: {}",
                tool.name, self.why
            );
            return Err(ReplyRejection::Incomplete { reason, left_out: vec![String::new()] });
        }
        if self.status >= 400 {
            return Ok(());
        }
        if json::is_deeper_than(&self.result, MAX_RESULT_DEPTH) {
            let problem =
                format!("`result` exceeds the maximum nesting depth of {MAX_RESULT_DEPTH}");
            return Err(ReplyRejection::Invalid(vec![problem]));
        }
        clear_left_out_values(tool, self)?;
        let violations =
            tool.response_schema.iter().flat_map(|it| it.find_violations(&self.result));
        let mut problems: Vec<_> =
            violations.map(|it| format!("result{}: {}", it.pointer, it.message)).collect();
        for (name, pointer) in tool.iter_hidden_pointers() {
            if requires_hidden_outputs && !strict && self.result.pointer(&pointer).is_none() {
                problems.push(format!("result must hold `{name}`"));
            }
        }
        if problems.is_empty() { Ok(()) } else { Err(ReplyRejection::Invalid(problems)) }
    }
}

impl std::fmt::Display for ReplyRejection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Invalid(problems) => formatter.write_str(&problems.join("; ")),
            Self::Incomplete { reason, .. } => formatter.write_str(reason),
        }
    }
}
