//! Tests of live HTTP calls: request encoding, injection guards, retries and secrets.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Redirect},
};
use mockwright::{Call, Outcome, Run, json, tool::ToolEffect};
use serde_json::{Value, json};

use super::servers::LiveToolServer;
use crate::support::{
    model_server::create_connector_with_env,
    project::{TestProject, call, start},
};

const TOKEN: &str = "s3cr/et+71";
const OPENAPI_DOCUMENT: &str = r#"
openapi: 3.1.0
servers: [{url: /v2}]
paths:
  /orders/{id}:
    get:
      operationId: get_order
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
        - {name: tags, in: query, schema: {type: array}}
        - {name: filter, in: query, schema: {type: object}}
        - {name: X-Shop, in: header, schema: {type: string}}
        - {name: session, in: cookie, schema: {type: string}}
  /refunds:
    post:
      operationId: refund
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {order: {type: string}, meta: {type: object}}}
"#;

/// Starts a run that sends calls of the OpenAPI tools and `plain` live to `target`.
async fn start_live_run(target: Value) -> (TestProject, Run) {
    let project = TestProject::empty()
        .with("tools/api.yaml", OPENAPI_DOCUMENT)
        .with("tools/plain.yaml", "{name: plain, source: api, effect: read}")
        .with("policy.yaml", "sources: {api: live}")
        .with("mockwright.yaml", json!({"live": {"sources": {"api": target}}}).to_string());
    let builder =
        project.create_builder().connector(create_connector_with_env(&[("API_TOKEN", TOKEN)]));
    let run = start(&builder.model("none").open().unwrap(), "").await;
    (project, run)
}

#[tokio::test]
async fn each_argument_is_sent_in_its_openapi_parameter_location() {
    let server = LiveToolServer::start_http().await;
    let (_project, run) = start_live_run(json!({"http": server.url})).await;
    call(
        &run,
        "get_order",
        json!({"id": "A 1", "tags": ["a", "b"], "X-Shop": "eu", "session": "x;y=1"}),
    )
    .await;
    call(&run, "refund", json!({"order": "A&b=1", "meta": {"by": "Kim"}})).await;
    let received = server.take_requests();
    assert_eq!(received[0].line, "GET /v2/orders/A%201?tags=a&tags=b");
    assert_eq!(received[0].headers["x-shop"], "eu");
    assert_eq!(received[0].headers["cookie"], "session=x%3By%3D1");
    assert_eq!(
        (&*received[1].line, &*received[1].body),
        ("POST /v2/refunds", "order=A%26b%3D1&meta%5Bby%5D=Kim")
    );
}

