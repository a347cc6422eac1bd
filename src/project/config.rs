//! A project's settings.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    clock::{ClockTime, IanaTimeZone},
    model::ModelSettings,
    profile::ProfileSettings,
};

/// The project settings in `mockwright.yaml`. Every key is optional.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectConfig {
    /// The default model for every role not set in `models`, such as `openai/gpt-6-luna`.
    pub model: Option<String>,
    pub models: ModelNames,
    /// Connection settings for model providers.
    pub provider: ModelSettings,
    /// The default `clock` for scenarios.
    pub clock: Option<ClockTime>,
    pub time_zone: Option<IanaTimeZone>,
    /// The maximum size in bytes of a run's call log in a prompt: 131,072 by default, and at least
    /// 2,048. Reduce this value for a model with a small context window.
    pub call_log_bytes: Option<usize>,
    /// Tool files or directories, in addition to `tools/`.
    pub tools: Vec<PathBuf>,
    /// The URL that is notified of each new stop. `MOCKWRIGHT_WEBHOOK_URL` overrides this key, and
    /// `MOCKWRIGHT_WEBHOOK_SECRET` signs the payload.
    pub webhook: Option<String>,
    /// The targets of the real tools, for calls that the policy or a scenario lets run live.
    #[serde(deserialize_with = "super::forms::deserialize_or_default")]
    pub live: super::LiveTargets,
    /// The sources of traffic profiles, and which values they may store.
    pub profiles: ProfileSettings,
}

/// The model name for each role.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelNames {
    pub mock: Option<String>,
    pub agent: Option<String>,
    /// The model for the simulated user.
    pub user: Option<String>,
    pub judge: Option<String>,
}
