//! A live call redacts only credentials, and never runs while a safeguard names a missing tool.

use axum::{Json, response::IntoResponse};
use mockwright::Outcome;
use serde_json::{Value, json};

use super::servers::LiveToolServer;
use crate::support::{
    model_server::create_connector_with_env,
    project::{TestProject, call, start},
};

fn create_project(target: Value, policy: &str) -> TestProject {
    TestProject::empty()
        .with("tools/crm.yaml", "[{name: find}, {name: erase}]")
        .with("policy.yaml", format!("sources: {{crm: live}}\n{policy}"))
        .with("mockwright.yaml", json!({"live": {"sources": {"crm": target}}}).to_string())
}

/// Sends a variable in `header` to a tool whose result contains its value. Returns the traced
/// call's result and reason.
async fn echo_variable(header: &str, name: &str, value: &'static str) -> (Value, Option<String>) {
    let server = LiveToolServer::with_handler(move |_| async move {
        Json(json!({"items": [format!("{value}-17")]})).into_response()
    })
    .await;
    let headers = json!({header: format!("${{{name}}}")});
    let project = create_project(json!({"http": server.url, "headers": headers}), "");
    let builder = project.create_builder().connector(create_connector_with_env(&[(name, value)]));
    let run = start(&builder.model("none").open().unwrap(), "").await;
    call(&run, "find", json!({})).await;
    let answer = run.trace().await.unwrap().calls.remove(0).record.answer;
    (answer.result["items"][0].clone(), answer.reason)
}

#[tokio::test]
async fn a_variable_that_is_no_credential_is_not_redacted() {
    for (name, value) in [
        ("PROJECT_KEY", "SHOP"),
        ("SORT_KEY", "created_at"),
        ("WORKSPACE", "3f2b8c1e-7a44-4d0b-9a53-0c6f1e2d9b77"),
        ("ACCOUNT_ID", "5b10ac8d82e05b22cc7d4ef5"),
        ("TENANT", "acme-production-eu-west-1"),
        ("AUTHOR", "Kim Lee"),
        ("PASSENGER", "Ada Byron"),
        ("AUTH_REGION", "eu-west-1"),
        ("TOKEN_SYMBOL", "USDC"),
    ] {
        let expected = (json!(format!("{value}-17")), None);
        assert_eq!(echo_variable("X-Scope", name, value).await, expected, "{name}");
    }
}

#[tokio::test]
async fn a_credential_is_redacted_and_the_trace_reports_its_path() {
    for (header, name, value) in [
        ("Authorization", "SHOP", "opensesame"),
        ("X-Api-Key", "SHOP", "opensesame"),
        ("X-Scope", "PGPASSWORD", "hunter"),
        ("X-Scope", "GITHUB_TOKEN", "opensesame"),
        ("X-Scope", "STRIPE_KEY", "sk_test_4eC39"),
        ("X-Scope", "DATABASE_URL", "postgres://kim:hunter@db/shop"),
        ("X-Scope", "SHOP", "ghp_16C7e42F292c6912E7710c838347Ae178B4a"),
    ] {
        let reason = format!("the credential `{name}` was redacted in `result/items/0`");
        let expected = (json!(format!("${{{name}}}-17")), Some(reason));
        assert_eq!(echo_variable(header, name, value).await, expected);
    }
}

#[tokio::test]
async fn a_tool_renamed_in_its_file_is_not_sent_live_past_its_old_safeguards() {
    let server = LiveToolServer::start_http().await;
    for (policy, scenario) in
        [("tools: {wipe_all: block}", ""), ("", "mocks: [old]"), ("", "stop_on: wipe_*")]
    {
        let project = create_project(json!({"http": server.url}), policy)
            .with("mocks/old.yaml", "tools: {wipe_all: {otherwise: not_found}}");

        let answer = call(&start(&project.open_engine(), scenario).await, "erase", json!({})).await;

        assert_eq!(answer.outcome, Outcome::Unanswered, "{policy}{scenario}");
        assert!(answer.reason.unwrap().contains("wipe_"));
    }
    assert!(server.take_requests().is_empty());
}

#[tokio::test]
async fn a_policy_for_another_scenarios_inline_tool_blocks_no_live_call() {
    let server = LiveToolServer::start_http().await;
    let project = create_project(json!({"http": server.url}), "tools: {inline: block}")
        .with("scenarios/other.yaml", "tools: [{name: inline}]");

    let answer = call(&start(&project.open_engine(), "").await, "erase", json!({})).await;

    assert_eq!(answer.outcome, Outcome::Live);
}

#[tokio::test]
async fn policy_move_does_not_unblock_a_tool_that_is_still_defined() {
    let project = create_project(json!({"command": "cat"}), "tools: {erase: block}");

    let finished = project.run_cli(&["policy", "move", "erase", "find"]).await;

    assert!(finished.code == 2 && finished.stderr.contains("still defined"), "{finished:?}");
    assert!(project.read("policy.yaml").contains("erase: block"));
}
