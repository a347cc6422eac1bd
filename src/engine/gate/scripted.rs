//! Serves responses from mock sets and from reviewers, which share one format.

use serde::Serialize;
use serde_json::Value;

use super::{Gate, render_response, validate_reply, with_hidden_outputs};
use crate::{
    clock,
    engine::{AttachedMockSet, CaseRef, GateStage, Outcome, Source},
    json::{self, Object},
    project::Response,
    template,
};

/// The variables that are available to a response's templates.
#[derive(Serialize)]
struct TemplateContext<'a> {
    arguments: &'a Value,
    variables: &'a Object,
    row: &'a Object,
    now: String,
    today: jiff::civil::Date,
    /// The one-based ordinal of this call among the calls to the same tool.
    call: u64,
}

impl Gate<'_, '_> {
    /// Evaluates the current stage's mock sets (step-level or scenario-level). Skips the stage if
    /// no mock set answers the call.
    pub(super) fn try_mock_sets(&mut self) -> bool {
        let run_config = &self.state.run_config;
        let get_step_sets = || {
            self.state
                .step
                .and_then(|step| run_config.step_sets.get(step))
                .map_or(&[][..], Vec::as_slice)
        };
        let sets = if self.record.line == GateStage::StepMocks {
            get_step_sets()
        } else {
            &run_config.sets
        };
        let sets: Vec<_> = sets
            .iter()
            .filter(|attached| attached.set.tools.contains_key(&self.tool.name))
            .cloned()
            .collect();
        let answered = sets.iter().any(|attached| self.try_mock_set(attached));
        if !answered {
            self.skip_stage(if sets.is_empty() {
                "no mock set defines the tool"
            } else {
                "no case matches"
            });
        }
        answered
    }

    fn try_mock_set(&mut self, attached: &AttachedMockSet) -> bool {
        let (name, tool) = (attached.name(), &self.tool.name);
        let mocks = &attached.set.tools[tool];
        let draw = || {
            json::derive_seed(&(
                self.state.run_config.scenario.seed,
                name,
                tool,
                self.state.get_next_ordinal(tool),
            )) as f64
                / u64::MAX as f64
        };
        let (response, case_name) = if let Some(fault) =
            (!mocks.faults.is_empty()).then(|| mocks.select_fault(draw())).flatten()
        {
            (Some(&fault.respond), "fault".to_owned())
        } else if let Some(index) = mocks.find_matching_case(&self.record.arguments, &self.now) {
            let (case, case_ref) =
                (&mocks.cases[index], CaseRef { set: attached.id.clone(), index });
            let response = case.get_response(self.state.count_case_calls(tool, &case_ref));
            self.record.case = Some(case_ref);
            (response, case.get_display_name(index))
        } else {
            self.record.near_misses.extend(mocks.find_near_misses(
                name,
                &self.record.arguments,
                &self.now,
            ));
            (mocks.otherwise.0.as_ref(), "otherwise".to_owned())
        };
        response
            .map(|response| {
                self.serve_response(response, Source::MockSet, format!("{name}: {case_name}"))
            })
            .is_some()
    }

    pub(super) fn serve_response(&mut self, response: &Response, source: Source, author: String) {
        let scope = || {
            let (arguments, variables) = (&self.record.arguments, &self.state.variables);
            template::build_scope(&TemplateContext {
                arguments,
                variables,
                row: &self.state.run_config.scenario.row,
                now: clock::format_rfc3339(&self.now),
                today: self.now.date(),
                call: self.state.get_next_ordinal(&self.tool.name),
            })
        };
        let profile = self.state.run_config.snapshot.definitions.profiles.get(&self.tool.name);
        let reply = render_response(response, &self.tool, profile, &scope)
            .map_err(|error| error.to_string());
        let (call, now) = (self.record.answer.call, self.now.timestamp());
        let reply = reply.map(|reply| with_hidden_outputs(&self.tool, reply, call, now));
        match reply.and_then(|reply| validate_reply(&self.tool, &reply).map(|()| reply)) {
            Ok(reply) => {
                self.record.delay_ms = response.delay.as_millis() as u64;
                self.serve_authoritative_reply(Outcome::Mocked, source, Some(author), reply);
            }
            Err(error) => self.mark_call_unanswered(
                source,
                Some(author.clone()),
                format!("the response of {author} is invalid: {error}"),
            ),
        }
    }
}
