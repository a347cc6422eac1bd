//! Periodically deletes expired runs and jobs while the server runs.

use std::time::Duration;

use super::App;

const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_INTERVAL: Duration = Duration::from_secs(60 * 60);

/// Spawns the task that deletes expired runs and jobs, if `keep_runs` is set.
pub(super) fn spawn_pruner(app: &App) {
    let Some(retention) = app.settings().keep_runs else { return };
    let (engine, shutdown) = (app.engine().clone(), app.shutdown().clone());
    let pruning = async move {
        loop {
            if let Err(error) = engine.prune_runs(retention).await {
                tracing::warn!(%error, "failed to delete expired runs and jobs");
            }
            let interval = Some(retention.to_duration()).filter(|interval| !interval.is_zero());
            tokio::time::sleep(interval.unwrap_or(MAX_INTERVAL).clamp(MIN_INTERVAL, MAX_INTERVAL))
                .await;
        }
    };
    app.spawn_task(async move { _ = shutdown.run_until_cancelled(pruning).await });
}
