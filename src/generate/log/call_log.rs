//! The log of a run's earlier calls and messages, from which the next answer is generated.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{CallKey, LogText, RunHistory};
use crate::{
    json,
    text::collapse_whitespace,
    tool::Tool,
    world::{AnswerEffects, ChangeType, Reply},
};

/// A run's calls and messages in order, rebuilt from the run's events.
#[derive(Debug)]
pub struct CallLog {
    pub text: LogText,
    pub history: RunHistory,
    /// A counter that is incremented whenever the cached `answers` may have become stale.
    epoch: u64,
    /// The last generated answer to each call that did not mutate, by the hash of its key.
    answers: HashMap<u64, CachedAnswer>,
    /// The key hashes of the calls answered with `varies` since the last mutation.
    varying_calls: HashSet<u64>,
    /// The history hash XOR the key hash of each generated answer.
    served_keys: HashSet<u64>,
    /// A hash of the mutating calls in order, without their results.
    mutations_hash: Option<u64>,
    last_brief: Option<String>,
    has_unreported_changes: bool,
}

/// A generated reply, with the `epoch` and `store_version` at which it was generated.
#[derive(Debug)]
pub struct CachedAnswer {
    pub reply: Reply,
    pub epoch: u64,
    pub store_version: u64,
    pub varies: bool,
}

/// The data of an answered call that is appended to the call log.
pub struct LoggedCall<'a> {
    pub tool: &'a Tool,
    pub arguments: &'a Value,
    pub status: u16,
    pub result: &'a Value,
    pub effects: &'a AnswerEffects,
    /// Whether the call changed state or may have changed it.
    pub mutated: bool,
    /// Whether to append the call to the history even if it did not mutate, because no other part
    /// of the recording key determines its answer.
    pub is_keyed: bool,
    /// The record store's version after a generated answer, or `None` for any other answer.
    pub generated_at_version: Option<u64>,
}

impl CallLog {
    pub fn new(budget: Option<usize>) -> Self {
        let (history, epoch, answers, varying_calls, served_keys) = Default::default();
        let (mutations_hash, last_brief, has_unreported_changes) = Default::default();
        Self {
            text: LogText::new(budget),
            history,
            epoch,
            answers,
            varying_calls,
            served_keys,
            mutations_hash,
            last_brief,
            has_unreported_changes,
        }
    }

    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    pub fn mutations_hash(&self) -> Option<u64> {
        self.mutations_hash
    }

    /// Whether a mutation may have changed records without reporting it.
    pub fn has_unreported_changes(&self) -> bool {
        self.has_unreported_changes
    }

    /// Whether this run was served the answer whose history hash XOR key hash is `key`.
    pub fn has_served(&self, key: u64) -> bool {
        self.served_keys.contains(&key)
    }

    /// Returns the call's current `CallKey` and the cached answer to the same call, if any.
    pub fn look_up_call(&self, tool: &Tool, arguments: &Value) -> (CallKey, Option<&CachedAnswer>) {
        let key = CallKey::new(tool, arguments);
        let hash = key.hash();
        (CallKey { repeat: self.varying_calls.contains(&hash), ..key }, self.answers.get(&hash))
    }

    /// Appends the user message `text`. For a simulated user, the history hashes `brief` once
    /// instead of `text`, which differs in every run.
    pub fn push_user_message(&mut self, text: &str, brief: Option<&String>) {
        self.text.push(&format!("The user said: {}", Value::from(text)), "", false);
        if brief.is_none() || brief != self.last_brief.as_ref() {
            self.history
                .push(&json!({"user": collapse_whitespace(brief.map_or(text, String::as_str))}));
        }
        self.last_brief = brief.cloned();
    }

    pub fn push_clock_change(&mut self, clock: &str) {
        self.text.push(&format!("The clock moved to {clock}"), "", false);
        self.history.push(&json!({"clock": clock}));
        self.epoch += 1;
    }

    pub fn push_scenario_edit(&mut self, previous_text: &str) {
        let notice = "The scenario was edited here. It overrides the results above.";
        self.text.push(notice, "", false);
        self.history
            .push(&json!({"previous_external_systems": collapse_whitespace(previous_text)}));
        self.epoch += 1;
    }

    pub fn push_call(&mut self, call: LoggedCall) {
        let LoggedCall { tool, arguments, status, result, effects, mutated, .. } = call;
        let mut is_repeat = false;
        if call.generated_at_version.is_some() || mutated || call.is_keyed {
            let mut key = CallKey::new(tool, arguments);
            let hash = key.hash();
            is_repeat = call.generated_at_version.is_some() && self.varying_calls.contains(&hash);
            key.repeat = is_repeat;
            self.served_keys
                .extend(call.generated_at_version.map(|_| self.history.hash() ^ key.hash()));
            // A repeated poll implies elapsed time, so it extends the history like a mutation.
            if mutated || is_repeat || call.is_keyed {
                self.history.push(&key.to_step(status, result));
                self.epoch += 1;
            }
            self.update_cache(hash, &call);
        }
        let status = if status >= 400 { format!("error {status} ") } else { "".into() };
        let description = format!("{} {} -> {status}", tool.name, json::to_string(arguments));
        let is_read = !mutated && !is_repeat && !effects.varies;
        self.text.push(&description, &describe_result(result, effects), is_read);
    }

    fn update_cache(&mut self, hash: u64, call: &LoggedCall) {
        if call.mutated {
            self.varying_calls.clear();
            self.answers.remove(&hash);
            self.has_unreported_changes |= !call.effects.changes_reported;
            let previous = self.mutations_hash.unwrap_or_default();
            self.mutations_hash = Some(previous.wrapping_mul(31).wrapping_add(hash));
        } else if let Some(store_version) = call.generated_at_version {
            let reply = Reply { status: call.status, result: call.result.clone() };
            let (epoch, varies) = (self.epoch, call.effects.varies);
            self.answers.insert(hash, CachedAnswer { reply, epoch, store_version, varies });
            match varies {
                true => self.varying_calls.insert(hash),
                false => self.varying_calls.remove(&hash),
            };
        }
    }
}

/// Formats `result`, followed by the record changes that `effects` reports.
fn describe_result(result: &Value, effects: &AnswerEffects) -> String {
    let mut text = json::to_string(result);
    for change in effects.changes.iter().filter(|_| effects.changes_reported) {
        let (key, fields) = (change.key(), json::to_string(&change.fields));
        match change.how {
            ChangeType::Written => text += &format!("; set {key} {fields}"),
            ChangeType::Replaced => text += &format!("; {key} is now {fields}"),
            ChangeType::Removed => text += &format!("; deleted {key}"),
            _ => {}
        }
    }
    text
}
