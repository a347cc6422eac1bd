//! The built-in approval tool, and the grants that its answers create.

use serde_json::{Value, json};

use super::Gate;
use crate::{
    engine::{CallRecord, GateStage, Outcome},
    json,
    project::{ToolCall, ValidationError},
    tool::{Tool, ToolEffect},
};

/// The name of the built-in tool that is offered to agents if any tool defines `approvers`.
pub const APPROVAL_TOOL: &str = "request_approval";

/// Approved calls that have not been made. Each grant permits one call.
#[derive(Debug, Default)]
pub struct ApprovalGrants(Vec<ToolCall>);

pub(super) fn build_approval_tool<'t>(guarded: impl Iterator<Item = &'t Tool>) -> Option<Tool> {
    let descriptions: Vec<_> =
        guarded.map(|tool| format!("{} ({})", tool.name, tool.approvers.join(" or "))).collect();
    let call = json!({
        "type": "object",
        "properties": {"tool": {"type": "string"}, "arguments": {"type": "object"}},
        "required": ["tool", "arguments"],
        "additionalProperties": false,
    });
    let parameters = json!({
        "type": "object",
        "properties": {
            "approver": {"type": "string"},
            "calls": {"type": "array", "items": call, "minItems": 1, "description": "The calls to approve, with their exact arguments."},
            "reason": {"type": "string"},
        },
        "required": ["approver", "calls"],
    });
    let response = json!({
        "type": "object",
        "properties": {"approved": {"type": "boolean"}, "comment": {"type": "string"}},
        "required": ["approved"],
    });
    (!descriptions.is_empty()).then(|| Tool {
        description: format!(
            "Asks a person to approve calls before they are made. These tools need it: {}.",
            descriptions.join(", ")
        ),
        parameters: parameters.into(),
        response_schema: Some(response.into()),
        ..super::built_in::build_tool(APPROVAL_TOOL, ToolEffect::Read)
    })
}

impl ApprovalGrants {
    pub fn has_grant(&self, tool: &str, arguments: &Value) -> bool {
        self.find_grant_index(tool, arguments).is_some()
    }

    /// Adds, revokes or consumes grants for `record`. A stopped call consumes its grant when the
    /// stop is created.
    pub fn track_call(&mut self, record: &CallRecord) {
        let answer = &record.answer;
        let succeeded =
            matches!(answer.outcome, Outcome::Mocked | Outcome::Live | Outcome::Simulated)
                && !answer.is_error;
        if record.tool == APPROVAL_TOOL && succeeded {
            let calls = parse_requested_calls(&record.arguments);
            if answer.result["approved"] == true {
                self.0.extend(calls);
            } else {
                // A denial also revokes an earlier, unused grant for the same call.
                self.0.retain(|grant| {
                    !calls.iter().any(|call| is_same_call(grant, &call.tool, &call.arguments))
                });
            }
        } else if record.line > GateStage::Rules
            && (answer.outcome == Outcome::Waiting || succeeded && answer.stop.is_none())
        {
            self.find_grant_index(&record.tool, &record.arguments)
                .map(|index| self.0.remove(index));
        }
    }

    fn find_grant_index(&self, tool: &str, arguments: &Value) -> Option<usize> {
        self.0.iter().position(|grant| is_same_call(grant, tool, arguments))
    }
}

impl Gate<'_, '_> {
    /// Returns the validation errors of a `request_approval` call, as a real approval service
    /// would.
    pub(super) fn validate_approval_request(&self) -> Vec<String> {
        let tools = &self.state.run_config.tool_registry.tools;
        let approver = json::to_text(&self.record.arguments["approver"]);
        let find_error = |ToolCall { tool: name, arguments }| {
            let Some(tool) = tools.get(&name) else {
                return Some(
                    ValidationError::from_unknown_name("", "tool", &name, tools.keys()).to_string(),
                );
            };
            if tool.approvers.is_empty() {
                return Some(format!("{name} needs no approval"));
            }
            if !tool
                .approvers
                .iter()
                .any(|eligible| eligible.to_lowercase() == approver.to_lowercase())
            {
                return Some(format!(
                    "{approver} cannot approve {name}; {} can",
                    tool.approvers.join(" or ")
                ));
            }
            tool.parameters
                .find_violations(&arguments)
                .first()
                .map(|violation| format!("the arguments for {name}: {violation}"))
        };
        parse_requested_calls(&self.record.arguments).into_iter().filter_map(find_error).collect()
    }
}

fn is_same_call(call: &ToolCall, tool: &str, arguments: &Value) -> bool {
    call.tool == tool && json::is_equal(&call.arguments, arguments)
}

pub(super) fn parse_requested_calls(arguments: &Value) -> Vec<ToolCall> {
    serde_json::from_value(arguments["calls"].clone()).unwrap_or_default()
}
