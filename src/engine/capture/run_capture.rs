//! Converts a run's log to a scenario and the events expected from replaying that scenario.

use super::{steps::build_steps, stop_answers::convert_stop_answers_to_mocks};
use crate::{
    clock::ClockTime,
    engine::{Engine, EngineError, Event, RunStartData},
    project::Scenario,
};

/// A run, converted to an unnamed scenario.
pub struct RunCapture {
    pub scenario: Scenario,
    pub(super) started: RunStartData,
    pub(super) events: Vec<CapturedEvent>,
}

/// An event of the run, and its counterpart in a replay of the scenario.
pub(super) struct CapturedEvent {
    pub original: Event,
    pub replayed: Option<Event>,
    /// The index of the scenario step that contains the event.
    pub step_index: Option<usize>,
}

impl Engine {
    /// Converts run `id` to a scenario, without writing files. Once the scenario is saved, call
    /// [`Self::save_captured_answers`].
    pub async fn capture_run(&self, id: &str) -> Result<RunCapture, EngineError> {
        self.store().flush_writes().await?;
        let (state, log) = self.read_run(id).await?;
        let started_at = log.first().map(|first| first.at).unwrap_or_default();
        let log: Vec<_> = log.into_iter().map(|stored| stored.event).collect();
        let Some(Event::Started(started)) = log.first().cloned() else {
            return Err(EngineError::not_found("run", id));
        };
        // No answer can be replayed under `clock: now`.
        let clock =
            if started.clock == ClockTime::Now { ClockTime::At(started_at) } else { started.clock };
        let stop_on = state.run_config.scenario.stop_on.clone();
        let mut scenario =
            Scenario { name: None, clock: Some(clock), stop_on, ..started.scenario.clone() };
        let mut events = build_steps(&mut scenario, log, &state);
        convert_stop_answers_to_mocks(
            &mut scenario,
            &mut events,
            &state,
            &state.get_scenario_time(started_at),
        )?;
        Ok(RunCapture { scenario, started: *started, events })
    }
}
