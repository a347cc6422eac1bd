//! The HTTP server: authentication, authorisation, limits and editing of definitions.

mod access;
mod definitions;
mod lifecycle;
mod limits;
mod live_authorization;
mod mock_sets;
mod openapi;
mod policy;
mod references;
mod roles;
mod scenarios;
mod sessions;
mod tools;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::project::{ServerProcess, TestProject, send_request};

async fn serve_with_flags(project: &TestProject, flags: &[&str]) -> ServerProcess {
    let arguments = [&["serve", "--port", "0", "--model", "none"], flags].concat();
    ServerProcess::start(project.build_command(&arguments)).await
}

/// Creates a token for `name` with `role`, and returns its secret.
async fn create_token(project: &TestProject, name: &str, role: &str) -> String {
    let invitation =
        project.run_cli(&["invite", name, "--role", role, "--json"]).await.parse_json();
    invitation["token"].as_str().unwrap().to_owned()
}

async fn get_with_headers(
    server: &ServerProcess,
    path: &str,
    headers: &[(&str, &str)],
) -> (u16, Value) {
    let request = server.build_request(Method::GET, path);
    send_request(headers.iter().fold(request, |request, (k, v)| request.header(*k, *v))).await
}

async fn send_json(
    server: &ServerProcess,
    method: Method,
    path: &str,
    body: Value,
) -> (u16, Value) {
    send_request(server.build_request(method, path).json(&body)).await
}

/// Fetches the definition at `path`, sets `pointer` to `new_value`, and saves it.
async fn edit_definition(
    server: &ServerProcess,
    path: &str,
    pointer: &str,
    new_value: Value,
) -> (u16, Value) {
    let (_, mut stored) = server.get(path).await;
    mockwright::json::set_value(&mut stored["value"], pointer, new_value);
    let body = json!({"version": stored["version"], "value": stored["value"]});
    send_json(server, Method::PUT, path, body).await
}

/// Asserts that a problem response has `expected_status` and that `detail` contains `fragment`.
#[track_caller]
fn assert_problem((status, problem): (u16, Value), expected_status: u16, fragment: &str) {
    assert_eq!(
        (status, &problem["status"]),
        (expected_status, &expected_status.into()),
        "{problem}"
    );
    assert!(problem["detail"].as_str().unwrap().contains(fragment), "{problem}");
}
