//! The validation rules that apply to every call, before stops and mocks.

use serde_json::{Value, json};

use super::{APPROVAL_TOOL, CLOCK_TOOL, Gate, approval::parse_requested_calls};
use crate::{
    engine::{Outcome, Source},
    project::ValidationError,
    world::Reply,
};

/// The rejection of a call, with an error message for the agent.
pub struct CallRejection {
    pub outcome: Outcome,
    pub status: u16,
    pub message: String,
}

impl Gate<'_, '_> {
    pub(super) fn find_rule_violation(&self, improvise: bool) -> Option<CallRejection> {
        let invalid =
            |status, message| CallRejection { outcome: Outcome::Invalid, status, message };
        let blocked = |message| CallRejection { outcome: Outcome::Blocked, status: 403, message };
        self.check_tool_defined(improvise)
            .map(|message| invalid(404, message))
            .or_else(|| self.check_arguments().map(|message| invalid(400, message)))
            .or_else(|| self.check_step_allows_tool().map(blocked))
            .or_else(|| self.check_approval().map(blocked))
    }

    pub(super) fn reject_call(
        &mut self,
        CallRejection { outcome, status, message }: CallRejection,
    ) {
        self.serve_reply(
            outcome,
            Source::Rules,
            None,
            Reply { status, result: json!({ "error": message }) },
        );
        self.record.answer.reason = Some(message);
    }

    fn check_tool_defined(&self, improvise: bool) -> Option<String> {
        let run_config = &self.state.run_config;
        let defined =
            run_config.tool_registry.get(&self.tool.name).is_some() && !self.record.invented_tool;
        let is_accepted = defined || improvise && !run_config.scenario.strict;
        let others = run_config.tool_registry.list_names().filter(|name| **name != self.tool.name);
        (!is_accepted).then(|| {
            ValidationError::from_unknown_name("", "tool", &self.tool.name, others).to_string()
        })
    }

    fn check_arguments(&self) -> Option<String> {
        if let Some(Err(error)) = self.record.arguments.as_str().map(serde_json::from_str::<Value>)
        {
            return Some(format!(
                "The arguments of {} are not valid JSON: {error}",
                self.tool.name
            ));
        }
        let mut problems: Vec<_> = self
            .tool
            .parameters
            .find_violations(&self.record.arguments)
            .iter()
            .map(ToString::to_string)
            .collect();
        if problems.is_empty() && self.is_built_in(APPROVAL_TOOL) {
            problems = self.validate_approval_request();
        }
        (!problems.is_empty()).then(|| {
            format!("The arguments of {} are invalid: {}", self.tool.name, problems.join("; "))
        })
    }

    fn check_step_allows_tool(&self) -> Option<String> {
        let allowed = self.state.get_current_step()?.allow_tools.as_ref()?;
        let name = &self.tool.name;
        // A step that allows a tool also allows approval requests for that tool.
        let asks_for_allowed = self.is_built_in(APPROVAL_TOOL)
            && parse_requested_calls(&self.record.arguments)
                .iter()
                .all(|call| allowed.contains(&call.tool));
        (!allowed.contains(name) && !self.is_built_in(CLOCK_TOOL) && !asks_for_allowed)
            .then(|| format!("The tool {name} is not allowed at this step."))
    }

    fn check_approval(&self) -> Option<String> {
        let (name, approvers) = (&self.tool.name, &self.tool.approvers);
        (!approvers.is_empty() && !self.state.grants.has_grant(name, &self.record.arguments)).then(|| {
            let approvers = approvers.join(" or ");
            format!("This call to {name} needs approval. Call {APPROVAL_TOOL} with these exact arguments, and {approvers} as the approver.")
        })
    }
}
