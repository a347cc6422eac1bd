//! Limits on body size, nesting depth and open runs, and unknown paths and methods.

use axum::response::IntoResponse;
use mockwright::{
    Scenario,
    server::{App, Caller, Role, ServerSettings},
};
use reqwest::Method;
use serde_json::Value;

use super::assert_problem;
use crate::support::project::{ServerProcess, TestProject, send_request};

async fn post_run(server: &ServerProcess, body: impl Into<reqwest::Body>) -> (u16, Value) {
    send_request(server.build_request(Method::POST, "/api/runs").body(body)).await
}

#[tokio::test]
async fn a_body_over_a_limit_is_rejected_and_the_error_states_the_limit() {
    let project = TestProject::empty();
    let server = project.start_server().await;
    let deep = format!(r#"{{"variables": {{"a": {}"#, "[".repeat(100_000));

    assert_problem(post_run(&server, " ".repeat((16 << 20) + 1)).await, 413, "16 MiB");
    assert_problem(post_run(&server, deep).await, 400, "127 levels");
    assert_problem(post_run(&server, "name: yaml").await, 400, "not JSON");
    assert_problem(post_run(&server, "[]").await, 422, "JSON object");
    assert_eq!(post_run(&server, " ".repeat(16 << 20)).await.0, 201);
    assert_eq!(post_run(&server, "\u{feff}{}\r\n").await.0, 201);
}

#[tokio::test]
async fn an_unknown_path_or_method_returns_problem_json() {
    let project = TestProject::empty();
    let server = project.start_server().await;

    let wrong_method = server.build_request(Method::PUT, "/api/me").send().await.unwrap();

    assert_eq!(wrong_method.status(), 405);
    assert_eq!(wrong_method.headers()["content-type"], "application/problem+json");
    assert_eq!(wrong_method.headers()["allow"], "GET,HEAD");
    assert_problem(server.get("/api/nothing").await, 404, "/openapi.json");
    assert_problem(server.get("/api/runs/%ff").await, 400, "UTF-8");
}

#[tokio::test]
async fn starting_a_run_over_max_open_runs_returns_429() {
    let project = TestProject::empty();
    let app = App::new(
        project.open_engine(),
        ServerSettings { max_open_runs: 2, ..ServerSettings::default() },
    );
    let caller = Caller { name: "Ada".into(), role: Role::Contributor, has_token: true };
    let start_run = || app.start_run(&caller, Scenario::default(), Default::default());

    let in_use = [start_run().await.unwrap(), start_run().await.unwrap()];

    assert_eq!(start_run().await.err().unwrap().into_response().status(), 429);
    drop(in_use);
    assert!(start_run().await.is_ok());
}
