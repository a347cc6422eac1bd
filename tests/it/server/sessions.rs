//! Browser sessions, and streams that outlive their credential.

use reqwest::{Client, Method, redirect::Policy};
use serde_json::json;

use super::{create_token, get_with_headers, serve_with_flags};
use crate::support::project::{ServerProcess, TestProject};

fn build_browser() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none()).build().unwrap()
}

/// Returns the cookie as `NAME=VALUE`.
async fn sign_in(server: &ServerProcess, token: &str) -> String {
    let request = build_browser().get(format!("{}/sign-in?token={token}", server.url));
    let response = request.send().await.unwrap();
    response.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}

async fn sign_out(server: &ServerProcess, cookie: &str) {
    let request = build_browser().post(format!("{}/sign-out", server.url)).header("cookie", cookie);
    assert_eq!(request.send().await.unwrap().status(), 303);
}

async fn get_status(server: &ServerProcess, header: &str, value: &str) -> u16 {
    get_with_headers(server, "/api/me", &[(header, value)]).await.0
}

#[tokio::test]
async fn signing_out_invalidates_only_that_session() {
    let project = TestProject::empty();
    let token = create_token(&project, "Ada", "reviewer").await;
    let server = serve_with_flags(&project, &["--require-token"]).await;
    let (laptop, phone) = (sign_in(&server, &token).await, sign_in(&server, &token).await);

    sign_out(&server, &laptop).await;

    assert_eq!(get_status(&server, "cookie", &laptop).await, 401);
    assert_eq!(get_status(&server, "cookie", &phone).await, 200);
    assert_eq!(get_status(&server, "authorization", &format!("Bearer {token}")).await, 200);
}

#[tokio::test]
async fn a_session_and_a_token_are_not_interchangeable() {
    let project = TestProject::empty();
    let token = create_token(&project, "Ada", "reviewer").await;
    let server = serve_with_flags(&project, &["--require-token"]).await;
    let cookie = sign_in(&server, &token).await;
    let (name, secret) = cookie.split_once('=').unwrap();

    assert_eq!(get_status(&server, "authorization", &format!("Bearer {secret}")).await, 401);
    assert_eq!(get_status(&server, "cookie", &format!("{name}={token}")).await, 401);
}

#[tokio::test]
async fn servers_on_one_host_have_separate_cookies_that_survive_a_restart() {
    let (projects, mut cookies) = ([TestProject::empty(), TestProject::empty()], Vec::new());
    for project in &projects {
        let token = create_token(project, "Ada", "reviewer").await;
        cookies.push(sign_in(&serve_with_flags(project, &["--require-token"]).await, &token).await);
    }
    let first = serve_with_flags(&projects[0], &["--require-token"]).await;
    let second = serve_with_flags(&projects[1], &["--require-token"]).await;

    sign_out(&first, &cookies.join("; ")).await;

    assert_ne!(cookies[0].split('=').next(), cookies[1].split('=').next());
    assert_eq!(get_status(&first, "cookie", &cookies.join("; ")).await, 401);
    assert_eq!(get_status(&second, "cookie", &cookies.join("; ")).await, 200);
}

#[tokio::test]
async fn an_open_stream_sends_nothing_after_its_token_is_revoked() {
    let project = TestProject::shop();
    let (token, server) =
        (create_token(&project, "Ada", "reviewer").await, project.start_server().await);
    let run = server.start_run(json!({})).await;
    let request = server.build_request(Method::GET, &format!("/api/runs/{run}/events"));
    let mut stream = request.bearer_auth(token).send().await.unwrap();
    assert!(stream.chunk().await.unwrap().is_some());

    project.run_cli(&["tokens", "revoke", "Ada"]).await;
    let call = json!({"tool": "get_order", "arguments": {"order_id": "7"}});
    server.post(&format!("/api/runs/{run}/calls"), call).await;

    assert_eq!(stream.chunk().await.unwrap(), None);
}
