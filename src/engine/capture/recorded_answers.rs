//! Copies a run's generated answers to the recording of the scenario that was saved from it.
//!
//! Answers given at stops become mocks, which changes the recording keys, so the log is replayed
//! under both the original and the saved scenario.

use serde_json::{Value, json};

use super::RunCapture;
use crate::{
    engine::{
        CallRecord, Engine, EngineError, Event, Outcome, RunConfig, RunStartData, Source, State,
    },
    generate::{CallContext, ModelReply, RecordedAnswer},
    json,
    model::ModelCapability,
    project::Scenario,
    world::{ChangeType, Reply, Transaction},
};

impl Engine {
    /// Records the generated answers of `capture` under `scenario_name`. Answers after a live call
    /// are written to the state directory, as in any run.
    pub fn save_captured_answers(
        &self,
        capture: RunCapture,
        scenario_name: &str,
    ) -> Result<(), EngineError> {
        let RunCapture { scenario, started, events } = capture;
        let mut original = self.build_initial_state(&started)?;
        let scenario = Scenario { name: Some(scenario_name.to_owned()), ..scenario };
        let (clock, time_zone) = self.resolve_clock(&scenario);
        let run_config = RunConfig::new(scenario, original.run_config.snapshot.clone())?;
        let mut replay = State::new(run_config, &RunStartData { clock, time_zone, ..started });
        for event in events {
            match event.replayed {
                Some(Event::Answered(record)) => {
                    self.replay_call(&original, &mut replay, record)?
                }
                Some(replayed) => replay.apply_event(&replayed),
                None => {}
            }
            original.apply_event(&event.original);
        }
        Ok(())
    }

    fn replay_call(
        &self,
        original: &State,
        replay: &mut State,
        mut record: Box<CallRecord>,
    ) -> Result<(), EngineError> {
        let tool = replay.run_config.tool_registry.get_or_placeholder(&record.tool);
        if record.answer.source == Source::MockSet {
            let bound_call = replay.build_bound_call(&tool, &record.arguments);
            record.effects = Transaction::new(&replay.record_store)
                .apply_authoritative_reply(bound_call, &record.to_reply());
        }
        let is_generated = record.answer.outcome == Outcome::Mocked
            && matches!(record.answer.source, Source::Model | Source::Recording);
        if !is_generated {
            replay.apply_event(&Event::Answered(record));
            return Ok(());
        }
        let now = replay.get_scenario_time(self.clock_and_ids().now());
        let position =
            CallContext::new(&replay.to_run_context(now.clone()), &tool, &record.arguments)
                .get_position();
        let answer = RecordedAnswer {
            call: position.call.clone(),
            driven: false,
            ..self.find_served_answer(original, &record)?
        };
        replay.apply_event(&Event::Answered(record));
        let run = replay.to_run_context(now);
        let next_hash = Some(run.log.history.hash()).filter(|hash| *hash != position.history_hash);
        let is_duplicate = |it: RecordedAnswer| {
            (it.model == answer.model && it.reply == answer.reply).then_some(())
        };
        let recordings = &self.0.generator.recordings;
        recordings.record_answer(
            (run.scope, &run.log.history),
            &position,
            (&answer, next_hash),
            is_duplicate,
        )?;
        Ok(())
    }

    /// Returns the recorded answer for `record`. If the recording is missing, replaced or pruned,
    /// rebuilds the answer from `record`.
    fn find_served_answer(
        &self,
        state: &State,
        record: &CallRecord,
    ) -> Result<RecordedAnswer, EngineError> {
        let run = state.to_run_context(state.get_scenario_time(self.clock_and_ids().now()));
        let tool = state.run_config.tool_registry.get_or_placeholder(&record.tool);
        let position = CallContext::new(&run, &tool, &record.arguments).get_position();
        let (model, served) =
            (record.answer.decided_by.clone().unwrap_or_default(), record.to_reply());
        let select = |answer: RecordedAnswer| {
            let is_same = match served.is_error() {
                true => answer.reply.status == served.status,
                false => answer.reply.status < 400 && answer.reply.result == served.result,
            };
            (is_same && answer.model == model).then_some(answer)
        };
        let found = self.0.generator.recordings.find_answer(run.scope, &position, select)?;
        Ok(found.map(|(answer, _)| answer).unwrap_or_else(|| RecordedAnswer {
            call: position.call,
            reply: rebuild_reply(record),
            model,
            // Only a reply with `ModelCapability::Interprets` is served verbatim.
            ability: ModelCapability::Interprets,
            driven: false,
            migrated: false,
        }))
    }
}

fn rebuild_reply(record: &CallRecord) -> ModelReply {
    let (Reply { status, result }, effects) = (record.to_reply(), &record.effects);
    let mut changes = if effects.changes_reported { json!({}) } else { Value::Null };
    for change in effects.changes.iter().filter(|_| effects.changes_reported) {
        changes[change.kind.to_string()][&change.id] = match change.how {
            ChangeType::Removed => Value::Null,
            ChangeType::Written | ChangeType::Replaced => change.fields.clone().into(),
            _ => continue,
        };
    }
    let reply = ModelReply {
        status,
        changes,
        mutated: effects.mutated,
        varies: effects.varies,
        ..ModelReply::default()
    };
    if status < 400 {
        return ModelReply { result, left_out: record.generation.left_out.clone(), ..reply };
    }
    let messages = [&result["error"]["message"], &result["message"], &result["error"]];
    ModelReply {
        error: json::to_text(messages.into_iter().find(|it| it.is_string()).unwrap_or(&result)),
        ..reply
    }
}
