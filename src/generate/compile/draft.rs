//! The model's output during a compilation: records, handler code and test calls.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::UnusedPassage;
use crate::{
    json::Object,
    model::parse_reply,
    project::{Records, ToolCall},
    schema::{Schema, build_closed_object},
    world::handler::{Script, to_function_name},
};

/// The merged result of all revisions so far.
#[derive(Debug, Default)]
pub struct CompileDraft {
    pub records: Records,
    pub open_kinds: Vec<String>,
    pub shared: String,
    pub handlers: IndexMap<String, ToolCode>,
    pub trials: Vec<Vec<ToolCall>>,
    /// Records that only the probes use.
    pub samples: Records,
    pub unused: Vec<UnusedPassage>,
    /// The model's justifications for keeping its code, keyed by the mismatched call's number.
    pub upheld: IndexMap<usize, String>,
}

/// One model reply. An omitted key leaves the draft's value unchanged.
#[derive(Debug, Deserialize)]
pub struct DraftRevision {
    records: Option<Records>,
    open_kinds: Option<Vec<String>>,
    shared: Option<String>,
    handlers: Option<Vec<ToolCode>>,
    trials: Option<Vec<Vec<ToolCall>>>,
    sample_records: Option<Records>,
    unused: Option<Vec<UnusedPassage>>,
    upheld: Option<Vec<MismatchJustification>>,
}

/// One tool's handler code, and the hints from which its probes are built.
#[derive(Debug, Deserialize)]
pub struct ToolCode {
    pub tool: String,
    pub code: String,
    pub writes: Option<bool>,
    pub example: Option<Object>,
    pub id_argument: Option<String>,
    pub kind: Option<String>,
}

#[derive(Debug, Deserialize)]
struct MismatchJustification {
    call: usize,
    why: String,
}

impl DraftRevision {
    pub fn parse(reply: Value) -> Result<Self, Vec<String>> {
        parse_reply(reply)
    }

    pub fn build_schema() -> Schema {
        let (text, map) = (json!({"type": "string"}), json!({"type": "object"}));
        let handler = build_closed_object(
            json!({"tool": text, "code": text, "writes": {"type": "boolean"}, "example": map,
                   "id_argument": text, "kind": text}),
            &["tool", "code", "writes", "example"],
        );
        let call =
            build_closed_object(json!({"tool": text, "arguments": map}), &["tool", "arguments"]);
        let unused = build_closed_object(json!({"quote": text, "why": text}), &["quote", "why"]);
        let upheld = build_closed_object(
            json!({"call": {"type": "integer"}, "why": text}),
            &["call", "why"],
        );
        let keys = json!({
            "notes": text, "records": map, "open_kinds": build_array_schema(&text), "shared": text,
            "handlers": build_array_schema(&handler), "trials": build_array_schema(&build_array_schema(&call)), "sample_records": map,
            "unused": build_array_schema(&unused), "upheld": build_array_schema(&upheld),
        });
        build_closed_object(keys, &["notes"]).into()
    }
}

impl CompileDraft {
    pub fn apply_revision(&mut self, revision: DraftRevision) {
        fn replace_if_some<T>(old: &mut T, new: Option<T>) {
            new.into_iter().for_each(|new| *old = new);
        }
        replace_if_some(&mut self.records, revision.records);
        replace_if_some(&mut self.open_kinds, revision.open_kinds);
        replace_if_some(&mut self.shared, revision.shared);
        replace_if_some(&mut self.trials, revision.trials);
        replace_if_some(&mut self.samples, revision.sample_records);
        let handlers = revision.handlers.into_iter().flatten();
        self.handlers.extend(handlers.map(|handler| (handler.tool.clone(), handler)));
        self.unused.extend(revision.unused.into_iter().flatten());
        self.upheld.extend(revision.upheld.into_iter().flatten().map(|it| (it.call, it.why)));
        self.samples.keys().for_each(|kind| _ = self.records.entry(kind.clone()).or_default());
    }

    /// Concatenates the shared code and the handlers of `tools` into one script.
    pub fn build_script<'t>(&self, tools: impl IntoIterator<Item = &'t String>) -> Script {
        let code = tools.into_iter().filter_map(|tool| Some(&self.handlers.get(tool)?.code));
        let parts = [&self.shared].into_iter().chain(code).map(|part| part.trim());
        (parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n").into()
    }

    /// Returns an error message if the handler of `tool` is missing or does not load.
    pub fn find_load_error(&self, tool: &String) -> Option<String> {
        if !self.handlers.contains_key(tool) {
            return Some("no handler was written".into());
        }
        let script = self.build_script([tool]);
        match script.list_functions() {
            Err(error) => Some(quote_source_line(&error.to_string(), &script)),
            Ok(_) if script.find_handler(tool).is_some() => None,
            Ok(_) => Some(format!("the code declares no `function {}`", to_function_name(tool))),
        }
    }
}

/// Replaces the line number in `error_message` with that line of `script`, because the model never
/// receives the concatenated script.
pub fn quote_source_line(error_message: &str, script: &Script) -> String {
    let quoted = error_message.strip_prefix("line ").and_then(|rest| {
        let (line, message) = rest.split_once(": ")?;
        let text = script.source().lines().nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(format!("{message} (at `{:.200}`)", text.trim()))
    });
    quoted.unwrap_or_else(|| error_message.to_owned())
}

pub fn build_array_schema(items: &Value) -> Value {
    json!({"type": "array", "items": items})
}
