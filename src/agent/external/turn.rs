//! Runs one turn of an external agent: builds its request, invokes it and logs its reply.

use std::{convert::Infallible, time::Duration};

use serde::Serialize;

use super::{command, endpoint, record_reply};
use crate::{
    agent::tool_loop::build_final_turn,
    clock,
    engine::{CallRecord, ConversationMessage, EngineError, Event, Run, State, Turn, TurnOutcome},
    json::Object,
    project::{Agent, ChatMessage, ChatRole},
    server::{RunUrls, ServerHandle},
};

pub const NO_REQUEST_MESSAGE: &str = "no request reached the run, so nothing was tested; \
    the agent must read its base URL from OPENAI_BASE_URL, or its tools from MOCKWRIGHT_MCP_URL, \
    MOCKWRIGHT_HTTP_URL or MOCKWRIGHT_CALLS_URL";
const DEFAULT_TIMEOUT_SECONDS: u64 = 600;
pub const MAX_REPLY_BYTES: usize = 4 << 20;

/// An error that prevented an external agent from replying.
#[derive(Debug, thiserror::Error)]
pub(super) enum ExternalAgentError {
    #[error("{0}")]
    Failed(String),
    #[error("the agent's reply exceeds the limit of {} MiB", MAX_REPLY_BYTES >> 20)]
    ReplyTooLarge,
    #[error("the agent timed out: no reply in {0} s (`timeout_seconds`)")]
    TimedOut(u64),
    #[error("I/O error on the agent's process: {0}")]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Engine(#[from] EngineError),
}

/// The JSON input of an external agent.
#[derive(Serialize)]
pub(super) struct AgentRequest {
    /// The user and agent messages. The last message is from the user.
    messages: Vec<ChatMessage>,
    variables: Object,
    clock: String,
    time_zone: String,
    run: String,
    #[serde(flatten)]
    urls: RunUrls,
}

pub async fn run_turn(run: &Run, agent: &Agent) -> Result<Turn, EngineError> {
    let timeout_seconds = agent.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let warn = |call: &CallRecord| {
        let (id, tool) = (run.id(), &call.tool);
        tracing::warn!("run {id} has a pending stop for {tool:?}; use `mockwright review`");
    };
    let reply_result = tokio::select! {
        reply_result = tokio::time::timeout(Duration::from_secs(timeout_seconds), invoke_agent(run, agent)) => reply_result,
        never = watch_stops(run, warn) => match never {},
    };
    if let Some(reason) = &run.lock_open_state().await?.unanswered {
        return Ok(Turn::new(TurnOutcome::Unanswered, "").with_reason(reason));
    }
    match reply_result.unwrap_or(Err(ExternalAgentError::TimedOut(timeout_seconds))) {
        Ok(text) => Ok(build_final_turn(&*record_reply(run, &text).await?)),
        Err(ExternalAgentError::Engine(error)) => Err(error),
        Err(failure) => Ok(Turn::new(TurnOutcome::ProviderFailed, "").with_reason(failure)),
    }
}

/// Calls `notify` once per stopped call, so that a waiting agent does not appear to hang.
pub async fn watch_stops(run: &Run, notify: impl Fn(&CallRecord)) -> Infallible {
    let (mut events, mut last_notified_call) = (run.watch_events(), 0);
    while events.changed().await.is_ok() {
        for record in run.lock_state().await.iter_waiting_calls() {
            if record.answer.call > last_notified_call {
                last_notified_call = record.answer.call;
                notify(record);
            }
        }
    }
    std::future::pending().await
}

async fn invoke_agent(run: &Run, agent: &Agent) -> Result<String, ExternalAgentError> {
    let server = ServerHandle::serve_call_routes(run).await?;
    let (request, is_first_turn) = {
        let state = run.lock_state().await;
        (AgentRequest::new(run, &state, agent, &server), state.conversation.last_turn.is_none())
    };
    let reply = match &agent.url {
        Some(url) => endpoint::post_request(run, agent, url, &request).await?,
        None => command::run_command(run, agent, &server, &request).await?,
    };
    if server.has_served_request() {
        run.record_event(Event::AgentConnected).await?;
    } else if agent.must_connect == Some(true) && is_first_turn {
        return Err(ExternalAgentError::Failed(NO_REQUEST_MESSAGE.into()));
    }
    Ok(reply)
}

impl AgentRequest {
    fn new(run: &Run, state: &State, agent: &Agent, server: &ServerHandle) -> Self {
        let now = state.get_scenario_time(run.engine().clock_and_ids().now());
        // Uses `scenario.variables`, because `state.variables` also contains hidden outputs.
        let overrides = state.run_config.scenario.variables.clone();
        Self {
            messages: collect_messages(state),
            variables: agent.variables.clone().into_iter().chain(overrides).collect(),
            clock: clock::format_rfc3339(&now),
            time_zone: clock::get_zone_name(&now).to_owned(),
            run: run.id().to_owned(),
            urls: server.urls.clone(),
        }
    }
}

/// Returns the user messages and each turn's final reply. The proxy restores the tool turns.
fn collect_messages(state: &State) -> Vec<ChatMessage> {
    let mut messages = state.run_config.scenario.messages.clone();
    let mut entries = state.conversation.messages.iter().peekable();
    while let Some(entry) = entries.next() {
        match (entry, entries.peek()) {
            (ConversationMessage::User(text), _) => {
                messages.push(ChatMessage::new(ChatRole::User, text))
            }
            (ConversationMessage::Agent(turn), Some(ConversationMessage::User(_))) => {
                messages.push(ChatMessage::new(ChatRole::Assistant, &turn.text));
            }
            (ConversationMessage::Agent(_), _) => {}
        }
    }
    messages
}
