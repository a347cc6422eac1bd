//! Resolves the argument-independent part of each tool's route through the gate.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    engine::{APPROVAL_TOOL, AttachedMockSet, GateStage, Route, RunConfig},
    project::Action,
    tool::Tool,
};

/// The mock sets, action and gate stage that resolve one tool's calls.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ToolRoute {
    pub tool: String,
    pub needs_approval: bool,
    /// Whether a stop rule applies to some or all of the tool's calls.
    pub stops: bool,
    /// The mock sets that contain the tool, in the order they are tried.
    pub mock_sets: Vec<MockSetUsage>,
    /// The action for a call that no mock set answers. Null if every call is resolved earlier.
    pub action: Option<Action>,
    /// The last gate stage that a call can reach.
    pub line: GateStage,
    pub why: String,
}

/// A mock set on a tool's route.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct MockSetUsage {
    pub name: String,
    /// The 1-based step number. Null if the set is attached to the whole scenario.
    pub step: Option<usize>,
    /// Whether the set has a catch-all case or an `otherwise` response.
    pub answers_all: bool,
}

/// Returns the route of each tool in `run_config`, except the built-in clock, which always runs.
pub fn resolve_routes(run_config: &RunConfig) -> Vec<ToolRoute> {
    run_config
        .tool_registry
        .list_advertised_tools()
        .map(|tool| resolve_route(run_config, tool))
        .collect()
}

fn resolve_route(run_config: &RunConfig, tool: &Tool) -> ToolRoute {
    let uses = |sets: &[AttachedMockSet], step| -> Vec<MockSetUsage> {
        let with_tool = |attached: &AttachedMockSet| {
            let answers_all = attached.set.tools.get(&tool.name)?.is_exhaustive();
            Some(MockSetUsage { name: attached.name().to_owned(), step, answers_all })
        };
        sets.iter().filter_map(with_tool).collect()
    };
    let of_steps =
        run_config.step_sets.iter().zip(1..).flat_map(|(sets, step)| uses(sets, Some(step)));
    let mock_sets: Vec<_> = of_steps.chain(uses(&run_config.sets, None)).collect();
    let (action, line, reason) = match find_terminal_stage(run_config, tool, &mock_sets) {
        Some((line, reason)) => (None, line, reason),
        None => {
            let route =
                Route::for_tool(run_config, tool, run_config.tool_registry.proposed_bindings());
            (Some(route.action), route.line, route.reason)
        }
    };
    ToolRoute {
        tool: tool.name.clone(),
        needs_approval: !tool.approvers.is_empty(),
        stops: run_config.scenario.stop_on.0.iter().any(|rule| rule.matches_tool(&tool.name)),
        mock_sets,
        action,
        line,
        why: reason.to_owned(),
    }
}

/// Returns the gate stage that resolves every call of `tool` and the reason, if such a stage
/// exists.
fn find_terminal_stage(
    run_config: &RunConfig,
    tool: &Tool,
    sets: &[MockSetUsage],
) -> Option<(GateStage, &'static str)> {
    let answers_all = |step| sets.iter().any(|set| set.step == step && set.answers_all);
    let allows = |tools: &Vec<String>| tools.contains(&tool.name) || tool.name == APPROVAL_TOOL;
    let steps = run_config.scenario.steps.iter().zip(1..);
    let allowing: Vec<_> = steps.filter(|(step, _)| step.allow_tools.iter().all(allows)).collect();
    let has_steps = !run_config.scenario.steps.is_empty();
    if has_steps && allowing.is_empty() {
        Some((GateStage::Rules, "no step allows the tool"))
    } else if has_steps && allowing.iter().all(|(_, number)| answers_all(Some(*number))) {
        Some((GateStage::StepMocks, "the steps' sets answer every call"))
    } else {
        answers_all(None).then_some((GateStage::ScenarioMocks, "a set answers every call"))
    }
}
