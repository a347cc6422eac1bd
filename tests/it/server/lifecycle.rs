//! Graceful shutdown, and pruning of old runs and jobs.

use serde_json::json;

use super::serve_with_flags;
use crate::support::{
    project::{TestProject, call, start},
    wait_until,
};

#[cfg(unix)]
#[tokio::test]
async fn a_shutdown_signal_lets_an_in_flight_request_finish() {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpStream,
    };

    for signal in ["-INT", "-TERM"] {
        let project = TestProject::shop();
        let mut server = project.start_server().await;
        let address = server.url.trim_start_matches("http://");
        let mut stream = TcpStream::connect(address).await.unwrap();
        let head = "POST /api/runs HTTP/1.1\r\nhost: localhost\r\nexpect: 100-continue\r\n\
            content-length: 2\r\n\r\n";
        stream.write_all(head.as_bytes()).await.unwrap();
        stream.read_u8().await.unwrap();

        let kill = format!("kill {signal} {}", server.child.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        wait_until(async || TcpStream::connect(address).await.is_err()).await;
        stream.write_all(b"{}").await.unwrap();

        let mut reply = String::new();
        stream.read_to_string(&mut reply).await.unwrap();
        assert!(reply.contains("201 Created"), "{reply}");
        assert_eq!(server.child.wait().await.unwrap().code(), Some(0));
        assert_eq!(project.open_engine().list_runs(&Default::default()).unwrap().len(), 1);
    }
}

#[tokio::test]
async fn pruning_keeps_runs_that_are_recent_waiting_or_in_use() {
    let project = TestProject::shop();
    let engine = project.open_engine();
    let idle_run_id = start(&engine, "").await.id().to_owned();
    let in_use = start(&engine, "").await;
    let waiting = start(&engine, "stop_on: get_order").await;
    call(&waiting, "get_order", json!({"order_id": "7"})).await;
    drop(waiting);

    assert_eq!(engine.prune_runs("1h".parse().unwrap()).await.unwrap().deleted, 0);
    let cli_result = project.run_cli(&["prune", "--older-than", "0s", "--json"]).await.parse_json();
    assert_eq!(cli_result, json!({"deleted": 0, "in_use": 2, "deleted_jobs": 0}));
    let engine_result = engine.prune_runs("0s".parse().unwrap()).await.unwrap();

    assert_eq!((engine_result.deleted, engine_result.in_use), (1, 1));
    assert!(engine.read_trace(&idle_run_id).await.is_err() && in_use.trace().await.is_ok());
    assert_eq!(engine.list_stops().unwrap().len(), 1);
    assert!(engine.list_old_runs("1 day ago".parse().unwrap()).is_err());
}

#[tokio::test]
async fn a_server_prunes_runs_older_than_keep_runs() {
    let project = TestProject::shop();
    let old_run_id = start(&project.open_engine(), "").await.id().to_owned();
    let listed = project.run_cli(&["prune", "--older-than", "0s", "--dry-run"]).await;
    assert_eq!(listed.stdout.trim(), old_run_id);

    let server = serve_with_flags(&project, &["--keep-runs", "1ms"]).await;

    wait_until(async || server.get(&format!("/api/runs/{old_run_id}")).await.0 == 404).await;
}

const CALL_COLUMN: &str = "{name: order, call: {tool: get_order, arguments: {order_id: '7'}}}";

#[tokio::test]
async fn pruning_deletes_old_jobs_and_erases_their_rows() {
    let table = format!("{{rows: [{{text: private words}}], columns: [{CALL_COLUMN}]}}");
    let project = TestProject::shop().with("tables/t.yaml", table);
    project.run_cli(&["run", "tables/t.yaml", "--model", "none"]).await;
    let run_prune = async |age, flags: &[&str]| {
        project
            .run_cli(&[&["prune", "--json", "--older-than", age], flags].concat())
            .await
            .parse_json()
    };

    assert_eq!(run_prune("1h", &[]).await["deleted_jobs"], 0);
    assert_eq!(run_prune("0s", &["--dry-run"]).await["jobs"].as_array().unwrap().len(), 1);
    assert_eq!(run_prune("0s", &[]).await, json!({"deleted": 1, "in_use": 0, "deleted_jobs": 1}));

    for path in project.list_files(".mockwright") {
        let content = std::fs::read(&path).unwrap();
        assert!(!String::from_utf8_lossy(&content).contains("private words"), "{path:?}");
    }
    assert_eq!(project.start_server().await.get("/api/jobs").await.1["jobs"], json!([]));
}

#[tokio::test]
async fn pruning_keeps_a_waiting_job_with_all_of_its_runs() {
    let stopped =
        CALL_COLUMN.replace("name: order", "name: stopped, scenario: {stop_on: get_order}");
    let table = format!("{{rows: [{{id: a}}], columns: [{CALL_COLUMN}, {stopped}]}}");
    let project = TestProject::shop().with("tables/t.yaml", table);
    assert_eq!(project.run_cli(&["run", "tables/t.yaml", "--model", "none"]).await.code, 3);

    let pruned = project.run_cli(&["prune", "--json", "--older-than", "0s"]).await.parse_json();

    assert_eq!(pruned, json!({"deleted": 0, "in_use": 0, "deleted_jobs": 0}));
}
