//! The agent under test, and its named versions.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    CommandLine, NameOr, ValidationError, forms::deserialize_or_default, stop_rule::is_pattern,
};
use crate::{
    file::{Document, FileError},
    json::{Object, is_default, join_pointer},
    model::Api,
    template,
};

const DEFAULT_MAX_TURNS: u32 = 50;
const MAX_TURNS: u32 = 1000;
/// Request keys reserved by the agent loop, which needs stateless requests and unstreamed replies.
const RESERVED_SETTINGS: &[&str] = &[
    "model",
    "messages",
    "input",
    "instructions",
    "tools",
    "functions",
    "mcp_servers",
    "stream",
    "background",
    "previous_response_id",
    "conversation",
];

/// An agent definition, as stored in `agents/`. Every key is optional.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Agent {
    /// The agent's name. Defaults to the file stem.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// The system prompt. A template that can use `variables`, `now`, `today` and `time_zone`.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    /// Default values for the variables that a scenario does not set.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub variables: Object,
    /// If false, the current time is not added to a prompt that uses neither `now` nor `today`.
    #[serde(skip_serializing_if = "is_default")]
    pub tell_time: Option<bool>,
    /// The model name, such as `openai/gpt-6-luna`. Defaults to the run's agent model.
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    /// The provider API. Defaults to `chat`, or `responses` if the provider requires it.
    #[serde(skip_serializing_if = "is_default")]
    pub api: Option<Api>,
    /// Request parameters sent to the provider unchanged, such as `temperature`.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub settings: Object,
    /// The tools available to the agent, by name or pattern. By default, all of them.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Option<Vec<String>>,
    /// Tools that end the conversation when they succeed.
    #[serde(skip_serializing_if = "is_default")]
    pub hand_off: Option<Vec<String>>,
    /// The maximum number of model turns per user message: 50 by default.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(min = 1, max = 1000))]
    pub max_turns: Option<u32>,
    /// The command of an external agent, which reads the conversation as JSON on stdin and writes
    /// its reply to stdout.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<CommandLine>,
    /// The working directory of `command`. By default, the project's directory.
    #[serde(skip_serializing_if = "is_default")]
    pub folder: Option<std::path::PathBuf>,
    /// Environment variables passed to `command` unchanged, such as a provider's API key.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_env: Option<Vec<String>>,
    /// The URL of an external agent, which receives the conversation in a POST request and responds
    /// with its reply.
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// The environment variable that contains a bearer token for `url`.
    #[serde(skip_serializing_if = "is_default")]
    pub token_env: Option<String>,
    /// The timeout in seconds for a reply from `command` or `url`: 600 by default.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_seconds: Option<u64>,
    /// Whether an external agent must send the run a request in its first turn for the run to be
    /// graded. If unset, a run that limits tool calls requires a request in at least one turn.
    #[serde(skip_serializing_if = "is_default")]
    pub must_connect: Option<bool>,
    /// Named versions. Each overrides some keys, and is selected as `name@version`.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub versions: IndexMap<String, Agent>,
    /// The version used when a reference has no `@version`.
    #[serde(skip_serializing_if = "is_default")]
    pub default_version: Option<String>,
}

/// A project's agents, by name.
pub type Agents = IndexMap<String, Arc<Agent>>;

impl Agent {
    pub(super) fn read(document: &Document) -> Result<Self, FileError> {
        let agent: Self = document.parse_or_default()?;
        agent.validate().map_err(|error| error.into_file_error(document))?;
        Ok(agent)
    }

    /// Resolves `choice` to an agent, with its version applied. `None` selects the agent named
    /// `default` or the only agent, or a model with no prompt if `agents` is empty.
    pub fn resolve_choice(
        choice: Option<&NameOr<Arc<Self>>>,
        agents: &Agents,
    ) -> Result<Arc<Self>, ValidationError> {
        match choice {
            Some(NameOr::Inline(agent)) => agent.resolve_version(None),
            Some(NameOr::Name(reference)) => {
                let split = reference.rsplit_once('@').filter(|_| !agents.contains_key(reference));
                let (name, version) = split.map_or((&**reference, None), |(n, v)| (n, Some(v)));
                let unknown_name_error =
                    || ValidationError::from_unknown_name("", "agent", name, agents.keys());
                agents.get(name).ok_or_else(unknown_name_error)?.resolve_version(version)
            }
            None => match (agents.get("default"), agents.first()) {
                (_, None) => Ok(Arc::default()),
                (Some(agent), _) => agent.resolve_version(None),
                (None, Some((_, only))) if agents.len() == 1 => only.resolve_version(None),
                _ => {
                    let names = agents.keys().cloned().collect::<Vec<_>>().join(", ");
                    Err(ValidationError::new(
                        "",
                        format!("`agent` is required; specify one of {names}"),
                    ))
                }
            },
        }
    }

    /// Whether `command` or `url` runs the turns instead of the built-in agent loop.
    pub fn is_external(&self) -> bool {
        self.command.is_some() || self.url.is_some()
    }

    /// Whether the agent or a version sets `command`, `url`, `folder`, `keep_env` or `token_env`.
    pub fn has_external_keys(&self) -> bool {
        !self.list_external_keys().is_empty()
    }

    /// Returns each version's `command`, `url`, `folder`, `keep_env` and `token_env`, if set.
    pub fn list_external_keys(&self) -> Vec<(Option<&String>, serde_json::Value)> {
        let get_keys = |agent: &Self| {
            serde_json::json!([
                agent.command,
                agent.url,
                agent.folder,
                agent.keep_env,
                agent.token_env
            ])
        };
        let versions = self.versions.iter().map(|(name, version)| (Some(name), get_keys(version)));
        let all = [(None, get_keys(self))].into_iter().chain(versions);
        all.filter(|(_, keys)| *keys != get_keys(&Self::default())).collect()
    }

