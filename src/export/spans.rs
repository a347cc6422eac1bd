//! Converts a run's events to spans: a root span, with a child for each call and model request.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use opentelemetry_proto::tonic::trace::v1::{
    Span, Status,
    span::{Link, SpanKind},
    status::StatusCode,
};

use super::attributes::{SpanAttributes, build_message};
use crate::{
    engine::{CallRecord, Event, ModelTurn, Outcome, TraceParent, Verdict},
    json,
    model::ModelAttempt,
    store::{Store, StoreError, StoredEvent},
};

/// Builds spans incrementally from a run's log. Span ids are derived deterministically from the run
/// id.
#[derive(Default)]
pub struct SpanReader {
    run: String,
    include_content: bool,
    /// The `seq` and timestamp of the last event read.
    last: (u64, Timestamp),
    name: String,
    started: Timestamp,
    parent: Option<TraceParent>,
    /// The time at which each waiting call stopped, by call number.
    stopped: HashMap<u64, Timestamp>,
    /// `(first_user_message, last_agent_message)`
    messages: (Option<String>, Option<String>),
    verdict: Option<Verdict>,
    reason: Option<String>,
    ended: bool,
}

/// Start and end times in nanoseconds since the Unix epoch.
type SpanInterval = (u64, u64);

impl SpanReader {
    /// Creates a reader for `run`. `include_content` adds arguments, results and messages.
    pub fn new(run: &str, include_content: bool) -> Self {
        Self { run: run.to_owned(), include_content, ..Self::default() }
    }

    /// Returns every span of `run`, up to its latest event.
    pub fn read_all_spans(
        store: &Store,
        run: &str,
        include_content: bool,
    ) -> Result<Vec<Span>, StoreError> {
        let mut reader = Self::new(run, include_content);
        let spans = reader.read_new_spans(store, 0)?;
        Ok([reader.build_root_span()].into_iter().chain(spans).collect())
    }

