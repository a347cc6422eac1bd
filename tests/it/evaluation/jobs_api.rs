//! Tests of the HTTP API for tables and jobs.

use reqwest::Method;

use super::*;
use crate::support::project::{ServerProcess, send_request};

async fn start_server(project: &TestProject, model: &ModelServer) -> ServerProcess {
    ServerProcess::start(build_command(project, model, &["serve", "--port", "0"])).await
}

/// Reads the job's event stream until the job stops running, and returns its API path.
pub async fn wait_for_job(server: &ServerProcess, (status, job): (u16, Value)) -> String {
    assert!(status < 300, "{job}");
    let path = format!("/api/jobs/{}", job["id"].as_str().unwrap());
    assert!(
        server
            .get(&format!("{path}/events"))
            .await
            .1
            .as_str()
            .unwrap()
            .contains(r#""running":false"#)
    );
    path
}

#[tokio::test]
async fn a_table_job_is_started_streamed_and_exported() {
    let (project, model) = (create_echo_project(6), ModelServer::start(build_echo_reply).await);
    let server = start_server(&project, &model).await;

    let job = wait_for_job(&server, server.post("/api/tables/echo/jobs", json!({})).await).await;

    assert_eq!(server.get(&job).await.1["summary"]["columns"]["right"]["failed"], 2);
    assert_eq!(
        server.get(&format!("{job}/rows?verdict=failed&offset=1")).await.1["rows"][0]["id"],
        "r6"
    );
    assert_eq!(
        server.get(&format!("{job}/export?format=csv")).await.1.as_str().unwrap().lines().count(),
        7
    );
}

#[tokio::test]
async fn a_cancelled_job_keeps_its_rows_and_can_be_resumed() {
    let mut has_hung = false;
    let model = ModelServer::start(move |request| {
        if get_last_text(request) == "say 2" && !std::mem::replace(&mut has_hung, true) {
            Reply::hang()
        } else {
            build_echo_reply(request)
        }
    })
    .await;
    let project = create_echo_project(2);
    let server = start_server(&project, &model).await;
    let job = server.post("/api/tables/echo/jobs", json!({"limits": {"concurrency": 1}})).await.1;
    let path = format!("/api/jobs/{}", job["id"].as_str().unwrap());
    while model.list_request_bodies().len() < 2 {
        tokio::time::sleep(std::time::Duration::from_millis(5)).await;
    }

    assert_eq!(
        server.post(&format!("{path}/cancel"), json!({})).await.1["counts"],
        json!({"passed": 1, "pending": 1})
    );
    wait_for_job(&server, server.post(&format!("{path}/resume"), json!({})).await).await;

    assert_eq!(
        (server.get(&path).await.1["counts"].clone(), model.list_request_bodies().len()),
        (json!({"passed": 2}), 3)
    );
}

#[tokio::test]
async fn uploaded_rows_run_but_cannot_enable_a_live_tool() {
    let live = ECHO_TABLE.replace("{steps:", "{allow_live: ['{{ row.expected }}'], steps:");
    let (project, model) = (
        create_echo_project(1).with("tables/live.yaml", live),
        ModelServer::start(build_echo_reply).await,
    );
    let server = start_server(&project, &model).await;
    let upload = |table| {
        send_request(
            server
                .build_request(Method::POST, &format!("/api/tables/{table}/uploads?file=../x.csv"))
                .body("message;expected\nup;get_order\n"),
        )
    };

    let job = wait_for_job(&server, upload("echo").await).await;

    assert_eq!(
        server.get(&format!("{job}/rows")).await.1["rows"][0]["cells"]["reply"]["value"],
        "up"
    );
    assert_eq!(upload("live").await.0, 403);
    let permissive = ServerProcess::start(build_command(
        &project,
        &model,
        &["serve", "--port", "0", "--allow-live"],
    ))
    .await;
    let sent = permissive
        .build_request(Method::POST, "/api/tables/live/uploads?file=x.csv")
        .body("message;expected\nup;get_order\n");
    assert_eq!(send_request(sent).await.0, 422);
}
