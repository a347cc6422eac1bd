//! Tests of the agent loop and the playground.

mod chat;
mod definitions;
mod forks;
mod playground;
mod recorded_conversations;
mod turns;
mod wire;

use mockwright::{
    Run,
    agent::{self, ReplyOptions, Turn},
};
use serde_json::{Value, json};

use crate::support::{
    model_server::{ModelServer, Reply},
    project::{ServerProcess, TestProject},
};

/// Flags that select the test server as the agent model and `none` as the mock model.
pub const MODEL_FLAGS: [&str; 4] = ["--model", "none", "--agent-model", ModelServer::MODEL];

/// Creates the shop project with a `support` agent.
pub fn create_shop_project() -> TestProject {
    TestProject::shop().with("agents/support.yaml", "prompt: Help the shop's customers.")
}

pub fn open_engine(project: &TestProject, model: &ModelServer) -> mockwright::Engine {
    let builder = project.create_builder_with_model(model).model("none");
    builder.model_for(mockwright::model::ModelRole::Agent, ModelServer::MODEL).open().unwrap()
}

pub fn build_command(
    project: &TestProject,
    model: &ModelServer,
    arguments: &[&str],
) -> tokio::process::Command {
    project.build_command_with_model(model, &[arguments, &MODEL_FLAGS].concat())
}

pub async fn start_server(project: &TestProject, model: &ModelServer) -> ServerProcess {
    ServerProcess::start(build_command(project, model, &["serve", "--port", "0"])).await
}

/// Starts an agent model that makes the calls listed in the user message as
/// `TOOL ORDER_ID, TOOL ORDER_ID`, then replies with their results.
pub async fn start_tool_calling_model() -> ModelServer {
    ModelServer::start(|request| {
        let messages = request["messages"].as_array().unwrap();
        let get_content = |message: &Value| message["content"].as_str().unwrap().to_owned();
        let last = messages.last().unwrap();
        if last["role"] == "tool" {
            let results = messages.iter().rev().take_while(|message| message["role"] == "tool");
            let mut results: Vec<_> = results.map(get_content).collect();
            results.reverse();
            return Reply::text(results.join("\n"));
        }
        let user_text = get_content(last);
        let calls = user_text.split(", ").filter_map(|call| call.split_once(' '));
        let calls: Vec<_> = calls.map(|(tool, id)| (tool, json!({"order_id": id}))).collect();
        if calls.is_empty() {
            Reply::text(format!("heard {user_text}"))
        } else {
            Reply::tool_calls(calls)
        }
    })
    .await
}

pub async fn send_user_message(run: &Run, text: &str) -> Turn {
    agent::reply(run, text, ReplyOptions::default()).await.unwrap()
}

/// Runs `command` with `input` as its stdin.
pub async fn run_with_stdin(
    mut command: tokio::process::Command,
    input: &str,
) -> crate::support::project::CommandOutput {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    command.stdin(file.reopen().unwrap());
    crate::support::project::CommandOutput::from_command(command).await
}
