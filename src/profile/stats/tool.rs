//! Aggregates the statistics of one tool.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::{
    BoundedCounter, StatsNode, SubjectSet, histogram::LatencyHistogram, scan::ResponseScanner,
};
use crate::profile::{
    DateWindow, FORMAT_VERSION, Profile, ResponseProfile,
    privacy::{KeepCandidate, LoginSet, PrivacyRules, StatsSanitizer, compute_frequencies},
    read::{LogSkipReason, LoggedBody, ParsedCall},
};

/// The number of errors per status that are scanned for suggestions, since masking is slow.
const MAX_ERRORS_FOR_SUGGESTIONS: u64 = 5_000;

/// Statistics of one tool's calls.
#[derive(Default)]
pub struct ToolStats {
    pub subjects: SubjectSet,
    /// For a path template, the distinct words seen in its placeholders.
    pub placeholder_words: SubjectSet,
    /// Call counts keyed by `(is_error, status)`.
    statuses: BTreeMap<(bool, Option<u16>), u64>,
    latencies: LatencyHistogram,
    success: ResponseStats,
    errors: BTreeMap<Option<u16>, ResponseStats>,
}

/// Statistics of the successful responses, or of the errors with one status.
#[derive(Default)]
pub struct ResponseStats {
    pub calls: u64,
    pub body: StatsNode,
    /// The occurrence count of each template in `keep.messages`.
    pub kept_messages: IndexMap<String, u64>,
    pub messages: BoundedCounter,
}

impl ToolStats {
    pub fn add_call(
        &mut self,
        call: &ParsedCall,
        rules: &PrivacyRules,
        logins: &mut LoginSet,
        remaining_nodes: &mut usize,
    ) -> Result<(), LogSkipReason> {
        let messages = call.is_error.then(Vec::new);
        let mut scan = ResponseScanner {
            rules,
            logins,
            subject: call.subject,
            remaining_nodes,
            messages,
            collects_suggestions: false,
        };
        match call.is_error {
            true => {
                // A failure logged with a status below 400 is grouped with those that have no
                // status.
                let status = call.status.filter(|status| *status >= 400);
                self.errors.entry(status).or_default().add_body(&call.body, &mut scan)?
            }
            false => self.success.add_body(&call.body, &mut scan)?,
        }
        self.subjects.add(call.subject);
        *self.statuses.entry((call.is_error, call.status)).or_default() += 1;
        call.latency_ms.into_iter().for_each(|latency| self.latencies.add(latency));
        Ok(())
    }

    pub fn count_calls(&self) -> u64 {
        self.statuses.values().sum()
    }

    pub fn merge(&mut self, other: Self) {
        self.subjects.merge(&other.subjects);
        self.placeholder_words.merge(&other.placeholder_words);
        other
            .statuses
            .into_iter()
            .for_each(|(s, calls)| *self.statuses.entry(s).or_default() += calls);
        self.latencies.merge(other.latencies);
        self.success.merge(other.success);
        other
            .errors
            .into_iter()
            .for_each(|(s, incoming)| self.errors.entry(s).or_default().merge(incoming));
    }

    pub fn into_profile(
        self,
        tool: &str,
        window: DateWindow,
        (rules, logins): (&PrivacyRules, &LoginSet),
        candidates: &mut Vec<KeepCandidate>,
    ) -> Profile {
        let (calls, mut sanitizer) =
            (self.count_calls(), StatsSanitizer::new(rules, logins, tool, candidates));
        let mut statuses = IndexMap::<_, u64>::new();
        for ((is_error, status), calls) in self.statuses {
            let unknown = || if is_error { "error" } else { "ok" }.to_owned();
            *statuses.entry(status.map_or_else(unknown, |s| s.to_string())).or_default() += calls;
        }
        let mut sanitize = |status, stats: ResponseStats| {
            (stats.calls > 0).then(|| sanitizer.sanitize_responses(status, stats))
        };
        let success = sanitize(None, self.success);
        let mut errors: Vec<ResponseProfile> =
            self.errors.into_iter().filter_map(|(s, t)| sanitize(s, t)).collect();
        errors.sort_by_key(|error| std::cmp::Reverse(error.calls));
        Profile {
            format: FORMAT_VERSION,
            tool: tool.to_owned(),
            window,
            calls,
            statuses: compute_frequencies(statuses, calls),
            latency_ms: self.latencies.compute_percentiles(),
            success,
            errors,
        }
    }
}

impl ResponseStats {
    fn add_body(
        &mut self,
        body: &LoggedBody,
        scan: &mut ResponseScanner,
    ) -> Result<(), LogSkipReason> {
        scan.collects_suggestions = self.calls < MAX_ERRORS_FOR_SUGGESTIONS;
        match body {
            LoggedBody::Empty => {}
            LoggedBody::Text(text) => scan.scan_text(&mut self.body, text),
            LoggedBody::Json(json) => {
                scan.scan_json(&mut self.body, json).map_err(|_| LogSkipReason::NotJson)?
            }
        }
        self.calls += 1;
        for template in scan.messages.take().into_iter().flatten() {
            match scan.rules.is_kept_message(&template) {
                true => *self.kept_messages.entry(template).or_default() += 1,
                false => self.messages.add(&template, scan.subject),
            }
        }
        Ok(())
    }

    fn merge(&mut self, other: Self) {
        self.calls += other.calls;
        self.body.merge(other.body);
        self.messages.merge(other.messages);
        for (template, calls) in other.kept_messages {
            *self.kept_messages.entry(template).or_default() += calls;
        }
    }
}
