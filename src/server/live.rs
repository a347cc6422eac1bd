//! Authorisation checks for requests that can cause live calls.

use axum::http::StatusCode;
use serde_json::Value;

use super::{App, Caller, Problem, Role};
use crate::{
    project::{Action, Agent, NameOr, Scenario, Table},
    tool::{self, Tool},
};

impl App {
    pub fn is_live_allowed(&self, caller: &Caller) -> bool {
        self.settings().allow_live && caller.role == Role::Owner
    }

    /// Requires the owner role and `--allow-live`. `operation` is the subject of the error
    /// message.
    pub fn authorize_live_calls(&self, caller: &Caller, operation: &str) -> Result<(), Problem> {
        if self.is_live_allowed(caller) {
            return Ok(());
        }
        let detail =
            format!("{operation} requires the owner role and a server started with --allow-live");
        Err(Problem::new(StatusCode::FORBIDDEN, detail))
    }

    /// Rejects an `agent` with `command` or `url` for every role. Only project files may set those
    /// keys.
    pub fn authorize_agent(agent: &Agent) -> Result<(), Problem> {
        let detail = "a request cannot set an agent's `command` or `url`; define it in a file \
            under agents/, and refer to the agent by name";
        if agent.has_external_keys() {
            Err(Problem::new(StatusCode::FORBIDDEN, detail))
        } else {
            Ok(())
        }
    }

    /// Rejects a `scenario` that enables live calls, unless `caller` is authorised.
    pub fn authorize_scenario(&self, caller: &Caller, scenario: &Scenario) -> Result<(), Problem> {
        if let Some(NameOr::Inline(agent)) = &scenario.agent {
            Self::authorize_agent(agent)?;
        }
        if scenario.no_live {
            return Ok(());
        }
        if let Some(name) = scenario.allow_live.first() {
            self.authorize_live_calls(
                caller,
                &format!("enabling live calls of `{name}` with allow_live"),
            )?;
        }
        if scenario.tools.is_empty() {
            return Ok(());
        }
        // Invalid definitions are ignored here, because the engine rejects the run and reports
        // them.
        let tools = tool::import_tools(&Value::Array(scenario.tools.clone())).unwrap_or_default();
        self.authorize_inline_tools(caller, &tools)
    }

    /// Requires live authorisation if the scenario of `table` or of a column sets `allow_live`.
    pub fn authorize_table(&self, caller: &Caller, table: &Table) -> Result<(), Problem> {
        let mut scenarios = table.columns.iter().map(|c| &c.scenario).chain([&table.scenario]);
        let is_set = |tools: &Value| !tools.is_null() && *tools != Value::Array(Vec::new());
        match scenarios.any(|scenario| scenario.get("allow_live").is_some_and(is_set)) {
            true => self.authorize_live_calls(caller, "running a table that sets `allow_live`"),
            false => Ok(()),
        }
    }

    /// Requires live authorisation if the policy makes any of `tools` live, by name or by source.
    pub fn authorize_inline_tools(&self, caller: &Caller, tools: &[Tool]) -> Result<(), Problem> {
        let project = self.engine().project();
        let is_live =
            |tool: &&Tool| project.definitions.policy.get_action(tool) == Some(Action::Live);
        tools.iter().find(is_live).map_or(Ok(()), |tool| {
            self.authorize_live_calls(
                caller,
                &format!("defining `{}`, which would run live,", tool.name),
            )
        })
    }
}
