//! Finds, adds and deletes a project's recorded answers, with locking across processes.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
    sync::Arc,
};

use heck::ToKebabCase;
use parking_lot::Mutex;
use serde::Serialize;

use super::{RecordedAnswer, RecordingFile, RecordingLine, ScenarioKey, migration, miss};
use crate::{
    file::{FileError, lock_file},
    generate::log::{CallKey, CallLog, RunHistory},
    json,
    project::STATE_DIRECTORY,
};

/// The name of the recordings directory, both in a project and in its state directory.
pub const RECORDINGS_DIRECTORY: &str = "recordings";
/// The maximum number of lines searched for other runs' answers, which bounds the cost of a miss.
const MAX_SEARCHED_LINES: usize = 200;

/// How recordings are used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RecordingMode {
    /// Serves a recorded answer if one matches, and calls the model otherwise.
    #[default]
    Use,
    /// Serves only recorded answers, and never calls the mock model.
    Replay,
    /// Ignores existing answers, and deletes those that a new answer replaces.
    Fresh,
}

/// Selects the files that hold one run's recordings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct RecordingScope<'a> {
    pub scenario_name: Option<&'a str>,
    /// Whether the run has received live data, in which case it must not write version-controlled
    /// files.
    pub has_live_data: bool,
}

/// The lookup key of a recorded answer: scenario, history hash and call.
#[derive(Debug, Clone)]
pub struct RecordingPosition {
    pub scenario: ScenarioKey,
    pub root_id: u64,
    pub history_hash: u64,
    pub call: CallKey,
}

/// The unused answers of one file.
#[derive(Debug, Clone)]
pub struct PrunedRecording {
    pub path: PathBuf,
    pub answers: Vec<RecordedAnswer>,
}

/// Reads and writes a project's recording files, and caches their indexes.
#[derive(Debug)]
pub struct RecordingStore {
    root: PathBuf,
    pub mode: RecordingMode,
    tracks_usage: bool,
    files: Mutex<HashMap<PathBuf, Arc<Mutex<OpenFile>>>>,
}

#[derive(Debug, Default)]
struct OpenFile {
    file: RecordingFile,
    is_loaded: bool,
    /// The index of the first usable line. [`RecordingMode::Fresh`] ignores earlier lines.
    first_valid_line: usize,
    /// The contexts in which [`RecordingMode::Fresh`] recorded an answer.
    refreshed_contexts: HashSet<u64>,
    /// The text hashes of the lines that this process served or wrote.
    used_lines: HashSet<u64>,
    used_models: HashSet<String>,
}

impl RecordingPosition {
    pub fn context_id(&self) -> u64 {
        self.root_id ^ self.history_hash
    }

    pub fn answer_key(&self) -> u64 {
        self.context_id() ^ self.call.hash()
    }
}

impl RecordingStore {
    /// Creates a store for the project at `root`.
    /// [`Self::prune_unused_answers`] requires `tracks_usage`.
    pub fn new(root: &Path, mode: RecordingMode, tracks_usage: bool) -> Self {
        Self { root: root.to_owned(), mode, tracks_usage, files: Mutex::default() }
    }

    /// Calls `serve` on the answers at `position`, and returns its first `Some` value with the
    /// recording's path.
    pub fn find_answer<T>(
        &self,
        scope: RecordingScope,
        position: &RecordingPosition,
        mut serve: impl FnMut(RecordedAnswer) -> Option<T>,
    ) -> Result<Option<(T, PathBuf)>, FileError> {
        for path in list_paths(scope) {
            let found = self.with_open_file(&path, false, |open| {
                Ok(open.find_answer(self, position, &mut serve))
            })?;
            if let Some(found) = found {
                return Ok(Some((found, path)));
            }
        }
        Ok(None)
    }

    /// Appends `answer`, unless `serve` accepts one that another run recorded first. `next_hash`
    /// is the history hash after the answer, if it extends the history.
    pub fn record_answer<T>(
        &self,
        (scope, history): (RecordingScope, &RunHistory),
        position: &RecordingPosition,
        (answer, next_hash): (&RecordedAnswer, Option<u64>),
        mut serve: impl FnMut(RecordedAnswer) -> Option<T>,
    ) -> Result<(Option<T>, PathBuf), FileError> {
        let path = list_paths(scope).swap_remove(0);
        let existing = self.with_open_file(&path, true, |open| {
            if let Some(existing) = open.find_answer(self, position, &mut serve) {
                return Ok(Some(existing));
            }
            let mut lines = list_missing_lines(&open.file, position, history);
            let id = next_hash.map(|hash| position.root_id ^ hash);
            lines.push(RecordingLine::new(answer, Some(position.context_id()), id));
            open.file.append(&lines)?;
            open.mark_line_used(self, open.file.line_count() - 1, &answer.model);
            let is_fresh = self.mode == RecordingMode::Fresh;
            open.refreshed_contexts.extend(is_fresh.then(|| position.context_id()));
            Ok(None)
        })?;
        Ok((existing, path))
    }

