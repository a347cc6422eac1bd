//! Converts a format-1 directory, which has one JSON file for each call, to a format-2 file.
//!
//! Format 1 keyed an answer on its related writes. An answer is placed after exactly those writes.
//! One whose key held anything else that a run cannot reproduce is kept with no context.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    RECORDINGS_DIRECTORY, RecordedAnswer, RecordingFile, RecordingLine, RecordingPosition,
    ScenarioKey, store::list_missing_lines,
};
use crate::{
    file::{Document, FileError},
    generate::{
        log::{CallKey, RunHistory},
        reply::ModelReply,
    },
    json,
    model::ModelCapability,
    project::{STATE_DIRECTORY, list_definition_files},
    tool::{Binding, ToolEffect},
    world::RecordKind,
};

/// An answer with its format-1 key.
#[derive(Clone)]
struct LegacyAnswer {
    answer: RecordedAnswer,
    key: Value,
    scenario: ScenarioKey,
    user_messages: Vec<Value>,
    /// The related writes in order, as `[tool, arguments]`.
    writes: Vec<Value>,
}

#[derive(Deserialize)]
struct LegacyReply {
    ability: ModelCapability,
    reply: ModelReply,
}

/// Returns the paths of the format-1 binding files, which are unused after a migration.
pub fn find_binding_files(root: &Path) -> Vec<PathBuf> {
    list_definition_files(&root.join(RECORDINGS_DIRECTORY).join("_bindings")).unwrap_or_default()
}

/// Moves the answers from the format-1 directory with the same stem as `file` into `file`. The
/// caller must hold the recordings lock.
pub fn migrate_directory(root: &Path, file: &mut RecordingFile) -> Result<(), FileError> {
    let directory = file.path.with_extension("");
    if !directory.is_dir() {
        return Ok(());
    }
    let (bindings, old_files) = (read_bindings(root)?, read_files(&directory)?);
    let mut answers = Vec::new();
    for (path, content) in &old_files {
        answers.extend(
            parse_answers(content, &bindings)
                .map_err(|error| build_corruption_error(path, error))?,
        );
    }
    answers.sort_by_cached_key(|old| {
        (
            old.scenario.clock.clone(),
            old.writes.len(),
            old.user_messages.len(),
            old.answer.reply.mutated,
        )
    });
    insert_answers(file, answers, &bindings)?;
    for (path, _) in old_files {
        fs::remove_file(&path).map_err(|error| FileError::from_io(path, "remove", &error))?;
    }
    // The error is ignored, since `directory` may contain unrelated files.
    fs::remove_dir(&directory).ok();
    if !find_binding_files(root).is_empty() {
        tracing::warn!(
            "recordings/_bindings/ is no longer read; move any edit in it to the tool's `binding` \
             key, then delete the directory"
        );
    }
    Ok(())
}

fn build_corruption_error(path: &Path, error: serde_json::Error) -> FileError {
    FileError::new(path, format!("corrupt format-1 recording: {error}; restore or delete the file"))
}

fn read_files(directory: &Path) -> Result<Vec<(PathBuf, Value)>, FileError> {
    let mut files = Vec::new();
    for path in list_definition_files(directory)? {
        if path.extension().is_some_and(|extension| extension == "json") {
            let content = serde_json::from_str::<Value>(&Document::read(&path)?.text);
            let content = content.map_err(|error| build_corruption_error(&path, error))?;
            files.extend((content["format"] == 1).then_some((path, content)));
        }
    }
    Ok(files)
}

fn read_bindings(root: &Path) -> Result<HashMap<String, Binding>, FileError> {
    let mut bindings = HashMap::new();
    for parent in [&root.join(STATE_DIRECTORY), root] {
        let directory = parent.join(RECORDINGS_DIRECTORY).join("_bindings");
        let files = if directory.is_dir() { read_files(&directory)? } else { Vec::new() };
        bindings.extend(files.iter().filter_map(|(_, file)| {
            Some((json::to_text(&file["tool"]), Binding::deserialize(&file["binding"]).ok()?))
        }));
    }
    Ok(bindings)
}

fn parse_answers(
    content: &Value,
    bindings: &HashMap<String, Binding>,
) -> serde_json::Result<Vec<LegacyAnswer>> {
    let key = &content["call"];
    if key.is_null() {
        // A file with no `call` only duplicates values from the answer files.
        return Ok(Vec::new());
    }
    let (call, scenario) = (CallKey::deserialize(key)?, ScenarioKey::deserialize(key)?);
    let is_read =
        bindings.get(&call.tool).is_some_and(|binding| binding.effect == ToolEffect::Read);
    let writes = json::as_list(&key["world"]["writes"]).iter().flat_map(|write| {
        let times = write["times"].as_u64().unwrap_or(1).min(1000) as usize;
        std::iter::repeat_n(json!([write["tool"], write["arguments"]]), times)
    });
    let (writes, mut answers) = (writes.collect::<Vec<_>>(), Vec::new());
    for (model, old) in IndexMap::<String, Value>::deserialize(&content["replies"])? {
        let mut old = old;
        let varies = !json::as_list(&old["reply"]["varies"]).is_empty();
        json::set_value(&mut old, "/reply/varies", varies.into());
        let LegacyReply { ability, mut reply } = LegacyReply::deserialize(&old)?;
        reply.mutated = !is_read && reply.status < 400;
        reply.derived.extend(
            json::iter_entries(&old["reply"]["dates"]).map(|(pointer, _)| pointer.to_owned()),
        );
        let call = call.clone();
        answers.push(LegacyAnswer {
            answer: RecordedAnswer { call, reply, model, ability, driven: false, migrated: true },
            key: key.clone(),
            scenario: scenario.clone(),
            user_messages: json::as_list(&key["user"]).to_vec(),
            writes: writes.clone(),
        });
    }
    Ok(answers)
}

