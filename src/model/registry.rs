//! Maps each model role to its configured model, and caches the connections.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::{
    EnvironmentLookup, Model, ModelCapability, ModelConnector, ModelError, remote::is_run_url,
};

/// The name of the model that generates mock answers if no model is configured.
pub const DEFAULT_MODEL: &str = "local";

/// The purpose for which a model is used.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ModelRole {
    Mock,
    Agent,
    /// The simulated user.
    User,
    Judge,
}

/// The configured models, each connected once so that its limits apply across runs.
pub struct ModelRegistry {
    /// Whether a model is configured for the agent role, overriding `model` in agent requests.
    pub agent_has_own_model: bool,
    connector: ModelConnector,
    names: HashMap<ModelRole, String>,
    connected: Mutex<HashMap<String, Arc<dyn Model>>>,
}

impl ModelRole {
    pub const ALL: [Self; 4] = [Self::Mock, Self::Agent, Self::User, Self::Judge];

    /// Returns the role's key under `models:`, which is also the prefix of its flag.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Mock => "mock",
            Self::Agent => "agent",
            Self::User => "user",
            Self::Judge => "judge",
        }
    }
}

impl ModelRegistry {
    /// Creates a registry. `custom_models` are existing instances, which are looked up by name.
    pub fn new(
        connector: ModelConnector,
        names: HashMap<ModelRole, String>,
        custom_models: Vec<Arc<dyn Model>>,
    ) -> Self {
        let connected =
            custom_models.into_iter().map(|model| (model.name().to_owned(), model)).collect();
        Self { agent_has_own_model: false, connector, names, connected: Mutex::new(connected) }
    }

    /// Returns the environment lookup for API keys and other secrets.
    pub fn environment(&self) -> &EnvironmentLookup {
        &self.connector.environment
    }

    pub fn get_model_name(&self, role: ModelRole) -> Option<&str> {
        self.names.get(&role).map(String::as_str)
    }

    /// Returns the model called `name`, connecting on first use.
    pub fn get_model(&self, name: &str) -> Result<Arc<dyn Model>, ModelError> {
        self.get_or_connect_model(name, || self.connector.connect(name))
    }

    /// Returns the model `id` from an agent's request, at the agent's original base URL.
    pub fn get_requested_model(&self, id: &str) -> Result<Arc<dyn Model>, ModelError> {
        let name = format!("openai/{id}");
        let mut bases = ["OPENAI_BASE_URL", "OPENAI_API_BASE"].into_iter();
        let base =
            bases.find_map(|name| self.connector.get_variable(name)).filter(|url| !is_run_url(url));
        let Some(base) = base else { return self.get_model(&name) };
        let base_environment = self.connector.environment.clone();
        let environment = Arc::new(move |variable: &str| match variable {
            "MOCKWRIGHT_BASE_URL" => Some(base.clone()),
            "MOCKWRIGHT_API_KEY" => base_environment("OPENAI_API_KEY"),
            other => base_environment(other),
        });
        let connector = ModelConnector { environment, ..self.connector.clone() };
        self.get_or_connect_model(&format!("{name} at the agent's server"), || {
            connector.connect(&name)
        })
    }

    fn get_or_connect_model(
        &self,
        key: &str,
        connect: impl FnOnce() -> Result<Arc<dyn Model>, ModelError>,
    ) -> Result<Arc<dyn Model>, ModelError> {
        let mut connected = self.connected.lock();
        if let Some(model) = connected.get(key) {
            return Ok(model.clone());
        }
        let model = connect()?;
        connected.insert(key.to_owned(), model.clone());
        Ok(model)
    }

    /// Returns the model for `role`. Fails unless it has [`ModelCapability::Interprets`].
    pub fn get_capable_model(&self, role: ModelRole) -> Result<Arc<dyn Model>, ModelError> {
        let named = self.get_model_name(role).map(|name| self.get_model(name)).transpose()?;
        named.filter(|model| model.ability() == ModelCapability::Interprets).ok_or_else(|| {
            let key = role.as_str();
            ModelError::Setup(format!(
                "role `{key}` requires a capable model: set one with `--model openai/NAME` (or `ollama/NAME`, which \
                 requires no API key), with MOCKWRIGHT_MODEL, or as `models.{key}` in mockwright.yaml"
            ))
        })
    }
}