    /// Returns the reads that other runs recorded on this run's history, newest first, as
    /// `(answer, precedes_mutation)`. The flag is true if this run mutated after the read.
    pub fn find_reads_of_other_runs(
        &self,
        scope: RecordingScope,
        root_id: u64,
        log: &CallLog,
    ) -> Result<Vec<(RecordedAnswer, bool)>, FileError> {
        let mut reads = Vec::new();
        for path in list_paths(scope) {
            self.with_open_file(&path, false, |OpenFile { file, first_valid_line, .. }| {
                let earlier = log.history.steps().rev().map(|step| step.previous_hash);
                let hashes = [log.history.hash()].into_iter().chain(earlier);
                let lines = hashes.flat_map(|hash| {
                    let children = file.find_children(Some(root_id ^ hash)).iter().rev();
                    children.map(move |index| (*index, hash))
                });
                for (index, hash) in lines.take(MAX_SEARCHED_LINES) {
                    let is_new = |key: u64| !log.has_served(key ^ root_id);
                    if index >= *first_valid_line && file.get_answer_key(index).is_some_and(is_new)
                    {
                        let read = file.get_answer(index).filter(|answer| answer.reply.is_stable());
                        reads.extend(read.map(|read| (read, log.history.has_call_after(hash))));
                    }
                }
                Ok(())
            })?;
        }
        Ok(reads)
    }

    /// Returns the start clock with which the scenario was last recorded.
    pub fn find_clock(&self, scope: RecordingScope, key: &ScenarioKey) -> Option<String> {
        let path = list_paths(scope).pop().filter(|_| self.mode != RecordingMode::Fresh)?;
        // Ignore a corrupt file here. The first tool call that reads it reports the error.
        self.with_open_file(&path, false, |open| Ok(open.file.find_clock(key).cloned())).ok()?
    }

    /// Describes how the run differs from its recording.
    pub fn explain_miss(
        &self,
        scope: RecordingScope,
        position: &RecordingPosition,
        history: &RunHistory,
    ) -> Result<String, FileError> {
        let mut explanation = String::new();
        for path in list_paths(scope) {
            let has_scenario;
            (explanation, has_scenario) =
                self.with_open_file(&path, false, |OpenFile { file, .. }| {
                    let has_scenario = file.has_context(position.root_id);
                    Ok((miss::explain_miss(file, &path, position, history), has_scenario))
                })?;
            if has_scenario {
                break;
            }
        }
        Ok(explanation)
    }

    /// Returns the recording's path and the difference, if the scenario mismatches its recording.
    pub fn find_mismatch(
        &self,
        scope: RecordingScope,
        key: &ScenarioKey,
        user_messages: &RunHistory,
    ) -> Result<Option<(PathBuf, String)>, FileError> {
        let path = list_paths(scope).swap_remove(0);
        let find = |open: &mut OpenFile| Ok(miss::find_mismatch(&open.file, key, user_messages));
        Ok(self.with_open_file(&path, false, find)?.map(|difference| (path, difference)))
    }

    /// Deletes the named scenarios' answers that this process did not use. Keeps the answers of
    /// unused models, and answers recorded for an API client.
    pub fn prune_unused_answers<'a>(
        &self,
        scenario_names: impl Iterator<Item = &'a str>,
        model: Option<&str>,
        dry_run: bool,
    ) -> Result<Vec<PrunedRecording>, FileError> {
        let mut pruned = Vec::new();
        for name in scenario_names.filter(|_| self.tracks_usage) {
            let scope = RecordingScope { scenario_name: Some(name), has_live_data: false };
            let path = list_paths(scope).swap_remove(0);
            let answers = self.with_open_file(&path, true, |open| {
                open.used_models.extend(model.map(str::to_owned));
                let (indices, answers): (HashSet<_>, Vec<_>) = open.list_unused_answers().unzip();
                if !dry_run && !answers.is_empty() {
                    open.file.delete_answers(&indices)?;
                    (open.first_valid_line, open.refreshed_contexts) = Default::default();
                }
                Ok(answers)
            })?;
            pruned.extend((!answers.is_empty()).then_some(PrunedRecording { path, answers }));
        }
        Ok(pruned)
    }

    /// Runs `operation` on an up-to-date file, under the cross-process lock if `is_write`.
    fn with_open_file<T>(
        &self,
        path: &Path,
        is_write: bool,
        operation: impl FnOnce(&mut OpenFile) -> Result<T, FileError>,
    ) -> Result<T, FileError> {
        let shared = self.files.lock().entry(path.to_owned()).or_default().clone();
        let open = &mut *shared.lock();
        let needs_lock = is_write || !open.is_loaded || open.file.is_outdated();
        let lock_path = || self.root.join(STATE_DIRECTORY).join("recordings.lock");
        let _lock = needs_lock.then(|| lock_file(&lock_path())).transpose()?;
        if !open.is_loaded {
            open.file = RecordingFile::new(self.root.join(path));
            open.file.reload()?;
            migration::migrate_directory(&self.root, &mut open.file)?;
        }
        let is_replaced = open.file.is_outdated() && {
            let was_empty = open.file.line_count() == 0;
            !open.file.reload()? && !was_empty
        };
        if (is_replaced || !open.is_loaded) && self.mode == RecordingMode::Fresh {
            open.first_valid_line = open.file.line_count();
            open.refreshed_contexts.clear();
        }
        open.is_loaded = true;
        operation(open)
    }
}

