//! Locks that serialise agent turns and scenario playback. Tool calls do not acquire these locks.

use tokio::sync::{Mutex, MutexGuard, Notify};

use super::{EngineError, Event, Run, state::State};

#[derive(Default)]
pub(crate) struct TurnLocks {
    /// The lock that is held for the duration of an agent turn.
    pub agent_turn: Mutex<()>,
    /// The signal that cancels the current turn.
    pub interrupt: Notify,
    runner: Mutex<()>,
}

impl Run {
    /// Acquires the scenario playback lock. Answering a stop can wake several tasks that contend
    /// for this lock.
    pub async fn lock_runner(&self) -> MutexGuard<'_, ()> {
        let guard = self.turn_locks().runner.lock().await;
        let mut state = self.lock_state().await;
        if !state.played && state.ended.is_none() {
            // This commit is not awaited: the next commit is ordered after it, and propagates any
            // failure.
            drop(self.append_event(&mut state, Event::Played));
        }
        guard
    }

    pub(crate) fn turn_locks(&self) -> &TurnLocks {
        &self.core.turn_locks
    }

    /// Locks the run's state. Fails if the run has ended or an agent turn is in progress.
    pub(crate) async fn lock_idle_state(&self) -> Result<MutexGuard<'_, State>, EngineError> {
        let state = self.lock_open_state().await?;
        match state.conversation.open_turn {
            Some(_) => Err(EngineError::Conflict(format!(
                "run {} has a turn in progress; wait for, resume or cancel the turn",
                self.id()
            ))),
            None => Ok(state),
        }
    }
}
