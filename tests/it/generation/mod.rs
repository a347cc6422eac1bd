//! Generated answers: the call log, validation, concurrency and recordings.

mod bindings;
mod call_log;
mod concurrency;
mod contradictions;
mod grounding;
mod migration;
mod model_check;
mod recording_commands;
mod recordings;
mod small_models;
mod validation;

use mockwright::Engine;
use serde_json::{Value, json};

use crate::support::{
    model_server::{ModelServer, Reply},
    project::TestProject,
};

/// Returns the content of the last message in `request`.
fn get_prompt(request: &Value) -> &str {
    request["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap()
}

/// Starts a model server that passes each prompt to `respond`.
async fn start_model(mut respond: impl FnMut(&str) -> Reply + Send + 'static) -> ModelServer {
    ModelServer::start(move |request| respond(get_prompt(request))).await
}

/// Starts a model server that returns `replies` in order, then HTTP 400.
async fn start_scripted_model(replies: impl IntoIterator<Item = Value>) -> ModelServer {
    let mut replies = replies.into_iter().collect::<Vec<_>>().into_iter();
    start_model(move |_| {
        replies.next().map_or_else(|| Reply::error(400, "`replies` is exhausted"), Reply::json)
    })
    .await
}

/// Returns the prompt of each request that `server` received.
fn list_prompts(server: &ModelServer) -> Vec<String> {
    server.list_request_bodies().iter().map(|request| get_prompt(request).to_owned()).collect()
}

async fn set_up_shop(
    replies: impl IntoIterator<Item = Value>,
) -> (TestProject, ModelServer, Engine) {
    let (project, server) = (TestProject::shop(), start_scripted_model(replies).await);
    let engine = project.create_builder_with_model(&server).open().unwrap();
    (project, server, engine)
}

fn merge_fields(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

fn build_ok_reply(result: Value) -> Value {
    json!({"why": "", "status": 200, "result": result})
}

fn build_read_reply(result: Value) -> Value {
    merge_fields(build_ok_reply(result), json!({"mutated": false}))
}

fn build_write_reply(result: Value) -> Value {
    merge_fields(build_ok_reply(result), json!({"mutated": true}))
}

fn build_order(id: &str) -> Value {
    json!({
        "order_id": id, "customer_name": "Ada", "item": "kettle", "total": 49.5, "currency": "EUR",
        "status": "delivered", "delivered_on": "2027-03-01",
    })
}

fn build_refund_reply(id: &str) -> Value {
    let receipt = build_ok_reply(json!({"refund_id": "R-1", "order_id": id, "amount": 49.5}));
    merge_fields(receipt, json!({"changes": {"order": {id: {"status": "refunded"}}}}))
}

fn build_order_args(id: &str) -> Value {
    json!({"order_id": id})
}
