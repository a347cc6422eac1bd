//! Tests of scenario grading, tables and jobs.

mod baselines;
mod examples;
mod grading;
mod jobs;
mod jobs_api;
mod reports;
mod reruns;
mod rows;
mod skipped_lines;
mod tables;

use serde_json::{Value, json};

use crate::support::{
    model_server::{ModelServer, Reply},
    project::{CommandOutput, TestProject},
};

/// Returns the name of the response schema in `request`, or `agent` if it has none.
fn get_schema_name(request: &Value) -> &str {
    request["response_format"]["json_schema"]["name"].as_str().unwrap_or("agent")
}

fn get_last_message(request: &Value) -> &Value {
    request["messages"].as_array().unwrap().last().unwrap()
}

fn get_last_text(request: &Value) -> &str {
    get_last_message(request)["content"].as_str().unwrap()
}

/// Builds a tool call for a user message such as `refund_order 7`. Echoes any other message or
/// tool result as text.
fn build_echo_reply(request: &Value) -> Reply {
    match get_last_text(request).split_once(' ') {
        Some((tool, id))
            if get_last_message(request)["role"] == "user" && tool.ends_with("_order") =>
        {
            Reply::tool_calls([(tool, json!({"order_id": id}))])
        }
        _ => Reply::text(get_last_text(request)),
    }
}

fn build_judge_reply(verdict: &str, quote: &str) -> Reply {
    Reply::json(
        json!({"grades": [{"number": 1, "reason": "Because.", "quote": quote, "verdict": verdict}]}),
    )
}

/// Creates the shop project with an agent. Mock results are sampled from the schemas.
fn create_project() -> TestProject {
    let config = "{clock: 2027-03-10, model: openai/test, models: {mock: none}}";
    TestProject::shop().with("mockwright.yaml", config).with("agents/support.yaml", "prompt: Help.")
}

fn build_command(
    project: &TestProject,
    server: &ModelServer,
    arguments: &[&str],
) -> tokio::process::Command {
    let mut command = project.build_command(arguments);
    command.env("MOCKWRIGHT_BASE_URL", server.format_base_url());
    command
}

async fn run_cli(project: &TestProject, server: &ModelServer, arguments: &[&str]) -> CommandOutput {
    CommandOutput::from_command(build_command(project, server, arguments)).await
}

fn read_json_lines(project: &TestProject, path: &str) -> Vec<Value> {
    project.read(path).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn list_verdicts(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["verdict"].as_str().unwrap_or("pending")).collect()
}

const ECHO_TABLE: &str = "
rows: rows.csv
scenario: {steps: [{user: '{{ row.message }}'}]}
columns:
  - {name: reply, agent: support}
  - {name: right, check: row.expected in reply.text}";

/// Creates a project with a table of `row_count` rows, in which every third row fails.
fn create_echo_project(row_count: usize) -> TestProject {
    let rows: String = (1..=row_count)
        .map(|n| format!("r{n},say {n},{}\n", if n % 3 == 0 { "no" } else { "say" }))
        .collect();
    create_project()
        .with("tables/echo.yaml", ECHO_TABLE)
        .with("tables/rows.csv", format!("id,message,expected\n{rows}"))
}
