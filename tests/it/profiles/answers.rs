//! Effects of a traffic profile on a run's answers.

use mockwright::{
    Engine,
    engine::{Outcome, Source},
    generate::RecordingMode,
    profile::save_profiles,
};
use serde_json::{Value, json};

use super::logs::{BuildConfig, build_order_calls, merge_fields};
use crate::support::{
    model_server::{ModelServer, Reply},
    project::{TestProject, call, send_request, start},
};

const TOOL: &str = "[{name: get_order, parameters: {type: object, properties: {order_id: {}}}}]";

fn build_order(n: usize) -> Value {
    json!({"reference": format!("ORD-{}", 7000 + n), "status": "shipped", "total": 30.5 + n as f64})
}

fn save_profile(project: &TestProject, build_result: impl Fn(usize) -> Value) {
    let errors =
        build_order_calls(10, |_| json!({"fault": {"code": "expired", "message": "Gone"}}));
    let calls = [build_order_calls(30, build_result), merge_fields(errors, json!({"status": 410}))]
        .concat();
    let output =
        BuildConfig::default().build_from_calls(&merge_fields(calls, json!({"latency_ms": 2})));
    save_profiles(&project.resolve_path("traffic_profiles"), &output.profiles).unwrap();
}

fn create_project() -> TestProject {
    let project = TestProject::empty().with("mockwright.yaml", "clock: 2027-03-10T09:00:00Z");
    save_profile(&project, build_order);
    project.with("tools/shop.yaml", TOOL)
}

#[tokio::test]
async fn the_none_model_samples_from_the_profile_and_the_trace_records_it() {
    let project = create_project();
    let engine = project.open_engine();
    let run = start(&engine, "").await;
    let result = call(&run, "get_order", json!({"order_id": 1})).await.result;
    assert_eq!(result["status"], "shipped");
    assert!(result["reference"].as_str().unwrap().starts_with("ORD-"), "{result}");
    assert!((20.0..=100.0).contains(&result["total"].as_f64().unwrap()));
    let trace = engine.read_trace(run.id()).await.unwrap();
    assert!(
        trace.calls[0]
            .record
            .generation
            .profile
            .as_ref()
            .unwrap()
            .starts_with("get_order (40 calls")
    );
}

#[tokio::test]
async fn a_sampled_date_matches_its_field_name() {
    let project = create_project();
    save_profile(
        &project,
        |_| json!({"birth_date": "1990-04-02", "expires": "2027-05-01T10:00:00Z"}),
    );
    let run = start(&project.open_engine(), "").await;
    let result = call(&run, "get_order", json!({"order_id": 1})).await.result;
    assert!(result["birth_date"].as_str().unwrap() < "2010", "{result}");
    assert!(result["expires"].as_str().unwrap() > "2027-03-11", "{result}");
}

#[tokio::test]
async fn profile_values_are_hints_and_profile_types_are_enforced() {
    let build_reply = |total: Value| {
        Reply::json(
            json!({"why": "", "status": 200, "result": {"reference": "x", "status": "lost", "total": total}}),
        )
    };
    let (project, server) = (
        create_project(),
        ModelServer::with_replies([build_reply(json!("much")), build_reply(json!(9000))]).await,
    );
    let engine = project.create_builder_with_model(&server).open().unwrap();
    let run = start(&engine, "external_systems: The order is lost, and cost 9000.").await;
    let answer = call(&run, "get_order", json!({"order_id": 1})).await;
    assert_eq!(
        answer.result,
        json!({"reference": "x", "status": "lost", "total": 9000}),
        "{answer:?}"
    );
    assert!(server.received()[0].body.to_string().contains("often `shipped`"));
}

#[tokio::test]
async fn a_scripted_error_uses_the_profiled_error_shape() {
    let (project, mocks) = (
        create_project(),
        "mocks: [{tools: {get_order: {otherwise: {status: 410, error: Too old}}}}]",
    );
    let answer = call(&start(&project.open_engine(), mocks).await, "get_order", json!({})).await;
    assert_eq!(answer.result, json!({"fault": {"code": "expired", "message": "Too old"}}));
}

