//! Tokens, sign-in, and validation of the `Host` and `Origin` headers.

use mockwright::server::{self, App, ServerSettings};
use reqwest::{Method, redirect::Policy};
use serde_json::json;
use tokio::net::TcpListener;

use super::{assert_problem, create_token, get_with_headers, serve_with_flags};
use crate::support::project::{CommandOutput, ServerProcess, TestProject, send_request};

async fn get_current_user(server: &ServerProcess, token: &str) -> (u16, serde_json::Value) {
    get_with_headers(server, "/api/me", &[("authorization", &format!("Bearer {token}"))]).await
}

#[tokio::test]
async fn on_loopback_a_caller_is_an_owner_whatever_provider_key_it_sends() {
    let project = TestProject::empty();
    let server = project.start_server().await;
    let owner =
        json!({"name": "someone", "role": "owner", "has_token": false, "may_go_live": false});

    assert_eq!(server.get("/api/me").await, (200, owner.clone()));
    assert_eq!(get_current_user(&server, "sk-of-a-provider").await, (200, owner));
    assert_problem(get_current_user(&server, "mw_revoked").await, 401, "mockwright invite");
}

#[tokio::test]
async fn a_non_loopback_address_requires_a_token() {
    let project = TestProject::empty();
    let mut server = serve_with_flags(&project, &["--host", "0.0.0.0"]).await;
    server.url = server.url.replace("0.0.0.0", "127.0.0.1");

    assert_problem(server.get("/api/me").await, 401, "token");
    assert_eq!(server.get("/healthz").await.0, 200);
    let (status, ada) =
        get_current_user(&server, &create_token(&project, "Ada", "contributor").await).await;
    assert_eq!((status, &ada["name"], &ada["role"]), (200, &json!("Ada"), &json!("contributor")));
}

#[tokio::test]
async fn the_library_rejects_a_non_loopback_listener_without_tokens() {
    let project = TestProject::empty();
    let app = App::new(project.open_engine(), ServerSettings::default());
    let listener = TcpListener::bind("0.0.0.0:0").await.unwrap();

    let error = server::serve_router(&app, server::router(&app), listener).await.unwrap_err();

    assert!(error.to_string().contains("must require tokens"));
}

#[tokio::test]
async fn a_proxy_does_not_make_its_callers_owners() {
    let project = TestProject::empty();
    let default_server = project.start_server().await;
    let proxied_server = serve_with_flags(&project, &["--allow-host", "https://Mocks.test/"]).await;
    let token = format!("Bearer {}", create_token(&project, "Ada", "reviewer").await);
    let (token, origin) = (("authorization", &*token), ("origin", "https://mocks.test"));

    assert_eq!(
        get_with_headers(&default_server, "/api/me", &[("x-forwarded-for", "192.0.2.1")]).await.0,
        401
    );
    assert_eq!(proxied_server.get("/api/me").await.0, 401);
    assert_eq!(get_with_headers(&proxied_server, "/api/me", &[token, origin]).await.0, 200);
    assert_eq!(
        get_with_headers(&proxied_server, "/api/me", &[token, origin, ("host", "mocks.test")])
            .await
            .0,
        200
    );
    let other =
        get_with_headers(&proxied_server, "/api/me", &[token, ("host", "mocks.test.other.test")])
            .await;
    assert_problem(other, 403, "--allow-host");
}

#[tokio::test]
async fn foreign_hosts_and_origins_are_rejected() {
    let project = TestProject::empty();
    let server = project.start_server().await;

    for host in ["localhost:1", "LOCALHOST", "[::1]:7357", "127.0.0.1"] {
        assert_eq!(get_with_headers(&server, "/api/me", &[("host", host)]).await.0, 200, "{host}");
    }
    for host in ["localhost.other.test", "127.0.0.1.other.test", "0.0.0.0:7357", "localhost:x"] {
        assert_eq!(get_with_headers(&server, "/nowhere", &[("host", host)]).await.0, 403, "{host}");
    }
    assert_eq!(get_with_headers(&server, "/api/me", &[("origin", &server.url)]).await.0, 200);
    for origin in ["null", "http://127.0.0.1:1", "http://localhost", "file://"] {
        assert_eq!(
            get_with_headers(&server, "/api/me", &[("origin", origin)]).await.0,
            403,
            "{origin}"
        );
    }
}

