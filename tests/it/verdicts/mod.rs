//! Tests that a run passes only if its expectations were evaluated.

mod driven_runs;
#[cfg(unix)]
mod external_agents;
mod incomplete_replies;
mod saved_runs;
mod tool_declarations;
mod unobserved_results;
mod unused_mocks;

use serde_json::{Value, json};

use crate::support::{
    model_server::{ModelServer, Reply},
    project::{CommandOutput, ServerProcess, TestProject},
};

const MODEL_FLAGS: [&str; 4] = ["--model", "none", "--agent-model", ModelServer::MODEL];

/// Plays `scenario` with `mockwright run`, and returns the process's output.
async fn run_scenario(model: &ModelServer, scenario: &str) -> CommandOutput {
    let project = TestProject::shop().with("scenarios/test.yaml", scenario);
    let arguments = [&["run", "--json"][..], &MODEL_FLAGS].concat();
    CommandOutput::from_command(project.build_command_with_model(model, &arguments)).await
}

async fn run_to_trace(model: &ModelServer, scenario: &str) -> Value {
    run_scenario(model, scenario).await.parse_json()[0].take()
}

/// Formats a trace or an `/end` response as its verdict, followed by its cause if it has one.
fn format_verdict(result: &Value) -> String {
    let cause = &result.get("grading").unwrap_or(result)["cause"];
    let parts: Vec<_> = [&result["verdict"], cause].into_iter().filter_map(Value::as_str).collect();
    parts.join(" ")
}

async fn start_server(project: &TestProject, model: &ModelServer) -> ServerProcess {
    let arguments = [&["serve", "--port", "0"][..], &MODEL_FLAGS].concat();
    ServerProcess::start(project.build_command_with_model(model, &arguments)).await
}

async fn end_run(server: &ServerProcess, run_id: &str, body: Value) -> Value {
    let (status, result) = server.post(&format!("/api/runs/{run_id}/end"), body).await;
    assert_eq!(status, 200, "{result}");
    result
}

fn build_responses_reply(output: Value) -> Reply {
    Reply::raw(200, &[], json!({"id": "resp_1", "status": "completed", "output": output}))
}
