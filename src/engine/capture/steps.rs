//! Converts a run's messages, manual calls and edits to steps.

use std::{collections::HashSet, sync::Arc};

use super::run_capture::CapturedEvent;
use crate::{
    clock::ClockTime,
    engine::{CallRecord, Event, Outcome, State, client_call::is_execution_of},
    json,
    project::{Agent, MockSet, NameOr, Scenario, Step, ToolCall},
};

#[derive(Default)]
struct StepBuilder {
    steps: Vec<Step>,
    /// The number of the original scenario's steps that began.
    begun_count: usize,
    /// Whether the run contains a call or message that is not in the original scenario.
    has_diverged: bool,
    /// Whether a call or a message has occurred in the last step.
    is_step_used: bool,
    is_call_pending: bool,
    is_message_pending: bool,
    /// Whether the next `Edited` event is the edit that the last step declares.
    is_edit_pending: bool,
    /// Whether an agent turn is open. Its calls are attributed to the agent, even over MCP or HTTP.
    is_agent_turn: bool,
    agent_call_keys: HashSet<String>,
    client_calls: Vec<CallRecord>,
    agent: Option<Arc<Agent>>,
}

/// Replaces `scenario.steps` with steps built from `log`. `state` is the run's final state.
pub(super) fn build_steps(
    scenario: &mut Scenario,
    log: Vec<Event>,
    state: &State,
) -> Vec<CapturedEvent> {
    let agents = &state.run_config.snapshot.definitions.agents;
    let agent = Agent::resolve_choice(scenario.agent.as_ref(), agents).ok();
    let (mut builder, mut events) = (StepBuilder { agent, ..StepBuilder::default() }, Vec::new());
    let waiting: HashSet<_> = state
        .stopped
        .iter()
        .filter(|(_, it)| it.record.answer.outcome == Outcome::Waiting)
        .map(|(number, _)| *number)
        .collect();
    for original in log {
        let mut replayed = Some(original.clone());
        match &mut replayed {
            Some(Event::StepBegan { step, clock }) => {
                builder.begin_step(scenario.steps.get(*step).cloned().unwrap_or_default());
                builder.begun_count = *step + 1;
                *clock = scenario.clock.filter(|_| *clock == ClockTime::Now).unwrap_or(*clock);
            }
            Some(Event::UserSaid { brief: Some(_), .. }) if state.played => {}
            Some(Event::UserSaid { text, brief }) => {
                *brief = None;
                builder.add_message(text);
            }
            Some(Event::Edited { external_systems, agent, .. }) => {
                if !builder.add_edit(scenario, external_systems.clone(), agent.clone()) {
                    replayed = None;
                }
            }
            Some(Event::Answered(record)) => builder.add_call(record),
            Some(Event::Stopped { record, .. }) if waiting.contains(&record.answer.call) => {
                builder.add_call(record);
            }
            Some(Event::AgentSaid(turn)) => {
                builder.agent_call_keys.extend(turn.calls.iter().map(|call| call.key.clone()));
            }
            Some(Event::TurnBegan { .. }) => builder.is_agent_turn = true,
            Some(Event::TurnEnded(_) | Event::Forked { .. }) => builder.is_agent_turn = false,
            Some(Event::ToolsAdded { tools }) if !state.played => {
                scenario.tools.extend(tools.iter().map(json::to_value));
            }
            _ => {}
        }
        let step_index = builder.steps.len().checked_sub(1);
        events.push(CapturedEvent { original, replayed, step_index });
    }
    if !builder.has_diverged {
        builder.steps.extend(scenario.steps.iter().skip(builder.begun_count).cloned());
    } else if !state.played {
        scenario.simulated_user = None;
    }
    scenario.steps = builder.steps;
    events
}

impl StepBuilder {
    fn begin_step(&mut self, step: Step) {
        (self.is_call_pending, self.is_message_pending) =
            (step.call.is_some(), step.user.is_some());
        (self.is_agent_turn, self.is_step_used) = (step.user.is_some(), false);
        self.is_edit_pending = step.has_edit();
        self.steps.push(step);
    }

