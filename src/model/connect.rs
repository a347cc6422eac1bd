//! Constructs a model from its name and the connection settings.

use std::{sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Model, ModelError,
    remote::{PROVIDERS, RemoteModel},
    sampler::SchemaSampler,
};
use crate::file::suggest_name;

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;

/// Model connection settings. API keys are read only from the environment.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSettings {
    /// The base URL of an OpenAI-compatible server for `openai/NAME` models, such as
    /// `http://localhost:8080/v1`. `MOCKWRIGHT_BASE_URL` overrides it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// The timeout in seconds for one reply, including retries. The default is 120.
    /// `MOCKWRIGHT_TIMEOUT` overrides it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub timeout_seconds: Option<u64>,
    /// The maximum number of concurrent requests to one model. The default is 64, or 4 for Ollama.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub max_concurrent_requests: Option<usize>,
}

/// Looks up an environment variable.
pub type EnvironmentLookup = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// The download progress of the embedded model.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DownloadProgress {
    /// `bytes` of `total` bytes have been received. `total` is 0 until the size is known.
    Downloading { repository: String, bytes: u64, total: u64 },
    /// The download succeeded or failed.
    Finished,
}

/// Constructs models from their names.
#[derive(Clone)]
pub struct ModelConnector {
    pub settings: ModelSettings,
    pub environment: EnvironmentLookup,
    pub on_progress: Option<Arc<dyn Fn(DownloadProgress) + Send + Sync>>,
}

impl ModelConnector {
    /// Creates a connector that reads API keys and overrides from the process environment.
    pub fn new(settings: ModelSettings) -> Self {
        Self { settings, environment: Arc::new(|name| std::env::var(name).ok()), on_progress: None }
    }

    /// Constructs the model `name` without I/O. Callers should reuse the instance, since each
    /// instance has its own concurrency limit or weights.
    pub fn connect(&self, name: &str) -> Result<Arc<dyn Model>, ModelError> {
        let name = name.trim();
        let (prefix, model) = name.split_once('/').unwrap_or((name, ""));
        match PROVIDERS.iter().find(|provider| provider.name == prefix) {
            Some(_) if model.is_empty() => Err(ModelError::Setup(format!(
                "`{name}` has a provider prefix but no model name; expected `{prefix}/NAME`"
            ))),
            Some(provider) => Ok(Arc::new(RemoteModel::new(provider, model, self)?)),
            None if name == "none" => Ok(Arc::new(SchemaSampler)),
            None if prefix == "local" => self.create_embedded_model(name, model),
            None => Err(build_unknown_provider_error(name, prefix)),
        }
    }

    /// Returns the timeout for a reply, which is also the idle timeout for a download.
    pub(super) fn get_timeout(&self) -> Result<Duration, ModelError> {
        const SECONDS_PER_YEAR: f64 = 365.0 * 86_400.0;
        let seconds = match self.get_variable("MOCKWRIGHT_TIMEOUT") {
            Some(text) => text.parse().ok(),
            None => Some(self.settings.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS) as f64),
        };
        let seconds = seconds.filter(|seconds| *seconds > 0.0).ok_or_else(|| {
            let source = "the timeout (MOCKWRIGHT_TIMEOUT or `timeout_seconds`)";
            ModelError::Setup(format!("{source} must be a positive number of seconds, such as 120"))
        })?;
        Ok(Duration::from_secs_f64(seconds.min(SECONDS_PER_YEAR)))
    }

    pub(super) fn get_variable(&self, name: &str) -> Option<String> {
        get_variable(&self.environment, name)
    }

    #[cfg(feature = "embedded")]
    fn create_embedded_model(
        &self,
        name: &str,
        source: &str,
    ) -> Result<Arc<dyn Model>, ModelError> {
        Ok(Arc::new(super::embedded::EmbeddedModel::new(name, source, self)))
    }

    #[cfg(not(feature = "embedded"))]
    fn create_embedded_model(
        &self,
        name: &str,
        _source: &str,
    ) -> Result<Arc<dyn Model>, ModelError> {
        Err(ModelError::Setup(format!(
            "this build has no embedded model, so `{name}` cannot run; build with the `embedded` \
             feature, or select another model, as in `--model ollama/NAME` or `--model none`"
        )))
    }
}

/// Returns the suggested model of the first provider whose API key is set.
pub fn suggest_hosted_model(environment: &EnvironmentLookup) -> Option<&'static str> {
    let is_set = |name: &&str| get_variable(environment, name).is_some();
    PROVIDERS.iter().filter(|p| p.key_variables.iter().any(is_set)).find_map(|p| p.suggested_model)
}

/// Returns the trimmed value of the variable `name`. An empty value counts as unset.
pub fn get_variable(environment: &EnvironmentLookup, name: &str) -> Option<String> {
    environment(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn build_unknown_provider_error(name: &str, prefix: &str) -> ModelError {
    let providers = || PROVIDERS.iter().map(|provider| provider.name);
    let hint = suggest_name(prefix, providers().chain(["local", "none"]));
    let forms: String = providers().map(|provider| format!("{provider}/NAME, ")).collect();
    ModelError::Setup(format!(
        "`{name}` is not a valid model name; {}use {forms}local or none",
        hint.map_or(String::new(), |hint| hint + " Otherwise ")
    ))
}
