//! Serves generated answers and simulated successes.

use std::{ops::ControlFlow, sync::Arc};

use serde_json::json;

use super::{APPROVAL_TOOL, Gate};
use crate::{
    engine::{Event, Outcome, Source},
    generate::{
        AnswerGenerator, AnswerProvenance, AnswerRequests, CallContext, GeneratedAnswer,
        GenerationOutcome, ModelReply, SummaryRequest, simulate_success,
    },
    json,
    model::{Model, ModelCapability, ModelRequestError, TracedModelClient},
    project::ToolCall,
    text::truncate_middle,
    tool::ToolEffect,
    world::Reply,
};

/// The maximum size in bytes of a prompt message in a trace. The truncated text duplicates earlier
/// calls.
const MAX_TRACED_PROMPT_BYTES: usize = 32 << 10;

/// The failure of a model request.
enum GenerationError {
    Cancelled,
    Failed(String),
}

impl<E: std::error::Error> From<E> for GenerationError {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

impl<'r> Gate<'_, 'r> {
    pub(super) async fn generate_answer(&mut self) {
        if self.try_handler().await {
            return;
        }
        let scenario = &self.state.run_config.scenario;
        // Without `external_systems`, nothing can specify a denial, so the request is approved.
        if self.is_built_in(APPROVAL_TOOL)
            && (!scenario.has_external_systems() || scenario.generate == Some(false))
        {
            let approval = Reply { status: 200, result: json!({"approved": true}) };
            return self.serve_reply(Outcome::Mocked, Source::BuiltIn, None, approval);
        }
        if self.replay_traffic() {
            return;
        }
        let (generator, entry_count) =
            (self.get_generator(), self.state.call_log.text.entry_count());
        let mut reply = self.take_prefetched_reply();
        let generated = match self.with_context(|call| generator.look_up_answer(call)) {
            ControlFlow::Break(generated) => generated,
            ControlFlow::Continue(model) => match self.query_model(&*model, &mut reply).await {
                Ok(generated) => generated,
                Err(GenerationError::Cancelled) => return self.cancel_call(),
                Err(GenerationError::Failed(reason)) => {
                    GenerationOutcome::from_error(Some(model.name().into()), reason)
                }
            },
        };
        // The remaining prefetched replies are valid only if this call was served its batch reply.
        let is_consistent =
            generated.answer.as_ref().ok().zip(reply).is_some_and(|(answer, reply)| {
                answer.reply.result == reply.result
                    || reply.status >= 400 && answer.reply.is_error()
            });
        self.state.prefetched.log_entry_count =
            if is_consistent { entry_count + 1 } else { u64::MAX };
        self.serve_generated(generated);
    }

    pub(super) fn serve_simulated_success(&mut self, reason: &str) {
        let answer = self.with_context(simulate_success);
        self.record.answer.reason = Some(reason.to_owned());
        self.serve_answer(Outcome::Simulated, Source::Policy, None, answer);
    }

