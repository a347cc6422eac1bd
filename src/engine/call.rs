//! Executes tool calls. A call takes effect once, even if its caller disconnects and retries.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::{
    Answer, CallRecord, EngineError, Event, Outcome, Run,
    call_lock::CallLock,
    gate::Gate,
    retry::{DetachableCall, RetriedCall, find_retried_call},
    state::State,
};
use crate::{
    json,
    project::{ToolCall, ValidationError},
    store::Commit,
};

pub const MAX_ARGUMENT_DEPTH: usize = 64;

/// A call to a tool.
#[derive(Debug, Clone)]
pub struct Call {
    pub tool: String,
    pub arguments: Value,
    /// The idempotency key. A later call with the same key receives this call's answer.
    pub key: Option<String>,
    /// Whether to mock an undefined tool, for example if the agent hallucinates a tool name.
    pub improvise: bool,
    /// Whether the tool was not offered to the agent. If true, the call is recorded with
    /// `invented_tool` even if the tool is defined.
    pub unoffered: bool,
    /// Whether the caller can execute the tool, as the `client` policy action requires.
    pub proxied: bool,
    /// The caller's W3C trace context.
    pub traceparent: Option<super::TraceParent>,
    /// The caller's subsequent calls, which can be batched with this one in a model request.
    pub next_calls: Vec<ToolCall>,
}

/// An answer and its delivery metadata.
pub(super) struct ResolvedCall {
    pub answer: Answer,
    /// The configured delay before the answer is returned.
    delay: Duration,
    /// The call log's epoch if the call was read-only, and otherwise `None`.
    pub read_epoch: Option<u64>,
    /// A reference that is held while the caller is connected, so that an identical call is not
    /// treated as a retry of this call.
    waiter_handle: Option<Arc<()>>,
}

impl Call {
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            key: None,
            improvise: false,
            unoffered: false,
            proxied: false,
            traceparent: None,
            next_calls: Vec::new(),
        }
    }

    pub fn with_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    pub(super) fn compute_identity(&self) -> u64 {
        json::derive_seed(&(&self.tool, &self.arguments))
    }
}

impl From<Answer> for ResolvedCall {
    fn from(answer: Answer) -> Self {
        Self { answer, delay: Duration::ZERO, read_epoch: None, waiter_handle: None }
    }
}

impl From<ToolCall> for Call {
    fn from(call: ToolCall) -> Self {
        Self::new(call.tool, call.arguments)
    }
}

impl Run {
    /// Sends `call` through the gate. A stopped call returns immediately as `waiting`.
    pub async fn call(&self, call: Call) -> Result<Answer, EngineError> {
        Ok(self.submit_call(call, false).await?.answer)
    }

    /// Like [`Self::call`], but waits until a stopped call is answered.
    pub async fn call_and_wait(&self, call: Call) -> Result<Answer, EngineError> {
        self.call_with_timeout(call, std::future::pending()).await
    }

    /// Like [`Self::call_and_wait`], but returns `waiting` once `timeout_signal` completes.
    pub async fn call_with_timeout(
        &self,
        call: Call,
        timeout_signal: impl Future<Output = ()>,
    ) -> Result<Answer, EngineError> {
        let ResolvedCall { answer, waiter_handle, .. } = self.submit_call(call, true).await?;
        match answer.outcome {
            Outcome::Waiting => {
                self.wait_for_answer_with_timeout(answer.call, waiter_handle, timeout_signal).await
            }
            _ => Ok(answer),
        }
    }

    async fn submit_call(
        &self,
        call: Call,
        should_wait: bool,
    ) -> Result<ResolvedCall, EngineError> {
        if json::is_deeper_than(&call.arguments, MAX_ARGUMENT_DEPTH) {
            return Err(ValidationError::new(
                "/arguments",
                format!("exceeds the maximum nesting depth of {MAX_ARGUMENT_DEPTH}"),
            )
            .into());
        }
        let call = Arc::new(call);
        let reloaded = self.reload_if_poisoned().await?;
        let active_run = reloaded.as_ref().unwrap_or(self);
        let (run, owned_call, detached) =
            (active_run.clone(), call.clone(), active_run.find_detached_call(&call));
        let span = tracing::debug_span!("call", run = self.id(), tool = call.tool);
        let work = async move { run.resolve_call(&owned_call, detached, should_wait).await }
            .instrument(span)
            .boxed();
        let resolved = DetachableCall {
            run: active_run,
            call: &call,
            work: Some(active_run.with_budget(work)),
        }
        .await_result()
        .await?;
        if resolved.waiter_handle.is_some() && resolved.answer.stop.is_none() {
            // If `Delivered` fails to commit, an identical call is treated as a retry and receives
            // this answer, so no live call is duplicated.
            let delivered = Event::Delivered { call: resolved.answer.call };
            drop(
                active_run
                    .lock_open_state()
                    .await
                    .map(|mut state| active_run.append_event(&mut state, delivered)),
            );
        }
        if !resolved.delay.is_zero() {
            tokio::time::sleep(resolved.delay).await;
        }
        Ok(resolved)
    }

