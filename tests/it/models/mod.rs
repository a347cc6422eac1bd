//! Model clients: connection, request formats, retries and the embedded model.

mod connecting;
#[cfg(feature = "embedded")]
mod embedded;
mod failures;
mod lowering;
mod replies;
#[cfg(feature = "embedded")]
mod tiny_llama;

use mockwright::model::{Message, Request, Role};
use serde_json::{Value, json};

fn build_request(schema: Value) -> Request {
    let messages = vec![Message { role: Role::User, content: "Answer in JSON.".into() }];
    Request { purpose: "answer", messages, schema: schema.into(), seed: 1, now: Default::default() }
}

fn build_order_schema() -> Value {
    json!({
        "type": "object",
        "properties": {"id": {"type": "integer"}, "note": {"type": "string"}},
        "required": ["id"],
    })
}