#[tokio::test]
async fn an_invitation_signs_a_browser_in_until_it_is_revoked() {
    let project = TestProject::empty();
    let server = serve_with_flags(&project, &["--require-token"]).await;
    let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).redirect(Policy::none());
    let browser = browser.build().unwrap();
    let link = project.run_cli(&["invite", "Zoë Ng"]).await.stdout;
    assert!(link.starts_with(&server.url), "{link}");

    let signed_in = browser.get(link.trim()).send().await.unwrap();
    let cookie = signed_in.headers()["set-cookie"].to_str().unwrap();
    let cookies = format!("theme=dark; {}", cookie.split(';').next().unwrap());

    assert_eq!(signed_in.status(), 303);
    assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Lax"), "{cookie}");
    let (_, zoe) = get_with_headers(&server, "/api/me", &[("cookie", &cookies)]).await;
    assert_eq!((&zoe["name"], &zoe["role"]), (&json!("Zoë Ng"), &json!("reviewer")));
    assert!(project.run_cli(&["tokens"]).await.stdout.contains("Zoë Ng"));
    assert_eq!(project.run_cli(&["tokens", "revoke", "Zoë Ng"]).await.code, 0);
    assert_eq!(get_with_headers(&server, "/api/me", &[("cookie", &cookies)]).await.0, 401);
    assert_eq!(browser.get(link.trim()).send().await.unwrap().status(), 401);
    assert_eq!(project.run_cli(&["tokens", "revoke", "Zoë Ng"]).await.code, 2);
}

#[tokio::test]
async fn a_secret_is_stored_nowhere_and_can_expire() {
    let project = TestProject::empty();
    let short_lived =
        project.run_cli(&["invite", "Bo", "--expires-in", "1ms", "--json"]).await.parse_json();
    let long_lived =
        project.run_cli(&["invite", "Cy", "--expires-in", "1 month", "--json"]).await.parse_json();
    let server = project.start_server().await;
    let secret = long_lived["token"].as_str().unwrap();

    assert_eq!(get_current_user(&server, short_lived["token"].as_str().unwrap()).await.0, 401);
    assert_eq!(get_current_user(&server, secret).await.1["name"], "Cy");
    for file in project.list_files("") {
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains(secret));
    }
}

#[tokio::test]
async fn the_token_from_the_environment_has_the_owner_role_and_can_create_tokens() {
    let (project, owner_token) = (TestProject::empty(), "0123456789abcdef0123");
    let build_serve_command = |token| {
        let mut command = project.build_command(&["serve", "--port", "0"]);
        command.env("MOCKWRIGHT_TOKEN", token);
        command
    };
    assert_eq!(CommandOutput::from_command(build_serve_command("short")).await.code, 2);
    let server = ServerProcess::start(build_serve_command(owner_token)).await;
    let build_owner_request =
        |method, path: &str| server.build_request(method, path).bearer_auth(owner_token);

    let request = build_owner_request(Method::POST, "/api/tokens").json(&json!({"name": "Ada"}));
    let (_, invitation) = send_request(request).await;
    let secret = invitation["token"].as_str().unwrap();

    assert_eq!(server.get("/api/me").await.0, 401);
    assert_eq!(get_current_user(&server, secret).await.1["role"], "reviewer");
    let (_, listed) = send_request(build_owner_request(Method::GET, "/api/tokens")).await;
    assert!(!listed.to_string().contains(secret));
    let path = format!("/api/tokens/{}", listed["tokens"][0]["id"].as_str().unwrap());
    assert_eq!(send_request(build_owner_request(Method::DELETE, &path)).await.0, 204);
    assert_eq!(get_current_user(&server, secret).await.0, 401);
}
