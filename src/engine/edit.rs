//! Edits a run's `external_systems`, stop rules or agent between turns.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{EngineError, Event, Run, RunConfig};
use crate::project::{Agent, Agents, NameOr, Step, StopRules, ValidationError};

/// The fields to replace. Omitted fields and the run's records are unchanged.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunEdit {
    pub external_systems: Option<String>,
    /// The replacement stop rules. An empty list removes every stop rule.
    pub stop_on: Option<StopRules>,
    /// The replacement agent. A name resolves to the current contents of the agent's file.
    pub agent: Option<NameOr<Arc<Agent>>>,
    /// A replacement prompt for the agent.
    pub prompt: Option<String>,
}

impl Run {
    pub async fn apply_edit(&self, edit: RunEdit) -> Result<(), EngineError> {
        let state = self.lock_idle_state().await?;
        let event =
            edit.into_event(&state.run_config, &self.engine.project().definitions.agents)?;
        self.commit_event(state, event).await
    }
}

impl From<&Step> for RunEdit {
    fn from(step: &Step) -> Self {
        let Step { external_systems, agent, prompt, .. } = step.clone();
        Self { external_systems, agent, prompt, stop_on: None }
    }
}

impl RunEdit {
    /// Validates the edit and converts it to an `Edited` event.
    pub(super) fn into_event(
        self,
        run_config: &RunConfig,
        agents: &Agents,
    ) -> Result<Event, ValidationError> {
        let agent = self.resolve_agent(run_config, agents)?;
        let mut edited = run_config.clone();
        edited.scenario.agent = agent.clone().map(NameOr::Inline).or(edited.scenario.agent);
        edited.scenario.stop_on = self.stop_on.clone().unwrap_or_default();
        edited.validate_scenario(self.stop_on.is_none())?;
        Ok(Event::Edited { external_systems: self.external_systems, stop_on: self.stop_on, agent })
    }

    fn resolve_agent(
        &self,
        run_config: &RunConfig,
        agents: &Agents,
    ) -> Result<Option<Arc<Agent>>, ValidationError> {
        if matches!(&self.agent, Some(NameOr::Inline(agent)) if agent.has_external_keys()) {
            let reason = "`command` and `url` are allowed only in a file under agents/; reference that agent by name";
            return Err(ValidationError::new("/agent", reason));
        }
        let pick = |choice| {
            Agent::resolve_choice(Some(choice), agents).map_err(|m| m.with_pointer_prefix("/agent"))
        };
        let named = self.agent.as_ref().map(pick).transpose()?;
        if self.prompt.is_none() {
            return Ok(named);
        }
        let change = Agent { prompt: self.prompt.clone(), ..Agent::default() };
        change.validate()?;
        let base = named.map_or_else(|| run_config.get_agent(), Ok)?;
        Ok(Some(Arc::new(change.merge_with_base(&base))))
    }
}
