//! The rmcp `ServerHandler` implementation, and the stdio transport.

use std::pin::pin;

use axum::http::request::Parts;
use futures_util::StreamExt;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::{RequestContext, ServerInitializeError},
};

use super::{listing, tool_call};
use crate::{engine::Run, server::headers};

/// An error that ended an MCP connection over stdio.
#[derive(Debug, thiserror::Error)]
#[error("the MCP connection failed: {0}")]
pub struct McpError(String);

#[derive(Clone)]
pub struct McpHandler(pub Run);

/// Serves the run on this process's stdin and stdout, until the client closes them.
pub async fn serve_stdio(run: Run) -> Result<(), McpError> {
    match McpHandler(run).serve(rmcp::transport::stdio()).await {
        Ok(service) => service.waiting().await.map(drop).map_err(|e| McpError(e.to_string())),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(McpError(error.to_string())),
    }
}

impl ServerHandler for McpHandler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("mockwright", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.is_some_and(|page| page.cursor.is_some()) {
            return Err(ErrorData::invalid_params(
                "`cursor` is invalid: tools/list has one page",
                None,
            ));
        }
        Ok(ListToolsResult::with_all_items(listing::list_tools(
            &self.0.lock_state().await.run_config,
        )))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let http = context.extensions.get::<Parts>();
        let parent = http.and_then(|parts| headers::parse_traceparent(&parts.headers));
        let call =
            tool_call::build_call(request.name.into(), request.arguments, &context.meta, parent);
        let notifications = async {
            let mut notifications =
                pin!(tool_call::stream_progress(context.meta.get_progress_token()));
            while let Some(notification) = notifications.next().await {
                context.peer.notify_progress(notification).await.ok();
            }
        };
        tokio::select! {
            // Poll the call first, so that it starts even if already cancelled and a retry can
            // join it.
            biased;
            result = tool_call::execute_call(&self.0, call) => result.map(Into::into),
            _ = context.ct.run_until_cancelled(notifications) => {
                Err(ErrorData::internal_error(format!("request {} was cancelled", context.id), None))
            }
        }
    }
}
