//! The `Engine` handle, and the state that its runs share.

use std::{
    collections::HashMap,
    sync::{Arc, Once},
};

use parking_lot::{Mutex, RwLock};

use super::{
    ClockAndIds, EngineError, EventObserver, OnStop, Snapshot, StopSettings, live::ConnectionPool,
    run::RunCore, stops::WebhookNotifier,
};
use crate::{
    generate::AnswerGenerator,
    in_flight::InFlightMap,
    model::ModelRegistry,
    project::Project,
    store::{Store, StoreError},
};

/// Answers tool calls for one project. Clones share the same state.
#[derive(Clone)]
pub struct Engine(pub(super) Arc<EngineInner>);

pub(super) struct EngineInner {
    pub store: Store,
    pub generator: AnswerGenerator,
    pub clock_and_ids: Arc<dyn ClockAndIds>,
    pub stop_watcher: Once,
    /// Per-stop locks, keyed by stop id. A polling task holds the lock while applying the stop's
    /// decision.
    pub stop_claims: InFlightMap<String, tokio::sync::Mutex<()>>,
    pub stops: StopSettings,
    pub webhook_notifier: WebhookNotifier,
    pub no_live: bool,
    pub compiles: super::compile::CompileCache,
    connections: ConnectionPool,
    pub observer: Option<Arc<dyn EventObserver>>,
    current: RwLock<(Arc<Project>, Arc<Snapshot>)>,
    /// The snapshot last read from the store, cached because all runs of a job share one snapshot.
    cached_snapshot: Mutex<Option<Arc<Snapshot>>>,
    pub runs: Mutex<HashMap<Arc<str>, Arc<RunCore>>>,
    /// Serialises reloads from the log, so that each run has at most one in-memory instance.
    pub reload_lock: tokio::sync::Mutex<()>,
}

impl Engine {
    pub(super) fn new(
        project: Project,
        store: Store,
        generator: AnswerGenerator,
        no_live: bool,
        stops: StopSettings,
        clock_and_ids: Arc<dyn ClockAndIds>,
        observer: Option<Arc<dyn EventObserver>>,
    ) -> Self {
        let connections =
            ConnectionPool::new(&project.root, generator.models.environment().clone());
        let current = RwLock::new(pair_project_with_snapshot(project));
        let (runs, reload_lock) = Default::default();
        Self(Arc::new(EngineInner {
            store,
            generator,
            clock_and_ids,
            stop_watcher: Once::new(),
            stop_claims: InFlightMap::new(),
            stops,
            webhook_notifier: WebhookNotifier::default(),
            observer,
            compiles: Default::default(),
            no_live,
            connections,
            current,
            cached_snapshot: Mutex::default(),
            runs,
            reload_lock,
        }))
    }

    /// Returns the most recently loaded project.
    pub fn project(&self) -> Arc<Project> {
        self.0.current.read().0.clone()
    }

    /// Returns the snapshot that a new run would use.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.0.current.read().1.clone()
    }

    /// Returns the snapshot with `hash`, as stored for an earlier run or job.
    pub fn load_snapshot(&self, hash: &str) -> Result<Arc<Snapshot>, EngineError> {
        let cached = [Some(self.snapshot()), self.0.cached_snapshot.lock().clone()];
        if let Some(snapshot) = cached.into_iter().flatten().find(|snapshot| snapshot.hash == hash)
        {
            return Ok(snapshot);
        }
        let definitions =
            serde_json::from_str(&self.store().read_snapshot(hash)?).map_err(StoreError::from)?;
        let snapshot = Arc::new(Snapshot { hash: hash.to_owned(), ..Snapshot::new(definitions) });
        Ok(self.0.cached_snapshot.lock().insert(snapshot).clone())
    }

    /// Reloads the project if its files have changed. Existing runs keep their snapshots.
    pub fn reload_project(&self) -> Result<(), EngineError> {
        if let Some(project) = self.project().reload()? {
            *self.0.current.write() = pair_project_with_snapshot(project);
        }
        Ok(())
    }

    pub fn model_registry(&self) -> &ModelRegistry {
        &self.0.generator.models
    }

    /// Returns the connection pool for live tools.
    pub fn connections(&self) -> &ConnectionPool {
        &self.0.connections
    }

    /// Whether live calls are disabled for every run of this engine.
    pub fn is_live_disabled(&self) -> bool {
        self.0.no_live
    }

    pub fn store(&self) -> &Store {
        &self.0.store
    }

    pub fn clock_and_ids(&self) -> &dyn ClockAndIds {
        &*self.0.clock_and_ids
    }

    pub fn on_stop(&self) -> OnStop {
        self.0.stops.on_stop
    }
}

fn pair_project_with_snapshot(project: Project) -> (Arc<Project>, Arc<Snapshot>) {
    let snapshot = Arc::new(Snapshot::new(project.definitions.clone()));
    (Arc::new(project), snapshot)
}