async fn collect_statuses_and_delay(engine: &Engine, scenario: &str) -> (Vec<u16>, u64) {
    let run = start(engine, scenario).await;
    for _ in 0..60 {
        call(&run, "get_order", json!({"order_id": 1})).await;
    }
    let calls = engine.read_trace(run.id()).await.unwrap().calls;
    let answers = calls.iter().map(|call| &call.record.answer);
    assert!(answers.clone().all(|answer| answer.is_error == (answer.source == Source::Profile)));
    (
        answers.map(|answer| answer.status).collect(),
        calls.iter().map(|call| call.record.delay_ms).sum(),
    )
}

#[tokio::test]
async fn profiled_errors_and_latency_are_seeded_and_opt_in() {
    let project = create_project();
    let engine = project.open_engine();
    assert_eq!(collect_statuses_and_delay(&engine, "").await, (vec![200; 60], 0));
    let (first, delay) =
        collect_statuses_and_delay(&engine, "from_profiles: [errors, latency]").await;
    assert!(
        (7..=25).contains(&first.iter().filter(|status| **status == 410).count()) && delay >= 60
    );
    assert_eq!(
        collect_statuses_and_delay(&engine, "from_profiles: [errors]").await,
        (first.clone(), 0)
    );
    assert_ne!(
        collect_statuses_and_delay(&engine, "{from_profiles: [errors], seed: 2}").await.0,
        first
    );
}

#[tokio::test]
async fn a_recording_stays_valid_when_the_profile_gains_a_field() {
    let project = create_project();
    let get_answer =
        async |engine: Engine| call(&start(&engine, "name: a").await, "get_order", json!({})).await;
    let recorded = get_answer(project.open_engine()).await;
    save_profile(
        &project,
        |n| json!({"reference": "", "status": "paid", "total": 0.5, "points": n}),
    );
    let replayed =
        get_answer(project.create_builder().recordings(RecordingMode::Replay).open().unwrap())
            .await;
    assert_eq!((replayed.outcome, replayed.result), (Outcome::Mocked, recorded.result));
}

#[tokio::test]
async fn mocks_handlers_and_reviewer_answers_are_not_validated_against_a_profile() {
    let mock = "mocks: [{tools: {get_order: {otherwise: {json: {total: much}}}}}]";
    let handler = "handlers: 'function get_order() { return {total: `much`} }'";
    let project = create_project().with("scenarios/mocked.yaml", mock);
    let engine = project.open_engine();
    for scenario in [mock, handler] {
        let answer = call(&start(&engine, scenario).await, "get_order", json!({})).await;
        assert_eq!((answer.outcome, answer.result), (Outcome::Mocked, json!({"total": "much"})));
    }
    assert_eq!(project.run_cli(&["check"]).await.code, 0);

    let server = project.start_server().await;
    let run = server.start_run(json!({"stop_on": ["get_order"]})).await;
    let stopped = json!({"tool": "get_order", "arguments": {}});
    let stop = server.post(&format!("/api/runs/{run}/calls"), stopped).await.1["stop"].take();
    let path = format!("/api/stops/{}/answer", stop.as_str().unwrap());
    assert_eq!(server.post(&path, json!({"json": {"total": "much"}})).await.0, 200);
}

#[tokio::test]
async fn a_profile_is_not_exposed_as_an_mcp_output_schema() {
    let project = create_project();
    let server = project.start_server().await;
    let path = format!("/runs/{}/mcp", server.start_run(json!({})).await);
    let request = (server.build_request(reqwest::Method::POST, &path))
        .header("accept", "application/json, text/event-stream")
        .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}));
    let tool = send_request(request).await.1["result"]["tools"][0].take();
    assert_eq!((&tool["name"], tool.get("outputSchema")), (&json!("get_order"), None));
}
