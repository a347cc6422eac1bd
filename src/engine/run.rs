//! The `Run` handle, and the methods that append events to its log.

use std::{
    borrow::Borrow,
    ops::DerefMut,
    sync::{Arc, OnceLock, Weak},
};

use jiff::ZonedDateTime;
use tokio::sync::{Mutex, MutexGuard, watch};

use super::{
    Engine, EngineError, Event, Grading, Trace, Verdict, call_lock::CallQueue, retry::DetachedCall,
    state::State, turn_locks::TurnLocks,
};
use crate::{
    clock::ClockTime,
    json,
    model::BudgetScope,
    project::ValidationError,
    store::{Commit, IndexUpdate, LogEntry, StoreError},
    tool::Tool,
};

/// One execution of a scenario, with its own records and trace. Clones refer to the same run.
#[derive(Clone)]
pub struct Run {
    pub(super) engine: Engine,
    pub(super) core: Arc<RunCore>,
}

pub(super) struct RunCore {
    pub id: Arc<str>,
    /// The run's state. This lock is never held across a model request or a live call.
    pub state: Mutex<State>,
    pub calls: CallQueue,
    pub detached_calls: parking_lot::Mutex<Vec<DetachedCall>>,
    pub turn_locks: TurnLocks,
    /// The budget for the run's model requests, set while a job with a request or token limit
    /// executes the run.
    pub budget_scope: parking_lot::Mutex<Weak<BudgetScope>>,
    last_event: watch::Sender<u64>,
    /// The first commit error of the run's events. If set, the state must be rebuilt from the log.
    pub poison_error: Arc<OnceLock<StoreError>>,
}

impl RunCore {
    pub fn new(id: Arc<str>, state: State) -> Self {
        let last_event = watch::Sender::new(state.seq);
        Self {
            id,
            state: Mutex::new(state),
            calls: CallQueue::default(),
            detached_calls: Default::default(),
            turn_locks: TurnLocks::default(),
            budget_scope: Default::default(),
            last_event,
            poison_error: Arc::default(),
        }
    }

    pub fn is_poisoned(&self) -> bool {
        self.poison_error.get().is_some()
    }
}

impl Run {
    pub fn id(&self) -> &str {
        &self.core.id
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// Locks the run's state. Tool calls block until the guard is dropped.
    pub async fn lock_state(&self) -> MutexGuard<'_, State> {
        self.core.state.lock().await
    }

    /// Returns the current time on the scenario's clock.
    pub async fn get_scenario_time(&self) -> ZonedDateTime {
        self.lock_state().await.get_scenario_time(self.engine.clock_and_ids().now())
    }

    /// Returns a receiver of the last queued `seq`. `Store::flush_writes` waits until that event is
    /// readable.
    pub fn watch_events(&self) -> watch::Receiver<u64> {
        self.core.last_event.subscribe()
    }

    pub async fn trace(&self) -> Result<Trace, EngineError> {
        self.engine.read_trace(self.id()).await
    }

    /// Appends `event`, and returns once the event is committed.
    pub async fn record_event(&self, event: Event) -> Result<(), EngineError> {
        self.commit_event(self.lock_open_state().await?, event).await
    }

    /// Appends `event`, and releases the `state` lock before awaiting the commit.
    pub(crate) async fn commit_event(
        &self,
        mut state: impl DerefMut<Target = State>,
        event: Event,
    ) -> Result<(), EngineError> {
        let commit = self.append_event(&mut state, event);
        drop(state);
        Ok(commit.await?)
    }

    /// Starts the step with index `step`, which sets the clock, mock sets and allowed tools.
    pub async fn begin_step(&self, step: usize) -> Result<(), EngineError> {
        let mut state = self.require_open_run(self.lock_calls(None).await)?;
        let Some(definition) = state.run_config.scenario.steps.get(step) else {
            return Err(EngineError::not_found("step", &step.to_string()));
        };
        let mut clock = definition.clock.unwrap_or(state.clock);
        if let Some(period) = definition.advance {
            let system_now =
                self.engine.clock_and_ids().now().to_zoned_datetime(state.time_zone.clone());
            let to_overflow_error =
                |error| ValidationError::new(format!("/steps/{step}/advance"), error);
            clock = ClockTime::At(
                clock
                    .resolve_time(&system_now)
                    .checked_add(period.0)
                    .map_err(to_overflow_error)?
                    .timestamp(),
            );
        }
        let edit = definition.has_edit().then(|| super::RunEdit::from(definition));
        let edited = edit.map(|it| {
            it.into_event(&state.run_config, &state.run_config.snapshot.definitions.agents)
        });
        let edited =
            edited.transpose().map_err(|it| it.with_pointer_prefix(&format!("/steps/{step}")))?;
        let commit = self.append_events(
            &mut state,
            [Event::StepBegan { step, clock }].into_iter().chain(edited),
        );
        drop(state);
        Ok(commit.await?)
    }

    /// Attaches a newly started run to its caller's distributed trace.
    pub async fn set_trace_parent(
        &self,
        parent: Option<super::TraceParent>,
    ) -> Result<(), EngineError> {
        match parent {
            Some(parent) => self.record_event(Event::Traced { parent }).await,
            None => Ok(()),
        }
    }

