//! Tests of agents that are commands or HTTP endpoints.

use axum::{Json, Router, http::HeaderMap, routing::post};
use mockwright::{Verdict, eval};
use serde_json::{Value, json};

use super::{build_user_message, expect_str};
use crate::support::{
    loopback,
    model_server::create_connector_with_env,
    project::{ServerProcess, TestProject, start},
};

const TWO_STEPS: &str = "{variables: {tier: gold}, steps: [{user: Hello}, {user: Goodbye}]}";

#[cfg(unix)]
#[tokio::test]
async fn a_command_gets_the_conversation_on_stdin_and_replies_on_stdout() {
    let project =
        TestProject::shop().with("agents/own.yaml", "command: sh -c 'cat > got.json; echo Hi'");
    let run = start(&project.open_engine(), TWO_STEPS).await;

    assert_eq!(eval::play(&run).await.unwrap(), Verdict::Passed);

    let agent_input: Value = serde_json::from_str(&project.read("got.json")).unwrap();
    let reply = json!({"role": "assistant", "content": "Hi"});
    assert_eq!(
        agent_input["messages"],
        json!([build_user_message("Hello"), reply, build_user_message("Goodbye")])
    );
    assert_eq!(agent_input["variables"], json!({"tier": "gold"}));
    assert!(expect_str(&agent_input["clock"]).starts_with("2027-03-10T09:00:00"));
}

#[cfg(unix)]
#[tokio::test]
async fn a_failing_command_leaves_its_run_not_graded_with_a_reason() {
    for (agent, expected_message) in [
        ("command: [sh, -c, 'echo broken >&2; exit 4']", "broken"),
        ("command: no-such-program", "could not be started"),
        ("{command: sleep 60, timeout_seconds: 1}", "no reply in 1 s"),
        ("command: 'yes'", "exceeds the limit of 4 MiB"),
    ] {
        let project = TestProject::shop().with("agents/own.yaml", agent);
        let run = start(&project.open_engine(), TWO_STEPS).await;

        assert_eq!(eval::play(&run).await.unwrap(), Verdict::NotGraded);
        let reason = run.trace().await.unwrap().reason.unwrap();
        assert!(reason.contains(expected_message), "{reason}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_table_column_can_be_a_command_whose_arguments_are_not_templated() {
    let table = r#"
rows: rows.csv
scenario: {steps: [{user: "{{ row.word }}"}]}
columns:
  - {name: echo, agent: {command: [cat]}}
  - {name: words, agent: {command: [echo, "{{ row.word }}"]}}
  - {name: holds, check: row.word in echo.text and row.word not in words.text}
"#;
    let project = TestProject::shop()
        .with("tables/t.yaml", table)
        .with("tables/rows.csv", "word\nkettle\nteapot\n");

    let output = project.run_cli(&["run", "tables/t.yaml", "-o", "out.jsonl"]).await;

    assert_eq!((output.code, project.read("out.jsonl").lines().count()), (0, 2), "{output:?}");
}

#[tokio::test]
async fn an_endpoint_agent_can_access_only_the_calls_route_of_its_run() {
    let agent = async |headers: HeaderMap, Json(request): Json<Value>| {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let (calls, call) = (
            expect_str(&request["calls_url"]),
            json!({"tool": "get_order", "arguments": {"order_id": "7"}}),
        );
        let answer: Value =
            client.post(calls).json(&call).send().await.unwrap().json().await.unwrap();
        let trace = client.get(calls.trim_end_matches("/calls")).send().await.unwrap().status();
        Json(
            json!({"reply": format!("{} {:?} {}", answer["result"]["order_id"], headers["authorization"], trace.as_u16())}),
        )
    };
    let (url, _) = loopback::serve_router(Router::new().route("/", post(agent))).await;
    let file = format!("{{url: '{url}', token_env: OWN}}");
    let project = TestProject::shop().with("agents/own.yaml", file);
    let engine = project
        .create_builder()
        .connector(create_connector_with_env(&[("OWN", "t")]))
        .model("none");
    let scenario =
        "{steps: [{user: Hello}, {user: Goodbye}], expect: [{not_called: refund_order}]}";
    let run = start(&engine.open().unwrap(), scenario).await;

    assert_eq!(eval::play(&run).await.unwrap(), Verdict::Passed);

    assert_eq!(run.trace().await.unwrap().calls.len(), 2);
    let turn = run.lock_state().await.conversation.last_turn.clone().unwrap();
    assert_eq!(turn.text, r#""7" "Bearer t" 404"#);
}

#[tokio::test]
async fn an_api_request_cannot_set_an_agent_command_or_url() {
    let project = TestProject::shop().with("agents/own.yaml", "command: echo");
    let serve = ["serve", "--port", "0", "--model", "none", "--allow-live"];
    let server = ServerProcess::start(project.build_command(&serve)).await;

    for agent in [
        json!({"command": "true"}),
        json!({"url": server.url}),
        json!({"versions": {"b": {"command": "true"}}, "default_version": "b"}),
    ] {
        assert_eq!(server.post("/api/runs", json!({"agent": agent, "no_live": true})).await.0, 403);
        let scenario = json!({"name": "new", "value": {"agent": agent}});
        assert_eq!(server.post("/api/scenarios", scenario).await.0, 403);
        assert_eq!(server.post("/api/agents", json!({"name": "new", "value": agent})).await.0, 403);
    }
    for (text, status) in [("command: ls", 403), ("{command: echo, description: Mine.}", 200)] {
        let version = server.get("/api/agents/own").await.1["version"].take();
        let save = server.build_request(reqwest::Method::PUT, "/api/agents/own");
        let saved = save.json(&json!({"text": text, "version": version})).send().await.unwrap();
        assert_eq!(saved.status(), status);
    }
}

#[tokio::test]
async fn validation_errors_in_an_agent_file_are_reported() {
    for (agent, expected_message) in [
        ("command: a | b", "not run in a shell"),
        ("command: a 'b", "unterminated quoted string"),
        ("url: localhost:80", "http or https"),
        ("{command: a, url: 'http://localhost'}", "not both"),
        ("{command: a, prompt: Be kind.}", "cannot set `prompt`"),
    ] {
        let output = TestProject::shop().with("agents/own.yaml", agent).run_cli(&["check"]).await;
        assert!(output.code == 2 && output.stderr.contains(expected_message), "{output:?}");
    }
}
