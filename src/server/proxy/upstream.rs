//! Selects the upstream model for an agent's requests.

use std::sync::Arc;

use crate::{
    engine::State,
    model::{Model, ModelError, ModelRegistry, ModelRole},
};

/// Prefers the model configured for the agent, then `requested`, and falls back to the shared
/// default model if `requested` is unavailable.
pub fn resolve_model(
    registry: &ModelRegistry,
    state: &State,
    requested: Option<&str>,
) -> Result<Arc<dyn Model>, ModelError> {
    let active_agent = state.conversation.open_turn.and_then(|_| state.run_config.get_agent().ok());
    if let Some(name) = active_agent.as_ref().and_then(|agent| agent.model.as_ref()) {
        return registry.get_model(name);
    }
    match requested.filter(|_| !registry.agent_has_own_model) {
        Some(name) => registry
            .get_requested_model(name)
            .or_else(|error| registry.get_capable_model(ModelRole::Agent).or(Err(error))),
        None => registry.get_capable_model(ModelRole::Agent),
    }
}
