//! Sets the environment variables of an agent's command.

use tokio::process::Command;

use crate::{engine::Run, server::ServerHandle};

/// A dummy API key, since clients fail to start without a key. No provider accepts this value.
const PLACEHOLDER_API_KEY: &str = "mockwright-placeholder-key";
/// The names of provider API key variables. Each is set to `PLACEHOLDER_API_KEY` even if unset,
/// since the command could otherwise load a real key from a `.env` file.
pub(super) const PROVIDER_KEYS: [&str; 20] = [
    "OPENAI_API_KEY",
    "OPENAI_ADMIN_KEY",
    "AZURE_OPENAI_API_KEY",
    "AZURE_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENROUTER_API_KEY",
    "AI_GATEWAY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "MISTRAL_API_KEY",
    "GROQ_API_KEY",
    "XAI_API_KEY",
    "DEEPSEEK_API_KEY",
    "TOGETHER_API_KEY",
    "FIREWORKS_API_KEY",
    "CEREBRAS_API_KEY",
    "COHERE_API_KEY",
];
pub(super) const BASE_URL_VARIABLES: [&str; 2] = ["OPENAI_BASE_URL", "OPENAI_API_BASE"];
/// Mockwright's model and server credentials, which are removed from the environment.
const MOCKWRIGHT_CREDENTIALS: [&str; 3] =
    ["MOCKWRIGHT_API_KEY", "MOCKWRIGHT_BASE_URL", "MOCKWRIGHT_TOKEN"];

/// Configures the command's API clients to connect to `run`. A client that bypasses `run` has no
/// valid key, so it fails before a model can request a real tool call. Variables in `keep_env` are
/// unchanged.
pub async fn configure_environment(
    command: &mut Command,
    run: &Run,
    server: &ServerHandle,
    keep_env: &[String],
) {
    let (urls, state) = (&server.urls, run.lock_state().await);
    let clock =
        crate::clock::format_rfc3339(&state.get_scenario_time(run.engine().clock_and_ids().now()));
    let run_variables = [
        // The Agents SDK uploads traces to OpenAI regardless of the configured base URL.
        ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
        ("MOCKWRIGHT_URL", &server.origin),
        ("MOCKWRIGHT_RUN", run.id()),
        ("MOCKWRIGHT_RUN_URL", &urls.run_url),
        ("MOCKWRIGHT_MCP_URL", &urls.mcp_url),
        ("MOCKWRIGHT_HTTP_URL", &urls.http_url),
        ("MOCKWRIGHT_CALLS_URL", &urls.calls_url),
        ("MOCKWRIGHT_CLOCK", &clock),
        ("TRACEPARENT", &state.get_span(run.id()).to_string()),
        ("NO_PROXY", &build_no_proxy()),
        ("no_proxy", &build_no_proxy()),
    ];
    let is_replaced = |name: &str| !keep_env.iter().any(|kept| kept == name);
    let placeholders = PROVIDER_KEYS.map(|name| (name, PLACEHOLDER_API_KEY));
    let base_urls = BASE_URL_VARIABLES.map(|name| (name, urls.openai_url.as_str()));
    let variables = run_variables.into_iter().chain(base_urls).chain(placeholders);
    command.envs(variables.filter(|(name, _)| is_replaced(name)));
    MOCKWRIGHT_CREDENTIALS
        .into_iter()
        .filter(|name| is_replaced(name))
        .for_each(|name| _ = command.env_remove(name));
}

/// Adds loopback to `NO_PROXY`, so that clients do not send local requests to an HTTP proxy.
fn build_no_proxy() -> String {
    match std::env::var("no_proxy").or_else(|_| std::env::var("NO_PROXY")).as_deref() {
        Ok("*") => "*".into(),
        Ok("") | Err(_) => "127.0.0.1".into(),
        Ok(hosts) => format!("{hosts},127.0.0.1"),
    }
}