/// Appends `answers` to `file`. In `answers`, each write must precede the answers whose key
/// includes that write.
fn insert_answers(
    file: &mut RecordingFile,
    answers: Vec<LegacyAnswer>,
    bindings: &HashMap<String, Binding>,
) -> Result<(), FileError> {
    // The history after each migrated write, by the format-1 context hash that follows it.
    let mut histories = HashMap::new();
    let mut reads: HashMap<u64, Vec<LegacyAnswer>> = HashMap::new();
    let mut results_by_key: HashMap<u64, Vec<Value>> = HashMap::new();
    for old in &answers {
        results_by_key.entry(old.hash_call()).or_default().push(old.answer.reply.result.clone());
    }
    for old in answers {
        let is_ambiguous = results_by_key[&old.hash_call()].windows(2).any(|it| it[0] != it[1]);
        let Some(mut history) = old.find_history(&histories).filter(|_| !is_ambiguous) else {
            let mut line = RecordingLine::new(&old.answer, None, None);
            line.body.insert("format_1_key".into(), old.key);
            file.append(&[line])?;
            continue;
        };
        let (context, before) = (old.hash_context(old.user_messages.len()), history.clone());
        if !old.answer.reply.mutated {
            append_answer(file, &old, &before, None)?;
            reads.entry(context).or_default().push(old);
            continue;
        }
        history.push(&old.answer.call.to_step(200, &old.answer.reply.result));
        append_answer(file, &old, &before, Some(history.hash()))?;
        let mut after = old.clone();
        after.writes.push(json!([old.answer.call.tool, old.answer.call.arguments]));
        let next_context = after.hash_context(after.user_messages.len());
        for read in reads.get(&context).cloned().unwrap_or_default() {
            let answer = apply_changes(read.answer, &old.answer.reply.changes, bindings);
            let Some(read) = answer.map(|answer| LegacyAnswer { answer, ..after.clone() }) else {
                continue;
            };
            if !results_by_key.contains_key(&read.hash_call()) {
                append_answer(file, &read, &history, None)?;
                reads.entry(next_context).or_default().push(read);
            }
        }
        histories.insert(next_context, history);
    }
    Ok(())
}

impl LegacyAnswer {
    fn hash_context(&self, message_count: usize) -> u64 {
        let messages = &self.user_messages[..message_count];
        json::derive_seed(&(&self.scenario, &self.answer.model, messages, &self.writes))
    }

    fn hash_call(&self) -> u64 {
        self.hash_context(self.user_messages.len()) ^ self.answer.call.hash()
    }

    fn find_history(&self, histories: &HashMap<u64, RunHistory>) -> Option<RunHistory> {
        let unsafe_keys = ["complete", "abridged", "repeat", "ordinal"];
        if unsafe_keys.iter().any(|name| !self.key["world"][name].is_null()) {
            return None;
        }
        let find = |count| Some((count, histories.get(&self.hash_context(count))?.clone()));
        let (message_count, mut history) = match self.writes.is_empty() {
            true => (0, RunHistory::default()),
            false => (0..=self.user_messages.len()).rev().find_map(find)?,
        };
        let later_messages = self.user_messages[message_count..].iter();
        later_messages.for_each(|text| history.push(&json!({"user": text})));
        Some(history)
    }
}

fn append_answer(
    file: &mut RecordingFile,
    LegacyAnswer { answer, scenario, .. }: &LegacyAnswer,
    history: &RunHistory,
    next_hash: Option<u64>,
) -> Result<(), FileError> {
    let (root_id, history_hash) = (scenario.root_id(), history.hash());
    let (scenario, call) = (scenario.clone(), answer.call.clone());
    let position = RecordingPosition { scenario, root_id, history_hash, call };
    let mut lines = list_missing_lines(file, &position, history);
    lines.push(RecordingLine::new(
        answer,
        Some(position.context_id()),
        next_hash.map(|it| root_id ^ it),
    ));
    file.append(&lines)
}

/// Applies a write's `changes` to the read-by-id answer `read`. Format 1 served such reads from
/// its records and never recorded them.
fn apply_changes(
    mut read: RecordedAnswer,
    changes: &Value,
    bindings: &HashMap<String, Binding>,
) -> Option<RecordedAnswer> {
    let [locator] = &bindings.get(&read.call.tool)?.records[..] else { return None };
    let ([part], Some(arguments)) = (&locator.id[..], read.call.arguments.as_object()) else {
        return None;
    };
    let id = json::to_text(arguments.get(part.argument.as_ref()?)?);
    let is_whole_record = locator.at.as_deref() == Some("/") && locator.fields.is_none();
    let is_plain = is_whole_record && locator.except.is_empty() && arguments.len() == 1;
    if !is_plain || read.reply.varies || !changes.is_object() {
        return None;
    }
    let result = read.reply.result.as_object_mut()?;
    let of_kind = json::iter_entries(changes)
        .find(|(kind, _)| RecordKind::new(kind) == RecordKind::new(&locator.kind));
    if let Some(patch) = of_kind.and_then(|(_, records)| records.get(&id)) {
        for (name, value) in patch.as_object()? {
            *result.get_mut(name).filter(|_| value != "stale" && !value.is_object())? =
                value.clone();
        }
    }
    read.reply.why.clear();
    Some(read)
}
