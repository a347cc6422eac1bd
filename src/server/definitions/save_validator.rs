//! Rejects a save that enables live calls or sets an agent's command. The resulting file is
//! validated, so that no alternative syntax bypasses the check.

use crate::{
    file::Document,
    project::{Action, Agent, Policy, Scenario, edit::DefinitionKind},
    server::{App, Caller, Problem},
    tool::{self, Tool},
};

pub(super) struct SaveValidator {
    pub app: App,
    pub caller: Caller,
}

impl SaveValidator {
    /// Checks that the caller may replace `old` with `new`. `old` is empty for a new file.
    pub fn validate_save(
        &self,
        kind: DefinitionKind,
        old: &Document,
        new: &Document,
    ) -> Result<(), String> {
        let result = match kind.relative_path {
            relative_path if relative_path == DefinitionKind::AGENT.relative_path => {
                validate_agent(old, new)
            }
            relative_path if relative_path == DefinitionKind::SCENARIO.relative_path => {
                self.validate_scenario(new)
            }
            _ if self.app.is_live_allowed(&self.caller) => Ok(()),
            relative_path if relative_path == DefinitionKind::TOOL.relative_path => {
                self.validate_tools(old, new)
            }
            relative_path if relative_path == DefinitionKind::POLICY.relative_path => {
                self.validate_policy(old, new)
            }
            _ => Ok(()),
        };
        result.map_err(|problem| problem.detail)
    }

    /// Validates `new` on every save, since adding a step or removing a mock can cause a live call.
    fn validate_scenario(&self, new: &Document) -> Result<(), Problem> {
        let scenario: Scenario = new.parse_or_default()?;
        self.app.authorize_scenario(&self.caller, &scenario)
    }

    fn validate_tools(&self, old: &Document, new: &Document) -> Result<(), Problem> {
        let (old, mut new) = (tool::parse_tools(old).unwrap_or_default(), tool::parse_tools(new)?);
        // A scenario's `allow_live` can enable any tool that has a live target.
        let targets = &self.app.engine().project().config.live;
        let has_new_target = |tool: &&Tool| {
            targets.find_target(tool).is_some()
                && !old.iter().any(|old_tool| has_same_live_target(old_tool, tool))
        };
        if let Some(Tool { name, .. }) = new.iter().find(has_new_target) {
            let operation = format!("changing the live target of `{name}`");
            self.app.authorize_live_calls(&self.caller, &operation)?;
        }
        new.retain(|tool| !old.iter().any(|old_tool| has_same_call_contract(old_tool, tool)));
        self.app.authorize_inline_tools(&self.caller, &new)
    }

    fn validate_policy(&self, old: &Document, new: &Document) -> Result<(), Problem> {
        let old: Policy = old.parse_or_default().unwrap_or_default();
        let new: Policy = new.parse_or_default()?;
        let becomes_live = |old_action: Option<Action>, new_action| {
            new_action == Some(Action::Live) && old_action != new_action
        };
        // Settings for undefined tools are checked too, since the tool may be added later.
        let mut settings = [(&old.tools, &new.tools), (&old.sources, &new.sources)]
            .into_iter()
            .flat_map(|(old, new)| {
                new.iter().map(move |(name, new_action)| (name, old.get(name), new_action))
            })
            .filter(|(_, old_action, new_action)| {
                becomes_live(old_action.copied(), Some(**new_action))
            })
            .map(|(name, ..)| name);
        // Removing a tool's setting makes it inherit the setting of its source.
        let project = self.app.engine().project();
        let mut tools = project.definitions.tools.values();
        let inheriting_tool =
            tools.find(|tool| becomes_live(old.get_action(tool), new.get_action(tool)));
        let name = settings.next().or(inheriting_tool.map(|tool| &tool.name));
        name.map_or(Ok(()), |name| {
            self.app.authorize_live_calls(&self.caller, &format!("enabling live calls of `{name}`"))
        })
    }
}

/// Allows changes to an agent's other keys if its command or URL is unchanged.
fn validate_agent(old: &Document, new: &Document) -> Result<(), Problem> {
    let old: Agent = old.parse_or_default().unwrap_or_default();
    let new: Agent = new.parse_or_default()?;
    if old.list_external_keys() == new.list_external_keys() {
        Ok(())
    } else {
        App::authorize_agent(&new)
    }
}

fn has_same_live_target(old: &Tool, new: &Tool) -> bool {
    (&old.name, &old.source, &old.http, old.effect)
        == (&new.name, &new.source, &new.http, new.effect)
}

/// Whether `old` and `new` differ only in descriptions and result metadata.
fn has_same_call_contract(old: &Tool, new: &Tool) -> bool {
    has_same_live_target(old, new)
        && old.parameters == new.parameters
        && old.approvers == new.approvers
}
