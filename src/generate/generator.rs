//! Looks up a call's answer in the run state and recordings, and records new model replies.

use std::{ops::ControlFlow, sync::Arc};

use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{
    AnswerProvenance, CallContext, GeneratedAnswer, GenerationOutcome, GenerationTrace,
    RecordedAnswer, RecordingMode, RecordingStore, RunContext, ValueOrigin,
    answer::build_answer,
    log::RunHistory,
    recordings::RecordingPosition,
    reply::{ModelReply, ReplyRejection},
};
use crate::{
    file::FileError,
    in_flight::InFlightMap,
    json,
    model::{DEFAULT_MODEL, Model, ModelCapability, ModelError, ModelRegistry, ModelRole},
    tool::Tool,
    world::{AnswerEffects, BoundCall, Reply},
};

/// Generates the answers to calls that no script, policy or person answers.
pub struct AnswerGenerator {
    pub models: ModelRegistry,
    pub recordings: RecordingStore,
    request_locks: InFlightMap<u64, Mutex<()>>,
}

#[derive(Debug, thiserror::Error)]
enum LookupError {
    #[error("{0}")]
    Unanswerable(String),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl AnswerGenerator {
    pub fn new(models: ModelRegistry, recordings: RecordingStore) -> Self {
        Self { models, recordings, request_locks: InFlightMap::new() }
    }

    /// Returns `Break` with an answer or an error, or `Continue` with the model that must generate
    /// the answer to `call`.
    pub fn look_up_answer(
        &self,
        call: CallContext,
    ) -> ControlFlow<GenerationOutcome, Arc<dyn Model>> {
        self.find_answer(call).unwrap_or_else(|error| {
            ControlFlow::Break(GenerationOutcome::from_error(None, error.to_string()))
        })
    }

    fn find_answer(
        &self,
        call: CallContext,
    ) -> Result<ControlFlow<GenerationOutcome, Arc<dyn Model>>, LookupError> {
        let (run, position) = (call.run, call.get_position());
        if let Some(generated) = find_answer_in_state(call, true) {
            return Ok(ControlFlow::Break(generated));
        }
        let mut problem = None;
        let serve = |answer| self.serve_recorded_answer(call, answer, &mut problem);
        if let Some((mut generated, path)) =
            self.recordings.find_answer(run.scope, &position, serve)?
        {
            generated.generation.recording = Some(path.display().to_string());
            return Ok(ControlFlow::Break(generated));
        }
        let is_replay = self.recordings.mode == RecordingMode::Replay;
        if (is_replay || self.models.get_capable_model(ModelRole::Mock).is_err())
            && let Some(generated) = find_answer_in_state(call, false)
        {
            return Ok(ControlFlow::Break(generated));
        }
        if !is_replay {
            return self.select_model(run).map(ControlFlow::Continue);
        }
        let miss = match problem {
            _ if run.has_real_time_clock => {
                "answers are not recorded under `clock: now`".to_owned()
            }
            Some(problem) => format!(
                "the recorded answer no longer matches the schema of `{}`: {problem}",
                call.bound_call.tool.name
            ),
            None => self.recordings.explain_miss(run.scope, &position, &run.log.history)?,
        };
        Err(LookupError::Unanswerable(format!("{miss}; run without --replay to record it")))
    }

    /// Acquires a lock that serialises identical requests, and requests in the same context of the
    /// same scenario, so that the later prompt includes the earlier answer.
    pub fn lock_request(
        &self,
        call: CallContext,
    ) -> impl Future<Output = Vec<OwnedMutexGuard<()>>> + use<> {
        let (scope, position) = (call.run.scope, call.get_position());
        let context = scope.scenario_name.map(|_| (position.context_id(), &call.run.scenario.row));
        let context_key = context.map(|context| json::derive_seed(&(scope, context)));
        let keys =
            context_key.into_iter().chain([json::derive_seed(&(scope, position.answer_key()))]);
        let locks: Vec<_> = keys.map(|key| self.request_locks.get_or_create_value(key)).collect();
        async {
            let mut guards = Vec::new();
            for lock in locks {
                guards.push(lock.lock_owned().await);
            }
            guards
        }
    }

    /// Returns the reads recorded by other runs of the scenario. A new answer must be consistent
    /// with these reads.
    pub fn find_other_reads(
        &self,
        run: &RunContext,
        model: &dyn Model,
    ) -> Result<Vec<(RecordedAnswer, bool)>, FileError> {
        if model.ability() != ModelCapability::Interprets {
            return Ok(Vec::new());
        }
        let mut reads =
            self.recordings.find_reads_of_other_runs(run.scope, run.inputs.root_id, run.log)?;
        reads.retain(|(read, _)| {
            read.model == model.name() && run.tools.contains_key(&read.call.tool)
        });
        Ok(reads)
    }

    /// Records a model's reply at `position` and returns its answer. If another process has already
    /// recorded an answer at `position`, returns that answer instead.
    pub fn commit_reply(
        &self,
        call: CallContext,
        position: &RecordingPosition,
        model: &dyn Model,
        mut reply: ModelReply,
    ) -> GenerationOutcome {
        let (run, name, ability) = (call.run, model.name().to_owned(), model.ability());
        let answer = build_answer(call, ability, &mut reply);
        let served = answer.as_ref().ok().filter(|_| reply.mutated || position.call.repeat);
        let next_hash = served.map(|answer| {
            RunHistory::compute_next_hash(
                position.history_hash,
                &position.call.to_step(answer.reply.status, &answer.reply.result),
            )
        });
        let is_invalid = matches!(answer, Err(ReplyRejection::Invalid(_)));
        let generated =
            GenerationOutcome::new(answer, AnswerProvenance::Model(Some(name.clone())), &reply.why);
        if is_invalid || run.has_real_time_clock {
            return generated;
        }
        let (call_key, driven) =
            (position.call.clone(), run.is_driven && run.scope.scenario_name.is_some());
        let recorded =
            RecordedAnswer { call: call_key, reply, model: name, ability, driven, migrated: false };
        let serve = |existing: RecordedAnswer| {
            (existing.model == recorded.model)
                .then(|| self.serve_recorded_answer(call, existing, &mut None))?
        };
        let history = (run.scope, &run.log.history);
        match self.recordings.record_answer(history, position, (&recorded, next_hash), serve) {
            Ok((existing, path)) => {
                let mut generated = existing.unwrap_or(generated);
                generated.generation.recording = Some(path.display().to_string());
                generated
            }
            Err(error) => GenerationOutcome::from_error(Some(recorded.model), error.to_string()),
        }
    }

    /// Builds an answer from a recording. Returns `None` if `model` is not the configured model or
    /// the reply is invalid. An invalid reply also sets `problem`.
    fn serve_recorded_answer(
        &self,
        call: CallContext,
        RecordedAnswer { mut reply, model, ability, .. }: RecordedAnswer,
        problem: &mut Option<String>,
    ) -> Option<GenerationOutcome> {
        let is_capable = ability == ModelCapability::Interprets;
        let is_allowed = match self.models.get_model_name(ModelRole::Mock) {
            _ if call.run.has_real_time_clock => false,
            _ if self.recordings.mode == RecordingMode::Replay => true,
            Some(named) => named == model,
            None => is_capable || model == DEFAULT_MODEL && !requires_capable_model(call.run),
        };
        if !is_allowed {
            return None;
        }
        // Validate leniently, so that a field added by a profile rebuild does not invalidate the
        // recording.
        let profile = call.get_profile().filter(|_| call.bound_call.tool.schema_is_observed);
        let lenient = profile.map(|profile| Tool {
            response_schema: profile.build_lenient_response_schema(),
            ..call.bound_call.tool.clone()
        });
        let bound_call =
            BoundCall { tool: lenient.as_ref().unwrap_or(call.bound_call.tool), ..call.bound_call };
        let answer = build_answer(CallContext { bound_call, ..call }, ability, &mut reply);
        // If a model is available, regenerate an answer that was recorded without `changes`.
        let lacks_changes = is_capable
            && reply.mutated
            && reply.changes.is_null()
            && call.run.inputs.needs_changes
            && self.recordings.mode != RecordingMode::Replay
            && self.models.get_model_name(ModelRole::Mock).is_some();
        *problem = match &answer {
            Err(rejection @ ReplyRejection::Invalid(_)) => Some(rejection.to_string()),
            _ if lacks_changes => None,
            _ => {
                return Some(GenerationOutcome::new(
                    answer,
                    AnswerProvenance::Recording(model),
                    &reply.why,
                ));
            }
        };
        None
    }

    fn select_model(&self, run: &RunContext) -> Result<Arc<dyn Model>, LookupError> {
        let named = self.models.get_model_name(ModelRole::Mock);
        let model = self.models.get_model(named.unwrap_or(DEFAULT_MODEL))?;
        let problem = match (named, model.ability()) {
            _ if !requires_capable_model(run) => return Ok(model),
            (None, _) => {
                "no model is configured, and the embedded model cannot follow `external_systems`"
            }
            (_, ModelCapability::Samples) => "the model `none` would ignore `external_systems`",
            _ => return Ok(model),
        };
        Err(LookupError::Unanswerable(format!(
            "{problem}: pass `--model openai/NAME`, or `--model ollama/NAME`, which requires \
             no API key; `--model local` forces the embedded model"
        )))
    }
}

fn requires_capable_model(run: &RunContext) -> bool {
    run.scenario.has_external_systems() || run.scenario.strict
}

/// Answers a repeated read from the call log, or a read by id from the records. If `is_exact` is
/// true, uses only the call log and the declared records. Otherwise also uses inferred bindings, as
/// required for a model that cannot read the call log.
fn find_answer_in_state(call: CallContext, is_exact: bool) -> Option<GenerationOutcome> {
    let CallContext { bound_call, run } = call;
    let (key, previous) = run.log.look_up_call(bound_call.tool, bound_call.arguments);
    let reusable = previous.filter(|previous| {
        let is_current =
            !is_exact && !run.scenario.has_external_systems() || previous.epoch == run.log.epoch();
        is_current && !previous.varies && previous.store_version == run.store.version()
    });
    let read_from_store = || {
        let missing = bound_call
            .list_addressed_keys()
            .pop()
            .filter(|_| run.store.is_known_missing(bound_call));
        if let Some(missing) = missing {
            return Some(call.build_error(404, &format!("{missing} was not found")));
        }
        let success = previous.map(|it| &it.reply).filter(|reply| !reply.is_error());
        let result = run.store.build_read_result(bound_call, success.map(|reply| &reply.result))?;
        Some(Reply { status: bound_call.tool.get_success_status(), result })
    };
    let is_declared = || {
        !run.log.has_unreported_changes()
            && bound_call.list_kinds().all(|kind| run.store.is_complete(&kind))
    };
    let reply = match reusable {
        Some(previous) => previous.reply.clone(),
        None if run.scenario.has_external_systems() || key.repeat || is_exact && !is_declared() => {
            return None;
        }
        None => read_from_store()?,
    };
    let leaves = json::collect_leaves(&reply.result).into_iter();
    let origins = leaves.map(|(pointer, _)| (pointer, ValueOrigin::World)).collect();
    let answer =
        GeneratedAnswer { reply, effects: AnswerEffects::default(), origins, left_out: Vec::new() };
    Some(GenerationOutcome {
        answer: Ok(answer),
        provenance: AnswerProvenance::World,
        generation: GenerationTrace::default(),
    })
}
