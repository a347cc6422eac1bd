//! Tests of live calls to local commands, MCP servers on stdio, and other agents.

use mockwright::{Answer, Outcome};
use serde_json::{Value, json};

use crate::support::{
    model_server::{ModelServer, Reply, create_connector_with_env},
    project::{TestProject, call, start},
};

fn create_project_with_target(target: Value) -> TestProject {
    TestProject::shop()
        .with("tools/own.yaml", "name: own")
        .with("policy.yaml", "tools: {own: live}")
        .with("mockwright.yaml", json!({"live": {"tools": {"own": target}}}).to_string())
}

async fn call_live_tool(project: &TestProject, arguments: Value) -> Answer {
    let builder = project
        .create_builder()
        .connector(create_connector_with_env(&[("DB_PASSWORD", "hunter22")]));
    call(&start(&builder.model("none").open().unwrap(), "").await, "own", arguments).await
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_reads_its_arguments_as_json_without_shell_expansion() {
    let project = create_project_with_target(json!({"command": "cat"}));
    let arguments =
        json!({"text": "$(touch made); `touch made` ${DB_PASSWORD}", "long": "x".repeat(300_000)});
    let answer = call_live_tool(&project, arguments.clone()).await;
    assert!(answer.outcome == Outcome::Live && answer.result == arguments);
    assert!(!project.resolve_path("made").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_runs_in_the_project_with_only_the_variables_it_is_given() {
    let script =
        "echo $MOCKWRIGHT_TOOL ${#P} $P [$CARGO_MANIFEST_DIR] $(ls policy.yaml) >&2; exit 3";
    let project = create_project_with_target(
        json!({"command": ["sh", "-c", script], "env": {"P": "${DB_PASSWORD}"}}),
    );
    let answer = call_live_tool(&project, json!({})).await;
    assert_eq!(
        (answer.status, answer.result),
        (500, json!({"error": "own 8 ${DB_PASSWORD} [] policy.yaml"}))
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_command_that_gives_no_usable_response_leaves_the_call_unanswered() {
    for (target, reason) in [
        (json!({"command": ["sleep", "30"], "timeout": "100ms"}), "`timeout`"),
        (json!({"command": "yes", "max_bytes": 1000}), "`max_bytes`"),
        (json!({"command": "./missing"}), "cannot start"),
        (json!({"command": "python3 tool.py"}), "as a list"),
        (json!({"mcp": ["true"]}), "cannot be reached"),
    ] {
        let answer = call_live_tool(&create_project_with_target(target), json!({})).await;
        assert!(
            answer.outcome == Outcome::Unanswered
                && answer.reason.iter().any(|r| r.contains(reason)),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn an_mcp_server_on_stdio_starts_with_the_first_live_call_and_keeps_its_state() {
    let counter = "mocks: [{tools: {count: {otherwise: {json: {n: '{{ call }}'}}}}}]";
    let upstream =
        TestProject::empty().with("tools/a.yaml", "name: count").with("scenarios/a.yaml", counter);
    let program = json!([
        env!("CARGO_BIN_EXE_mockwright"),
        "mcp",
        "-C",
        upstream.root(),
        "--scenario",
        "a",
        "--model",
        "none"
    ]);
    let project = create_project_with_target(json!({"mcp": program, "name": "count"}));
    let engine = project.open_engine();
    assert_eq!(
        call(&start(&engine, "no_live: true").await, "own", json!({})).await.outcome,
        Outcome::Mocked
    );
    assert!(!upstream.resolve_path(".mockwright").exists());
    let run = start(&engine, "").await;
    for n in 1..=2 {
        let answer = call(&run, "own", json!({})).await;
        assert_eq!(answer.result, json!({"n": n}), "{answer:?}");
    }
}

#[tokio::test]
async fn a_subagent_returns_text_and_its_calls_use_the_callers_mocks() {
    let lookup = Reply::tool_calls([("get_order", json!({"order_id": "A1"}))]);
    let model = ModelServer::with_replies([lookup, Reply::text("There is no such order.")]).await;
    let project = create_project_with_target(json!({"agent": "billing"}))
        .with("agents/billing.yaml", "prompt: You do billing.");
    let engine = project.create_builder_with_model(&model).open().unwrap();
    let run = start(&engine, "mocks: [{tools: {get_order: {otherwise: not_found}}}]").await;
    let answer = call(&run, "own", json!({"question": "Where is A1?"})).await;
    assert_eq!(answer.result, "There is no such order.", "{answer:?}");
    let last = model.list_request_bodies().pop().unwrap();
    let messages = last["messages"].to_string();
    assert!(
        ["You do billing.", "Where is A1?", "Not found"].iter().all(|text| messages.contains(text))
    );
    assert!(!last["tools"].to_string().contains(r#""name":"own""#));
}
