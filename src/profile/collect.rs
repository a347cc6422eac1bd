//! Groups calls by tool and counts skipped records.

use std::{borrow::Cow, collections::BTreeMap, ops::RangeInclusive};

use indexmap::IndexMap;
use jiff::Timestamp;

use super::{
    privacy::{LoginSet, PrivacyRules},
    read::{CallTarget, CallTime, LogSkipReason, ParsedCall},
    stats::{BoundedCounter, CallSubject, ToolStats},
};
use crate::tool::{Tool, find_route_below_base, split_path_segments};

const MAX_TOOLS: usize = 2_000;
/// The maximum number of statistics nodes that one thread tracks across all tools.
const MAX_TRACKED_NODES: usize = 50_000;
const METHODS: [&str; 7] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"];

/// A reader's current log and line number.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogPosition {
    /// The index of the log file in the build's list of logs.
    pub log: usize,
    /// The line number, or 0 in a log that is not read line by line.
    pub line: usize,
}

/// The statistics that one thread has accumulated.
pub struct CallCollector<'b> {
    rules: &'b PrivacyRules,
    definitions: &'b [Tool],
    window: Option<RangeInclusive<Timestamp>>,
    remaining_nodes: usize,
    pub position: LogPosition,
    pub tools: IndexMap<String, ToolStats>,
    /// `(record_count, first_position)` of the skipped records, keyed by skip reason.
    pub skipped: BTreeMap<LogSkipReason, (u64, LogPosition)>,
    pub undated: u64,
    /// Unsanitized log text: the tool names that failed the privacy rules.
    pub withheld_names: BoundedCounter,
    /// Unsanitized log text: the path segments that may be a route name or a login.
    pub suggested_segments: BoundedCounter,
    /// The number of calls that have no declared subject.
    pub without_subject: u64,
    pub logins: LoginSet,
}

impl<'b> CallCollector<'b> {
    pub fn new(
        rules: &'b PrivacyRules,
        definitions: &'b [Tool],
        window: Option<RangeInclusive<Timestamp>>,
    ) -> Self {
        Self {
            rules,
            definitions,
            window,
            remaining_nodes: MAX_TRACKED_NODES,
            position: LogPosition::default(),
            tools: IndexMap::new(),
            skipped: BTreeMap::new(),
            undated: 0,
            withheld_names: BoundedCounter::default(),
            suggested_segments: BoundedCounter::default(),
            without_subject: 0,
            logins: LoginSet::default(),
        }
    }

    pub fn add_call(&mut self, call: Result<ParsedCall, LogSkipReason>) {
        if let Err(reason) = call.and_then(|call| self.count_call(call)) {
            self.record_skip(reason);
        }
    }

    pub fn record_skip(&mut self, reason: LogSkipReason) {
        self.skipped.entry(reason).or_insert((0, self.position)).0 += 1;
    }

    pub fn merge(&mut self, other: Self) {
        other
            .tools
            .into_iter()
            .for_each(|(name, incoming)| self.tools.entry(name).or_default().merge(incoming));
        for (reason, (incoming, position)) in other.skipped {
            let (count, first) = self.skipped.entry(reason).or_insert((0, position));
            (*count, *first) = (*count + incoming, position.min(*first));
        }
        self.undated += other.undated;
        self.withheld_names.merge(other.withheld_names);
        self.suggested_segments.merge(other.suggested_segments);
        self.without_subject += other.without_subject;
        self.logins.merge(other.logins);
    }

    pub fn record_login(&mut self, text: &str) {
        self.rules.record_login(&mut self.logins, text);
    }

    /// Removes the logins found anywhere in the logs from the tool names.
    pub fn redact_logins(&mut self) {
        for (name, stats) in std::mem::take(&mut self.tools) {
            match self.rules.redact_tool_name(&self.logins, &name) {
                Some(name) => self.tools.entry(name).or_default().merge(stats),
                None => {
                    self.withheld_names.add(&name, CallSubject::default());
                    let skipped = self.skipped.entry(LogSkipReason::UnsafeToolName);
                    skipped.or_default().0 += stats.count_calls();
                }
            }
        }
    }

    /// Merges each path template with fewer than `MIN_SUBJECTS` subjects into a more general
    /// template whose placeholders matched many distinct words. The rare literal segment is then
    /// probably a personal name.
    pub fn merge_rare_paths(&mut self) {
        let is_rare = |(name, stats): &(&String, &ToolStats)| {
            !stats.subjects.has_enough_subjects() && !self.rules.has_tool_definition(name)
        };
        let has_many_names = |general_template: &String| {
            self.tools
                .get(general_template)
                .is_some_and(|t| t.placeholder_words.has_enough_subjects())
        };
        let with_general_template = |(name, _): (&String, _)| {
            Some((
                name.clone(),
                PrivacyRules::generalize_template(name).into_iter().find(has_many_names)?,
            ))
        };
        let merges: Vec<_> =
            self.tools.iter().filter(is_rare).filter_map(with_general_template).collect();
        for (name, general_template) in merges {
            let stats = self.tools.shift_remove(&name).unwrap_or_default();
            self.tools.entry(general_template).or_default().merge(stats);
        }
    }

