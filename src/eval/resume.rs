//! Resumes a run after its stops are answered.

use super::play;
use crate::{
    agent,
    engine::{EngineError, OnStop, Run},
};

/// Resumes scenario playback if it was in progress, or else the agent's open turn. No-op for a run
/// that an external agent drives.
pub async fn resume_run(run: &Run) -> Result<(), EngineError> {
    let (unfinished, played) = {
        let state = run.lock_state().await;
        (state.has_unfinished_work(), state.played)
    };
    match (unfinished, played) {
        (false, _) => Ok(()),
        (true, true) => play(run).await.map(drop),
        (true, false) => agent::resume_turn(run).await.map(drop),
    }
}

/// With [`OnStop::Wait`], waits for each stop's answer and resumes the run, until no stop remains.
pub async fn wait_and_resume_run(run: &Run) -> Result<(), EngineError> {
    while run.engine().on_stop() == OnStop::Wait && run.lock_state().await.has_unfinished_work() {
        run.wait_for_stops().await;
        resume_run(run).await?;
    }
    Ok(())
}
