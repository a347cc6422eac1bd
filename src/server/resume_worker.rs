//! Background workers that resume runs whose stops are decided, even if their process exited.

use std::{collections::HashSet, sync::Arc, time::Duration};

use parking_lot::Mutex;

use super::App;
use crate::{
    engine::{Engine, EngineError, Run, STOP_POLL_INTERVAL},
    eval,
};

const ANNOUNCE_INTERVAL: Duration = Duration::from_secs(60);

pub(super) fn spawn_workers(app: &App) {
    spawn_periodic_task(app, STOP_POLL_INTERVAL, |app| async move {
        app.spawn_task(app.engine().clone().poll_due_stops(true));
        Ok(())
    });
    spawn_periodic_task(app, ANNOUNCE_INTERVAL, |app| async move {
        app.engine().resend_missed_webhooks()
    });
    let active_run_ids = Arc::default();
    spawn_periodic_task(app, STOP_POLL_INTERVAL, move |app| {
        std::future::ready(resume_pending_runs(&app, &active_run_ids))
    });
}

pub(super) async fn resume_run(run: &Run) {
    if let Err(error) = eval::resume_run(run).await {
        tracing::warn!(run = run.id(), %error, "failed to resume the run after its stop");
    }
}

fn spawn_periodic_task<F>(app: &App, interval: Duration, work: impl Fn(App) -> F + Send + 'static)
where
    F: Future<Output = Result<(), EngineError>> + Send,
{
    let task_app = app.clone();
    app.spawn_task(async move {
        while !task_app.shutdown().is_cancelled() {
            if let Err(error) = work(task_app.clone()).await {
                tracing::warn!(%error, "failed to poll stops");
            }
            task_app.shutdown().run_until_cancelled(tokio::time::sleep(interval)).await;
        }
    });
}

fn resume_pending_runs(
    app: &App,
    active_run_ids: &Arc<Mutex<HashSet<String>>>,
) -> Result<(), EngineError> {
    for (id, stops) in app.engine().store().list_stops_to_resume()? {
        if active_run_ids.lock().insert(id.clone()) {
            let (engine, active_run_ids) = (app.engine().clone(), active_run_ids.clone());
            app.spawn_task(async move {
                if let Err(error) = acquire_and_resume_run(&engine, &id, stops).await {
                    tracing::warn!(run = id, %error, "failed to acquire and resume the run");
                }
                active_run_ids.lock().remove(&id);
            });
        }
    }
    Ok(())
}

async fn acquire_and_resume_run(
    engine: &Engine,
    id: &str,
    stops: Vec<String>,
) -> Result<(), EngineError> {
    let run = match engine.open_run(id).await {
        Err(EngineError::Conflict(_)) => return Ok(()),
        result => result,
    };
    if let Ok(run) = &run {
        resume_run(run).await;
    }
    // Mark `stops` as resumed even after a failure, since a retry on every poll would fail again.
    engine.store().mark_stops_resumed(stops).await?;
    let run = run?;
    let is_engine_driven = {
        let state = run.lock_state().await;
        state.played || !state.conversation.messages.is_empty()
    };
    // Release the lease, so that the command that started the run can reacquire it.
    if is_engine_driven { engine.release_run(run).await } else { Ok(()) }
}
