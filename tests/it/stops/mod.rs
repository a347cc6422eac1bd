//! Stops: tool calls that block until a reviewer answers them.

mod answering;
mod callers;
mod durability;
mod terminal;
mod unattended;
mod webhook;

use mockwright::{Answer, Run, project::ResponseSpec};
use serde_json::{Value, json};

use crate::support::project::call;

const STOP_SCENARIO: &str = "stop_on: refund_order";

async fn call_refund(run: &Run, order_id: &str) -> Answer {
    call(run, "refund_order", json!({"order_id": order_id})).await
}

fn build_refund_call(order_id: &str) -> Value {
    json!({"tool": "refund_order", "arguments": {"order_id": order_id}})
}

fn build_refund_result(refund_id: &str) -> Value {
    json!({"refund_id": refund_id, "order_id": "7", "amount": 5})
}

fn parse_response(response: Value) -> Option<ResponseSpec> {
    Some(serde_json::from_value(response).unwrap())
}
