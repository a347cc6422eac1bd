//! Server settings, and the state shared by all requests and background tasks.

use std::sync::Arc;

use axum::{extract::FromRef, http::StatusCode};
use secrecy::SecretString;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{AllowedHosts, Caller, Problem, jobs::RunningJobs};
use crate::{
    clock::CalendarDuration,
    engine::{Engine, Run, StartOptions},
    project::Scenario,
};

/// Server configuration. The defaults are for a server on loopback.
#[derive(Debug, Clone)]
pub struct ServerSettings {
    /// Whether to reject requests without a token. Must be true if the server is not on loopback.
    pub require_token: bool,
    /// An owner token that is not stored in the database.
    pub owner_token: Option<SecretString>,
    pub hosts: AllowedHosts,
    /// Whether an owner's request may enable live calls of a tool.
    pub allow_live: bool,
    /// The maximum number of runs in use. At this limit, new runs are rejected.
    pub max_open_runs: usize,
    /// Retention period: runs and jobs that are inactive for this long are deleted.
    pub keep_runs: Option<CalendarDuration>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            require_token: false,
            owner_token: None,
            hosts: AllowedHosts::default(),
            allow_live: false,
            max_open_runs: 10_000,
            keep_runs: None,
        }
    }
}

/// A shared handle to the server state. Handlers take `State<App>` or `State<Engine>`.
#[derive(Clone)]
pub struct App(Arc<AppState>);

struct AppState {
    engine: Engine,
    settings: ServerSettings,
    shutdown: CancellationToken,
    tasks: TaskTracker,
    jobs: RunningJobs,
}

impl App {
    pub fn new(engine: Engine, settings: ServerSettings) -> Self {
        let (shutdown, jobs, tasks) = Default::default();
        Self(Arc::new(AppState { engine, settings, shutdown, tasks, jobs }))
    }

    pub fn engine(&self) -> &Engine {
        &self.0.engine
    }

    pub(super) fn jobs(&self) -> &RunningJobs {
        &self.0.jobs
    }

    pub fn settings(&self) -> &ServerSettings {
        &self.0.settings
    }

    /// Returns the shutdown token. It is cancelled when the server stops, and cancelling it stops
    /// the server. To end a stream, use `take_until(app.shutdown().clone().cancelled_owned())`.
    pub fn shutdown(&self) -> &CancellationToken {
        &self.0.shutdown
    }

    /// Awaits `future`, or returns 503 if the server shuts down first.
    pub async fn run_until_shutdown<T>(
        &self,
        future: impl Future<Output = T>,
    ) -> Result<T, Problem> {
        let output = self.shutdown().run_until_cancelled(future).await;
        output.ok_or_else(|| {
            Problem::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "request cancelled: the server is shutting down",
            )
        })
    }

    /// Spawns a task that shutdown waits for. A looping `task` must observe [`Self::shutdown`].
    pub fn spawn_task(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.0.tasks.spawn(task);
    }

    pub(super) async fn wait_for_tasks(&self) {
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    /// Starts a run. Every route that starts a run must call this or [`Self::admit_run`].
    pub async fn start_run(
        &self,
        caller: &Caller,
        scenario: Scenario,
        options: StartOptions,
    ) -> Result<Run, Problem> {
        self.admit_run(caller, &scenario)?;
        Ok(self.engine().start_run_with_options(scenario, options).await?)
    }

    /// Reloads the project, and checks `max_open_runs` and that `caller` may run `scenario`.
    pub fn admit_run(&self, caller: &Caller, scenario: &Scenario) -> Result<(), Problem> {
        let limit = self.settings().max_open_runs;
        if self.engine().has_runs_in_use(limit) {
            let detail =
                format!("cannot start a run: {limit} runs are in use, the --max-open-runs limit");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, detail));
        }
        self.engine().reload_project()?;
        self.authorize_scenario(caller, scenario)
    }
}

impl FromRef<App> for Engine {
    fn from_ref(app: &App) -> Self {
        app.engine().clone()
    }
}

/// Runs `work` on the blocking thread pool, so that its I/O does not delay other requests.
pub(super) async fn run_blocking<T: Send + 'static, E: Into<Problem>>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, Problem> {
    tokio::task::spawn_blocking(move || work().map_err(Into::into))
        .await
        .map_err(Problem::internal)?
}
