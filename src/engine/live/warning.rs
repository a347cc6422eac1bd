//! Builds the warning that a live call may modify real data.

use crate::{
    project::LiveTargets,
    tool::{Tool, ToolEffect},
};

/// Returns the warning for a live `tool`, or `None` if `tool` is considered read-only.
pub fn format_write_warning(tool: &Tool, targets: &LiveTargets) -> Option<String> {
    let reason = find_write_reason(tool, targets)?;
    Some(format!("{} runs live and may change real data: {reason}", tool.name))
}

pub fn find_write_reason(tool: &Tool, targets: &LiveTargets) -> Option<String> {
    let method = targets.find_target(tool).and_then(|target| target.get_http_method(tool));
    let changing = method.filter(|method| ["PUT", "PATCH", "DELETE"].contains(&method.as_str()));
    match (tool.effect, changing) {
        (_, Some(method)) => Some(format!("its requests use {method}")),
        (ToolEffect::Write, None) => Some("its definition has `effect: write`".into()),
        (ToolEffect::Unknown, None) => {
            Some("its definition does not declare `effect: read`".into())
        }
        (ToolEffect::Read, None) => None,
    }
}