    fn get_generator(&self) -> &'r AnswerGenerator {
        &self.run.engine.0.generator
    }

    fn with_context<T>(&self, work: impl FnOnce(CallContext) -> T) -> T {
        let run = self.state.to_run_context(self.now.clone());
        work(CallContext::new(&run, &self.tool, &self.record.arguments))
    }

    fn take_prefetched_reply(&mut self) -> Option<ModelReply> {
        let is_current =
            self.state.prefetched.log_entry_count == self.state.call_log.text.entry_count();
        let (call, reply) = self.state.prefetched.replies.pop_front().filter(|_| is_current)?;
        let is_same = call.tool == self.record.tool
            && json::is_equal(&call.arguments, &self.record.arguments);
        is_same.then_some(reply)
    }

    /// Records `reply`. If no reply was prefetched, first requests one from `model`.
    async fn query_model(
        &mut self,
        model: &dyn Model,
        reply: &mut Option<ModelReply>,
    ) -> Result<GenerationOutcome, GenerationError> {
        let (generator, mut _request_locks) = (self.get_generator(), Vec::new());
        if reply.is_none() && model.ability() != ModelCapability::Samples {
            self.log_pending_calls(&[]);
            let lock = self.with_context(|call| generator.lock_request(call));
            _request_locks =
                self.state.run_cancellable_future(lock).await.ok_or(GenerationError::Cancelled)?;
            // A concurrent run may have recorded the answer since the first lookup.
            if let ControlFlow::Break(generated) =
                self.with_context(|call| generator.look_up_answer(call))
            {
                return Ok(generated);
            }
        }
        let position = self.with_context(|call| call.get_position());
        let reply = match reply {
            Some(reply) => reply.clone(),
            None => reply.insert(self.request_replies(model).await?).clone(),
        };
        Ok(self.with_context(|call| generator.commit_reply(call, &position, model, reply)))
    }

    /// Returns the model's reply to this call, and prefetches the replies to subsequent calls.
    async fn request_replies(&mut self, model: &dyn Model) -> Result<ModelReply, GenerationError> {
        let mut next_calls = Vec::new();
        if model.ability() == ModelCapability::Interprets {
            self.summarize_log(model).await?;
            next_calls = self.list_batchable_calls();
        }
        if !next_calls.is_empty() {
            self.log_pending_calls(&next_calls);
        }
        let mut replies = self.send_requests(model, &next_calls, next_calls.len() + 1).await?;
        if replies.is_empty() {
            // The model failed to answer the batch. Only requests for tools that declare
            // `effect: read` are safe to send concurrently.
            let is_read = |name: &str| {
                self.state.run_config.tool_registry.get_or_placeholder(name).get_declared_effect()
                    == ToolEffect::Read
            };
            let reads =
                next_calls.iter().take_while(|it| is_read(&self.tool.name) && is_read(&it.tool));
            next_calls.truncate(reads.count());
            replies = self.send_requests(model, &next_calls, 1).await?;
        }
        let mut replies = replies.into_iter();
        let current = replies.next().ok_or_else(|| {
            GenerationError::Failed(format!("model `{}` returned no reply", model.name()))
        })?;
        self.state.prefetched.replies = next_calls.into_iter().zip(replies).collect();
        Ok(current)
    }

    async fn send_requests(
        &mut self,
        model: &dyn Model,
        next_calls: &[ToolCall],
        batch_size: usize,
    ) -> Result<Vec<ModelReply>, GenerationError> {
        let prompts = self.run.engine.project().prompts.clone();
        let requests = self.with_context(|call| {
            let get_tool = |call: &ToolCall| {
                self.state.run_config.tool_registry.get_or_placeholder(&call.tool)
            };
            let tools: Vec<Arc<_>> = next_calls.iter().map(get_tool).collect();
            let others = tools.iter().zip(next_calls);
            let others =
                others.map(|(tool, other)| CallContext::new(call.run, tool, &other.arguments));
            let calls: Vec<_> = [call].into_iter().chain(others).collect();
            let reads = self.get_generator().find_other_reads(call.run, model)?;
            let batches = calls.chunks(batch_size);
            Ok::<_, GenerationError>(AnswerRequests::build(
                call.run,
                batches,
                &reads,
                model.ability(),
                &prompts,
            )?)
        })?;
        let request = requests.send(model, &prompts, &mut self.record.generation.requests);
        let replies = self.state.run_cancellable_future(request).await;
        for message in self.record.generation.requests.iter_mut().flat_map(|it| &mut it.prompt) {
            message.content =
                truncate_middle(&message.content, MAX_TRACED_PROMPT_BYTES).into_owned();
        }
        match replies.ok_or(GenerationError::Cancelled)? {
            Err(ModelRequestError::Invalid { .. }) if batch_size > 1 => Ok(Vec::new()),
            replies => Ok(replies?),
        }
    }

    async fn summarize_log(&mut self, model: &dyn Model) -> Result<(), GenerationError> {
        let prompts = &self.run.engine.project().prompts;
        while let Some(request) =
            self.with_context(|call| SummaryRequest::build(call.run, prompts))?
        {
            let (last_entry, attempts) = (request.last_entry, &mut self.record.generation.requests);
            let summary = self.state.run_cancellable_future(request.send(TracedModelClient {
                model,
                prompts,
                attempts,
            }));
            let summary = summary.await.ok_or(GenerationError::Cancelled)??;
            // This commit is not awaited: the call's commit is ordered after it, and propagates any
            // failure.
            drop(self.run.append_event(self.state, Event::Summarized { last_entry, summary }));
        }
        Ok(())
    }

    fn log_pending_calls(&mut self, next_calls: &[ToolCall]) {
        let current =
            ToolCall { tool: self.tool.name.clone(), arguments: self.record.arguments.clone() };
        let calls = [current].into_iter().chain(next_calls.iter().cloned()).collect();
        drop(self.run.append_event(self.state, Event::Pending { calls }));
    }

    fn cancel_call(&mut self) {
        self.record.answer.source = Source::Model;
        self.record.answer.set_cancelled("the turn was cancelled before the model answered");
    }

    fn serve_generated(
        &mut self,
        GenerationOutcome { answer, provenance, generation }: GenerationOutcome,
    ) {
        let requests = std::mem::replace(&mut self.record.generation, generation).requests;
        let profile = self.state.run_config.snapshot.definitions.profiles.get(&self.tool.name);
        self.record.generation.profile = profile.map(|profile| profile.format_label());
        self.record.generation.requests = requests;
        let (source, model) = match provenance {
            AnswerProvenance::World => (Source::World, None),
            AnswerProvenance::Recording(model) => (Source::Recording, Some(model)),
            AnswerProvenance::Model(model) => (Source::Model, model),
        };
        self.serve_answer(Outcome::Mocked, source, model, answer);
    }

    fn serve_answer(
        &mut self,
        outcome: Outcome,
        source: Source,
        decided_by: Option<String>,
        answer: Result<GeneratedAnswer, String>,
    ) {
        match answer {
            Ok(GeneratedAnswer { reply, effects, origins, left_out }) => {
                self.record.effects = effects;
                if outcome == Outcome::Mocked {
                    let generation = &mut self.record.generation;
                    (generation.origins, generation.left_out) = (origins, left_out);
                }
                self.serve_reply(outcome, source, decided_by, reply);
            }
            Err(reason) => self.mark_call_unanswered(source, decided_by, reason),
        }
    }
}
