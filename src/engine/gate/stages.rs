//! Evaluates the stages of the gate in order.

use std::{sync::Arc, time::Instant};

use jiff::ZonedDateTime;
use serde_json::Value;

use super::{CLOCK_TOOL, Route};
use crate::{
    engine::{
        Answer, Call, CallRecord, EngineError, GateStage, Outcome, Run, SkippedStage, Source, Stop,
        StopDecision, call_lock::CallLock,
    },
    generate::MAX_BATCH_SIZE,
    project::{Action, ToolCall},
    tool::Tool,
};

/// The resolver for one call. The first stage that applies sets `record.answer`.
pub(in crate::engine) struct Gate<'a, 'r> {
    pub(super) run: &'r Run,
    pub(super) state: &'a mut CallLock<'r>,
    pub(super) tool: Arc<Tool>,
    pub(super) now: ZonedDateTime,
    pub(super) record: CallRecord,
    next_calls: &'a [ToolCall],
    improvise: bool,
    /// Whether the call was stopped for review and no reviewer approved the call.
    unreviewed: bool,
    started: Instant,
}

impl<'a, 'r> Gate<'a, 'r> {
    pub fn new(run: &'r Run, state: &'a mut CallLock<'r>, call: &'a Call) -> Self {
        let answer = Answer {
            outcome: Outcome::Waiting,
            source: Source::Stop,
            is_error: false,
            status: 202,
            result: Value::Null,
            call: state.calls + 1,
            decided_by: None,
            reason: None,
            stop: None,
            note: None,
        };
        let record = CallRecord {
            tool: call.tool.clone(),
            arguments: call.arguments.clone(),
            answer,
            key: call.key.clone(),
            invented_tool: call.unoffered
                || call.improvise && state.run_config.tool_registry.get(&call.tool).is_none(),
            proxied: call.proxied,
            traceparent: call.traceparent,
            line: GateStage::Rules,
            passed: Vec::new(),
            case: None,
            near_misses: Vec::new(),
            hidden: Default::default(),
            masked: None,
            effects: Default::default(),
            generation: Default::default(),
            delay_ms: 0,
            duration_us: 0,
        };
        Self {
            improvise: call.improvise,
            next_calls: &call.next_calls,
            ..Self::from_record(run, state, record)
        }
    }

    /// Creates a gate from an existing `record`, for example to resume a stopped call.
    pub fn from_record(run: &'r Run, state: &'a mut CallLock<'r>, record: CallRecord) -> Self {
        let tool = state.run_config.tool_registry.get_or_placeholder(&record.tool);
        let now = state.get_scenario_time(run.engine.clock_and_ids().now());
        Self {
            run,
            state,
            tool,
            now,
            record,
            next_calls: &[],
            improvise: true,
            unreviewed: false,
            started: Instant::now(),
        }
    }

    /// Resolves the call. Returns the call record, and a `Stop` if a stop rule matches.
    pub async fn resolve_answer(mut self) -> Result<(CallRecord, Option<Stop>), EngineError> {
        if let Some(rejection) = self.find_rule_violation(self.improvise) {
            self.reject_call(rejection);
        } else if self.is_built_in(CLOCK_TOOL) {
            self.serve_current_time();
        } else {
            self.skip_stage("all validation rules pass");
            if let Some(stop) = self.create_stop() {
                return Ok((self.finish_record(), Some(stop)));
            }
            self.skip_stage("no stop rule matches");
            self.run_stages_after_stops().await?;
        }
        Ok((self.finish_record(), None))
    }

    /// Applies `decision` to a stopped call, and returns the call's record.
    pub async fn apply_decision(
        mut self,
        decision: &StopDecision,
    ) -> Result<CallRecord, EngineError> {
        self.record.answer.reason = None;
        self.unreviewed = decision.by.is_none();
        match &decision.response {
            Some(response) => {
                let source = if decision.by.is_some() { Source::Person } else { Source::Stop };
                self.serve_response(response, source, decision.format_author());
            }
            None => {
                self.skip_stage(format!("{} delegated to the engine", decision.format_author()));
                self.run_stages_after_stops().await?;
            }
        }
        Ok(self.finish_record())
    }

