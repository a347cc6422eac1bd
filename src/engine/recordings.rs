//! Recording operations outside a call: clock lookup, mismatch checks and pruning.

use std::path::PathBuf;

use super::{Engine, EngineError, RunConfig};
use crate::{
    clock::{self, ClockTime},
    generate::{CallLog, PrunedRecording, RecordingMode, RecordingScope, ScenarioKey},
    json,
    model::ModelRole,
    project::Scenario,
    text::collapse_whitespace,
    tool::ToolEffect,
};

impl Engine {
    /// Deletes the recorded answers of the named scenarios that this engine's runs did not use.
    /// With `dry_run`, only lists those answers.
    pub fn prune_recordings<'a>(
        &self,
        scenario_names: impl Iterator<Item = &'a str>,
        dry_run: bool,
    ) -> Result<Vec<PrunedRecording>, EngineError> {
        Ok(self.0.generator.recordings.prune_unused_answers(
            scenario_names,
            self.model_registry().get_model_name(ModelRole::Mock),
            dry_run,
        )?)
    }

    /// Returns the recording's path and the changed input, if no recorded answer can match the
    /// scenario.
    pub fn find_recording_mismatch(
        &self,
        run_config: &RunConfig,
    ) -> Result<Option<(PathBuf, String)>, EngineError> {
        let mut run_config = run_config.clone();
        self.apply_compiled_files(&mut run_config)?;
        let scenario = &run_config.scenario;
        // Only a message that precedes every call has a known position in the recording.
        let first_step = scenario.steps.first().filter(|step| {
            scenario.messages.is_empty()
                && step.call.is_none()
                && step.clock.is_none()
                && step.advance.is_none()
        });
        let mut log = CallLog::new(None);
        first_step
            .and_then(|step| step.user.as_ref())
            .inspect(|text| log.push_user_message(text, None));
        let key =
            run_config.to_scenario_key(clock::format_rfc3339(&self.resolve_start_time(scenario)));
        Ok(self.0.generator.recordings.find_mismatch(get_scope(scenario), &key, &log.history)?)
    }

    /// Returns the clock stored in the recording of `scenario`. An unnamed run, such as a
    /// playground run, uses the recorded clock only in replay mode.
    pub(super) fn find_recorded_clock(&self, scenario: &Scenario) -> Option<ClockTime> {
        let recordings = &self.0.generator.recordings;
        let applies = scenario.name.is_some() || recordings.mode == RecordingMode::Replay;
        let key = applies.then(|| build_key(scenario, String::new()))?;
        recordings
            .find_clock(get_scope(scenario), &key)?
            .parse()
            .ok()
            .filter(|it| *it != ClockTime::Now)
    }
}

impl RunConfig {
    pub(super) fn to_scenario_key(&self, start_clock: String) -> ScenarioKey {
        let scenario = &self.scenario;
        let sets = || self.sets.iter().chain(self.step_sets.iter().flatten());
        let reads = self
            .tool_registry
            .tools
            .values()
            .filter(|it| it.get_declared_effect() == ToolEffect::Read);
        let scripts = reads.filter_map(|tool| {
            let mocks: Vec<_> = sets().filter_map(|it| it.set.tools.get(&tool.name)).collect();
            let handler =
                self.find_handler(&tool.name).map(|(_, handler)| handler.source().to_owned());
            (!mocks.is_empty() || handler.is_some()).then_some((&tool.name, mocks, handler))
        });
        let (scripts, mut key) = (scripts.collect::<Vec<_>>(), build_key(scenario, start_clock));
        if !scripts.is_empty() {
            key.scripted_reads = format!(
                "{:016x}",
                json::derive_seed(&(scripts, &scenario.row, &scenario.variables))
            );
        }
        if !scenario.records.is_empty() {
            key.records =
                format!("{:016x}", json::derive_seed(&(&scenario.records, &scenario.open_kinds)));
        }
        key
    }
}

fn get_scope(scenario: &Scenario) -> RecordingScope<'_> {
    RecordingScope { scenario_name: scenario.name.as_deref(), has_live_data: false }
}

fn build_key(scenario: &Scenario, clock: String) -> ScenarioKey {
    let (external_systems, strict, seed) =
        (collapse_whitespace(&scenario.external_systems), scenario.strict, scenario.seed);
    ScenarioKey { external_systems, strict, seed, clock, ..ScenarioKey::default() }
}
