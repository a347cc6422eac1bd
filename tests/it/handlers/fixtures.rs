//! Fixtures: a bank scenario to compile, and a model server with scripted compile replies.

use serde_json::{Value, json};

use crate::support::{
    model_server::{ModelServer, Reply},
    project::TestProject,
};

pub const SCENARIO: &str = "
external_systems: |
  Account A-17 holds $1,250.50 and was opened 3 days ago. No others exist.
  Nobody can take out more than is there.
steps:
  - call: {tool: withdraw, arguments: {id: A-17, amount: 50.25}}
  - call: {tool: get_account, arguments: {id: A-17}}
";

pub const TOOLS: &str = "
- name: get_account
  description: One account.
  parameters: {type: object, properties: {id: {type: string}}, required: [id]}
  response_schema: &account
    type: object
    properties: {balance: {type: number}, opened_on: {type: string}}
    required: [balance, opened_on]
- name: withdraw
  parameters: {type: object, properties: {id: {type: string}, amount: {type: number}}, required: [id, amount]}
  response_schema: *account
";

pub const GET_ACCOUNT: &str = "function get_account(args, db) { return account(db, args.id) }";
pub const WITHDRAW: &str = r#"function withdraw(args, db) {
  const held = account(db, args.id);
  // "Nobody can take out more than is there."
  if (args.amount > held.balance) fail("Too little money", 409);
  return db.put("accounts", args.id, {...held, balance: money(held.balance - args.amount)});
}"#;

pub fn create_project() -> TestProject {
    TestProject::empty()
        .with("mockwright.yaml", "clock: 2027-03-10T09:00:00Z")
        .with("tools/bank.yaml", TOOLS)
        .with("scenarios/bank.yaml", SCENARIO)
}

pub fn build_handler(tool: &str, code: &str) -> Value {
    let is_write = tool == "withdraw";
    let example =
        if is_write { json!({"id": "A-17", "amount": 1000}) } else { json!({"id": "A-17"}) };
    json!({"tool": tool, "code": code, "writes": is_write, "example": example,
           "id_argument": "id", "kind": "accounts"})
}

/// Builds the model's first compile reply, with `withdraw_code` as the `withdraw` handler.
pub fn build_draft(withdraw_code: &str) -> Value {
    json!({
        "records": {"accounts": {"A-17": {"balance": 1250.5, "opened_on": "{today -3 days}"}}},
        "shared": "const account = (db, id) => db.get('accounts', id) ?? fail('No such account', 404);",
        "handlers": [build_handler("get_account", GET_ACCOUNT), build_handler("withdraw", withdraw_code)],
    })
}

/// Starts a model server that returns `replies` in order and then repeats the last one.
/// It answers prediction requests according to the `external_systems` of `SCENARIO`.
pub async fn start_model(replies: impl IntoIterator<Item = Value>) -> ModelServer {
    let mut replies: Vec<_> = replies.into_iter().collect();
    ModelServer::start(move |request| {
        Reply::json(match join_messages(request).split_once("# The calls") {
            Some((_, calls)) => predict_calls(calls),
            None if replies.len() > 1 => replies.remove(0),
            None => replies[0].clone(),
        })
    })
    .await
}

/// Concatenates the content of every message in `request`.
pub fn join_messages(request: &Value) -> String {
    let messages = request["messages"].as_array().unwrap().iter();
    messages.map(|message| message["content"].as_str().unwrap()).collect()
}

fn predict_calls(calls: &str) -> Value {
    let mut predictions = Vec::new();
    for sequence in calls.split("Sequence:") {
        let mut balance = 1250.5;
        for line in sequence.lines().filter(|line| !line.is_empty()) {
            let arguments: Value = serde_json::from_str(&line[line.find('{').unwrap()..]).unwrap();
            let amount = arguments["amount"].as_f64().unwrap_or_default();
            let succeeds = arguments["id"] == "A-17" && amount <= balance;
            balance -= if succeeds { amount } else { 0.0 };
            predictions.push(json!({
                "call": predictions.len() + 1, "why": "the text says so",
                "outcome": if succeeds { "success" } else { "error" },
                "values": {"/balance": balance, "/opened_on": "2027-03-07"},
            }));
        }
    }
    json!({"calls": predictions})
}
