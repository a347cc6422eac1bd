//! Tests of trace export: the `export` command and OTLP.

use std::sync::Arc;

use axum::{Router, body::Bytes, http::HeaderMap, routing::post};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Value, json};

use super::expect_str;
use crate::support::{
    loopback,
    model_server::{ModelServer, Reply},
    project::{CommandOutput, TestProject},
};

const CALL_ARGUMENTS: [&str; 5] =
    ["call", "get_order", r#"{"order_id": "private-7"}"#, "--model", "none"];

/// The requests that the OTLP receiver received, as OTLP/JSON, each with its `x-key` header.
type RequestLog = Arc<Mutex<Vec<Value>>>;

async fn start_otlp_receiver() -> (String, RequestLog) {
    let received = RequestLog::default();
    let log = received.clone();
    let handler = post(move |headers: HeaderMap, body: Bytes| {
        let mut request = json!(ExportTraceServiceRequest::decode(body).unwrap());
        request["key"] = json!(headers.get("x-key").map(|key| key.to_str().unwrap()));
        log.lock().push(request);
        async {}
    });
    (loopback::serve_router(Router::new().route("/v1/traces", handler)).await.0, received)
}

fn get_spans(request: &Value) -> &Vec<Value> {
    request["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap()
}

#[tokio::test]
async fn a_command_exports_its_run_to_the_otel_endpoint_without_content() {
    let (project, (url, received)) = (TestProject::shop(), start_otlp_receiver().await);
    let variables =
        format!("OTEL_EXPORTER_OTLP_ENDPOINT={url}\nOTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b\n");
    project.write(".env", variables.clone() + "OTEL_SDK_DISABLED=true");
    project.run_cli(&CALL_ARGUMENTS).await;
    assert!(received.lock().is_empty());
    project.write(".env", variables);

    project.run_cli(&CALL_ARGUMENTS).await;

    let received = received.lock().clone();
    let mut names: Vec<_> =
        received.iter().flat_map(get_spans).map(|span| expect_str(&span["name"])).collect();
    names.sort();
    assert_eq!(names, ["execute_tool get_order", "invoke_agent unnamed"]);
    assert_eq!(received[0]["key"], "a b");
    assert!(!json!(received).to_string().contains("private-7"));
}

#[tokio::test]
async fn export_sends_content_on_request_and_omits_the_headers_of_another_endpoint() {
    let (project, (url, received)) = (TestProject::shop(), start_otlp_receiver().await);
    project.run_cli(&CALL_ARGUMENTS).await;
    project.write(
        ".env",
        "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:9\nOTEL_EXPORTER_OTLP_HEADERS=x-key=a",
    );

    assert_eq!(project.run_cli(&["export", "--otlp", &url, "--content"]).await.code, 0);
    let refused = project.run_cli(&["export", "--otlp", &format!("{url}/elsewhere")]).await;

    let sent = received.lock()[0].clone();
    assert!(sent.to_string().contains("private-7") && sent["key"].is_null());
    assert!(refused.code == 1 && refused.stderr.contains("404"), "{refused:?}");
}

#[tokio::test]
async fn spans_are_children_of_the_traceparent_headers_of_the_run_and_its_calls() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    let post = |path: &str, trace: &str, span: &str| {
        let parent = format!("00-{}-{}-01", trace.repeat(32), span.repeat(16));
        server.build_request(reqwest::Method::POST, path).header("traceparent", parent)
    };
    let run: Value = post("/api/runs", "a", "1").send().await.unwrap().json().await.unwrap();
    let calls = format!("/api/runs/{}/calls", expect_str(&run["id"]));
    for (trace, span) in [("a", "2"), ("b", "3"), ("0", "x")] {
        post(&calls, trace, span).json(&json!({"tool": "get_order"})).send().await.unwrap();
    }

    let exported = project.run_cli(&["export", "--format", "otlp"]).await.parse_json();

    let spans = get_spans(&exported);
    let parent_ids: Vec<_> = spans
        .iter()
        .map(|s| (&expect_str(&s["traceId"])[..1], expect_str(&s["parentSpanId"])))
        .collect();
    let [one, two, three] = ["1", "2", "3"].map(|digit| digit.repeat(16));
    assert_eq!(
        parent_ids,
        [("a", &*one), ("a", &two), ("b", &three), ("a", expect_str(&spans[0]["spanId"]))]
    );
    assert_eq!(spans[2]["links"][0]["spanId"], spans[0]["spanId"]);
    assert_eq!(spans[1]["status"]["code"], 2);
}

#[tokio::test]
async fn mock_model_requests_are_child_spans_of_the_call_and_each_run_is_one_line() {
    let model = ModelServer::with_replies([Reply::text("prose")]).await;
    let project = TestProject::shop();
    project.run_cli(&CALL_ARGUMENTS).await;
    let call = [&CALL_ARGUMENTS[..3], &["--external-systems", "It is lost."]].concat();
    CommandOutput::from_command(project.build_command_with_model(&model, &call)).await;

    project.run_cli(&["export", "--all", "--format", "otlp", "-o", "runs.jsonl"]).await;

    let lines: Vec<Value> =
        project.read("runs.jsonl").lines().map(|l| l.parse().unwrap()).collect();
    let spans = get_spans(&lines[1]);
    let call = spans.iter().find(|span| span["name"] == "execute_tool get_order").unwrap();
    let child_spans: Vec<_> =
        spans.iter().filter(|span| span["parentSpanId"] == call["spanId"]).collect();
    assert_eq!(
        (lines.len(), child_spans.len(), &child_spans[0]["name"]),
        (2, 3, &json!("chat test"))
    );
    assert_eq!(call["status"]["message"], "unanswered");
}

#[tokio::test]
async fn provider_names_follow_the_otel_semantic_conventions() {
    let (project, (url, received)) = (TestProject::shop(), start_otlp_receiver().await);
    let server = ModelServer::start(|_| Reply::error(401, "No")).await;
    let mut call = project
        .build_command_with_model(&server, &[&CALL_ARGUMENTS[..4], &["gemini/test"]].concat());
    call.env("OTEL_EXPORTER_OTLP_ENDPOINT", url);

    CommandOutput::from_command(call).await;

    assert!(json!(*received.lock()).to_string().contains(r#""gcp.gemini""#));
}
