//! Detects the kind of each log record and passes its calls to the collector.

use super::{
    CallTarget, LogSkipReason, ParsedCall, flat, http,
    logins::ArgumentKeyCache,
    otel,
    record::{RawJson, RawObject, is_json},
    transcript::{self, TranscriptParser},
};
use crate::profile::{FieldMapping, collect::CallCollector};

/// The keys under which HAR files, cassettes, trace exports and plain dumps list their records.
pub const RECORD_LIST_KEYS: [&str; 13] = [
    "log",
    "entries",
    "interactions",
    "http_interactions",
    "resourceSpans",
    "resource_spans",
    "batches",
    "scopeSpans",
    "scope_spans",
    "instrumentationLibrarySpans",
    "spans",
    "calls",
    "data",
];
const MAX_NESTING: usize = 10;

/// Reads log records into a collector. Each parser thread has its own `LogReader`.
pub struct LogReader<'b> {
    pub mapping: &'b FieldMapping,
    pub collector: CallCollector<'b>,
    /// The conversation state, for a log with one message per line.
    transcript: TranscriptParser,
    pub(super) argument_keys: ArgumentKeyCache,
}

impl<'b> LogReader<'b> {
    pub fn new(mapping: &'b FieldMapping, collector: CallCollector<'b>) -> Self {
        Self {
            mapping,
            collector,
            transcript: TranscriptParser::default(),
            argument_keys: ArgumentKeyCache::default(),
        }
    }

    /// Parses `line` as one JSON log record.
    pub fn read_line(&mut self, line: &str) {
        let json = RawJson(line.trim());
        match json.parse_record() {
            Some(record) => self.read_record(&record, 0),
            None if json.0.is_empty() => {}
            None if !is_json(json.0) => self.collector.record_skip(LogSkipReason::NotJson),
            None => self.read_value(json, 0),
        }
    }

    fn read_value(&mut self, json: RawJson, depth: usize) {
        match json.parse_record() {
            _ if depth > MAX_NESTING => self.collector.record_skip(LogSkipReason::NoTool),
            Some(record) => self.read_record(&record, depth),
            None if json.is_array() => {
                json.parse_items().into_iter().for_each(|i| self.read_value(i, depth + 1))
            }
            None => self.collector.record_skip(LogSkipReason::NoTool),
        }
    }

    pub(super) fn read_record(&mut self, record: &RawObject, depth: usize) {
        let is_list = |list: &RawJson| list.0.starts_with(['[', '{']);
        self.collect_subject_logins(transcript::find_subject(record, self.mapping));
        if let Some(call) = self.parse_single_call(record) {
            self.collect_argument_logins(flat::find_mapped_field(
                record,
                &self.mapping.arguments,
                flat::ARGUMENTS,
            ));
            self.collector.add_call(call);
        } else if transcript::is_message(record) {
            let calls = self.transcript.read_message(record, self.mapping);
            calls.into_iter().for_each(|call| self.collector.add_call(call));
            let arguments = std::mem::take(&mut self.transcript.arguments);
            arguments.iter().for_each(|text| self.collect_argument_logins(Some(RawJson(text))));
        } else if let Some(messages) = transcript::find_messages(record) {
            let mut transcript = TranscriptParser::from_conversation(record, self.mapping);
            let calls =
                messages.iter().flat_map(|message| transcript.read_message(message, self.mapping));
            calls.for_each(|call| self.collector.add_call(call));
            transcript
                .arguments
                .iter()
                .for_each(|text| self.collect_argument_logins(Some(RawJson(text))));
        } else if let Some(list) = record.get_first(&RECORD_LIST_KEYS).filter(is_list) {
            self.read_value(list, depth + 1);
        } else if record.get_first(&["spanId", "span_id", "attributes"]).is_some() {
            self.read_span(record);
        } else {
            self.collect_argument_logins(flat::find_mapped_field(
                record,
                &self.mapping.arguments,
                flat::ARGUMENTS,
            ));
            let named = record.get_string("name").filter(|_| self.mapping.tool.is_none());
            let target = named.map(|name| CallTarget::Tool { name, has_definition: false });
            let call = target
                .ok_or(LogSkipReason::NoTool)
                .and_then(|t| flat::parse_call(t, record, self.mapping));
            self.collector.add_call(call);
        }
    }

    fn parse_single_call<'a>(
        &self,
        record: &RawObject<'a>,
    ) -> Option<Result<ParsedCall<'a>, LogSkipReason>> {
        let is_answer = || record.get_string("role").is_some_and(|role| role == "tool");
        let tool = flat::parse_tool_target(record, self.mapping).filter(|_| !is_answer());
        match tool.or_else(|| flat::parse_http_target(record)) {
            Some(target) => Some(flat::parse_call(target, record, self.mapping)),
            None => http::parse_exchange(record),
        }
    }

    fn read_span(&mut self, span: &RawObject) {
        let attributes = otel::extract_attributes(span).unwrap_or_default();
        match RawJson(&attributes).parse_record() {
            Some(attributes) => {
                self.collect_subject_logins(attributes.get_first(otel::SUBJECT));
                self.collect_argument_logins(attributes.get_first(otel::ARGUMENTS));
                self.collector.add_call(otel::parse_call(span, &attributes));
            }
            None => self.collector.record_skip(LogSkipReason::OtherSpan),
        }
    }
}
