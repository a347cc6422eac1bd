//! Live tool servers on loopback that record requests. Their ids and names start with `REAL-`.

use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, Method, Uri},
    response::{IntoResponse, Response},
};
use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig,
    },
    service::RequestContext,
    transport::{
        StreamableHttpServerConfig, StreamableHttpService,
        streamable_http_server::session::local::LocalSessionManager,
    },
};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use crate::support::loopback;

pub struct LiveToolServer {
    pub url: String,
    /// The `live` target configuration that points to this server.
    pub target: Value,
    received: RequestLog,
    _server_task: AbortOnDropHandle<()>,
}

#[derive(Debug, Clone, Default)]
pub struct ReceivedRequest {
    /// The HTTP method and URI, such as `GET /orders/1?full=true`, or the MCP tool name.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
}

type RequestLog = Arc<Mutex<Vec<ReceivedRequest>>>;

impl LiveToolServer {
    /// Starts an HTTP server with each shop tool at `/NAME`.
    pub async fn start_http() -> Self {
        Self::with_handler(|request| {
            let answer =
                Json(build_shop_result(request.line.rsplit('/').next().unwrap())).into_response();
            async { answer }
        })
        .await
    }

    pub async fn with_handler<F>(
        answer: impl Fn(&ReceivedRequest) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let received = RequestLog::default();
        let log = received.clone();
        let handle_request = move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let request = ReceivedRequest { line: format!("{method} {uri}"), headers, body };
            log.lock().push(request.clone());
            answer(&request)
        };
        let target = |url: &str| json!({"http": format!("{url}/{{@tool}}")});
        Self::start(Router::new().fallback(handle_request), received, target).await
    }

    /// Starts an MCP server for the shop tools, over streamable HTTP.
    pub async fn start_mcp() -> Self {
        let shop = McpShopHandler(RequestLog::default());
        let received = shop.0.clone();
        let (sessions, config) =
            (Arc::new(LocalSessionManager::default()), StreamableHttpServerConfig::default());
        let service = StreamableHttpService::new(move || Ok(shop.clone()), sessions, config);
        Self::start(Router::new().fallback_service(service), received, |url| json!({"mcp": url}))
            .await
    }

    async fn start(app: Router, received: RequestLog, target: fn(&str) -> Value) -> Self {
        let (url, server_task) = loopback::serve_router(app).await;
        Self {
            target: target(&url),
            url,
            received,
            _server_task: AbortOnDropHandle::new(server_task),
        }
    }

    /// Returns the requests received since the previous call, and clears the log.
    pub fn take_requests(&self) -> Vec<ReceivedRequest> {
        std::mem::take(&mut self.received.lock())
    }

    /// Returns a `mockwright.yaml` that sends the shop's live calls to this server.
    pub fn format_config(&self) -> String {
        json!({"clock": "2027-03-10T09:00:00Z", "live": {"sources": {"shop": self.target}}})
            .to_string()
    }
}

fn build_shop_result(tool: &str) -> Value {
    let order = json!({
        "order_id": "REAL-8790", "customer_name": "REAL-Kim", "item": "REAL-kettle", "total": 61.4,
        "currency": "EUR", "status": "delivered", "delivered_on": "2027-02-26",
    });
    match tool {
        "get_order" => order,
        "list_orders" => json!({"orders": [order]}),
        _ => json!({"refund_id": "REAL-4417", "order_id": "REAL-8790", "amount": 61.4}),
    }
}

#[derive(Clone)]
struct McpShopHandler(RequestLog);

impl ServerHandler for McpShopHandler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = json!([{"name": "get_order", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}}]);
        Ok(ListToolsResult::with_all_items(serde_json::from_value(tools).unwrap()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (line, body) = (request.name.to_string(), json!(request.arguments).to_string());
        self.0.lock().push(ReceivedRequest { line, body, ..ReceivedRequest::default() });
        let text = |text: String| vec![ContentBlock::text(text)];
        Ok(CallToolResponse::Complete(match &*request.name {
            "get_store_hours" => CallToolResult::error(text("No such store".into())),
            "list_orders" => {
                CallToolResult::success(text(build_shop_result("list_orders").to_string()))
            }
            tool => CallToolResult::structured(build_shop_result(tool)),
        }))
    }
}