    /// Whether a `stop_on` rule matches `call`.
    pub async fn matches_stop_rule(&self, call: &Call) -> bool {
        let state = self.lock_state().await;
        let now = state.get_scenario_time(self.engine.clock_and_ids().now());
        state
            .run_config
            .scenario
            .stop_on
            .find_matching_rule(&call.tool, &call.arguments, &now)
            .is_some()
    }

    /// Resolves `call` as a retry or through the gate. First awaits `detached`, which is cancelled
    /// once an identical detached call has been logged.
    async fn resolve_call(
        &self,
        call: &Arc<Call>,
        detached: Option<CancellationToken>,
        should_wait: bool,
    ) -> Result<ResolvedCall, EngineError> {
        if let Some(detached) = detached {
            detached.cancelled().await;
        }
        let mut state = self.require_open_run(self.lock_calls(Some(call)).await)?;
        let retried = find_retried_call(self, &state, call)?;
        let is_retry = retried.is_some();
        let (mut resolved, commit) = match retried {
            None => self.run_gate(&mut state, call).await?,
            Some(RetriedCall::Answer(answer)) => self.join_earlier_call(&mut state, answer),
            Some(RetriedCall::Stored(number, callers)) => {
                drop(state);
                let answer = Box::pin(self.read_logged_answer(number)).await?;
                return Ok(ResolvedCall { waiter_handle: Some(callers), ..answer.into() });
            }
        };
        if let Some(stopped) = state.stopped.get(&resolved.answer.call).filter(|_| should_wait) {
            resolved.waiter_handle = Some(stopped.waiters.clone());
        }
        drop(state);
        commit.await?;
        // The original call of a retry may have failed to commit.
        let unsaved = self.core.poison_error.get().filter(|_| is_retry);
        unsaved.map_or(Ok(resolved), |error| Err(error.clone().into()))
    }

    fn join_earlier_call(&self, state: &mut State, answer: Answer) -> (ResolvedCall, Commit) {
        let delivered =
            answer.outcome != Outcome::Waiting && state.stopped.contains_key(&answer.call);
        let commit = if delivered {
            self.append_event(state, Event::Delivered { call: answer.call })
        } else {
            self.engine.store().flush_writes()
        };
        (answer.into(), commit)
    }

    async fn run_gate<'r>(
        &'r self,
        state: &mut CallLock<'r>,
        call: &Call,
    ) -> Result<(ResolvedCall, Commit), EngineError> {
        let epoch = state.call_log.epoch();
        let (mut record, mut stop) = Gate::new(self, state, call).resolve_answer().await?;
        let automatic_decision =
            stop.as_ref().map(|stop| self.engine.find_automatic_decision(stop)).transpose()?;
        if let Some(decision) = automatic_decision.flatten() {
            (stop, record.answer.stop) = (None, None);
            record = Box::pin(self.build_decided_record(state, record, &decision)).await?;
        }
        let delay = record.get_delay();
        if record.answer.outcome == Outcome::Live && call.key.is_none() {
            // `Undelivered` commits atomically with the answer, so that a retry after a crash does
            // not repeat the live call.
            let mut resolved = ResolvedCall::from(record.answer.clone());
            let undelivered = self.build_undelivered_event(call, &resolved);
            let commit = self.append_events(state, [Event::Answered(record.into()), undelivered]);
            resolved.waiter_handle = state.undelivered.last().map(|(_, it)| it.callers.clone());
            return Ok((resolved, commit));
        }
        let (answer, commit) = match stop {
            None => self.append_answered_event(state, record),
            Some(stop) => {
                let answer = record.answer.clone();
                let event = Event::Stopped { record: record.into(), stop: stop.clone().into() };
                let commit = self.append_event(state, event);
                self.engine.notify_webhook(&stop);
                (answer, commit)
            }
        };
        tracing::debug!(outcome = ?answer.outcome, source = ?answer.source, status = answer.status);
        let read_epoch = (epoch == state.call_log.epoch()).then_some(epoch);
        Ok((ResolvedCall { answer, delay, read_epoch, waiter_handle: None }, commit))
    }

    /// Appends `record` as an `Answered` event, and returns its answer without cloning the result.
    fn append_answered_event(&self, state: &mut State, record: CallRecord) -> (Answer, Commit) {
        let event = Event::Answered(record.into());
        let commit = self.append_event(state, &event);
        let Event::Answered(record) = event else {
            unreachable!("`event` was constructed as `Answered`")
        };
        (record.answer, commit)
    }
}
