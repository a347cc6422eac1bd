//! Tests that durable writes are synced to disk, and that mocked calls never wait for a sync.

use std::{fs, time::Duration};

use serde_json::{Value, json};

use super::build_order_call;
use crate::support::{
    project::{ServerProcess, TestProject},
    wait_until,
};

const PROBE_SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/sync_probe.c");

/// Starts a server with the probe preloaded. Its live tool appends `sent` to the probe's log.
async fn start_probed_server() -> (TestProject, ServerProcess) {
    let target = json!({"command": ["sh", "-c", "echo sent >> sync.log"]});
    let project = TestProject::shop()
        .with("policy.yaml", "tools: {refund_order: live}")
        .with("mockwright.yaml", json!({"live": {"tools": {"refund_order": target}}}).to_string());
    let probe_path = project.resolve_path("sync_probe.so");
    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", PROBE_SOURCE, "-o"]).arg(&probe_path);
    assert!(compiler.status().unwrap().success());
    let mut command = project.build_command(&["serve", "--port", "0", "--model", "none"]);
    command.env("LD_PRELOAD", probe_path);
    let server = ServerProcess::start(command).await;
    project.write("sync.log", "");
    (project, server)
}

/// Returns the file names in the probe's log, and clears it.
fn take_sync_log(project: &TestProject) -> Vec<String> {
    let log = project.read("sync.log");
    project.write("sync.log", "");
    log.lines().map(|path| path.rsplit('/').next().unwrap().to_owned()).collect()
}

async fn call_in_new_run(server: &ServerProcess, scenario: Value, tool: &str) -> (u16, Value) {
    let calls_url = format!("/api/runs/{}/calls", server.start_run(scenario).await);
    server.post(&calls_url, build_order_call(tool, 7)).await
}

#[tokio::test]
async fn a_live_call_is_sent_only_after_its_log_entry_is_synced() {
    let (project, server) = start_probed_server().await;

    assert_eq!(call_in_new_run(&server, json!({}), "refund_order").await.1["outcome"], "live");
    let log = take_sync_log(&project);
    assert_eq!(log[log.len().saturating_sub(2)..], ["mockwright.db-wal", "sent"]);
    assert!(log.contains(&"mockwright.db".to_owned()), "{log:?}");

    project.write("fail-sync", "");
    assert_eq!(call_in_new_run(&server, json!({}), "refund_order").await.0, 500);
    assert_eq!(take_sync_log(&project), ["mockwright.db-wal"]);
}

#[tokio::test]
async fn a_reviewers_answer_waits_for_a_sync_and_a_concurrent_mocked_call_does_not() {
    let (project, server) = start_probed_server().await;
    let (_, stopped) = call_in_new_run(&server, json!({"stop_on": "get_order"}), "get_order").await;
    let answer_url = format!("/api/stops/{}/answer", stopped["stop"].as_str().unwrap());
    project.write("block-sync", "");

    let answer = async {
        let (status, _) = server.post(&answer_url, json!({"error": "No such order"})).await;
        assert!(
            !project.resolve_path("block-sync").exists(),
            "the answer did not wait for the sync"
        );
        status
    };
    let mocked_call = async {
        wait_until(async || !project.read("sync.log").is_empty()).await;
        let call = call_in_new_run(&server, json!({"name": "recorded"}), "get_order");
        let (_, answer) = tokio::time::timeout(Duration::from_secs(30), call).await.unwrap();
        fs::remove_file(project.resolve_path("block-sync")).unwrap();
        answer
    };
    let (answer_status, mocked_answer) = tokio::join!(answer, mocked_call);

    assert_eq!((answer_status, &mocked_answer["outcome"]), (200, &json!("mocked")));
    assert!(take_sync_log(&project).contains(&"mockwright.db-wal".to_owned()));
}

#[tokio::test]
async fn a_saved_file_is_synced_before_its_rename_and_its_directory_after() {
    let (project, server) = start_probed_server().await;

    assert_eq!(server.post("/api/scenarios", json!({"name": "a", "value": {}})).await.0, 201);
    let log = take_sync_log(&project);
    let root_name = project.root().file_name().unwrap().to_str().unwrap();
    assert!(log.first().is_some_and(|name| name.starts_with(".tmp")), "{log:?}");
    assert_eq!(log[1..], ["scenarios", root_name]);

    server.build_request(reqwest::Method::DELETE, "/api/scenarios/a").send().await.unwrap();
    assert_eq!(take_sync_log(&project), ["scenarios"]);
}
