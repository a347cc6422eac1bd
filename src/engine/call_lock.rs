//! Serialises a run's calls, without holding the state lock across a model request or a live call.

use std::{
    collections::VecDeque,
    ops::{Deref, DerefMut},
    pin::Pin,
    sync::Arc,
};

use tokio::sync::{Mutex, MutexGuard, futures::Notified};

use super::{Call, Run, state::State};
use crate::{generate::ModelReply, project::ToolCall};

/// The queue of a run's calls that wait for the call lock.
#[derive(Default)]
pub(super) struct CallQueue {
    /// The call lock, held while a call is resolved. It is FIFO, so calls take effect in arrival
    /// order.
    order: Mutex<PrefetchedReplies>,
    waiting: parking_lot::Mutex<VecDeque<Arc<Call>>>,
}

/// Model replies for queued calls, prefetched in a batch with an earlier call.
#[derive(Default)]
pub(super) struct PrefetchedReplies {
    pub replies: VecDeque<(ToolCall, ModelReply)>,
    /// The call log's entry count at which the first of `replies` is valid.
    pub log_entry_count: u64,
}

/// A lock guard for resolving one call. It dereferences to the run's `State`.
pub(super) struct CallLock<'r> {
    run: &'r Run,
    /// The state lock guard. `None` only inside [`Self::run_future_unlocked`].
    state: Option<MutexGuard<'r, State>>,
    pub prefetched: MutexGuard<'r, PrefetchedReplies>,
    cancellation: Pin<Box<Notified<'r>>>,
}

/// A call's entry in [`CallQueue::waiting`], which is removed on drop.
struct WaitingEntry<'r>(&'r CallQueue, &'r Arc<Call>);

impl Run {
    /// Acquires the call lock in FIFO order. While queued, `call` can be batched into an earlier
    /// call's model request.
    pub(super) async fn lock_calls(&self, call: Option<&Arc<Call>>) -> CallLock<'_> {
        let (queue, cancellation) =
            (&self.core.calls, Box::pin(self.turn_locks().interrupt.notified()));
        let prefetched = match queue.order.try_lock() {
            Ok(guard) => guard,
            Err(_) => {
                queue.waiting.lock().extend(call.cloned());
                let _entry = call.map(|call| WaitingEntry(queue, call));
                queue.order.lock().await
            }
        };
        CallLock { run: self, state: Some(self.lock_state().await), prefetched, cancellation }
    }
}

impl CallLock<'_> {
    /// Returns the first `limit` calls that are queued behind this one.
    pub fn list_queued_calls(&self, limit: usize) -> Vec<Arc<Call>> {
        self.run.core.calls.waiting.lock().iter().take(limit).cloned().collect()
    }

    /// Awaits `work` with the state lock released. The call lock remains held.
    pub async fn run_future_unlocked<T>(&mut self, work: impl Future<Output = T>) -> T {
        self.state = None;
        let output = work.await;
        self.state = Some(self.run.lock_state().await);
        output
    }

    /// Like [`Self::run_future_unlocked`], but drops `work` and returns `None` on cancellation.
    pub async fn run_cancellable_future<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        self.state = None;
        let output = tokio::select! {
            biased;
            () = &mut self.cancellation => None,
            output = work => Some(output),
        };
        self.state = Some(self.run.lock_state().await);
        output
    }
}

impl Deref for CallLock<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("the state is locked outside run_future_unlocked")
    }
}

impl DerefMut for CallLock<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("the state is locked outside run_future_unlocked")
    }
}

impl Drop for WaitingEntry<'_> {
    fn drop(&mut self) {
        let mut waiting = self.0.waiting.lock();
        waiting
            .iter()
            .position(|call| Arc::ptr_eq(call, self.1))
            .map(|index| waiting.remove(index));
    }
}
