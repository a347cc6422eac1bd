//! Tests of concurrent processes on one project, and of client disconnects.

use std::time::Duration;

use futures_util::future::join_all;
use mockwright::json;
use serde_json::json;
use tokio::{io::AsyncWriteExt, net::TcpStream};

use super::{CALL_ARGUMENTS, build_order_call};
use crate::support::{
    model_server::{ModelServer, Reply},
    poll_until_some,
    project::{ServerProcess, TestProject},
};

#[tokio::test]
async fn processes_that_start_together_in_a_new_project_all_save_their_runs() {
    let project = TestProject::shop();

    let output = join_all([(); 12].map(|()| project.run_cli(&CALL_ARGUMENTS))).await;

    assert!(output.iter().all(|output| output.code == 0), "{output:?}");
    assert_eq!(project.open_engine().list_runs(&Default::default()).unwrap().len(), 12);
}

#[tokio::test]
async fn a_run_is_readable_by_any_process_and_writable_only_by_its_owner() {
    let project = TestProject::shop();
    let (mut first, second) = (project.start_server().await, project.start_server().await);
    let run = format!("/api/runs/{}", first.start_run(json!({})).await);
    let (calls, call) = (format!("{run}/calls"), build_order_call("get_order", 7));
    let answer = first.post(&calls, call.clone()).await.1;

    let (status, problem) = second.post(&calls, call.clone()).await;
    assert!(status == 409 && problem.to_string().contains("another process"), "{problem}");
    assert_eq!(second.get(&run).await.1["calls"][0]["result"], answer["result"]);

    first.child.kill().await.unwrap();
    let second_answer = second.post(&calls, call).await.1;
    assert_eq!((&second_answer["call"], &second_answer["result"]), (&json!(2), &answer["result"]));
}

#[tokio::test]
async fn a_call_completes_after_a_disconnect_and_a_partial_request_is_ignored() {
    let hours = json!({"city": "Oslo", "opens_at": "09:00", "closes_at": "17:00", "open_on_sundays": false});
    let reply = json!({"why": "", "status": 200, "result": hours});
    let model =
        ModelServer::with_replies([Reply::json(reply).with_delay(Duration::from_millis(200))])
            .await;
    let project = TestProject::shop();
    let server =
        ServerProcess::start(project.build_command_with_model(&model, &["serve", "--port", "0"]))
            .await;
    let run = format!("/api/runs/{}", server.start_run(json!({})).await);
    let body = json!({"tool": "get_store_hours", "arguments": {"city": "Oslo"}}).to_string();
    let request = format!(
        "POST {run}/calls HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let send = async |bytes: &str| {
        let mut stream =
            TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
        stream.write_all(bytes.as_bytes()).await.map(|()| stream).unwrap()
    };

    drop(send(&request[..request.len() - 1]).await);
    let client = send(&request).await;
    poll_until_some(async || model.list_request_bodies().pop()).await;
    drop(client);

    let logged = poll_until_some(async || server.get(&run).await.1["calls"].get(0).cloned()).await;
    assert_eq!(logged["result"], hours, "{logged}");
    assert_eq!(json::as_list(&server.get(&run).await.1["calls"]).len(), 1);
}