    /// Returns the spans completed since the last read, skipping events before `first_seq`.
    pub fn read_new_spans(
        &mut self,
        store: &Store,
        first_seq: u64,
    ) -> Result<Vec<Span>, StoreError> {
        let mut spans = Vec::new();
        store.scan_events(&self.run.clone(), self.last.0, |stored: StoredEvent<Event>| {
            self.last = (stored.seq, stored.at);
            spans.extend(
                self.process_event(stored.event).into_iter().filter(|_| stored.seq >= first_seq),
            );
            true
        })?;
        Ok(spans)
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Builds the run's root span, which ends at the last event read.
    pub fn build_root_span(&self) -> Span {
        let verdict = self.verdict.or((!self.stopped.is_empty()).then_some(Verdict::Waiting));
        let attributes = (self.create_attributes().with_run(&self.name))
            .with_attribute("mockwright.verdict", verdict)
            .with_content(["input.value"], &self.messages.0)
            .with_content(["output.value"], &self.messages.1)
            .with_content(["mockwright.reason"], &self.reason);
        let failure = verdict.filter(|v| matches!(v, Verdict::Failed | Verdict::NotGraded));
        let interval = (to_unix_nanos(self.started), to_unix_nanos(self.last.1));
        let name = format!("invoke_agent {}", self.name);
        let span = build_span(name, self.get_root_context(), self.parent, interval, attributes);
        set_error_status(span, failure.map(|verdict| verdict.as_str().to_owned()))
    }

    fn process_event(&mut self, event: Event) -> Vec<Span> {
        match event {
            Event::Answered(record) => return self.build_call_spans(&record),
            Event::Bound { requests, .. } => {
                return self.build_request_spans(&requests, self.get_root_context());
            }
            Event::AgentSaid(turn) => {
                self.messages.1 = Some(turn.text.clone());
                // An external agent's reply has no model name, so it has no model span.
                return Vec::from_iter(
                    (!turn.model.is_empty()).then(|| self.build_turn_span(&turn)),
                );
            }
            Event::UserSaid { text, .. } => self.messages.0 = self.messages.0.take().or(Some(text)),
            Event::Started(started) => {
                self.name = started.scenario.name.unwrap_or_else(|| "unnamed".into());
                self.started = self.last.1;
            }
            Event::Traced { parent } => self.parent = Some(parent),
            Event::Stopped { record, .. } => {
                _ = self.stopped.insert(record.answer.call, self.last.1)
            }
            Event::Ended { verdict, reason } => {
                (self.verdict, self.reason, self.ended) = (Some(verdict), reason, true);
            }
            _ => {}
        }
        Vec::new()
    }

    /// Builds the spans of `record`, with the caller's span as parent. If the caller's span is in
    /// another trace, adds a link to the run's root span.
    fn build_call_spans(&mut self, record: &CallRecord) -> Vec<Span> {
        let (answer, run) = (&record.answer, self.get_root_context());
        let parent = record.traceparent.unwrap_or(run);
        let context = self.derive_child_context(parent, 0);
        let mut interval = self.compute_interval(Duration::from_micros(record.duration_us));
        interval.0 = self.stopped.remove(&answer.call).map_or(interval.0, to_unix_nanos);
        let name = format!("execute_tool {}", record.tool);
        let mut span = build_span(
            name,
            context,
            Some(parent),
            interval,
            self.create_attributes().with_tool_call(record),
        );
        if parent.trace != run.trace {
            let (trace_id, span_id) = to_id_bytes(run);
            span.links.push(Link { trace_id, span_id, ..Link::default() });
        }
        let mut error = answer.is_error.then(|| answer.status.to_string());
        if answer.outcome == Outcome::Unanswered {
            (self.verdict, error) = (Some(Verdict::NotGraded), Some("unanswered".into()));
        }
        let requests = self.build_request_spans(&record.generation.requests, context);
        [set_error_status(span, error)].into_iter().chain(requests).collect()
    }

    /// Builds a span for each of `attempts`. Only durations are logged, so the spans are
    /// consecutive and end at the current event.
    fn build_request_spans(&self, attempts: &[ModelAttempt], parent: TraceParent) -> Vec<Span> {
        let duration = |attempt: &ModelAttempt| Duration::from_millis(attempt.duration_ms);
        let mut end = self.compute_interval(attempts.iter().map(duration).sum()).0;
        let request = |(attempt, index): (&ModelAttempt, usize)| {
            let start = end;
            end += duration(attempt).as_nanos() as u64;
            let prompt: Vec<_> =
                attempt.prompt.iter().map(|m| build_message(m.role, &m.content)).collect();
            let reply = attempt.reply.as_ref().map(|reply| [build_message("assistant", reply)]);
            let attributes = (self.create_attributes().with_chat(
                &attempt.model,
                &attempt.purpose,
                attempt.usage,
            ))
            .with_content(["gen_ai.input.messages", "input.value"], prompt)
            .with_content(["gen_ai.output.messages", "output.value"], reply);
            let span =
                self.build_chat_span(&attempt.model, parent, index, (start, end), attributes);
            set_error_status(span, (!attempt.problems.is_empty()).then(|| "unusable_reply".into()))
        };
        attempts.iter().zip(1..).map(request).collect()
    }

    fn build_turn_span(&self, turn: &ModelTurn) -> Span {
        let mut output_message = build_message("assistant", &turn.text);
        let calls = turn.calls.iter().map(|call| {
            serde_json::json!({"type": "tool_call", "id": call.id, "name": call.tool, "arguments": call.arguments})
        });
        if let Some(parts) = output_message["parts"].as_array_mut() {
            parts.retain(|_| !turn.text.is_empty());
            parts.extend(calls);
        }
        let attributes = (self.create_attributes().with_chat(&turn.model, "agent", turn.usage))
            .with_content(["gen_ai.output.messages", "output.value"], [output_message]);
        let interval = self.compute_interval(Duration::from_millis(turn.duration_ms));
        self.build_chat_span(&turn.model, self.get_root_context(), 0, interval, attributes)
    }

    fn build_chat_span(
        &self,
        model: &str,
        parent: TraceParent,
        index: usize,
        interval: SpanInterval,
        attributes: SpanAttributes,
    ) -> Span {
        let name = format!("chat {}", model.split_once('/').map_or(model, |(_, name)| name));
        let span = build_span(
            name,
            self.derive_child_context(parent, index),
            Some(parent),
            interval,
            attributes,
        );
        Span { kind: SpanKind::Client.into(), ..span }
    }

    fn create_attributes(&self) -> SpanAttributes {
        SpanAttributes::new(&self.run, self.include_content)
    }

    fn get_root_context(&self) -> TraceParent {
        TraceParent::for_run(&self.run, self.parent)
    }

    /// Derives the ids of the current event's span number `index`, as a child of `parent`.
    fn derive_child_context(&self, parent: TraceParent, index: usize) -> TraceParent {
        TraceParent { span: json::derive_seed(&(&self.run, self.last.0, index)), ..parent }
    }

    fn compute_interval(&self, duration: Duration) -> SpanInterval {
        let end = to_unix_nanos(self.last.1);
        (end.saturating_sub(duration.as_nanos() as u64).max(to_unix_nanos(self.started)), end)
    }
}

fn build_span(
    name: String,
    context: TraceParent,
    parent: Option<TraceParent>,
    (start_time_unix_nano, end_time_unix_nano): SpanInterval,
    attributes: SpanAttributes,
) -> Span {
    let (trace_id, span_id) = to_id_bytes(context);
    Span {
        trace_id,
        span_id,
        parent_span_id: parent.map(|parent| to_id_bytes(parent).1).unwrap_or_default(),
        name,
        kind: SpanKind::Internal.into(),
        start_time_unix_nano,
        end_time_unix_nano,
        attributes: attributes.pairs,
        ..Span::default()
    }
}

fn set_error_status(mut span: Span, error: Option<String>) -> Span {
    span.attributes.extend(super::attributes::build_key_value("error.type", &error));
    span.status = error.map(|message| Status { message, code: StatusCode::Error.into() });
    span
}

fn to_id_bytes(context: TraceParent) -> (Vec<u8>, Vec<u8>) {
    (context.trace.to_be_bytes().into(), context.span.to_be_bytes().into())
}

fn to_unix_nanos(time: Timestamp) -> u64 {
    u64::try_from(time.as_nanosecond()).unwrap_or_default()
}
