//! Detects vacuous passes: runs whose expectations were met only because nothing was exercised.

use super::{HarnessError, unused_mocks::find_unused_mock};
use crate::{
    agent::external::describe_bypass,
    engine::{Event, NotGradedCause, RunConfig, Trace},
    project::{Expectation, ExpectationCheck, Scenario},
};

/// The `reason` of a passing run that had a conversation and no expectation.
pub const NOTHING_CHECKED: &str =
    "nothing was checked: the scenario has user messages and no `expect`";

const NOT_CONNECTED: &str = "no request from the agent reached the run, so its tool calls may have \
    bypassed the mocks; if the agent connects only to call a tool, set `must_connect: false`";

/// Returns a harness error if `trace` has no failed expectation but its pass would be vacuous.
pub fn find_vacuous_pass(trace: &Trace, run_config: &RunConfig) -> Option<HarnessError> {
    let with_cause = |cause| move |reason: String| HarnessError::new(cause, reason);
    find_unknown_name(trace, run_config)
        .map(with_cause(NotGradedCause::Input))
        .or_else(|| {
            is_agent_disconnected(trace, run_config)
                .then(|| HarnessError::new(NotGradedCause::Provider, NOT_CONNECTED))
        })
        .or_else(|| find_unused_mock(trace, run_config).map(with_cause(NotGradedCause::UnusedMock)))
}

/// Describes what a passing verdict does not cover.
pub fn describe_pass_limits(run_config: &RunConfig) -> Option<String> {
    let scenario = &run_config.scenario;
    let has_user =
        scenario.simulated_user.is_some() || scenario.steps.iter().any(|step| step.user.is_some());
    // A table row's checks are defined in the table's other columns, not in `scenario`.
    let has_checks = list_expectations(scenario).next().is_some()
        || has_tool_restrictions(scenario)
        || !scenario.row.is_empty();
    let unchecked = (has_user && !has_checks).then(|| NOTHING_CHECKED.to_owned());
    let limits: Vec<_> = unchecked.into_iter().chain(describe_bypass(run_config)).collect();
    (!limits.is_empty()).then(|| limits.join("; "))
}

/// Returns an error message if a check references an unknown tool or argument, which would never
/// match a call. Called after the run ends, since agent-defined tools are unknown at run start.
fn find_unknown_name(trace: &Trace, run_config: &RunConfig) -> Option<String> {
    let is_known = |name: &String| {
        run_config.tool_registry.tools.is_empty()
            || run_config.tool_registry.get(name).is_some()
            || run_config.snapshot.definitions.policy.tools.contains_key(name)
            || run_config.scenario.allow_live.contains(name)
    };
    let mut limited =
        list_checks(&run_config.scenario).filter_map(ExpectationCheck::get_limited_tool);
    if let Some(name) = limited.find(|name| !is_known(name)) {
        return Some(format!(
            "an expectation names the tool `{name}`, which neither the project nor the agent defines"
        ));
    }
    let has_agent_tools =
        trace.events.iter().any(|stored| matches!(stored.event, Event::ToolsAdded { .. }));
    has_agent_tools
        .then(|| run_config.validate_scenario(true).err())?
        .map(|error| error.to_string())
}

/// Whether the pass depends on the absence of calls from an agent that never contacted the run.
fn is_agent_disconnected(trace: &Trace, run_config: &RunConfig) -> bool {
    let has_event =
        |predicate: fn(&Event) -> bool| trace.events.iter().any(|stored| predicate(&stored.event));
    let limits_calls = has_tool_restrictions(&run_config.scenario)
        || list_checks(&run_config.scenario).any(|check| check.get_limited_tool().is_some());
    limits_calls
        && run_config
            .get_agent()
            .is_ok_and(|agent| agent.is_external() && agent.must_connect.is_none())
        && has_event(|event| matches!(event, Event::TurnBegan { .. }))
        && !has_event(|event| matches!(event, Event::AgentConnected))
}

fn has_tool_restrictions(scenario: &Scenario) -> bool {
    scenario.steps.iter().any(|step| step.allow_tools.is_some())
}

fn list_expectations(scenario: &Scenario) -> impl Iterator<Item = &Expectation> {
    scenario.steps.iter().flat_map(|step| &step.expect).chain(&scenario.expect)
}

fn list_checks(scenario: &Scenario) -> impl Iterator<Item = &ExpectationCheck> {
    list_expectations(scenario).filter_map(Expectation::as_check)
}