    async fn run_stages_after_stops(&mut self) -> Result<(), EngineError> {
        // Each call advances one stage: the step's mock sets, then the scenario's.
        if self.try_mock_sets() || self.try_mock_sets() {
            return Ok(());
        }
        let route = Route::for_tool(&self.state.run_config, &self.tool, self.state.get_bindings());
        while self.record.line < route.line {
            self.skip_stage("this stage has no entry for the tool");
        }
        match route.action {
            Action::Client if self.record.proxied => self.delegate_to_client(),
            Action::Generate | Action::Client => Box::pin(self.generate_answer()).await,
            Action::Live if self.unreviewed || self.record.invented_tool => {
                Box::pin(self.generate_answer()).await
            }
            Action::Live => Box::pin(self.execute_live_call()).await?,
            Action::Succeed => self.serve_simulated_success(route.reason),
            Action::Block => self.block_call(route.reason),
        }
        Ok(())
    }

    /// Returns the subsequent calls that can share this call's model request, up to the first call
    /// that fails `is_answered_by_model`.
    pub(super) fn list_batchable_calls(&mut self) -> Vec<ToolCall> {
        let waiting = self.state.list_queued_calls(MAX_BATCH_SIZE);
        let next = self.next_calls.iter().map(|call| Arc::new(Call::from(call.clone())));
        let calls = next.chain(waiting).take(MAX_BATCH_SIZE - 1);
        let calls =
            calls.take_while(|call| Gate::new(self.run, self.state, call).is_answered_by_model());
        calls
            .map(|call| ToolCall { tool: call.tool.clone(), arguments: call.arguments.clone() })
            .collect()
    }

    fn is_answered_by_model(&self) -> bool {
        let (run_config, name) = (&self.state.run_config, &self.tool.name);
        let step_sets = self.state.step.and_then(|step| run_config.step_sets.get(step));
        let mut sets = run_config.sets.iter().chain(step_sets.into_iter().flatten());
        self.find_rule_violation(self.improvise).is_none()
            && !run_config.tool_registry.built_in.contains_key(name)
            && run_config
                .scenario
                .stop_on
                .find_matching_rule(name, &self.record.arguments, &self.now)
                .is_none()
            && sets.all(|attached| !attached.set.tools.contains_key(name))
            && run_config.find_handler(name).is_none()
            && Route::for_tool(run_config, &self.tool, self.state.get_bindings()).action
                == Action::Generate
    }

    fn create_stop(&mut self) -> Option<Stop> {
        let rule = self.state.run_config.scenario.stop_on.find_matching_rule(
            &self.tool.name,
            &self.record.arguments,
            &self.now,
        )?;
        let stop = Stop::new(self.run, self.state, &self.tool, &self.record, rule);
        (self.record.answer.stop, self.record.answer.reason) =
            (Some(stop.id.clone()), Some(stop.reason.clone()));
        Some(stop)
    }

    /// Records `reason` for skipping the current stage, and advances to the next stage.
    pub(super) fn skip_stage(&mut self, reason: impl Into<std::borrow::Cow<'static, str>>) {
        let line = self.record.line;
        self.record.passed.push(SkippedStage { line, why: reason.into() });
        self.record.line = match line {
            GateStage::Rules => GateStage::Stops,
            GateStage::Stops => GateStage::StepMocks,
            GateStage::StepMocks => GateStage::ScenarioMocks,
            GateStage::ScenarioMocks => GateStage::AllowLive,
            GateStage::AllowLive => GateStage::Policy,
            GateStage::Policy | GateStage::Default => GateStage::Default,
        };
    }

    pub(super) fn is_built_in(&self, name: &str) -> bool {
        self.tool.name == name && self.state.run_config.tool_registry.built_in.contains_key(name)
    }

    fn finish_record(mut self) -> CallRecord {
        self.record.duration_us = self.started.elapsed().as_micros() as u64;
        self.record
    }
}