    /// Returns the last step if `is_step_used` is false. Otherwise appends and returns a step with
    /// the same `mocks` and `allow_tools`.
    fn open_step(&mut self) -> Option<&mut Step> {
        if self.is_step_used || self.steps.is_empty() {
            let mut step = Step::default();
            if let Some(last) = self.steps.last_mut() {
                step.mocks = last.mocks.iter().map(to_optional_mock_set).collect();
                step.allow_tools.clone_from(&last.allow_tools);
                if self.is_message_pending {
                    (step.user, step.expect) = (last.user.take(), std::mem::take(&mut last.expect));
                }
            }
            self.steps.push(step);
            self.is_step_used = false;
        }
        self.steps.last_mut()
    }

    fn add_message(&mut self, text: &str) {
        let is_pending = std::mem::take(&mut self.is_message_pending);
        let step = if is_pending { self.steps.last_mut() } else { self.open_step() };
        let previous = step.and_then(|step| step.user.replace(text.to_owned()));
        self.has_diverged |= previous.as_deref() != Some(text);
        self.is_step_used = true;
    }

    fn add_call(&mut self, record: &CallRecord) {
        let call =
            Some(ToolCall { tool: record.tool.clone(), arguments: record.arguments.clone() });
        let executed = self.client_calls.iter().position(|it| is_execution_of(record, it));
        let is_from_agent = executed.map(|index| self.client_calls.remove(index)).is_some()
            || self.is_agent_turn
            || record.key.as_ref().is_some_and(|key| self.agent_call_keys.contains(key));
        if record.answer.outcome == Outcome::Client {
            self.client_calls.push(record.clone());
        }
        if self.is_call_pending && self.steps.last().is_some_and(|step| step.call == call) {
            self.is_call_pending = false;
        } else if record.answer.outcome == Outcome::Invalid || record.invented_tool {
            // The call had no effect, and a scenario could not reference its tool.
            return;
        } else if !is_from_agent {
            if let Some(step) = self.open_step() {
                step.call = call;
            }
            (self.has_diverged, self.is_call_pending) = (true, false);
        }
        self.is_step_used = true;
    }

    /// Adds an edit to the current step. If the edit precedes every call and message, applies the
    /// edit to `scenario` instead and returns false.
    fn add_edit(
        &mut self,
        scenario: &mut Scenario,
        text: Option<String>,
        agent: Option<Arc<Agent>>,
    ) -> bool {
        let previous = self.agent.clone();
        self.agent = agent.clone().or(previous.clone());
        let agent = agent.filter(|agent| Some(agent) != previous.as_ref());
        if std::mem::take(&mut self.is_edit_pending) || text.is_none() && agent.is_none() {
            return true;
        }
        let is_initial = self.steps.len() <= 1
            && !self.is_step_used
            && self.steps.iter().all(|step| !step.has_edit());
        if is_initial {
            scenario.agent = agent.map(to_reference).or(scenario.agent.take());
            if let Some(text) = text.filter(|text| *text != scenario.external_systems) {
                (scenario.external_systems, scenario.compiled_handlers) =
                    (text, Default::default());
            }
        } else if let Some(step) = self.open_step() {
            step.external_systems = text.or(step.external_systems.take());
            let strip_prompt = |agent: &Agent| Agent { prompt: None, ..agent.clone() };
            match agent {
                Some(agent)
                    if agent.prompt.is_some()
                        && previous.as_deref().map(strip_prompt) == Some(strip_prompt(&agent)) =>
                {
                    step.prompt.clone_from(&agent.prompt);
                }
                Some(agent) => (step.agent, step.prompt) = (Some(to_reference(agent)), None),
                None => {}
            }
        }
        !is_initial
    }
}

/// Returns a name reference for a command or URL `agent`, which must be defined under `agents/`.
/// Returns any other `agent` inline.
fn to_reference(agent: Arc<Agent>) -> NameOr<Arc<Agent>> {
    let name = agent.name.clone().filter(|_| agent.has_external_keys());
    name.map_or(NameOr::Inline(agent), NameOr::Name)
}

fn to_optional_mock_set(set: &NameOr<Arc<MockSet>>) -> NameOr<Arc<MockSet>> {
    match set {
        NameOr::Inline(set) => {
            NameOr::Inline(Arc::new(MockSet { optional: true, ..(**set).clone() }))
        }
        named => named.clone(),
    }
}
