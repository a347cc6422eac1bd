//! Configures and opens an engine for a project.

use std::sync::Arc;

use super::{ClockAndIds, Engine, EngineError, EventObserver, StopSettings, SystemClockAndIds};
use crate::{
    generate::{AnswerGenerator, RecordingMode, RecordingStore},
    model::{Model, ModelConnector, ModelRegistry, ModelRole},
    project::{Project, STATE_DIRECTORY},
    store::Store,
};

/// Engine settings. They override environment variables, which override the project's config.
pub struct EngineBuilder {
    project: Project,
    connector: ModelConnector,
    model: Option<String>,
    role_models: Vec<(ModelRole, String)>,
    custom_models: Vec<Arc<dyn Model>>,
    recordings: RecordingMode,
    prunable: bool,
    no_live: bool,
    stops: StopSettings,
    observer: Option<Arc<dyn EventObserver>>,
    clock_and_ids: Arc<dyn ClockAndIds>,
}

impl Engine {
    pub fn builder(project: Project) -> EngineBuilder {
        EngineBuilder {
            connector: ModelConnector::new(project.config.provider.clone()),
            project,
            model: None,
            role_models: Vec::new(),
            custom_models: Vec::new(),
            recordings: RecordingMode::default(),
            prunable: false,
            no_live: false,
            stops: StopSettings::default(),
            observer: None,
            clock_and_ids: Arc::new(SystemClockAndIds),
        }
    }
}

impl EngineBuilder {
    /// Sets the model name, as `--model` does.
    pub fn model(self, name: impl Into<String>) -> Self {
        Self { model: Some(name.into()), ..self }
    }

    /// Sets the model name for one `role`.
    pub fn model_for(mut self, role: ModelRole, name: impl Into<String>) -> Self {
        self.role_models.push((role, name.into()));
        self
    }

    /// Uses a custom [`Model`] implementation.
    pub fn own_model(mut self, model: Arc<dyn Model>) -> Self {
        self.custom_models.push(model.clone());
        self.model(model.name())
    }

    /// Replaces the connector, which supplies model clients and environment variables.
    pub fn connector(self, connector: ModelConnector) -> Self {
        Self { connector, ..self }
    }

    pub fn recordings(self, recordings: RecordingMode) -> Self {
        Self { recordings, ..self }
    }

    /// Sets whether to track which recordings are used, for [`Engine::prune_recordings`].
    pub fn prunable(self, prunable: bool) -> Self {
        Self { prunable, ..self }
    }

    /// If `no_live` is set, every run generates answers instead of making live calls.
    pub fn no_live(self, no_live: bool) -> Self {
        Self { no_live, ..self }
    }

    pub fn stops(self, stops: StopSettings) -> Self {
        Self { stops, ..self }
    }

    pub fn clock_and_ids(self, clock_and_ids: Arc<dyn ClockAndIds>) -> Self {
        Self { clock_and_ids, ..self }
    }

    pub fn observer(self, observer: Arc<dyn EventObserver>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Opens the project's database and returns the engine. Sends no model request.
    pub fn open(self) -> Result<Engine, EngineError> {
        let names = ModelRole::ALL
            .into_iter()
            .filter_map(|role| Some((role, self.resolve_model_name(role)?)))
            .collect();
        let agent_has_own_model =
            self.list_role_model_names(ModelRole::Agent).iter().any(Option::is_some);
        let mut model_registry = ModelRegistry::new(self.connector, names, self.custom_models);
        model_registry.agent_has_own_model = agent_has_own_model;
        // Fails early on an unknown model name or a missing API key. Replay mode needs neither.
        if let Some(name) = model_registry
            .get_model_name(ModelRole::Mock)
            .filter(|_| self.recordings != RecordingMode::Replay && self.model.is_some())
        {
            model_registry.get_model(name)?;
        }
        let root = &self.project.root;
        let generator = AnswerGenerator::new(
            model_registry,
            RecordingStore::new(root, self.recordings, self.prunable),
        );
        let store = Store::open(&root.join(STATE_DIRECTORY))?;
        let Self { project, no_live, stops, clock_and_ids, observer, .. } = self;
        Ok(Engine::new(project, store, generator, no_live, stops, clock_and_ids, observer))
    }

    fn resolve_model_name(&self, role: ModelRole) -> Option<String> {
        let [explicit, from_environment, configured] = self.list_role_model_names(role);
        let shared = self.model.clone().or_else(|| self.get_env_variable("MOCKWRIGHT_MODEL"));
        // `--model` takes precedence for the mock role. For other roles it is only a fallback.
        match role {
            ModelRole::Mock => {
                explicit.or(self.model.clone()).or(from_environment).or(shared).or(configured)
            }
            _ => explicit.or(from_environment).or(configured).or(shared),
        }
        .or_else(|| self.project.config.model.clone())
    }

    /// Returns the model names for `role` from the builder, the environment and the config.
    fn list_role_model_names(&self, role: ModelRole) -> [Option<String>; 3] {
        let models = &self.project.config.models;
        let explicit =
            self.role_models.iter().rfind(|(other, _)| *other == role).map(|(_, name)| name);
        let configured = match role {
            ModelRole::Mock => &models.mock,
            ModelRole::Agent => &models.agent,
            ModelRole::User => &models.user,
            ModelRole::Judge => &models.judge,
        };
        let variable = format!("MOCKWRIGHT_{}_MODEL", role.as_str().to_uppercase());
        [explicit.cloned(), self.get_env_variable(&variable), configured.clone()]
    }

    fn get_env_variable(&self, name: &str) -> Option<String> {
        crate::model::get_variable(&self.connector.environment, name)
    }
}
