//! Runs probe calls through a draft's handlers.

use std::collections::HashMap;

use super::{CompileInput, CompiledScenario, draft::CompileDraft, probes::ProbeSequence};
use crate::{
    generate::{HandlerOutcome, ToolHandler},
    project::ToolCall,
    world::{
        RecordStore,
        handler::{ArgumentCounter, Handler, HandlerInvocation, Script},
    },
};

/// Runs a script against the scenario's initial records.
pub struct ProbeRunner<'a> {
    input: &'a CompileInput<'a>,
    pub script: Script,
    pub store: RecordStore,
}

impl<'a> ProbeRunner<'a> {
    /// Creates a runner. Fails if a date placeholder in the records is invalid.
    pub fn new(
        input: &'a CompileInput<'a>,
        draft: &CompileDraft,
        script: Script,
    ) -> Result<Self, String> {
        let mut scenario = input.scenario.clone();
        for records in [&draft.records, &draft.samples] {
            let (records, open_kinds) = (records.clone(), draft.open_kinds.clone());
            let compiled = CompiledScenario { records, open_kinds, handlers: Script::default() };
            compiled.resolve_dates(&input.now)?.merge_into_scenario(&mut scenario);
        }
        Ok(Self { input, script, store: scenario.build_record_store() })
    }

    /// Returns the outcome of each call in `probe`, stopping after the first unanswered one.
    pub fn run_probe(&mut self, probe: &ProbeSequence) -> Vec<HandlerOutcome> {
        let mut counts: HashMap<&str, (u64, ArgumentCounter)> = HashMap::new();
        let (mut modified_store, mut outcomes) = (None, Vec::new());
        for call in probe {
            let (calls, counter) = counts.entry(&call.tool).or_default();
            *calls += 1;
            let outcome = self.run_call(call, *calls, modified_store.as_mut(), counter);
            counter.record_call(&call.arguments);
            outcomes.push(outcome);
            let Some(HandlerOutcome::Answered(_, changes)) = outcomes.last() else { break };
            for change in changes {
                modified_store.get_or_insert_with(|| self.store.clone()).apply_change(change);
            }
        }
        outcomes
    }

    fn run_call(
        &mut self,
        call: &ToolCall,
        ordinal: u64,
        modified_store: Option<&mut RecordStore>,
        counter: &mut ArgumentCounter,
    ) -> HandlerOutcome {
        let CompileInput { scenario, definitions, tools, now, .. } = self.input;
        let Some((handler, tool)) = self.find_handler(&call.tool).zip(tools.get(&call.tool)) else {
            return HandlerOutcome::Passed;
        };
        let invocation = HandlerInvocation {
            tool: call.tool.clone(),
            arguments: call.arguments.clone(),
            ordinal,
            now: now.clone(),
            seed: scenario.seed,
            variables: scenario.variables.clone(),
        };
        let profile = definitions.profiles.get(&call.tool);
        let store = modified_store.unwrap_or(&mut self.store);
        ToolHandler { handler: &handler, tool, profile }.call(invocation, store, counter)
    }

    fn find_handler(&self, tool: &str) -> Option<Handler> {
        let mut scripts = [&self.script].into_iter().chain(self.input.list_handwritten_scripts());
        scripts.find_map(|script| script.find_handler(tool))
    }
}
