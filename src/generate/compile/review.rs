//! Validates one draft and collects its errors.

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;

use super::{
    CompileInput, PredictionMismatch,
    coverage::CoverageChecker,
    draft::{CompileDraft, quote_source_line},
    prediction::PredictionSet,
    probe_runner::ProbeRunner,
    probes::{ProbeSequence, build_probes},
};
use crate::{generate::HandlerOutcome, tool::Tool, world::handler::Script};

/// The number of handler faults after which probing a tool stops, since each may be a timeout.
const MAX_FAULTS: usize = 3;

/// The validation results of a draft.
#[derive(Debug, Default, Serialize)]
pub struct DraftReview {
    /// Error messages by tool name.
    pub faults: IndexMap<String, Vec<String>>,
    /// Values in `external_systems` that the draft neither contains nor lists in `unused`.
    pub missing: Vec<String>,
    /// The prediction mismatches that the model has not justified.
    pub disagreements: Vec<PredictionMismatch>,
    #[serde(skip)]
    pub upheld: Vec<PredictionMismatch>,
    #[serde(skip)]
    pub unused_sentences: Vec<String>,
    #[serde(skip)]
    pub script: Script,
    #[serde(skip)]
    pub probes: Vec<ProbeSequence>,
    /// `(probe_call_count, pass_call_count)` by tool name. The latter counts calls of `pass()`.
    #[serde(skip)]
    pub calls: IndexMap<String, (usize, usize)>,
}

impl DraftReview {
    pub fn new(
        input: &CompileInput,
        tools: &[Arc<Tool>],
        draft: &CompileDraft,
        predictions: Option<&PredictionSet>,
    ) -> Self {
        let mut review = Self::default();
        review.assemble_script(input, tools, draft);
        let load_result = review.script.list_functions().map(drop);
        let load_result =
            load_result.map_err(|error| quote_source_line(&error.to_string(), &review.script));
        match load_result.and_then(|()| ProbeRunner::new(input, draft, review.script.clone())) {
            Ok(mut runner) => {
                review.probes = build_probes(draft, tools, &runner.store);
                review.run_probes(&mut runner, input.scenario.strict);
                predictions.inspect(|predictions| {
                    review.compare_predictions(predictions, &mut runner, draft)
                });
            }
            Err(problem) => {
                tools.iter().for_each(|tool| review.add_fault(&tool.name, problem.clone()))
            }
        }
        let coverage = CoverageChecker::new(input, draft);
        (review.missing, review.unused_sentences) =
            (coverage.find_missing_values(), coverage.find_unused_sentences());
        review
    }

    pub fn is_valid(&self) -> bool {
        self.faults.is_empty() && self.missing.is_empty() && self.disagreements.is_empty()
    }

    /// Returns the faults and prediction mismatches by tool name.
    pub fn list_failures(&self) -> IndexMap<String, Vec<String>> {
        let mut failures = self.faults.clone();
        for it in &self.disagreements {
            failures.entry(it.tool.clone()).or_default().push(it.to_string());
        }
        failures
    }

    /// Builds the script from the handlers that load, so that a syntax error fails only its tool.
    fn assemble_script(&mut self, input: &CompileInput, tools: &[Arc<Tool>], draft: &CompileDraft) {
        let has_only_handwritten_handler = |tool: &String| {
            !draft.handlers.contains_key(tool)
                && input
                    .list_handwritten_scripts()
                    .any(|script| script.find_handler(tool).is_some())
        };
        let names = || {
            tools.iter().map(|tool| &tool.name).filter(|name| !has_only_handwritten_handler(name))
        };
        for name in names() {
            draft.find_load_error(name).into_iter().for_each(|error| self.add_fault(name, error));
        }
        self.script = draft.build_script(names().filter(|name| !self.faults.contains_key(*name)));
    }

    fn run_probes(&mut self, runner: &mut ProbeRunner, strict: bool) {
        for probe in self.probes.clone() {
            if self.has_reached_fault_limit(&probe) {
                continue;
            }
            for (call, outcome) in probe.iter().zip(runner.run_probe(&probe)) {
                let (calls, passed) = self.calls.entry(call.tool.clone()).or_default();
                *calls += 1;
                *passed += usize::from(outcome == HandlerOutcome::Passed);
                let is_compiled = runner.script.find_handler(&call.tool).is_some();
                let problem = match outcome {
                    HandlerOutcome::Faulted(problem) if is_compiled => {
                        quote_source_line(&problem, &runner.script)
                    }
                    HandlerOutcome::Faulted(problem) => {
                        format!("the handler that people wrote: {problem}")
                    }
                    HandlerOutcome::Declined(_) if is_compiled && !strict => {
                        "the scenario is not strict, so make up what it leaves open".to_owned()
                    }
                    _ => continue,
                };
                self.add_fault(&call.tool, format!("with {}: {problem}", call.arguments));
            }
        }
    }

    fn compare_predictions(
        &mut self,
        predictions: &PredictionSet,
        runner: &mut ProbeRunner,
        draft: &CompileDraft,
    ) {
        let found = predictions.find_mismatches(|probe| {
            if self.has_reached_fault_limit(probe) { Vec::new() } else { runner.run_probe(probe) }
        });
        for mut disagreement in found {
            disagreement.upheld = draft.upheld.get(&disagreement.call).cloned();
            let is_upheld = disagreement.upheld.is_some();
            if is_upheld { &mut self.upheld } else { &mut self.disagreements }.push(disagreement);
        }
    }

    fn has_reached_fault_limit(&self, probe: &ProbeSequence) -> bool {
        let mut faults = probe.iter().filter_map(|call| self.faults.get(&call.tool));
        faults.any(|faults| faults.len() >= MAX_FAULTS)
    }

    fn add_fault(&mut self, tool: &str, problem: String) {
        self.faults.entry(tool.to_owned()).or_default().push(problem);
    }
}
