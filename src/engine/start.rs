//! Starts runs.

use std::sync::Arc;

use indexmap::IndexMap;

use super::{
    Engine, EngineError, Event, Run, RunConfig, RunStartData, Snapshot, run::RunCore, state::State,
};
use crate::{
    clock::{ClockTime, IanaTimeZone},
    model::ModelRole,
    project::Scenario,
};

/// Options for starting a run.
#[derive(Debug, Clone, Default)]
pub struct StartOptions {
    /// The snapshot to use, such as a queued job's. Defaults to the project's current snapshot.
    pub snapshot: Option<Arc<Snapshot>>,
    /// Whether the agent will supply tools, so that the scenario may reference undefined tool
    /// names.
    pub more_tools: bool,
    /// The run id, which must be unused. Defaults to a random id.
    pub id: Option<String>,
}

impl Engine {
    pub async fn start(&self, scenario: Scenario) -> Result<Run, EngineError> {
        self.start_run_with_options(scenario, StartOptions::default()).await
    }

    pub async fn start_run_with_options(
        &self,
        mut scenario: Scenario,
        options: StartOptions,
    ) -> Result<Run, EngineError> {
        scenario.no_live |= self.0.no_live;
        let mut run_config =
            RunConfig::new(scenario, options.snapshot.unwrap_or_else(|| self.snapshot()))?;
        run_config.validate_scenario(options.more_tools)?;
        self.apply_compiled_files(&mut run_config)?;
        let (clock, time_zone) = self.resolve_clock(&run_config.scenario);
        let started = RunStartData {
            scenario: run_config.scenario.clone(),
            snapshot: run_config.snapshot.hash.clone(),
            clock,
            time_zone,
            models: self.list_model_names(),
            call_log_bytes: self.project().config.call_log_bytes,
        };
        let id = options.id.unwrap_or_else(|| self.clock_and_ids().new_id());
        let run = self.register_run(RunCore::new(id.into(), State::new(run_config, &started)));
        run.record_event(Event::Started(started.into())).await?;
        Ok(run)
    }

    /// Returns the clock and time zone, in order of precedence from `scenario`, the project or the
    /// recording. The default is 00:00 UTC on the current date.
    pub(super) fn resolve_clock(&self, scenario: &Scenario) -> (ClockTime, IanaTimeZone) {
        let config = &self.project().config;
        let zone = scenario.time_zone.as_ref().or(config.time_zone.as_ref());
        let zone = zone.cloned().unwrap_or_default();
        let system_now = self.clock_and_ids().now().to_zoned_datetime(zone.0.clone());
        let clock = scenario.clock.or(config.clock).or_else(|| self.find_recorded_clock(scenario));
        (clock.unwrap_or(ClockTime::Day(system_now.date())), zone)
    }

    pub(super) fn list_model_names(&self) -> IndexMap<String, String> {
        let to_entry = |role: ModelRole| {
            Some((role.as_str().to_owned(), self.model_registry().get_model_name(role)?.to_owned()))
        };
        ModelRole::ALL.into_iter().filter_map(to_entry).collect()
    }
}
