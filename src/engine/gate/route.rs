//! Selects a tool's action from the last three gate stages: `allow_live`, policy and default.

use super::APPROVAL_TOOL;
use crate::{
    engine::{GateStage, RunConfig},
    project::{Action, FRAMEWORK_SOURCE},
    tool::Tool,
    world::ToolBindings,
};

/// The action for a call that no stop rule or mock set matches.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Route {
    pub line: GateStage,
    pub action: Action,
    pub reason: &'static str,
}

impl Route {
    pub fn for_tool(run_config: &RunConfig, tool: &Tool, bindings: &ToolBindings) -> Self {
        let scenario = &run_config.scenario;
        let policy = run_config.snapshot.definitions.policy.get_action(tool);
        let (line, action, reason) = match policy {
            _ if scenario.allow_live.contains(&tool.name) => {
                (GateStage::AllowLive, Action::Live, "the tool is listed in `allow_live`")
            }
            Some(action) => (GateStage::Policy, action, "the policy sets this action"),
            None if scenario.generate != Some(false) || tool.name == APPROVAL_TOOL => {
                (GateStage::Default, Action::Generate, "`generate` is the default action")
            }
            None if bindings.get_binding(&tool.name).effect.may_write() => (
                GateStage::Default,
                Action::Succeed,
                "the tool may write, and the scenario has `generate: false`",
            ),
            None => (
                GateStage::Default,
                Action::Block,
                "the tool is not reviewed, and the scenario has `generate: false`",
            ),
        };
        match action {
            // An agent handoff has no external effect, and the agent's control flow requires it.
            Action::Client if tool.source.as_deref() == Some(FRAMEWORK_SOURCE) => {
                Self { line, action, reason }
            }
            Action::Live | Action::Client if scenario.no_live => Self {
                line,
                action: Action::Generate,
                reason: "live calls are disabled by `no_live`",
            },
            action => Self { line, action, reason },
        }
    }
}
