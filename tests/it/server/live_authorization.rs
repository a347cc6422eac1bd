//! Authorisation of every request that can make a tool live.

use reqwest::Method;
use serde_json::{Value, json};

use super::{create_token, serve_with_flags};
use crate::support::project::{ServerProcess, TestProject, send_request};

const POLICY: &str = "sources: {crm: live, erp: live}\ntools: {merge: block, later: live}\n";
const TABLE: &str = "rows: [{id: 1}]\nscenario: {allow_live: [echo]}\n\
    columns: [{name: said, call: {tool: echo}}]";

/// The only live target is `cat`, which echoes its input.
fn create_project() -> TestProject {
    TestProject::empty()
        .with("tools/crm.yaml", "[{name: find, effect: read}, {name: merge}]")
        .with("tools/mail.yaml", "name: send\n")
        .with("tools/echo.yaml", "{name: echo, effect: read}")
        .with("mockwright.yaml", "live: {sources: {echo: {command: cat}}}")
        .with("policy.yaml", POLICY)
        .with("scenarios/real.yaml", "allow_live: [send]\n")
        .with("tables/real.yaml", TABLE)
        .with("scenarios/mocked.yaml", "strict: false\n")
}

fn list_live_requests() -> Vec<(Method, &'static str, Value)> {
    let http = json!({"method": "DELETE", "path": "/everything", "status": 200});
    let build_policy_body = |tool_entries: &str| json!({"text": format!("sources: {{crm: live, erp: live}}\ntools: {{{tool_entries}}}")});
    vec![
        (Method::POST, "/api/runs", json!({"allow_live": ["send"]})),
        (Method::POST, "/api/runs", json!({"tools": [{"name": "new", "source": "crm"}]})),
        (Method::POST, "/api/runs", json!({"tools": [{"name": "later", "http": http}]})),
        (Method::POST, "/api/scenarios/real/runs", json!({})),
        (Method::POST, "/api/scenarios", json!({"name": "new", "value": {"allow_live": ["send"]}})),
        (Method::PUT, "/api/scenarios/mocked", json!({"text": "<<: {allow_live: [send]}"})),
        (Method::POST, "/api/tools", json!({"value": {"name": "later"}})),
        (Method::POST, "/api/tools", json!({"value": {"name": "erp"}})),
        (Method::PATCH, "/api/tools/find", json!({"set": {"http": http}})),
        (Method::PATCH, "/api/tools/merge", json!({"set": {"name": "unblocked"}})),
        (Method::PUT, "/api/tools/send", json!({"text": "[{name: send}, {name: x, source: crm}]"})),
        (Method::PUT, "/api/policy", build_policy_body("merge: block, send: live")),
        (Method::PUT, "/api/policy", build_policy_body("merge: block, unborn: live")),
        (Method::PUT, "/api/policy", build_policy_body("")),
        (Method::PATCH, "/api/policy", json!({"sources": {"mail": "live"}})),
        (Method::POST, "/api/policy/move", json!({"from": {"tool": "later"}, "to": "send"})),
        (Method::PATCH, "/api/tools/send", json!({"set": {"source": "echo"}})),
        (Method::PATCH, "/api/tools/echo", json!({"set": {"http": http}})),
        (Method::POST, "/api/tables/real/jobs", json!({})),
        (Method::POST, "/api/tools/echo/real-response", json!({})),
    ]
}

async fn send_with_token(
    server: &ServerProcess,
    token: &str,
    request: (Method, &str, Value),
) -> (u16, Value) {
    let (method, path, mut body) = request;
    if method != Method::POST {
        body["version"] = server.get(path).await.1["version"].take();
    }
    send_request(server.build_request(method, path).bearer_auth(token).json(&body)).await
}

#[tokio::test]
async fn making_a_tool_live_is_forbidden_without_the_owner_role_and_allow_live() {
    for (role, flags) in [("owner", &[][..]), ("contributor", &["--allow-live"])] {
        let project = create_project();
        let token = create_token(&project, "Ada", role).await;
        let server = serve_with_flags(&project, flags).await;
        let read_files = || {
            let paths = ["tools", "scenarios", "policy.yaml"].map(|path| project.list_files(path));
            paths.concat().iter().map(|path| std::fs::read(path).unwrap()).collect::<Vec<_>>()
        };
        let before = read_files();

        for request in list_live_requests() {
            let (status, problem) = send_with_token(&server, &token, request.clone()).await;
            assert_eq!(status, 403, "{request:?} as {role}: {problem}");
        }

        assert_eq!(read_files(), before);
    }
}

#[tokio::test]
async fn an_owner_can_make_a_tool_live_with_allow_live() {
    for request in list_live_requests() {
        let project = create_project();
        let server = serve_with_flags(&project, &["--allow-live"]).await;

        let (status, reply) = send_with_token(&server, "", request.clone()).await;

        assert!(status < 300, "{request:?}: {reply}");
    }
}

#[tokio::test]
async fn existing_live_settings_do_not_block_unrelated_edits() {
    let project = create_project();
    let server = project.start_server().await;

    for request in [
        (Method::PATCH, "/api/tools/find", json!({"set": {"description": "Finds."}})),
        (Method::PUT, "/api/policy", json!({"text": POLICY.replace("block", "succeed")})),
        (Method::POST, "/api/scenarios/real/runs", json!({"no_live": true})),
    ] {
        let (status, reply) = send_with_token(&server, "", request.clone()).await;
        assert!(status < 300, "{request:?}: {reply}");
    }
}

#[tokio::test]
async fn even_an_owner_cannot_set_an_agent_command_url_or_directory() {
    let project = create_project().with("agents/help.yaml", "description: Helps.\n");
    let server = serve_with_flags(&project, &["--allow-live"]).await;

    for agent in [
        json!({"command": ["true"]}),
        json!({"url": server.url}),
        json!({"folder": ".."}),
        json!({"versions": {"next": {"command": ["true"]}}}),
    ] {
        for request in [
            (Method::POST, "/api/agents", json!({"name": "new", "value": agent})),
            (Method::PUT, "/api/agents/help", json!({"text": agent.to_string()})),
            (Method::PUT, "/api/scenarios/mocked", json!({"value": {"agent": agent}})),
            (Method::POST, "/api/scenarios/mocked/runs", json!({"agent": agent})),
            (Method::POST, "/api/runs", json!({"agent": agent, "no_live": true})),
        ] {
            assert_eq!(send_with_token(&server, "", request.clone()).await.0, 403, "{request:?}");
        }
    }
}
