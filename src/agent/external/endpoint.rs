//! Calls an HTTP agent, which receives the request as a POST and replies in the response body.

use serde_json::Value;

use super::turn::{AgentRequest, ExternalAgentError, MAX_REPLY_BYTES};
use crate::{engine::Run, http, model::get_variable, project::Agent};

const MAX_EXCERPT_CHARS: usize = 500;

pub async fn post_request(
    run: &Run,
    agent: &Agent,
    address: &str,
    request: &AgentRequest,
) -> Result<String, ExternalAgentError> {
    let url = http::parse_http_url(address)
        .ok_or_else(|| ExternalAgentError::Failed("`url` is not a valid HTTP URL".into()))?;
    let origin = url.origin().ascii_serialization();
    let to_failure = |error| {
        ExternalAgentError::Failed(format!(
            "the agent at {origin} failed: {}",
            http::describe_error(error)
        ))
    };
    let span = run.lock_state().await.get_span(run.id());
    let mut post =
        http::create_client_builder(&url).build().map_err(to_failure)?.post(url).json(request);
    if let Some(name) = &agent.token_env {
        let token = get_variable(run.engine().model_registry().environment(), name);
        post = post.bearer_auth(token.ok_or_else(|| {
            ExternalAgentError::Failed(format!("`token_env` variable {name} is not set"))
        })?);
    }
    let mut response =
        post.header("traceparent", span.to_string()).send().await.map_err(to_failure)?;
    let text =
        http::read_text_with_limit(&mut response, MAX_REPLY_BYTES).await.map_err(to_failure)?;
    let (status, text) = (response.status(), text.ok_or(ExternalAgentError::ReplyTooLarge)?);
    if !status.is_success() {
        let excerpt: String = text.chars().take(MAX_EXCERPT_CHARS).collect();
        return Err(ExternalAgentError::Failed(format!(
            "the agent at {origin} returned {status}: {excerpt}"
        )));
    }
    let parsed: Value = serde_json::from_str(&text).unwrap_or_default();
    Ok(parsed.get("reply").unwrap_or(&parsed).as_str().unwrap_or(&text).to_owned())
}