    fn count_call(&mut self, mut call: ParsedCall) -> Result<(), LogSkipReason> {
        match (call.call_time, &self.window) {
            (CallTime::At(time), Some(window)) if !window.contains(&time) => {
                Err(LogSkipReason::OutsideWindow)
            }
            (CallTime::Unreadable, Some(_)) => Err(LogSkipReason::UnreadableTime),
            _ => Ok(()),
        }?;
        let (index, placeholder_words) =
            self.resolve_tool_index(&call.target, &mut call.subject)?;
        self.tools[index].add_call(
            &call,
            self.rules,
            &mut self.logins,
            &mut self.remaining_nodes,
        )?;
        placeholder_words
            .into_iter()
            .for_each(|words| self.tools[index].placeholder_words.add(words));
        self.without_subject += u64::from(!call.subject.is_declared());
        self.undated += u64::from(matches!(call.call_time, CallTime::Unknown));
        Ok(())
    }

    /// Returns the index of `target` in `self.tools` and, for a URL path, a hash of the words in
    /// the placeholder segments. Adds the ids in the path to `subject`.
    fn resolve_tool_index(
        &mut self,
        target: &CallTarget,
        subject: &mut CallSubject,
    ) -> Result<(usize, Option<CallSubject>), LogSkipReason> {
        let (name, placeholder_words) = match target {
            CallTarget::Http { method, url } => self.resolve_operation(method, url, subject)?,
            CallTarget::Tool { name, has_definition } => match self.tools.get_index_of(name.trim())
            {
                Some(index) => return Ok((index, None)),
                None => self.resolve_tool_name(name.trim(), *has_definition, subject)?,
            },
        };
        if self.tools.len() == MAX_TOOLS && !self.tools.contains_key(&name) {
            return Err(LogSkipReason::TooManyTools);
        }
        let entry = self.tools.entry(name);
        let index = entry.index();
        entry.or_default();
        Ok((index, placeholder_words))
    }

    fn resolve_tool_name(
        &mut self,
        name: &str,
        has_definition: bool,
        subject: &mut CallSubject,
    ) -> Result<(String, Option<CallSubject>), LogSkipReason> {
        let is_request =
            |(method, url): &(&str, &str)| METHODS.contains(method) && url.contains('/');
        match name.split_once(' ').filter(is_request) {
            _ if name.is_empty() => Err(LogSkipReason::NoTool),
            _ if self.rules.is_safe_tool_name(name, has_definition) => Ok((name.to_owned(), None)),
            Some((method, url)) => self.resolve_operation(method, url, subject),
            None => {
                self.withheld_names
                    .add(&name[..name.floor_char_boundary(128)], CallSubject::default());
                Err(LogSkipReason::UnsafeToolName)
            }
        }
    }

    fn resolve_operation(
        &mut self,
        method: &str,
        url: &str,
        subject: &mut CallSubject,
    ) -> Result<(String, Option<CallSubject>), LogSkipReason> {
        let method = METHODS.iter().find(|existing| existing.eq_ignore_ascii_case(method.trim()));
        let (method, path) = (
            method.ok_or(LogSkipReason::NotApi)?,
            extract_url_path(url).ok_or(LogSkipReason::NotApi)?,
        );
        if let Some(route) = find_route_below_base(self.definitions, method, &path) {
            route.arguments.values().for_each(|id| subject.add_argument(id, true));
            return Ok((route.tool.name.clone(), None));
        }
        let segments = split_path_segments(&path);
        let mut template = self.rules.build_path_template(method, &segments);
        template.placeholders.iter().for_each(|id| subject.add_argument(id, true));
        template
            .suggestions
            .iter()
            .for_each(|segment| self.suggested_segments.add(segment, *subject));
        template
            .placeholders
            .retain(|placeholder| !placeholder.contains(|c: char| c.is_ascii_digit()));
        let placeholder_words = (!template.placeholders.is_empty())
            .then(|| CallSubject::from_id(&template.placeholders));
        Ok((template.name, placeholder_words))
    }
}

/// Returns the path of `url`. The host and the query are always discarded.
fn extract_url_path(url: &str) -> Option<Cow<'_, str>> {
    if url.starts_with('/') {
        return url.split(['?', '#']).next().map(Cow::Borrowed);
    }
    let url = url::Url::parse(url).ok().filter(|url| url.scheme().starts_with("http"))?;
    Some(url.path().to_owned().into())
}