    /// Adds the agent-supplied `tools` that are new to the run or have changed.
    pub async fn add_tools(&self, tools: Vec<Tool>) -> Result<(), EngineError> {
        let state = self.lock_open_state().await?;
        let tools: Vec<_> =
            tools.into_iter().filter(|tool| state.accepts_agent_tool(tool)).map(Arc::new).collect();
        if tools.is_empty() {
            return Ok(());
        }
        self.commit_event(state, Event::ToolsAdded { tools }).await
    }

    /// Ends the run. A run with an unanswered call never passes, regardless of `verdict`.
    pub async fn end_run(
        &self,
        verdict: Verdict,
        reason: Option<String>,
    ) -> Result<Verdict, EngineError> {
        self.end_run_with_grading(verdict, reason, Grading::default()).await
    }

    /// Like [`Self::end_run`], and also records `grading`.
    pub async fn end_run_with_grading(
        &self,
        verdict: Verdict,
        reason: Option<String>,
        grading: Grading,
    ) -> Result<Verdict, EngineError> {
        let mut state = self.require_open_run(self.lock_calls(None).await)?;
        let unanswered = state.unanswered.clone().filter(|_| verdict < Verdict::NotGraded);
        let (verdict, reason) =
            unanswered.map_or((verdict, reason), |cause| (Verdict::NotGraded, Some(cause)));
        let graded = (grading != Grading::default()).then_some(Event::Graded(grading));
        let commit = self.append_events(
            &mut state,
            graded.into_iter().chain([Event::Ended { verdict, reason }]),
        );
        drop(state);
        commit.await?;
        Ok(verdict)
    }

    /// Locks the run's state. Fails if the run has ended.
    pub(crate) async fn lock_open_state(&self) -> Result<MutexGuard<'_, State>, EngineError> {
        self.require_open_run(self.lock_state().await)
    }

    pub(super) fn require_open_run<S: DerefMut<Target = State>>(
        &self,
        state: S,
    ) -> Result<S, EngineError> {
        match state.ended {
            Some(_) => Err(EngineError::Conflict(format!("run {} has ended", self.id()))),
            None => Ok(state),
        }
    }

    /// Applies `event` to `state` and queues the write. Release the state lock before awaiting the
    /// commit, so that other calls can share the transaction.
    pub(crate) fn append_event(&self, state: &mut State, event: impl Borrow<Event>) -> Commit {
        self.append_events(state, [event])
    }

    /// Like [`Self::append_event`], but commits `events` atomically.
    pub(crate) fn append_events(
        &self,
        state: &mut State,
        events: impl IntoIterator<Item = impl Borrow<Event>>,
    ) -> Commit {
        let mut entry = |event: &Event| {
            let index = build_index_update(state, event);
            self.apply_event(state, event, index)
        };
        let entries = events.into_iter().map(|event| entry(event.borrow())).collect();
        self.enqueue_entries(entries, state.seq)
    }

    pub(super) fn append_event_with_index(
        &self,
        state: &mut State,
        event: Event,
        index: Option<IndexUpdate>,
    ) -> Commit {
        let entry = self.apply_event(state, &event, index);
        self.enqueue_entries(vec![entry], state.seq)
    }

    fn apply_event(
        &self,
        state: &mut State,
        event: &Event,
        index: Option<IndexUpdate>,
    ) -> LogEntry {
        let body = json::to_string(event);
        state.apply_event(event);
        LogEntry {
            run: self.core.id.clone(),
            seq: state.seq,
            at: self.engine.clock_and_ids().now(),
            calls: state.calls,
            verdict: state.get_verdict().map(Verdict::as_str),
            body,
            index,
            poison_error: self.core.poison_error.clone(),
        }
    }

    fn enqueue_entries(&self, entries: Vec<LogEntry>, last: u64) -> Commit {
        let commit = self.engine.store().append_entries(entries);
        let watch = &self.core.last_event;
        watch.send_if_modified(|seq| {
            *seq = last;
            // A `watch` notification acquires eight locks even if there are no receivers.
            watch.receiver_count() > 0
        });
        self.engine.0.observer.as_ref().inspect(|observer| observer.on_event_appended(self, last));
        commit
    }

    /// Reloads the run from its log if an event failed to commit, so that a long-lived handle,
    /// such as an MCP session's, recovers from a transient store error.
    pub(super) async fn reload_if_poisoned(&self) -> Result<Option<Run>, EngineError> {
        if !self.core.is_poisoned() {
            return Ok(None);
        }
        Box::pin(self.engine.open_run(self.id())).await.map(Some)
    }

    /// Makes the store reject every later event of this run.
    pub(super) fn poison_run(&self) {
        self.core.poison_error.set(StoreError::Interrupted).ok();
        self.core.last_event.send_modify(|_| {});
    }
}

fn build_index_update(state: &State, event: &Event) -> Option<IndexUpdate> {
    match event {
        Event::Started(started) => Some(IndexUpdate::Run {
            name: started.scenario.name.clone(),
            snapshot_hash: started.snapshot.clone(),
            snapshot: state.run_config.snapshot.json.clone(),
        }),
        Event::Stopped { stop, .. } => Some(IndexUpdate::Stop {
            id: stop.id.clone(),
            deadline: stop.deadline,
            body: json::to_string(stop),
        }),
        Event::Answered(record) => {
            record.answer.stop.clone().map(|id| IndexUpdate::StopApplied { id })
        }
        Event::Sending { .. } => Some(IndexUpdate::LiveCall),
        Event::Ended { .. } if !state.stopped.is_empty() => Some(IndexUpdate::StopsClosed),
        _ => None,
    }
}
