//! Tests with a full disk and with a read-only project directory.

use std::{fs, process::Stdio};

use mockwright::json;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::{
    CALL_ARGUMENTS, assert_fails, build_order_call,
    process_limits::{
        build_file_size_limited_command, build_unprivileged_command, set_file_size_limit,
    },
};
use crate::support::{
    poll_until_some,
    project::{CommandOutput, ServerProcess, TestProject, send_request},
};

const DISK_FULL_LIMIT: &str = "1";
const NO_LIMIT: &str = "unlimited";
const DISK_FULL_MESSAGE: &str = "free some space";

async fn start_server(project: &TestProject) -> ServerProcess {
    ServerProcess::start(build_file_size_limited_command(
        project,
        NO_LIMIT,
        &["serve", "--port", "0", "--model", "none"],
    ))
    .await
}

#[track_caller]
fn assert_disk_full_error((status, problem): (u16, Value)) {
    assert!(
        status == 500 && problem["detail"].as_str().unwrap().contains(DISK_FULL_MESSAGE),
        "{problem}"
    );
}

#[tokio::test]
async fn a_server_acknowledges_nothing_on_a_full_disk_and_recovers_when_space_is_freed() {
    let project = TestProject::shop();
    let server = start_server(&project).await;
    let run = format!("/api/runs/{}", server.start_run(json!({})).await);
    let refund = |id: &str| {
        let request = server.build_request(Method::POST, &format!("{run}/calls"));
        send_request(
            request.header("idempotency-key", id).json(&build_order_call("refund_order", id)),
        )
    };
    assert_eq!(refund("1").await.0, 200);

    set_file_size_limit(&server.child, DISK_FULL_LIMIT).await;
    assert_disk_full_error(refund("2").await);
    assert_disk_full_error(refund("2").await);
    assert_disk_full_error(server.post("/api/runs", json!({})).await);
    assert_eq!(json::as_list(&server.get(&run).await.1["calls"]).len(), 1);

    set_file_size_limit(&server.child, NO_LIMIT).await;
    assert_eq!(refund("2").await.1["call"], 2);
    assert_eq!(json::as_list(&server.get(&run).await.1["calls"]).len(), 2);
}

#[tokio::test]
async fn a_caller_that_waits_at_a_stop_through_a_full_disk_gets_its_answer() {
    let project = TestProject::shop();
    let server = start_server(&project).await;
    let calls =
        format!("/api/runs/{}/calls", server.start_run(json!({"stop_on": "refund_order"})).await);
    let review = async {
        let stop =
            poll_until_some(async || server.get("/api/stops").await.1["stops"].get(0).cloned())
                .await;
        let answer = format!("/api/stops/{}/answer", stop["id"].as_str().unwrap());
        set_file_size_limit(&server.child, DISK_FULL_LIMIT).await;
        assert_disk_full_error(server.post(&calls, build_order_call("get_order", 7)).await);
        assert_disk_full_error(server.post(&answer, json!({"error": "Lost"})).await);
        set_file_size_limit(&server.child, NO_LIMIT).await;
        assert_eq!(server.post(&answer, json!({"error": "Too late"})).await.0, 200);
    };

    let waiting = format!("{calls}?wait=60");
    let ((status, answer), ()) =
        tokio::join!(server.post(&waiting, build_order_call("refund_order", 7)), review);

    assert!(status == 200 && answer["result"].to_string().contains("Too late"), "{answer}");
}

#[tokio::test]
async fn an_mcp_session_recovers_from_a_full_disk() {
    let project = TestProject::shop();
    let mut command =
        build_file_size_limited_command(&project, NO_LIMIT, &["mcp", "--model", "none"]);
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut send_rpc = async |id: u32, method: &str, params: &Value| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
        output.next_line().await.unwrap().unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    send_rpc(
        1,
        "initialize",
        &json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
    )
    .await;
    let call = json!({"name": "get_order", "arguments": {"order_id": "7"}});

    set_file_size_limit(&child, DISK_FULL_LIMIT).await;
    let refused = send_rpc(2, "tools/call", &call).await;
    set_file_size_limit(&child, NO_LIMIT).await;
    let answered = send_rpc(3, "tools/call", &call).await;

    assert!(refused.contains(DISK_FULL_MESSAGE), "{refused}");
    assert!(answered.contains("customer_name"), "{answered}");
}

#[tokio::test]
async fn a_job_that_fills_the_disk_resumes_with_no_lost_row_or_wrong_verdict() {
    let rows: Vec<_> = (0..60).map(|id| json!({"id": id})).collect();
    let column =
        json!({"name": "order", "call": build_order_call("get_order", "order {{ row.id }}")});
    let project = TestProject::shop()
        .with("tables/t.yaml", json!({"rows": rows, "columns": [column]}).to_string());
    let run = ["run", "tables/t.yaml", "--model", "none", "-j", "2", "--resume", "-o", "out.jsonl"];

    assert_fails(
        &CommandOutput::from_command(build_file_size_limited_command(&project, "400000", &run))
            .await,
        1,
        DISK_FULL_MESSAGE,
    );
    assert!(!project.open_engine().list_runs(&Default::default()).unwrap().is_empty());

    assert_eq!(project.run_cli(&run).await.code, 0);
    assert_eq!(project.read("out.jsonl").lines().count(), 60);
}

#[tokio::test]
async fn a_save_on_a_full_disk_leaves_the_old_file_and_nothing_else() {
    let project = TestProject::shop().with("agents/support.yaml", "prompt: Help.\n");
    let server = start_server(&project).await;
    let version = server.get("/api/agents/support").await.1["version"].take();

    set_file_size_limit(&server.child, DISK_FULL_LIMIT).await;
    let save = server.build_request(Method::PUT, "/api/agents/support");
    let (status, problem) =
        send_request(save.json(&json!({"version": version, "text": "prompt: Be brief."}))).await;

    assert!(status == 500 && problem.to_string().contains("cannot write"), "{problem}");
    assert_eq!(project.read("agents/support.yaml"), "prompt: Help.\n");
    assert_eq!(project.list_files("agents").len(), 1);
}

#[tokio::test]
async fn output_that_cannot_be_written_fails_the_command() {
    let project = TestProject::shop();
    for arguments in [&["tools"][..], &["tools", "--json"]] {
        let full_device = fs::File::options().write(true).open("/dev/full").unwrap();
        let child = project
            .build_command(arguments)
            .stdout(full_device)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let output = child.wait_with_output().await.unwrap();

        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the output"));
    }
}

#[tokio::test]
async fn a_read_only_directory_is_reported_and_causes_no_data_loss() {
    let project = TestProject::shop();
    let run_read_only = async || {
        let set_mode = |mode| {
            std::process::Command::new("chmod").args(["-R", mode]).arg(project.root()).status()
        };
        set_mode("a-w").unwrap();
        let finished =
            CommandOutput::from_command(build_unprivileged_command(&project, &CALL_ARGUMENTS))
                .await;
        set_mode("u+w").unwrap();
        finished
    };

    assert_fails(&run_read_only().await, 1, "cannot write: Permission denied");
    assert_eq!(project.run_cli(&CALL_ARGUMENTS).await.code, 0);
    assert_fails(&run_read_only().await, 1, "must be writable");
    assert_eq!(project.run_cli(&CALL_ARGUMENTS).await.code, 0);
    assert_eq!(project.open_engine().list_runs(&Default::default()).unwrap().len(), 2);
}