impl Drop for RecordingStore {
    /// Deletes the answers that `--fresh` replaced. Deletions are batched because each rewrites the
    /// file. Before deletion, the newer answer takes precedence.
    fn drop(&mut self) {
        let is_refreshed = |open: &Mutex<OpenFile>| !open.lock().refreshed_contexts.is_empty();
        let mut files = self.files.lock().clone();
        files.retain(|_, open| is_refreshed(open));
        for path in files.keys() {
            if let Err(error) = self.with_open_file(path, true, OpenFile::delete_replaced_answers) {
                tracing::warn!("failed to delete the answers that --fresh replaced: {error}");
            }
        }
    }
}

impl OpenFile {
    /// Returns the first answer at `position` that `serve` accepts, ordered by model ability and
    /// then newest first.
    fn find_answer<T>(
        &mut self,
        recordings: &RecordingStore,
        position: &RecordingPosition,
        serve: &mut impl FnMut(RecordedAnswer) -> Option<T>,
    ) -> Option<T> {
        let indices = self.file.find_answers(position.answer_key()).iter().copied();
        let valid = indices.filter(|index| *index >= self.first_valid_line);
        let mut answers: Vec<_> =
            valid.filter_map(|index| Some((index, self.file.get_answer(index)?))).collect();
        answers.sort_by_key(|(_, answer)| answer.ability);
        answers.into_iter().rev().find_map(|(index, answer)| {
            let model = answer.model.clone();
            serve(answer).inspect(|_| self.mark_line_used(recordings, index, &model))
        })
    }

    fn mark_line_used(&mut self, recordings: &RecordingStore, index: usize, model: &str) {
        if recordings.tracks_usage {
            self.used_lines.insert(json::hash_text(self.file.get_text(index)));
        }
        self.used_models.insert(model.to_owned());
    }

    fn list_unused_answers(&self) -> impl Iterator<Item = (usize, RecordedAnswer)> {
        let is_used = |index| self.used_lines.contains(&json::hash_text(self.file.get_text(index)));
        let unused = (0..self.file.line_count()).filter(move |index| !is_used(*index));
        let answers = unused.filter_map(|index| Some((index, self.file.get_answer(index)?)));
        answers.filter(|(_, answer)| !answer.driven && self.used_models.contains(&answer.model))
    }

    /// Deletes the old answers in and after each of `refreshed_contexts`, since they could
    /// contradict the new ones.
    fn delete_replaced_answers(&mut self) -> Result<(), FileError> {
        let (mut contexts, mut replaced) = (self.refreshed_contexts.clone(), HashSet::new());
        for index in 0..self.first_valid_line {
            let line = self.file.get_line(index);
            if line.after.is_some_and(|after| contexts.contains(&after)) {
                contexts.extend(line.id);
                let model = line.body.get("model").map(json::to_text);
                replaced.extend(model.filter(|it| self.used_models.contains(it)).map(|_| index));
            }
        }
        if replaced.is_empty() { Ok(()) } else { self.file.delete_answers(&replaced) }
    }
}

/// Returns the project-relative paths to search. New answers are written to the first path.
fn list_paths(scope: RecordingScope) -> Vec<PathBuf> {
    let stem = scope.scenario_name.map_or_else(|| "_unnamed".into(), to_file_stem);
    let committed = Path::new(RECORDINGS_DIRECTORY).join(stem + ".jsonl");
    let private = Path::new(STATE_DIRECTORY).join(&committed);
    match scope {
        RecordingScope { scenario_name: None, .. } => vec![private],
        RecordingScope { has_live_data: true, .. } => vec![private, committed],
        _ => vec![committed],
    }
}

/// Converts `text` to a single safe path component.
pub fn to_file_stem(text: &str) -> String {
    let stem: String = text.to_kebab_case().chars().take(50).collect();
    if stem.is_empty() { json::hash_value(&text)[..12].to_owned() } else { stem }
}

/// Returns the scenario and step lines that lead to `position` and that `file` lacks.
pub(super) fn list_missing_lines(
    file: &RecordingFile,
    position: &RecordingPosition,
    history: &RunHistory,
) -> Vec<RecordingLine> {
    let root_id = position.root_id;
    let steps = history.steps().rev().skip_while(|step| step.hash != position.history_hash);
    let mut lines: Vec<_> = steps
        .take_while(|step| !file.has_context(root_id ^ step.hash))
        .map(|step| RecordingLine {
            body: step.to_object(),
            after: Some(root_id ^ step.previous_hash),
            id: Some(root_id ^ step.hash),
        })
        .collect();
    lines.extend(
        (!file.has_context(root_id)).then(|| RecordingLine::from_scenario(&position.scenario)),
    );
    lines.reverse();
    lines
}
