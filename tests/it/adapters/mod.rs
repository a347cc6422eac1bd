//! Tests of the protocol adapters for existing agents, and of trace export.
//! `tests/clients` also tests them with real client libraries.

mod exec;
mod external;
mod mcp;
mod mirror;
mod proxy;
mod proxy_state;
mod rest;
mod traces;

use mockwright::{Engine, Run, engine::Stop, server::ServerHandle};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::support::project::{send_request, start};

/// A run served by an in-process HTTP server.
struct HostedRun {
    run: Run,
    server_handle: ServerHandle,
    client: Client,
}

impl HostedRun {
    async fn start(engine: &Engine, scenario: &str) -> Self {
        Self::from_run(start(engine, scenario).await).await
    }

    async fn from_run(run: Run) -> Self {
        let client = Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self { server_handle: ServerHandle::serve_call_routes(&run).await.unwrap(), run, client }
    }

    fn build_request(&self, method: &str, path: &str) -> RequestBuilder {
        self.client
            .request(method.parse().unwrap(), format!("{}{path}", self.server_handle.urls.run_url))
    }

    async fn post(&self, path: &str, body: &Value) -> (u16, Value) {
        send_request(self.build_request("POST", path).json(body)).await
    }

    /// Returns each call of the run, formatted as `TOOL OUTCOME`.
    async fn list_call_outcomes(&self) -> Vec<String> {
        let trace = json!(self.run.trace().await.unwrap());
        let format_call = |call: &Value| {
            format!("{} {}", expect_str(&call["tool"]), expect_str(&call["outcome"]))
        };
        trace["calls"].as_array().unwrap().iter().map(format_call).collect()
    }

    async fn wait_for_stop(&self) -> Stop {
        self.run.wait_while(|state| state.iter_waiting_calls().next().is_none()).await;
        self.run.engine().store().flush_writes().await.unwrap();
        self.run.engine().list_stops().unwrap().remove(0)
    }

    async fn answer_stop(&self, stop: &Stop, result: Value) {
        let response = serde_json::from_value(json!({ "json": result })).unwrap();
        self.run.engine().answer_stop(&stop.id, "Ada", response).await.unwrap();
    }
}

fn expect_str(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a JSON string, found {value}"))
}

/// Parses the JSON `data` of each server-sent event in `body`.
fn parse_sse_events(body: &Value) -> Vec<Value> {
    let data =
        expect_str(body).lines().filter_map(|format_call| format_call.strip_prefix("data: "));
    data.filter_map(|data| serde_json::from_str(data).ok()).collect()
}

/// Builds a Chat Completions request that declares one function per name in `tools`.
fn build_chat_request(messages: Value, tools: &[&str]) -> Value {
    let build_function = |name: &&str| json!({"type": "function", "function": {"name": name}});
    json!({"model": "gpt", "messages": messages, "tools": tools.iter().map(build_function).collect::<Value>()})
}

fn build_user_message(text: &str) -> Value {
    json!({"role": "user", "content": text})
}
