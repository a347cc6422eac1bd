//! Runs and calls over HTTP.

use serde_json::json;

use crate::support::project::TestProject;

#[tokio::test]
async fn a_run_answers_calls_and_records_them_in_one_trace() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    assert_eq!(server.get("/healthz").await.0, 200);
    let run = server.start_run(json!({})).await;
    let calls_url = format!("/api/runs/{run}/calls");

    let (status, order) =
        server.post(&calls_url, json!({"tool": "get_order", "arguments": {"order_id": "7"}})).await;
    let (_, invalid) =
        server.post(&calls_url, json!({"tool": "get_order", "arguments": {"order_id": 7}})).await;

    assert_eq!(
        (status, &order["outcome"], &order["result"]["order_id"]),
        (200, &json!("mocked"), &json!("7"))
    );
    assert_eq!((&invalid["outcome"], &invalid["is_error"]), (&json!("invalid"), &json!(true)));
    assert!(invalid["result"]["error"].as_str().unwrap().contains("/order_id"));
    let (_, trace) = server.get(&format!("/api/runs/{run}")).await;
    for (traced_call, response) in trace["calls"].as_array().unwrap().iter().zip([&order, &invalid])
    {
        response
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(field, value)| assert_eq!(&traced_call[field], value));
    }
    assert_eq!(trace["calls"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_run_resumes_after_the_server_is_killed() {
    let project = TestProject::shop();
    let mut server = project.start_server().await;
    let calls_url = format!("/api/runs/{}/calls", server.start_run(json!({})).await);
    let call = json!({"tool": "get_order", "arguments": {"order_id": "7"}});
    let (_, before) = server.post(&calls_url, call.clone()).await;
    server.child.kill().await.unwrap();

    let (_, after) = project.start_server().await.post(&calls_url, call).await;

    assert_eq!(
        (&after["result"], &after["source"], &after["call"]),
        (&before["result"], &json!("world"), &json!(2))
    );
}

#[tokio::test]
async fn an_invalid_request_reports_the_unknown_field_or_run() {
    let project = TestProject::shop();
    let server = project.start_server().await;

    let (status, problem) = server.post("/api/runs", json!({"external_sytems": "x"})).await;
    assert_eq!(status, 422);
    assert!(problem["detail"].as_str().unwrap().contains("external_sytems"), "{problem}");
    assert_eq!(server.post("/api/runs/nope/calls", json!({"tool": "get_order"})).await.0, 404);
}
