//! Blocks a tool that inherits the `live` action from its source if a safeguard (policy setting,
//! mock set or stop rule) references an undefined tool. After a rename or a typo, the safeguard may
//! be intended for the live tool.

use crate::{
    engine::RunConfig,
    project::{Action, Project},
};

/// Returns a reason to block `tool_name` if a policy setting, mock set or stop rule matches no
/// tool.
pub fn find_dangling_safeguard(
    run_config: &RunConfig,
    project: &Project,
    tool_name: &str,
) -> Option<String> {
    let settings = &run_config.snapshot.definitions.policy.tools;
    if settings.contains_key(tool_name) {
        return None;
    }
    let is_undefined = |name: &String| {
        run_config.tool_registry.get(name).is_none()
            && !project.definitions.tools.contains_key(name)
            && !project.list_inline_tools().unwrap_or_default().iter().any(|t| t.name == *name)
    };
    let in_policy = || {
        let mut restrictions = settings.iter().filter(|(_, action)| **action != Action::Live);
        let (name, _) = restrictions.find(|(name, _)| is_undefined(name))?;
        Some(format!("the policy has a setting for `{name}`"))
    };
    let in_mock_sets = || {
        run_config.sets.iter().chain(run_config.step_sets.iter().flatten()).find_map(|attached| {
            let name = attached.set.tools.keys().find(|name| is_undefined(name))?;
            Some(format!("the mock set `{}` has cases for `{name}`", attached.name()))
        })
    };
    let in_stop_rules = || {
        let tool_names =
            || run_config.tool_registry.list_names().chain(project.definitions.tools.keys());
        let mut rules = run_config.scenario.stop_on.0.iter();
        let rule = rules.find(|rule| !tool_names().any(|name| rule.matches_tool(name)))?;
        Some(format!("`stop_on` has a rule for `{}`", rule.tool))
    };
    let safeguard = in_policy().or_else(in_mock_sets).or_else(in_stop_rules)?;
    Some(format!(
        "{safeguard}, which matches no tool and may be intended for `{tool_name}`; correct or remove it, or \
        set `{tool_name}` itself to `live` in the policy"
    ))
}
