//! The run registry: loads runs from memory or from the log, and releases or deletes them.

use std::sync::Arc;

use super::{
    Engine, EngineError, Event, Run, RunConfig, RunStartData, Verdict, run::RunCore, state::State,
};
use crate::{
    project::{Scenario, ValidationError},
    runtime::run_blocking,
    store::{RunFilter, RunSummary, StoreError},
};

/// The cache size above which unused runs are evicted. Evicted runs are reloaded from the log on
/// demand.
const MAX_RUNS_IN_MEMORY: usize = 512;

impl Engine {
    /// Returns the time at which a run of `scenario` would start.
    pub(crate) fn resolve_start_time(&self, scenario: &Scenario) -> jiff::ZonedDateTime {
        let (clock, zone) = self.resolve_clock(scenario);
        clock.resolve_time(&self.clock_and_ids().now().to_zoned_datetime(zone.0))
    }

    /// Returns run `id`, and acquires its lease for this process.
    pub async fn open_run(&self, id: &str) -> Result<Run, EngineError> {
        if let Some(run) = self.find_loaded_run(id) {
            return Ok(run);
        }
        let _guard = self.0.reload_lock.lock().await;
        if let Some(run) = self.find_loaded_run(id) {
            return Ok(run);
        }
        match self.store().acquire_run(id).await? {
            None => Err(EngineError::not_found("run", id)),
            Some(false) => {
                Err(EngineError::Conflict(format!("run {id} is in use by another process")))
            }
            Some(true) => {
                let state = run_blocking(|| self.replay_log(id, |_| {}))?;
                Ok(self.register_run(RunCore::new(id.into(), state)))
            }
        }
    }

    /// Releases the lease on `run`, unless this process holds another reference to `run`.
    pub async fn release_run(&self, run: Run) -> Result<(), EngineError> {
        let _guard = self.0.reload_lock.lock().await;
        {
            let mut runs = self.0.runs.lock();
            let is_registered = runs.get(run.id()).is_some_and(|core| Arc::ptr_eq(core, &run.core));
            if !is_registered || Arc::strong_count(&run.core) > 2 {
                return Ok(());
            }
            runs.remove(run.id());
        }
        Ok(self.store().release_run(run.id()).await?)
    }

    /// Returns a receiver of the latest event `seq`, or `None` if run `id` is not in memory.
    pub fn watch_events(&self, id: &str) -> Option<tokio::sync::watch::Receiver<u64>> {
        self.find_loaded_run(id).map(|run| run.watch_events())
    }

    /// Resolves `name`, which is `latest` or an id prefix, to a run id.
    pub fn resolve_run_id(&self, name: &str) -> Result<String, EngineError> {
        let mut ids = match name {
            "latest" => self
                .list_runs(&RunFilter { limit: Some(1), ..RunFilter::default() })?
                .into_iter()
                .map(|run| run.id)
                .collect(),
            prefix => self.store().find_run_ids(prefix)?,
        };
        if ids.len() > 1 {
            return Err(ValidationError::new(
                "",
                format!("the run id prefix `{name}` is ambiguous; use a longer prefix"),
            )
            .into());
        }
        ids.pop().ok_or_else(|| EngineError::not_found("run", name))
    }

    pub fn list_runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, EngineError> {
        Ok(self.store().list_runs(filter)?)
    }

    /// Whether at least `count` runs are referenced by a call, a turn, a stream or a job.
    pub fn has_runs_in_use(&self, count: usize) -> bool {
        let runs = self.0.runs.lock();
        runs.len() >= count
            && runs.values().filter(|core| Arc::strong_count(core) > 1).count() >= count
    }

    /// Deletes a run, with its log and its stops.
    pub async fn delete_run(&self, id: &str) -> Result<(), EngineError> {
        let run = match self.open_run(id).await {
            // This process holds the lease, and a run that cannot be loaded cannot be in use.
            Err(EngineError::Store(StoreError::Corrupt(_))) => {
                return Ok(self.store().delete_run(id).await?);
            }
            run => run?,
        };
        run.turn_locks().interrupt.notify_waiters();
        // Waits for any live call, and prevents a reload until the run is deleted.
        let (mut state, _guard) = (run.lock_calls(None).await, self.0.reload_lock.lock().await);
        self.store().flush_writes().await?;
        state.ended.get_or_insert(Verdict::NotGraded);
        run.poison_run();
        run.turn_locks().interrupt.notify_waiters();
        Ok(self.store().delete_run(id).await?)
    }

    /// Rebuilds a run's state from its log, and passes each event to `on_event`.
    pub(super) fn replay_log(
        &self,
        id: &str,
        mut on_event: impl FnMut(&crate::store::StoredEvent<Event>),
    ) -> Result<State, EngineError> {
        let mut state = Err(EngineError::not_found("run", id));
        self.store().scan_events(id, 0, |stored| {
            on_event(&stored);
            if let Event::Started(started) = &stored.event {
                state = self.build_initial_state(started);
            }
            state.as_mut().map(|state| state.apply_event(&stored.event)).is_ok()
        })?;
        state
    }

    pub(super) fn build_initial_state(&self, started: &RunStartData) -> Result<State, EngineError> {
        let snapshot = self.load_snapshot(&started.snapshot)?;
        Ok(State::new(RunConfig::new(started.scenario.clone(), snapshot)?, started))
    }

    pub(super) fn find_loaded_run(&self, id: &str) -> Option<Run> {
        let core = self.0.runs.lock().get(id).filter(|core| !core.is_poisoned())?.clone();
        Some(Run { engine: self.clone(), core })
    }

    pub(super) fn register_run(&self, core: RunCore) -> Run {
        let core = Arc::new(core);
        let mut runs = self.0.runs.lock();
        // Evicts only when `runs.len()` is a power of two, to amortise the cost when many runs are
        // in use.
        if runs.len() >= MAX_RUNS_IN_MEMORY && runs.len().is_power_of_two() {
            runs.retain(|_, core| Arc::strong_count(core) > 1);
        }
        runs.insert(core.id.clone(), core.clone());
        Run { engine: self.clone(), core }
    }
}
