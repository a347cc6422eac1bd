//! Waits for the answer to a stopped call.

use std::{pin::pin, sync::Arc, time::Duration};

use crate::{
    engine::{Answer, Engine, EngineError, Event, Outcome, Run, state::State},
    store::CallerStatus,
};

/// The interval for polling deadlines and decisions from other processes.
pub const STOP_POLL_INTERVAL: Duration = Duration::from_millis(200);
const POISON_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// A guard that registers a caller waiting at a stop. Dropping the last guard updates the stored
/// `CallerStatus`.
struct WaiterGuard<'a> {
    run: &'a Run,
    stop: String,
    waiters: Arc<()>,
    exit_status: Option<CallerStatus>,
}

impl Run {
    /// Waits for the answer to the call with the number `call`.
    pub async fn wait_for_answer(&self, call: u64) -> Result<Answer, EngineError> {
        self.wait_for_answer_with_timeout(call, None, std::future::pending()).await
    }

    /// Like [`Self::wait_for_answer`], but returns `waiting` once `timeout_signal` completes.
    pub async fn poll_answer(
        &self,
        call: u64,
        timeout_signal: impl Future<Output = ()>,
    ) -> Result<Answer, EngineError> {
        self.wait_for_answer_with_timeout(call, None, timeout_signal).await
    }

    /// Returns once none of the run's calls waits at a stop.
    pub async fn wait_for_stops(&self) {
        self.wait_while(|state| state.iter_waiting_calls().next().is_some()).await;
    }

    /// Returns once `predicate` is false for the run's state.
    pub async fn wait_while(&self, predicate: impl Fn(&State) -> bool) {
        self.engine.watch_stops();
        let mut events = self.watch_events();
        while !self.core.is_poisoned() && predicate(&*self.lock_state().await) {
            // A failed commit poisons the run after watchers were notified, so this also polls.
            tokio::time::timeout(POISON_POLL_INTERVAL, events.changed()).await.ok();
        }
    }

    /// Waits for a stopped call's answer until the timeout. `initial_handle` marks the caller as
    /// connected until its `WaiterGuard` is registered.
    pub(in crate::engine) async fn wait_for_answer_with_timeout(
        &self,
        call: u64,
        mut initial_handle: Option<Arc<()>>,
        timeout_signal: impl Future<Output = ()>,
    ) -> Result<Answer, EngineError> {
        let (mut timeout_signal, mut run) = (pin!(timeout_signal), self.clone());
        let is_waiting =
            |state: &State| state.iter_waiting_calls().any(|record| record.answer.call == call);
        loop {
            let waiter_guard = run.register_waiter(call).await;
            drop(initial_handle.take());
            let exit_status = tokio::select! {
                biased;
                () = run.wait_while(is_waiting) => None,
                () = &mut timeout_signal => Some(CallerStatus::Polling),
            };
            waiter_guard
                .into_iter()
                .for_each(|mut waiter_guard| waiter_guard.exit_status = exit_status);
            match run.reload_if_poisoned().await? {
                Some(reloaded) if exit_status.is_none() => run = reloaded,
                reloaded => return reloaded.unwrap_or(run).deliver_answer(call).await,
            }
        }
    }

    async fn register_waiter(&self, call: u64) -> Option<WaiterGuard<'_>> {
        let state = self.lock_state().await;
        let stopped = state.stopped.get(&call)?;
        let stop = stopped.record.answer.stop.clone()?;
        drop(self.engine.store().set_caller_status(&stop, CallerStatus::Waiting));
        let waiters = stopped.waiters.clone();
        Some(WaiterGuard {
            run: self,
            stop,
            waiters,
            exit_status: Some(CallerStatus::Disconnected),
        })
    }

    async fn deliver_answer(&self, call: u64) -> Result<Answer, EngineError> {
        let state = self.lock_state().await;
        let answer = state.stopped.get(&call).map(|stopped| stopped.record.answer.clone());
        let Some(answer) = answer.filter(|_| state.ended.is_none() && !self.core.is_poisoned())
        else {
            drop(state);
            return self.read_logged_answer(call).await;
        };
        if answer.outcome != Outcome::Waiting {
            self.commit_event(state, Event::Delivered { call }).await?;
        }
        Ok(answer)
    }

    /// Reads the answer from the log, for a call that never stopped or whose answer was delivered
    /// to another caller.
    pub(in crate::engine) async fn read_logged_answer(
        &self,
        call: u64,
    ) -> Result<Answer, EngineError> {
        self.engine.store().flush_writes().await?;
        let mut answers = self.trace().await?.calls.into_iter().map(|traced| traced.record.answer);
        match answers.find(|answer| answer.call == call) {
            None => Err(EngineError::not_found("call", &call.to_string())),
            Some(answer) if answer.outcome != Outcome::Waiting => Ok(answer),
            Some(_) => Err(EngineError::Conflict(format!(
                "run {} ended before the stop for call {call} was answered",
                self.id()
            ))),
        }
    }
}

impl Drop for WaiterGuard<'_> {
    fn drop(&mut self) {
        // At a count of 2, only the run's state and this guard reference `waiters`.
        if let Some(caller_status) =
            self.exit_status.filter(|_| Arc::strong_count(&self.waiters) <= 2)
        {
            drop(self.run.engine.store().set_caller_status(&self.stop, caller_status));
        }
    }
}

impl Engine {
    /// Starts the single task that applies decisions from other processes. The task exits when the
    /// engine is dropped.
    pub fn watch_stops(&self) {
        let shared = Arc::downgrade(&self.0);
        self.0.stop_watcher.call_once(|| {
            tokio::spawn(async move {
                while let Some(engine) = shared.upgrade().map(Engine) {
                    tokio::spawn(engine.poll_due_stops(false));
                    tokio::time::sleep(STOP_POLL_INTERVAL).await;
                }
            });
        });
    }
}
