//! Tests of a run's MCP server.

use mockwright::schema::Schema;
use rmcp::{ServiceExt, model::CallToolRequestParams, transport::TokioChildProcess};
use serde_json::{Value, json};

use super::{HostedRun, expect_str, parse_sse_events};
use crate::support::project::{TestProject, send_request};

const STATELESS_VERSION: &str = "2026-07-28";
const REFUND_RESULT: &str = r#"{"refund_id": "R", "order_id": "7", "amount": 1}"#;

fn build_rpc_request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

async fn send_message(run: &HostedRun, version: &str, mut message: Value) -> Value {
    let mut request = (run.build_request("POST", "/mcp"))
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", version)
        .header("mcp-session-id", "1");
    if version == STATELESS_VERSION {
        let meta = &mut message["params"]["_meta"];
        meta["io.modelcontextprotocol/protocolVersion"] = STATELESS_VERSION.into();
        meta["io.modelcontextprotocol/clientCapabilities"] = json!({});
        request = request.header("mcp-method", expect_str(&message["method"]));
        request = message["params"]["name"]
            .as_str()
            .iter()
            .fold(request, |r, n| r.header("mcp-name", *n));
    }
    send_request(request.json(&message)).await.1
}

async fn call_tool(run: &HostedRun, version: &str, name: &str, arguments: Value) -> Value {
    send_message(
        run,
        version,
        build_rpc_request(1, "tools/call", json!({"name": name, "arguments": arguments})),
    )
    .await
}

#[tokio::test]
async fn results_and_errors_are_encoded_for_both_protocol_versions() {
    let project = TestProject::shop();
    for version in ["2025-06-18", STATELESS_VERSION] {
        let run = HostedRun::start(&project.open_engine(), "").await;

        let order =
            &call_tool(&run, version, "get_order", json!({"order_id": "7"})).await["result"];
        let invalid = &call_tool(&run, version, "get_order", json!({})).await["result"];
        let unknown = call_tool(&run, version, "get_ordr", json!({})).await;

        assert_eq!(order["structuredContent"]["order_id"], "7");
        assert_eq!(order["content"][0]["text"], order["structuredContent"].to_string());
        assert_eq!(order["resultType"].is_string(), version == STATELESS_VERSION);
        assert_eq!((&invalid["isError"], invalid.get("structuredContent")), (&json!(true), None));
        assert!(expect_str(&invalid["content"][0]["text"]).contains("order_id"));
        assert_eq!(unknown["error"]["code"], -32602);
        assert!(expect_str(&unknown["error"]["message"]).contains("get_order"));
    }
}

#[tokio::test]
async fn an_unanswered_call_is_a_protocol_error() {
    let project = TestProject::shop();
    let run = HostedRun::start(&project.open_engine(), "external_systems: Order 7 is lost.").await;

    let reply = call_tool(&run, "2025-11-25", "get_order", json!({"order_id": "7"})).await;

    assert_eq!(
        (reply.get("result"), &reply["error"]["data"]["outcome"]),
        (None, &json!("unanswered"))
    );
}

#[tokio::test]
async fn the_output_schema_accepts_results_without_their_hidden_outputs() {
    let project = TestProject::empty().with(
        "tools/login.yaml",
        r##"
name: log_in
hidden_outputs: [session.token]
response_schema:
  required: [session, previous]
  type: object
  properties: {session: {$ref: "#/$defs/session"}, previous: {$ref: "#/$defs/session"}}
  $defs:
    session:
      type: object
      properties: {token: {type: string}, user: {type: string}}
      required: [token, user]
      additionalProperties: false
"##,
    );
    let run = HostedRun::start(&project.open_engine(), "").await;

    let listed =
        send_message(&run, "2025-11-25", build_rpc_request(1, "tools/list", json!({}))).await;
    let mut result = call_tool(&run, "2025-11-25", "log_in", json!({})).await;

    assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), 1);
    let schema = Schema::from(listed["result"]["tools"][0]["outputSchema"].clone());
    let result = &mut result["result"]["structuredContent"];
    assert_eq!(result["session"].get("token"), None);
    assert_eq!(schema.find_violations(result), []);
    result["previous"].as_object_mut().unwrap().remove("token").unwrap();
    assert!(!schema.accepts(result), "`previous.token` is not hidden, so it must stay required");
}

#[tokio::test]
async fn a_retry_received_before_the_cancellation_reuses_the_stop_and_receives_progress() {
    let project = TestProject::shop();
    let run = HostedRun::start(&project.open_engine(), "stop_on: [refund_order]").await;
    let refund = |id| {
        let params = json!({"name": "refund_order", "arguments": {"order_id": "7"}, "_meta": {"progressToken": id}});
        send_message(&run, "2025-11-25", build_rpc_request(id, "tools/call", params))
    };
    let sleep_ms = |ms| tokio::time::sleep(std::time::Duration::from_millis(ms));
    let retry_and_answer = async {
        let stop = run.wait_for_stop().await;
        sleep_ms(600).await;
        let cancel_and_answer = async {
            sleep_ms(20).await;
            let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
            send_message(&run, "2025-11-25", cancel).await;
            sleep_ms(2500).await;
            run.answer_stop(&stop, serde_json::from_str(REFUND_RESULT).unwrap()).await;
        };
        tokio::join!(refund(2), cancel_and_answer).0
    };

    let (_, retried) = tokio::join!(refund(1), retry_and_answer);

    let messages = parse_sse_events(&retried);
    assert_eq!(messages[0]["params"]["progressToken"], 2);
    assert_eq!(messages.last().unwrap()["result"]["structuredContent"]["refund_id"], "R");
    assert_eq!(run.list_call_outcomes().await, ["refund_order mocked"]);
}

#[tokio::test]
async fn a_session_over_stdio_is_one_run() {
    let project = TestProject::shop();
    let server =
        TokioChildProcess::new(project.build_command(&["mcp", "--model", "none"])).unwrap();
    let client = ().serve(server).await.unwrap();
    let arguments = json!({"order_id": "7"}).as_object().unwrap().clone();
    let request = CallToolRequestParams::new("get_order").with_arguments(arguments);

    let first = client.call_tool(request.clone()).await.unwrap();
    let second = client.call_tool(request).await.unwrap();
    client.cancel().await.unwrap();

    assert_eq!(first.structured_content.unwrap(), second.structured_content.unwrap());
    let trace = project.run_cli(&["export"]).await.parse_json();
    assert_eq!((&trace["calls"][1]["source"], &trace["ended"]), (&json!("world"), &json!(true)));
}