#[tokio::test]
async fn a_tool_without_an_operation_expands_its_url_template() {
    let server = LiveToolServer::start_http().await;
    let address = format!("{}/things/{{id}}?v=1", server.url);
    for (method, line, body) in
        [("get", "GET /things/7?v=1&a=x", ""), ("PUT", "PUT /things/7?v=1", r#"{"a":"x"}"#)]
    {
        let (_project, run) = start_live_run(json!({"http": address, "method": method})).await;
        call(&run, "plain", json!({"id": 7, "a": "x"})).await;
        let received = server.take_requests().remove(0);
        assert_eq!((&*received.line, &*received.body), (line, body));
    }
}

#[tokio::test]
async fn arguments_cannot_change_the_host_leave_the_path_or_add_a_header() {
    let (server, other) = (LiveToolServer::start_http().await, LiveToolServer::start_http().await);
    let (_project, run) =
        start_live_run(json!({"http": server.url, "query": {"key": "own"}})).await;
    let refused =
        ["..", ".", "", "../admin", "a/../../b", "..\\b", "..;"].map(|id| json!({"id": id}));
    for arguments in refused.into_iter().chain([json!({"id": "1", "X-Shop": "eu\r\nX-Admin: 1"})]) {
        assert_eq!(call(&run, "get_order", arguments).await.outcome, Outcome::Invalid);
    }
    assert!(server.take_requests().is_empty());
    for id in [&other.url, "a?key=x#b", "%2e%2e", "{id}"] {
        call(&run, "get_order", json!({"id": id, "filter": {"key": "theirs"}})).await;
        let line = server.take_requests().remove(0).line;
        let segment =
            line.strip_prefix("GET /v2/orders/").unwrap().strip_suffix("?key=own").unwrap();
        assert!(!segment.contains(['/', '?']), "{line}");
        assert_eq!(percent_encoding::percent_decode_str(segment).decode_utf8_lossy(), id);
    }
    assert!(other.take_requests().is_empty());
}

#[tokio::test]
async fn a_definition_from_a_request_cannot_pick_a_source_or_a_path() {
    let server = LiveToolServer::start_http().await;
    let (_project, run) = start_live_run(json!({"http": server.url})).await;
    let tool = |name| json!({"name": name, "source": "api", "http": {"method": "DELETE", "path": "/all", "status": 200}});
    let run =
        start(run.engine(), &json!({"tools": [tool("wipe"), tool("get_order")]}).to_string()).await;
    assert_eq!(call(&run, "wipe", json!({})).await.outcome, Outcome::Unanswered);
    call(&run, "get_order", json!({"id": "1"})).await;
    assert_eq!(
        server.take_requests().into_iter().map(|request| request.line).collect::<Vec<_>>(),
        ["GET /v2/orders/1"]
    );
}

#[tokio::test]
async fn only_same_host_redirects_are_followed() {
    let other = LiveToolServer::start_http().await;
    let other_url = other.url.clone();
    let server = LiveToolServer::with_handler(move |request| {
        let response = match request.line.rsplit('/').next().unwrap() {
            "away" => Redirect::temporary(&other_url).into_response(),
            "old" => Redirect::permanent("/new").into_response(),
            _ => "moved here".into_response(),
        };
        async { response }
    })
    .await;
    let (_project, run) = start_live_run(json!({"http": server.url})).await;
    assert_eq!(call(&run, "get_order", json!({"id": "old"})).await.result, "moved here");
    assert_eq!(call(&run, "get_order", json!({"id": "away"})).await.outcome, Outcome::Unanswered);
    assert!(other.take_requests().is_empty());
}

#[tokio::test]
async fn a_server_error_is_the_tools_answer_and_is_not_retried() {
    let server = LiveToolServer::with_handler(|_| async {
        (StatusCode::SERVICE_UNAVAILABLE, "busy").into_response()
    })
    .await;
    let (_project, run) = start_live_run(json!({"http": server.url})).await;
    let answer = call(&run, "refund", json!({})).await;
    assert_eq!((answer.outcome, answer.status, answer.is_error), (Outcome::Live, 503, true));
    assert_eq!(server.take_requests().len(), 1);
}

#[tokio::test]
async fn a_timed_out_call_is_unanswered_and_never_resent_even_for_a_read_only_tool() {
    let server = LiveToolServer::with_handler(|_| std::future::pending()).await;
    let (project, run) = start_live_run(json!({"http": server.url, "timeout": "1s"})).await;
    let build_plain_call = || Call::new("plain", json!({})).with_key("k");
    let answer = run.call(build_plain_call()).await.unwrap();
    assert_eq!((answer.outcome, answer.is_error), (Outcome::Unanswered, false));
    assert!(answer.reason.unwrap().contains("`timeout`"));
    let id = run.id().to_owned();
    drop(run);
    let resumed = project.open_engine().open_run(&id).await.unwrap();
    assert!(
        resumed.call(build_plain_call()).await.unwrap().reason.unwrap().contains("not sent again")
    );
    assert_eq!(server.take_requests().len(), 1);
}

#[tokio::test]
async fn a_response_over_the_limit_is_unanswered() {
    let server = LiveToolServer::start_http().await;
    let (_project, run) = start_live_run(json!({"http": server.url, "max_bytes": 10})).await;
    assert!(call(&run, "plain", json!({})).await.reason.unwrap().contains("max_bytes"));
}

#[tokio::test]
async fn a_secret_is_sent_but_redacted_from_results_traces_and_files() {
    let server = LiveToolServer::with_handler(|request| {
        let echo = json!([request.line, request.headers["authorization"].to_str().unwrap()]);
        async { Json(echo).into_response() }
    })
    .await;
    let headers = json!({"Authorization": "Bearer ${API_TOKEN}"});
    let (project, run) = start_live_run(
        json!({"http": server.url, "headers": headers, "query": {"k": "${API_TOKEN}"}}),
    )
    .await;
    let answer = call(&run, "plain", json!({})).await;
    assert_eq!(server.take_requests()[0].headers["authorization"], format!("Bearer {TOKEN}"));
    assert_eq!(answer.result, json!(["POST /?k=${API_TOKEN}", "Bearer ${API_TOKEN}"]));
    assert!(!json::to_value(&run.trace().await.unwrap()).to_string().contains("s3cr"));
    for path in project.list_files("") {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("s3cr"),
            "{path:?}"
        );
    }
    let (_project, run) =
        start_live_run(json!({"http": server.url, "headers": {"A": "${OTHER}"}})).await;
    assert!(call(&run, "plain", json!({})).await.reason.unwrap().contains("OTHER is not set"));
    assert!(server.take_requests().is_empty());
}

#[tokio::test]
async fn an_mcp_server_lists_its_tools_and_its_errors_become_tool_errors() {
    let server = LiveToolServer::start_mcp().await;
    let project = TestProject::shop().with("mockwright.yaml", server.format_config());
    let engine = project.open_engine();
    let tools = engine
        .connections()
        .list_mcp_tools("shop", &engine.project().config.live.sources["shop"])
        .await
        .unwrap();
    assert_eq!(
        (&*tools[0].name, tools[0].effect, tools[0].source.as_deref()),
        ("get_order", ToolEffect::Read, Some("shop"))
    );
    let run = start(&engine, "allow_live: [get_store_hours]").await;
    let answer = call(&run, "get_store_hours", json!({"city": "Oslo"})).await;
    assert_eq!((answer.is_error, answer.result), (true, json!({"error": "No such store"})));
    assert_eq!(server.take_requests()[0].body, r#"{"city":"Oslo"}"#);
}

#[tokio::test]
async fn an_mcp_server_that_requires_the_initialize_handshake_is_supported() {
    let server = LiveToolServer::with_handler(|request| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let reply = |key: &str, value| Json(json!({"jsonrpc": "2.0", "id": message["id"], key: value})).into_response();
        let info = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "old", "version": "1"}});
        let response = match message["method"].as_str() {
            Some("initialize") => reply("result", info),
            Some("notifications/initialized") => StatusCode::ACCEPTED.into_response(),
            Some("tools/call") => reply("result", json!({"content": [{"type": "text", "text": "hello"}]})),
            _ => reply("error", json!({"code": -32601, "message": "Method not found"})),
        };
        async { response }
    })
    .await;
    let (_project, run) =
        start_live_run(json!({"mcp": server.url, "headers": {"X-Key": "${API_TOKEN}"}})).await;
    let answer = call(&run, "plain", json!({})).await;
    assert_eq!(answer.result, "hello", "{answer:?}");
    assert!(server.take_requests().iter().all(|request| request.headers["x-key"] == TOKEN));
}

#[tokio::test]
async fn a_url_with_a_query_placeholder_or_a_password_is_rejected() {
    let server = LiveToolServer::start_http().await;
    let with_password = server.url.replace("//", "//kim:word@");
    for (address, expected_message) in
        [(format!("{}/?q={{id}}", server.url), "only in"), (with_password, "`headers`")]
    {
        let (_project, run) = start_live_run(json!({"http": address})).await;
        assert!(
            call(&run, "plain", json!({"id": 1})).await.reason.unwrap().contains(expected_message)
        );
    }
    assert!(server.take_requests().is_empty());
}
