//! Starts the background tasks of `mockwright serve`.

use super::App;

/// Spawns the resume workers, profile scheduler and pruner. Not called by a single-run server.
pub fn start_background_tasks(app: &App) {
    super::resume_worker::spawn_workers(app);
    tokio::spawn(app.engine().clone().run_profile_scheduler());
    super::prune::spawn_pruner(app);
}
