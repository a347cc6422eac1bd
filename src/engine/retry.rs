//! Distinguishes a retry from a new call, and finishes a call whose caller has disconnected.
//!
//! Retry detection uses only state that is rebuilt from the run's events, so it is unaffected by
//! cache eviction and process restarts.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use tokio_util::sync::CancellationToken;

use super::{Answer, Call, EngineError, Event, Outcome, Run, call::ResolvedCall, state::State};
use crate::{json, store::StoreError};

/// The period after an answer during which an identical call is treated as a retry.
const RETRY_WINDOW: SignedDuration = SignedDuration::from_mins(15);

/// An answered call whose caller may not have received the answer.
#[derive(Debug)]
pub(super) struct UndeliveredCall {
    pub identity: u64,
    pub answered_at: Timestamp,
    /// The call log's epoch, for a read-only call. A retry in a later epoch is resolved again.
    pub epoch: Option<u64>,
    /// A reference count of the callers that are still connected.
    pub callers: Arc<()>,
}

/// A call that is still being resolved after its caller disconnected.
pub(super) struct DetachedCall {
    identity: u64,
    finished: CancellationToken,
}

/// The earlier call that a call retries.
pub(super) enum RetriedCall {
    Answer(Answer),
    /// `(call_number, callers)`. The answer must be read from the store.
    Stored(u64, Arc<()>),
}

impl UndeliveredCall {
    pub fn is_expired(&self, now: Timestamp) -> bool {
        now.duration_since(self.answered_at) >= RETRY_WINDOW
    }
}

/// Returns the earlier call that `call` retries, or `None` if `call` is not a retry.
pub(super) fn find_retried_call(
    run: &Run,
    state: &State,
    call: &Call,
) -> Result<Option<RetriedCall>, EngineError> {
    if let Some(key) = &call.key {
        return match state.answers_by_key.get(key) {
            Some((identity, _)) if *identity != call.compute_identity() => {
                Err(EngineError::Conflict(format!(
                    "the idempotency key `{key}` was used for another call"
                )))
            }
            earlier => Ok(earlier.map(|(_, answer)| RetriedCall::Answer(answer.clone()))),
        };
    }
    let stopped = state.stopped.values().find(|stopped| {
        let record = &stopped.record;
        Arc::strong_count(&stopped.waiters) == 1
            && record.key.is_none()
            && record.tool == call.tool
            && json::is_equal(&record.arguments, &call.arguments)
    });
    if stopped.is_some() || state.undelivered.is_empty() {
        return Ok(stopped.map(|stopped| RetriedCall::Answer(stopped.record.answer.clone())));
    }
    let (identity, now) = (call.compute_identity(), run.engine.clock_and_ids().now());
    let undelivered = state.undelivered.iter().find(|(_, earlier)| {
        Arc::strong_count(&earlier.callers) == 1
            && earlier.identity == identity
            && earlier.epoch.is_none_or(|epoch| epoch == state.call_log.epoch())
            && !earlier.is_expired(now)
    });
    Ok(undelivered.map(|(number, earlier)| RetriedCall::Stored(*number, earlier.callers.clone())))
}

impl Run {
    /// Returns a token that is cancelled once the detached call identical to `call` is logged.
    pub(super) fn find_detached_call(&self, call: &Call) -> Option<CancellationToken> {
        let mut detached = self.core.detached_calls.lock();
        detached.retain(|other| !other.finished.is_cancelled());
        let identity =
            (!detached.is_empty() && call.key.is_none()).then(|| call.compute_identity())?;
        detached.iter().rfind(|other| other.identity == identity).map(|it| it.finished.clone())
    }

    pub(super) fn build_undelivered_event(&self, call: &Call, resolved: &ResolvedCall) -> Event {
        Event::Undelivered {
            call: resolved.answer.call,
            identity: call.compute_identity(),
            answered_at: self.engine.clock_and_ids().now(),
            epoch: resolved.read_epoch,
        }
    }

    async fn log_undelivered_call(
        &self,
        call: &Call,
        resolved: ResolvedCall,
    ) -> Result<(), EngineError> {
        let (state, answer) = (self.lock_open_state().await?, &resolved.answer);
        let is_matched_otherwise = call.key.is_some()
            || answer.stop.is_some()
            || state.undelivered.contains_key(&answer.call);
        if is_matched_otherwise || answer.outcome == Outcome::Unanswered {
            return Ok(());
        }
        self.commit_event(state, self.build_undelivered_event(call, &resolved)).await
    }
}

/// A call's future, which is spawned as a separate task if the caller drops it.
pub(super) struct DetachableCall<'a> {
    pub run: &'a Run,
    pub call: &'a Arc<Call>,
    pub work: Option<BoxFuture<'static, Result<ResolvedCall, EngineError>>>,
}

impl DetachableCall<'_> {
    pub async fn await_result(mut self) -> Result<ResolvedCall, EngineError> {
        let resolved = match &mut self.work {
            Some(work) => work.await,
            None => Err(StoreError::Interrupted.into()),
        };
        self.work = None;
        resolved
    }
}

impl Drop for DetachableCall<'_> {
    fn drop(&mut self) {
        let (Some(work), Ok(runtime)) = (self.work.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let (run, call, finished) = (self.run.clone(), self.call.clone(), CancellationToken::new());
        let guard = finished.clone().drop_guard();
        run.core
            .detached_calls
            .lock()
            .push(DetachedCall { identity: call.compute_identity(), finished });
        runtime.spawn(async move {
            let _guard = guard;
            run.log_undelivered_call(&call, work.await?).await
        });
    }
}
