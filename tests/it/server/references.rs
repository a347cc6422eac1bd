//! Renaming or deleting a tool or an agent leaves no dangling reference.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_problem, edit_definition, send_json, serve_with_flags};
use crate::support::project::{ServerProcess, TestProject};

/// Every file that refers to the tool `wipe`.
const DEPENDENTS: [(&str, &str); 5] = [
    (
        "policy.yaml",
        "sources: {crm: live}\ntools:\n  wipe: block  # never\nempty_on_server_error: [wipe]\n",
    ),
    ("mocks/down.yaml", "tools:\n  wipe: {otherwise: service_down}\n  find: {}\n"),
    ("agents/help.yaml", "tools: [find, wipe]\nversions: {next: {hand_off: [wipe]}}\n"),
    (
        "scenarios/a.yaml",
        "agent: help@next\nstop_on:\n  - find, wipe\n  - {tool: wipe, deadline: 1s}\n\
         steps:\n  - call: {tool: wipe}\n    allow_tools: [wipe]\n    mocks: [{tools: {wipe: {}}}]\n\
         expect: [{not_called: wipe}, {in_order: [find, wipe]}]\n",
    ),
    (
        "tables/t.yaml",
        "rows: [{id: 1}]\ncolumns: [{name: c, call: {tool: wipe}, scenario: {stop_on: wipe}}]\n",
    ),
];

/// The live target creates the file `was-called`.
fn create_project() -> TestProject {
    let project = TestProject::empty()
        .with("tools/crm.yaml", "[{name: find}, {name: wipe}]")
        .with("mockwright.yaml", "live: {sources: {crm: {command: [touch, was-called]}}}");
    DEPENDENTS.iter().fold(project, |project, (path, text)| project.with(path, text))
}

async fn rename_tool(server: &ServerProcess) -> (u16, Value) {
    edit_definition(server, "/api/tools/wipe", "/name", json!("erase")).await
}

#[track_caller]
fn assert_tool_is_not_renamed(project: &TestProject) {
    assert!(project.read("tools/crm.yaml").contains("wipe"));
    DEPENDENTS.iter().for_each(|(path, text)| assert_eq!(project.read(path), *text));
}

#[tokio::test]
async fn a_renamed_tool_stays_blocked_and_keeps_its_mocks_and_stops() {
    let project = create_project();
    let server = serve_with_flags(&project, &["--allow-live"]).await;

    let (status, saved) = rename_tool(&server).await;

    assert_eq!(status, 200, "{saved}");
    let calls_url = format!("/api/runs/{}/calls", server.start_run(json!({})).await);
    assert_eq!(server.post(&calls_url, json!({"tool": "erase"})).await.1["outcome"], "blocked");
    assert!(!project.resolve_path("was-called").exists());
    for (path, text) in DEPENDENTS {
        assert_eq!(project.read(path), text.replace("wipe", "erase"));
    }
}

#[tokio::test]
async fn a_rename_is_refused_if_a_reference_cannot_be_updated() {
    for (path, text) in [
        ("mockwright.yaml", "live: {tools: {wipe: {command: cat}}}"),
        ("handlers/crm.js", "function wipe() { return {}; }"),
        ("scenarios/b.yaml", "stop_on: wi*"),
        ("scenarios/b.yaml", "expect: [{check: \"'wipe' not in tools\"}]"),
        ("scenarios/b.yaml", "tools: [{name: wipe}]"),
        ("mocks/both.yaml", "tools: {wipe: {}, erase: {}}"),
    ] {
        let project = create_project().with(path, text);
        let server = serve_with_flags(&project, &["--allow-live"]).await;

        assert_problem(rename_tool(&server).await, 409, path);
        assert_tool_is_not_renamed(&project);
    }
}

#[tokio::test]
async fn deleting_a_referenced_tool_is_refused_with_every_dependent() {
    let project = create_project();
    let server = project.start_server().await;

    let response = send_json(&server, Method::DELETE, "/api/tools/wipe", Value::Null).await;

    DEPENDENTS.iter().for_each(|(path, _)| assert_problem(response.clone(), 409, path));
    assert_tool_is_not_renamed(&project);
}

#[tokio::test]
async fn a_renamed_agent_is_updated_in_scenarios_and_a_referenced_one_is_not_deleted() {
    let project = create_project();
    let server = project.start_server().await;

    assert_eq!(
        edit_definition(&server, "/api/agents/help", "/name", json!("support")).await.0,
        200
    );

    assert_eq!(server.get("/api/scenarios/a").await.1["value"]["agent"], "support@next");
    let response = send_json(&server, Method::DELETE, "/api/agents/support", Value::Null).await;
    assert_problem(response, 409, "scenarios/a.yaml");
}
