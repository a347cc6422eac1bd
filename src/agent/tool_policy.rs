//! Applies the policy to tools that cannot be mocked: provider-hosted and non-function tools.

use serde_json::Value;

use super::wire::{DeclarationError, ToolDeclaration, find_tool_declarations};
use crate::{engine::RunConfig, model::Api, project::Action};

/// `(request_key, policy_tool_name)` for each request key that enables a provider-hosted tool.
const HOSTED_TOOL_KEYS: [(&str, &str); 6] = [
    ("web_search_options", "web_search"),
    ("search_parameters", "web_search"),
    ("enable_search", "web_search"),
    ("mcp_servers", "mcp"),
    ("plugins", "plugins"),
    ("data_sources", "data_sources"),
];
const UNSUPPORTED_KEYS: [(&str, &str); 4] = [
    ("functions", "send `tools` instead"),
    ("background", "the reply must be synchronous"),
    ("conversation", "send the history, or `previous_response_id`"),
    ("prompt", "a stored prompt may declare tools that the request does not list"),
];

/// A policy violation that prevents a model request from being sent.
#[derive(Debug, thiserror::Error)]
pub enum ToolPolicyError {
    #[error("Mockwright does not support `{key}`: {reason}")]
    UnsupportedKey { key: &'static str, reason: &'static str },
    #[error("tools of type `custom` require the Responses API")]
    CustomToolInChat,
    #[error("the provider would run `{name}` live; {fix}")]
    HostedTool { name: String, fix: String },
    #[error("`{name}` is not a function, so the agent would run it live; {fix}")]
    ClientTool { name: String, fix: String },
    #[error(transparent)]
    Declaration(#[from] DeclarationError),
}

/// Checks a request's tools against the policy, and returns the function tools to mock.
pub fn authorize_tools<'a>(
    api: Api,
    body: &'a Value,
    run_config: &RunConfig,
) -> Result<Vec<ToolDeclaration<'a>>, ToolPolicyError> {
    let is_set = |key: &str| !matches!(body[key], Value::Null | Value::Bool(false));
    if let Some(&(key, reason)) = UNSUPPORTED_KEYS.iter().find(|(key, _)| is_set(key)) {
        return Err(ToolPolicyError::UnsupportedKey { key, reason });
    }
    for (_, name) in HOSTED_TOOL_KEYS.iter().filter(|(key, _)| is_set(key)) {
        authorize_hosted_tool(name, run_config)?;
    }
    let (functions, others): (Vec<_>, Vec<_>) =
        find_tool_declarations(body)?.into_iter().partition(ToolDeclaration::is_function);
    for ToolDeclaration { definition, .. } in others {
        match definition["type"].as_str().unwrap_or("unknown") {
            "custom" if api == Api::Chat => return Err(ToolPolicyError::CustomToolInChat),
            kind if is_client_executed(kind, definition) => {
                authorize_client_tool(definition["name"].as_str().unwrap_or(kind), run_config)?
            }
            kind => authorize_hosted_tool(kind, run_config)?,
        }
    }
    Ok(functions)
}

fn is_client_executed(kind: &str, definition: &Value) -> bool {
    match kind {
        "custom" | "local_shell" | "apply_patch" | "computer" | "computer_use_preview" => true,
        "tool_search" => definition["execution"] == "client",
        "shell" => definition["environment"]["type"].as_str().is_none_or(|kind| kind == "local"),
        _ => false,
    }
}

fn authorize_hosted_tool(name: &str, run_config: &RunConfig) -> Result<(), ToolPolicyError> {
    let is_allowed = get_action(name, run_config) == Some(Action::Live)
        || run_config.scenario.allow_live.iter().any(|allowed| allowed == name);
    require_permission(is_allowed, run_config, &format!("{name}: live"))
        .map_err(|fix| ToolPolicyError::HostedTool { name: name.into(), fix })
}

fn authorize_client_tool(name: &str, run_config: &RunConfig) -> Result<(), ToolPolicyError> {
    let is_allowed = get_action(name, run_config) == Some(Action::Client);
    require_permission(is_allowed, run_config, &format!("{name}: client"))
        .map_err(|fix| ToolPolicyError::ClientTool { name: name.into(), fix })
}

fn require_permission(
    is_allowed: bool,
    run_config: &RunConfig,
    setting: &str,
) -> Result<(), String> {
    match (is_allowed, run_config.scenario.no_live) {
        (true, false) => Ok(()),
        (_, true) => Err("live calls are disabled by `no_live`".into()),
        _ => Err(format!("to allow it, add `{setting}` under `tools` in policy.yaml")),
    }
}

fn get_action(name: &str, run_config: &RunConfig) -> Option<Action> {
    run_config.snapshot.definitions.policy.tools.get(name).copied()
}
