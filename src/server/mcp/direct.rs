//! Handles `tools/call` over HTTP for protocol versions with a handshake. Without sessions, rmcp
//! would start a service per call and ignore cancellation, so a retry could not join the call.

use std::{collections::HashMap, convert::Infallible, sync::LazyLock};

use axum::{
    http::{HeaderMap, HeaderValue, Method, header, request::Parts},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures_util::{FutureExt, StreamExt};
use parking_lot::Mutex;
use rmcp::{
    ErrorData,
    model::{
        CallToolResult, ProgressToken, ProtocolVersion, RequestId, ServerJsonRpcMessage,
        ServerResult,
    },
};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::tool_call::{self, PROGRESS_INTERVAL};
use crate::{
    engine::Run,
    json::Object,
    server::{App, FastJson, headers},
};

pub const SESSION_HEADER: &str = "mcp-session-id";

/// `(run_id, session_id, request_id)`
type CallKey = (String, HeaderValue, RequestId);

/// The in-flight calls. Removing an entry cancels its call.
static IN_FLIGHT_CALLS: LazyLock<Mutex<HashMap<CallKey, oneshot::Sender<()>>>> =
    LazyLock::new(Mutex::default);

/// The messages of handshake protocol versions that need handling outside rmcp.
pub enum McpMessage {
    Initialize,
    Call(CallRequest),
    Cancelled(RequestId),
}

pub struct CallRequest {
    id: RequestId,
    name: String,
    arguments: Option<Object>,
    meta: Object,
}

#[derive(Deserialize)]
struct JsonRpcEnvelope<'a> {
    jsonrpc: &'a str,
    method: &'a str,
    id: Option<RequestId>,
    params: JsonRpcParams,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct JsonRpcParams {
    name: Option<String>,
    arguments: Option<Object>,
    request_id: Option<RequestId>,
    #[serde(rename = "_meta", default)]
    meta: Object,
}

impl McpMessage {
    /// Parses `body`. Returns `None` if it is malformed or matches no variant.
    pub fn from_request(parts: &Parts, body: &[u8]) -> Option<Self> {
        if parts.method != Method::POST || !is_from_handshake_client(&parts.headers) {
            return None;
        }
        let JsonRpcEnvelope { jsonrpc, method, id, params } = serde_json::from_slice(body).ok()?;
        let JsonRpcParams { name, arguments, request_id, meta } = params;
        match method {
            _ if jsonrpc != "2.0" => None,
            _ if meta.contains_key("io.modelcontextprotocol/protocolVersion") => None,
            "initialize" => Some(Self::Initialize),
            "tools/call" => Some(Self::Call(CallRequest { id: id?, name: name?, arguments, meta })),
            "notifications/cancelled" => request_id.map(Self::Cancelled),
            _ => None,
        }
    }
}

fn is_from_handshake_client(headers: &HeaderMap) -> bool {
    let get_header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let has_handshake = |version: &str| {
        version <= ProtocolVersion::LATEST_WITH_INITIALIZE.as_str()
            && ProtocolVersion::KNOWN_VERSIONS.iter().any(|known| known.as_str() == version)
    };
    get_header("mcp-protocol-version").is_none_or(has_handshake)
        && get_header(header::CONTENT_TYPE.as_str())
            .is_some_and(|t| t.starts_with("application/json"))
}

/// Responds with JSON if the call finishes quickly, and otherwise with a keep-alive event stream.
pub async fn handle_call(
    app: &App,
    run: Run,
    headers: &HeaderMap,
    request: CallRequest,
) -> Response {
    let CallRequest { id, name, arguments, meta } = request;
    let call = tool_call::build_call(name, arguments, &meta, headers::parse_traceparent(headers));
    let registration = build_call_key(&run, headers, &id).map(InFlightCallGuard::new);
    let mut reply_future = Box::pin(async move {
        let result = tokio::select! {
            biased;
            result = tool_call::execute_call(&run, call) => result,
            () = InFlightCallGuard::wait_for_cancellation(registration) => {
                Err(ErrorData::internal_error(format!("request {id} was cancelled"), None))
            }
        };
        build_reply(id, result)
    });
    if let Ok(reply) = tokio::time::timeout(PROGRESS_INTERVAL / 2, &mut reply_future).await {
        return FastJson(reply).into_response();
    }
    let token = meta.get("progressToken").and_then(|token| ProgressToken::deserialize(token).ok());
    let reply_future = reply_future.map(|reply| json!(reply)).shared();
    let notifications = tool_call::stream_progress(token).map(
        |params| json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}),
    );
    let messages = notifications.take_until(reply_future.clone()).chain(reply_future.into_stream());
    let events = messages.map(|m| Ok::<_, Infallible>(Event::default().data(m.to_string())));
    let events = events.take_until(app.shutdown().clone().cancelled_owned());
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

pub fn cancel_call(run: &Run, headers: &HeaderMap, request: &RequestId) {
    build_call_key(run, headers, request).and_then(|key| IN_FLIGHT_CALLS.lock().remove(&key));
}

fn build_call_key(run: &Run, headers: &HeaderMap, request: &RequestId) -> Option<CallKey> {
    Some((run.id().to_owned(), headers.get(SESSION_HEADER)?.clone(), request.clone()))
}

fn build_reply(id: RequestId, result: Result<CallToolResult, ErrorData>) -> ServerJsonRpcMessage {
    match result.map(ServerResult::CallToolResult) {
        Ok(mut result) => {
            result.strip_result_type_for_legacy_peer();
            if let ServerResult::CallToolResult(result) = &mut result {
                result.structured_content.take_if(|content| !content.is_object());
            }
            ServerJsonRpcMessage::response(result, id)
        }
        Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
    }
}

/// A guard that removes a call's entry from [`IN_FLIGHT_CALLS`] when dropped.
struct InFlightCallGuard(Option<(CallKey, oneshot::Receiver<()>)>);

impl InFlightCallGuard {
    /// Registers a call. A duplicate `key` is not registered, so the duplicate call cannot be
    /// cancelled and the first call is unaffected.
    fn new(key: CallKey) -> Self {
        let mut in_flight = IN_FLIGHT_CALLS.lock();
        Self((!in_flight.contains_key(&key)).then(|| {
            let (sender, receiver) = oneshot::channel();
            in_flight.insert(key.clone(), sender);
            (key, receiver)
        }))
    }

    async fn wait_for_cancellation(mut registration: Option<Self>) {
        match registration.as_mut().and_then(|registration| registration.0.as_mut()) {
            Some((_, receiver)) => _ = receiver.await,
            None => std::future::pending().await,
        }
    }
}

impl Drop for InFlightCallGuard {
    fn drop(&mut self) {
        self.0.as_ref().and_then(|(key, _)| IN_FLIGHT_CALLS.lock().remove(key));
    }
}
