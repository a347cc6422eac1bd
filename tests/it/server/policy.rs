//! Policy edits through the API, and the policy details in a scenario's `check` report.

use reqwest::Method;
use serde_json::json;

use super::{assert_problem, send_json, serve_with_flags};
use crate::support::project::TestProject;

const POLICY: &str = "# Reviewed in March.\ntools:\n  send: block\n";

fn create_project() -> TestProject {
    TestProject::empty()
        .with("tools/crm.yaml", "[{name: find, effect: read}, {name: merge, effect: write}]")
        .with("tools/mail.yaml", "name: send")
        .with("policy.yaml", POLICY)
}

#[tokio::test]
async fn a_source_can_be_made_live_after_a_dry_run() {
    let project = create_project();
    let server = serve_with_flags(&project, &["--allow-live"]).await;
    let version = server.get("/api/policy").await.1["version"].take();
    let patch_sources = async |sources, dry_run: bool| {
        let body = json!({"version": version, "sources": sources, "dry_run": dry_run});
        send_json(&server, Method::PATCH, "/api/policy", body).await
    };

    assert_problem(patch_sources(json!({"cmr": "live"}), true).await, 422, "cmr");
    let (_, preview) = patch_sources(json!({"crm": "live"}), true).await;
    assert_eq!(project.read("policy.yaml"), POLICY);
    let (_, saved) = patch_sources(json!({"crm": "live"}), false).await;

    assert_eq!(preview["changes"], saved["changes"]);
    assert_eq!(
        saved["changes"][0],
        json!({"tool": "find", "from": null, "to": "live", "warning": null})
    );
    assert!(saved["changes"][1]["warning"].as_str().unwrap().contains("`effect: write`"));
    assert_eq!(project.read("policy.yaml"), format!("{POLICY}sources: {{crm: live}}\n"));
    assert_problem(patch_sources(json!({"crm": "block"}), false).await, 409, "has changed");
}

#[tokio::test]
async fn policy_entries_of_undefined_tools_can_be_moved_or_removed() {
    let project =
        create_project().with("policy.yaml", "tools: {old: block, older: block, send: block}");
    let server = project.start_server().await;
    let build_move_body = |from| json!({"from": {"tool": from}, "to": "find"});

    assert_problem(
        server.post("/api/policy/move", build_move_body("send")).await,
        422,
        "still defined",
    );
    assert_eq!(server.post("/api/policy/move", build_move_body("old")).await.0, 200);
    assert_eq!(server.get("/api/policy/overview").await.1["gone"], json!([{"tool": "older"}]));
    server.post("/api/policy/tidy", json!({})).await;

    let (_, policy) = server.get("/api/policy").await;
    assert_eq!(policy["value"], json!({"tools": {"send": "block", "find": "block"}}));
}

#[tokio::test]
async fn a_scenarios_check_names_its_blocked_and_live_tools() {
    let project = create_project()
        .with("scenarios/real.yaml", "allow_live: [merge]")
        .with("scenarios/typo.yaml", "mocks: [nothing]");
    let server = project.start_server().await;

    let (_, real) = server.get("/api/scenarios/real/check").await;
    let (_, typo) = server.get("/api/scenarios/typo/check").await;

    assert_eq!((&real["blocked"], &real["live"]), (&json!(["send"]), &json!(["merge"])));
    assert!(real["warnings"][0].as_str().unwrap().contains("merge"));
    assert!(!real["findings"].to_string().contains("nothing"));
    assert!(typo["findings"][0]["message"].as_str().unwrap().contains("nothing"));
    assert_eq!(server.get("/api/check").await.1["scenarios"][0]["name"], "real");
}
