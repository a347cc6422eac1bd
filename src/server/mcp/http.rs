//! Serves `/runs/{id}/mcp` over Streamable HTTP. The URL identifies the run, so the server stores
//! no sessions, and clients keep working after a restart.

use std::sync::Arc;

use axum::{
    body::{Body, Bytes},
    extract::State,
    http::{HeaderValue, Request, request::Parts},
    response::Response,
};
use rmcp::transport::{
    StreamableHttpServerConfig, StreamableHttpService,
    streamable_http_server::session::never::NeverSessionManager,
};

use super::{
    direct::{self, McpMessage, SESSION_HEADER},
    handler::McpHandler,
};
use crate::{
    engine::Run,
    server::{App, Path, Problem, Role, Route},
};

pub fn build_routes() -> Vec<Route> {
    vec![Route::any(
        "/runs/{id}/mcp",
        Role::Contributor,
        "Use a run as an MCP server",
        handle_request,
    )]
}

async fn handle_request(
    State(app): State<App>,
    Path(id): Path<String>,
    parts: Parts,
    body: Bytes,
) -> Result<Response, Problem> {
    let run = app.engine().open_run(&id).await?;
    let message = McpMessage::from_request(&parts, &body);
    if let Some(McpMessage::Call(request)) = message {
        return Ok(direct::handle_call(&app, run, &parts.headers, request).await);
    }
    if let Some(McpMessage::Cancelled(request)) = &message {
        direct::cancel_call(&run, &parts.headers, request);
    }
    let mut response = forward_to_rmcp(&app, run, parts, body).await;
    // Clients choose request ids, so a session id is needed to scope cancellations.
    if let Some(McpMessage::Initialize) = message {
        let session = HeaderValue::from(rand::random::<u64>());
        response.headers_mut().insert(SESSION_HEADER, session);
    }
    Ok(response)
}

async fn forward_to_rmcp(app: &App, run: Run, parts: Parts, body: Bytes) -> Response {
    // The route guard has already checked `Host`, `Origin` and the body size.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(usize::MAX)
        .with_cancellation_token(app.shutdown().clone())
        .disable_allowed_hosts();
    let (handler, sessions) = (McpHandler(run), Arc::new(NeverSessionManager::default()));
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions, config);
    service.handle(Request::from_parts(parts, Body::from(body))).await.map(Body::new)
}