    pub fn max_turns(&self) -> u32 {
        self.max_turns.unwrap_or(DEFAULT_MAX_TURNS)
    }

    /// Returns the names in `tools` and `hand_off` that are not glob patterns.
    pub fn list_tool_names(&self) -> impl Iterator<Item = &String> {
        self.tools.iter().chain(&self.hand_off).flatten().filter(|name| !is_pattern(name))
    }

    pub fn validate(&self) -> Result<(), ValidationError> {
        self.validate_own_keys()?;
        for (name, version) in &self.versions {
            let pointer = join_pointer("/versions", name);
            if !version.versions.is_empty() || version.default_version.is_some() {
                return Err(ValidationError::new(
                    pointer,
                    format!("version `{name}` cannot set `versions` or `default_version`"),
                ));
            }
            version.validate_own_keys().map_err(|error| error.with_pointer_prefix(&pointer))?;
        }
        match self.default_version.as_ref().filter(|name| !self.versions.contains_key(*name)) {
            Some(name) => Err(ValidationError::from_unknown_name(
                "/default_version",
                "version",
                name,
                self.versions.keys(),
            )),
            None => Ok(()),
        }
    }

    fn validate_external(&self) -> Result<(), ValidationError> {
        if self.url.as_deref().is_some_and(|url| crate::http::parse_http_url(url).is_none()) {
            return Err(ValidationError::new(
                "/url",
                "`url` must be an absolute http or https URL",
            ));
        }
        if self.command.is_some() && self.url.is_some() {
            return Err(ValidationError::new(
                "/url",
                "an agent must set `command` or `url`, not both",
            ));
        }
        let builtin_loop_keys = [
            ("prompt", self.prompt.is_some()),
            ("tools", self.tools.is_some()),
            ("settings", !self.settings.is_empty()),
            ("hand_off", self.hand_off.is_some()),
        ];
        match builtin_loop_keys.into_iter().find(|(_, is_set)| *is_set && self.is_external()) {
            Some((key, _)) => Err(ValidationError::new(
                format!("/{key}"),
                format!("an external agent cannot set `{key}`; use `variables` instead"),
            )),
            None => Ok(()),
        }
    }

    fn validate_own_keys(&self) -> Result<(), ValidationError> {
        self.validate_external()?;
        template::find_variables(self.prompt.as_deref().unwrap_or_default())
            .map_err(|error| ValidationError::new("/prompt", error))?;
        // This check also prevents a request from specifying a directory, as in `local/DIRECTORY`.
        let provider = self.model.as_deref().and_then(|name| name.trim().split('/').next());
        if matches!(provider, Some("local" | "none")) {
            let message = "`local` and `none` only answer tool calls; set `model` to one such as \
                           `openai/NAME` or `ollama/NAME`";
            return Err(ValidationError::new("/model", message));
        }
        if self.max_turns.is_some_and(|turns| !(1..=MAX_TURNS).contains(&turns)) {
            return Err(ValidationError::new(
                "/max_turns",
                format!("`max_turns` must be from 1 to {MAX_TURNS}"),
            ));
        }
        match RESERVED_SETTINGS.iter().find(|key| self.settings.contains_key(**key)) {
            Some(key) => Err(ValidationError::new(
                join_pointer("/settings", key),
                format!("`{key}` is reserved by the agent loop and cannot be set in `settings`"),
            )),
            None => Ok(()),
        }
    }

    fn resolve_version(self: &Arc<Self>, name: Option<&str>) -> Result<Arc<Self>, ValidationError> {
        let Some(name) = name.or(self.default_version.as_deref()) else { return Ok(self.clone()) };
        let unknown_name_error =
            || ValidationError::from_unknown_name("", "version", name, self.versions.keys());
        let version = self.versions.get(name).ok_or_else(unknown_name_error)?;
        let label = format!("{}@{name}", self.name.as_deref().unwrap_or_default());
        Ok(Arc::new(Self { name: Some(label), ..version.clone().merge_with_base(self) }))
    }

    /// Copies from `base` each key that is unset in `self`.
    pub fn merge_with_base(self, base: &Self) -> Self {
        let is_command = self.command.is_some();
        let merge =
            |base: &Object, overrides: Object| base.clone().into_iter().chain(overrides).collect();
        Self {
            name: self.name.or_else(|| base.name.clone()),
            description: self.description.or_else(|| base.description.clone()),
            prompt: self.prompt.or_else(|| base.prompt.clone()),
            variables: merge(&base.variables, self.variables),
            tell_time: self.tell_time.or(base.tell_time),
            model: self.model.or_else(|| base.model.clone()),
            api: self.api.or(base.api),
            settings: merge(&base.settings, self.settings),
            tools: self.tools.or_else(|| base.tools.clone()),
            hand_off: self.hand_off.or_else(|| base.hand_off.clone()),
            max_turns: self.max_turns.or(base.max_turns),
            folder: self.folder.or_else(|| base.folder.clone()),
            keep_env: self.keep_env.or_else(|| base.keep_env.clone()),
            token_env: self.token_env.or_else(|| base.token_env.clone()),
            timeout_seconds: self.timeout_seconds.or(base.timeout_seconds),
            must_connect: self.must_connect.or(base.must_connect),
            command: self.command.or_else(|| base.command.clone().filter(|_| self.url.is_none())),
            url: self.url.or_else(|| base.url.clone().filter(|_| !is_command)),
            versions: IndexMap::new(),
            default_version: None,
        }
    }
}
