//! The built-in tools, which need no definition in the project.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::json;

use super::{Gate, approval};
use crate::{
    clock,
    engine::{Outcome, Source},
    tool::{Binding, Tool, ToolEffect},
    world::Reply,
};

/// The name of the tool that returns the scenario's current time. Steps, stops, mocks and the
/// policy do not apply to this tool.
pub const CLOCK_TOOL: &str = "get_current_time";

pub fn list_built_in_tools(
    tools: &IndexMap<String, Arc<Tool>>,
) -> impl Iterator<Item = Tool> + use<> {
    let clock = Tool {
        description: "The current date and time.".into(),
        ..build_tool(CLOCK_TOOL, ToolEffect::Read)
    };
    let guarded = tools.values().map(|tool| &**tool).filter(|tool| !tool.approvers.is_empty());
    [clock].into_iter().chain(approval::build_approval_tool(guarded))
}

/// Builds a built-in tool, whose binding reads and writes no records.
pub(super) fn build_tool(name: &str, effect: ToolEffect) -> Tool {
    let binding = Binding { effect, ..Binding::default() };
    Tool {
        effect,
        binding: Some(binding),
        source: Some("built-in".into()),
        ..Tool::from_name(name)
    }
}

impl Gate<'_, '_> {
    pub(super) fn serve_current_time(&mut self) {
        let now = &self.now;
        let result = json!({
            "datetime": clock::format_rfc3339(now),
            "date": now.date(),
            "weekday": now.strftime("%A").to_string(),
            "time_zone": now.time_zone().iana_name(),
        });
        self.serve_reply(Outcome::Mocked, Source::BuiltIn, None, Reply { status: 200, result });
    }
}
