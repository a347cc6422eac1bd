//! An MCP client for live tools, over stdio and streamable HTTP.

use std::{collections::HashMap, process::Stdio, sync::Arc};

use reqwest::header::HeaderMap;
use rmcp::{
    RoleClient, ServiceError,
    model::{CallToolRequestParams, CallToolResponse, ErrorCode, ProtocolVersion},
    service::{ClientLifecycleMode, ClientServiceExt, RunningService},
    transport::{
        IntoTransport, StreamableHttpClientTransport, TokioChildProcess,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use serde_json::Value;
use tokio::{process::Command, sync::Mutex};

use super::{
    LiveError,
    command::build_spawn_error,
    reply::{build_error_reply, parse_result},
};
use crate::{json, world::Reply};

pub(super) type McpSession = Arc<McpClient>;
type McpClient = RunningService<RoleClient, ()>;

/// A cache of MCP sessions, keyed by server. A session is opened lazily, and reopened if closed.
#[derive(Default)]
pub(super) struct McpSessionCache(
    parking_lot::Mutex<HashMap<String, Arc<Mutex<Option<McpSession>>>>>,
);

impl McpSessionCache {
    pub async fn get_session(
        &self,
        server: String,
        connect: impl Future<Output = Result<McpClient, LiveError>>,
    ) -> Result<McpSession, LiveError> {
        let slot = self.0.lock().entry(server).or_default().clone();
        let mut slot = slot.lock().await;
        match slot.as_ref().filter(|session| !session.is_transport_closed()) {
            Some(session) => Ok(session.clone()),
            None => Ok(slot.insert(Arc::new(connect.await?)).clone()),
        }
    }
}

pub(super) async fn connect_http(
    client: reqwest::Client,
    address: &str,
    headers: &HeaderMap,
    limit: usize,
) -> Result<McpClient, LiveError> {
    let headers = headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
    // A server rejects a call with an expired session before executing it, so rmcp's retry under a
    // new session causes no duplicate.
    let config = StreamableHttpClientTransportConfig::with_uri(address)
        .custom_headers(headers)
        .max_json_response_size(limit)
        .max_sse_event_size(limit);
    open_session(StreamableHttpClientTransport::with_client(client, config)).await
}

pub(super) async fn connect_stdio(program: Command, limit: usize) -> Result<McpClient, LiveError> {
    let name = program.as_std().get_program().to_owned();
    // Standard error is discarded, since a server's log can contain secrets.
    let spawned =
        TokioChildProcess::builder(program).stderr(Stdio::null()).max_line_length(limit).spawn();
    open_session(spawned.map_err(|error| build_spawn_error(&name, &error))?.0).await
}

async fn open_session<E, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<McpClient, LiveError>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    let opened = ().serve_with_lifecycle(transport, lifecycle).await;
    opened.map_err(|error| LiveError::Setup(format!("the MCP server cannot be reached: {error}")))
}

pub(super) async fn list_tools(client: &McpClient) -> Result<Value, LiveError> {
    client.clear_response_cache().await;
    let tools = client.list_all_tools().await.map_err(|error| LiveError::from_cause(&error))?;
    Ok(json::to_value(&tools))
}

pub(super) async fn call_tool(
    session: McpSession,
    name: String,
    arguments: Value,
    status: u16,
) -> Result<Reply, LiveError> {
    let arguments = arguments.as_object().cloned().unwrap_or_default();
    match session.call_tool_once(CallToolRequestParams::new(name).with_arguments(arguments)).await {
        Ok(CallToolResponse::Complete(result)) => {
            Ok(parse_tool_result(json::to_value(&result), status))
        }
        Ok(_) => Err(LiveError::NoResponse(
            "the MCP server requested more input or started a task, which is not supported".into(),
        )),
        Err(ServiceError::McpError(error)) => Ok(build_error_reply(
            if error.code == ErrorCode::INVALID_PARAMS { 400 } else { 500 },
            &error.message,
        )),
        Err(error) => Err(LiveError::from_cause(&error)),
    }
}

/// Converts `result` to a reply, using `structuredContent`, else the text, else the raw blocks.
fn parse_tool_result(mut result: Value, status: u16) -> Reply {
    let texts = json::as_list(&result["content"]).iter().map(|block| block["text"].as_str());
    let text = texts.collect::<Option<Vec<_>>>().map(|texts| texts.join("\n"));
    let result = match (result["structuredContent"].take(), text) {
        (_, text) if result["isError"] == true => {
            return build_error_reply(400, &text.unwrap_or_default());
        }
        (Value::Null, Some(text)) => parse_result(&text, false),
        (Value::Null, None) => result["content"].take(),
        (structured, _) => structured,
    };
    Reply { status, result }
}
