//! Compares the answers in two versions of a recording file.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{
    generate::{RecordingFile, RecordingLine},
    json,
};

/// An answer that was added, deleted or changed.
#[derive(Debug, Serialize)]
pub struct AnswerChange {
    pub tool: String,
    pub arguments: Value,
    pub model: String,
    /// The user message, clock change or mutation that precedes the call.
    pub after: Option<String>,
    /// The previous answer, or `None` if the answer was added.
    pub old: Option<Value>,
    /// The current answer, or `None` if the answer was deleted.
    pub new: Option<Value>,
}

struct AnswerEntry {
    /// The key that identifies the answer within its recording file.
    key: u64,
    /// A hash of the call and the calls and messages before it, excluding the scenario and
    /// results.
    path: u64,
    change: AnswerChange,
}

/// Returns the changes in the call order of `new`, followed by the deleted answers.
pub fn compare_files(old: &RecordingFile, new: &RecordingFile) -> Vec<AnswerChange> {
    let (old, new) = (list_entries(old), list_entries(new));
    let by_path: HashMap<_, _> = old.values().map(|entry| (entry.path, entry)).collect();
    let (mut matched_keys, mut changes) = (HashSet::new(), Vec::new());
    for AnswerEntry { key, path, mut change } in new.into_values() {
        let previous = old.get(&key).or_else(|| by_path.get(&path).copied());
        matched_keys.extend(previous.map(|entry| entry.key));
        change.old = previous.and_then(|entry| entry.change.new.clone());
        changes.extend((change.old != change.new).then_some(change));
    }
    let deleted = old.into_values().filter(|entry| !matched_keys.contains(&entry.key));
    changes.extend(
        deleted.map(|AnswerEntry { mut change, .. }| AnswerChange {
            old: change.new.take(),
            ..change
        }),
    );
    changes
}

fn list_entries(file: &RecordingFile) -> IndexMap<u64, AnswerEntry> {
    let mut contexts: HashMap<u64, (u64, Option<String>)> = HashMap::new();
    let mut entries = IndexMap::new();
    for index in 0..file.line_count() {
        let line = file.get_line(index);
        let context = line.after.and_then(|id| contexts.get(&id)).cloned().unwrap_or_default();
        let description = describe_step(&line);
        let path = json::derive_seed(&(context.0, &description, line.body.get("repeat")));
        contexts.extend(line.id.map(|id| (id, (path, description))));
        let Some(answer) = file.get_answer(index) else { continue };
        let (call, reply) = (answer.call, answer.reply);
        let mut value = match reply.status {
            ..400 => json!({"status": reply.status, "result": reply.result}),
            status => json!({"status": status, "error": reply.error}),
        };
        if reply.changes.is_object() {
            value["changes"] = reply.changes;
        }
        let key = json::derive_seed(&(file.get_answer_key(index), path, &answer.model));
        let path = json::derive_seed(&(path, &answer.model));
        let (tool, arguments, model) = (call.tool, call.arguments, answer.model);
        let change =
            AnswerChange { tool, arguments, model, after: context.1, old: None, new: Some(value) };
        entries.insert(key, AnswerEntry { key, path, change });
    }
    entries
}

fn describe_step(RecordingLine { body, .. }: &RecordingLine) -> Option<String> {
    match body.iter().next()? {
        (key, _) if key == "scenario" => None,
        (key, tool) if key == "tool" => {
            Some(format!("{} {}", json::to_text(tool), body.get("arguments")?))
        }
        (key, value) => Some(format!("{key} {value}")),
    }
}

impl AnswerChange {
    /// Formats the change as lines that start with a space, `-` or `+`, as in a unified diff.
    pub fn format_lines(&self) -> Vec<String> {
        let after =
            self.after.as_ref().map(|step| format!(", after {step:.100}")).unwrap_or_default();
        let mut lines = vec![format!(
            "  {} {}  ({}{after})",
            self.tool.escape_debug(),
            self.arguments,
            self.model.escape_debug()
        )];
        let (Some(old), Some(new)) = (&self.old, &self.new) else {
            lines.extend(self.old.iter().map(|old| format!("-   {old}")));
            lines.extend(self.new.iter().map(|new| format!("+   {new}")));
            return lines;
        };
        let [old, new] =
            [old, new].map(|value| IndexMap::<_, _>::from_iter(json::collect_leaves(value)));
        for pointer in old.keys().chain(new.keys().filter(|pointer| !old.contains_key(*pointer))) {
            let (before, after, name) =
                (old.get(pointer), new.get(pointer), pointer.escape_debug());
            if before != after {
                lines.extend(before.map(|value| format!("-   {name}: {value}")));
                lines.extend(after.map(|value| format!("+   {name}: {value}")));
            }
        }
        lines
    }
}
