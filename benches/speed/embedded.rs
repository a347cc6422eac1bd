//! Benchmarks the embedded model on a shop's tool calls. If `MOCKWRIGHT_BASE_URL` points to a
//! llama-server with the same model, that server is timed on the same requests.

use std::time::Instant;

use mockwright::model::{Message, ModelConnector, ModelSettings, Request, Role};
use serde_json::{Value, json};

use crate::BenchResult;

const SYSTEM_PROMPT: &str = "You stand in for the system behind a tool. Reply with the JSON that the \
    tool would return for the call, with realistic values. The time is 2027-03-10T09:00:00Z.";
const CALLS_PER_TOOL: u64 = 3;

pub fn run_benchmark() -> BenchResult {
    let runtime = tokio::runtime::Runtime::new()?;
    let served = std::env::var_os("MOCKWRIGHT_BASE_URL").map(|_| "openai/served");
    ["local"].into_iter().chain(served).try_for_each(|name| runtime.block_on(measure_model(name)))
}

async fn measure_model(name: &str) -> BenchResult {
    let model = ModelConnector::new(ModelSettings::default()).connect(name)?;
    let start = Instant::now();
    model.complete(&build_request("ping", &json!({"type": "boolean"}), 0)).await?;
    println!("{name}: first reply, loading included: {:.2?}", start.elapsed());
    let start = Instant::now();
    for (tool, schema) in build_tool_schemas() {
        for seed in 0..CALLS_PER_TOOL {
            let (request, start) = (build_request(tool, &schema, seed), Instant::now());
            let reply = model.complete(&request).await?;
            let (input_tokens, output_tokens) =
                (reply.usage.input_tokens, reply.usage.output_tokens);
            let valid = reply.value.is_ok_and(|value| request.schema.accepts(&value));
            println!(
                "{tool}: {:.2?}, {input_tokens} in, {output_tokens} out, valid: {valid}",
                start.elapsed()
            );
        }
    }
    println!("{name}: all calls: {:.2?}", start.elapsed());
    Ok(())
}

fn build_request(tool: &str, schema: &Value, seed: u64) -> Request {
    let call =
        format!("Tool: {tool}\nReturns: {schema}\nArguments: {}", json!({"id": 8790 + seed}));
    let messages = vec![
        Message { role: Role::System, content: SYSTEM_PROMPT.into() },
        Message { role: Role::User, content: call },
    ];
    Request {
        purpose: "answer",
        messages,
        schema: schema.clone().into(),
        seed,
        now: Default::default(),
    }
}

fn build_tool_schemas() -> [(&'static str, Value); 3] {
    let [text, number, integer] = ["string", "number", "integer"].map(|name| json!({"type": name}));
    let time = json!({"type": "string", "format": "date-time"});
    let item =
        build_object_schema(json!({"name": text, "quantity": integer, "unit_price": number}));
    let order = json!({
        "id": integer, "status": {"enum": ["pending", "shipped", "delivered"]}, "placed_at": time,
        "items": {"type": "array", "items": item, "minItems": 2, "maxItems": 2},
        "total": number, "currency": {"enum": ["EUR", "USD"]},
    });
    let address = build_object_schema(json!({"street": text, "city": text, "postal_code": text}));
    let customer = json!({
        "id": integer, "full_name": text, "email": text, "address": address,
        "is_verified": {"type": "boolean"},
    });
    let refund =
        json!({"refund_id": text, "amount": number, "state": {"enum": ["queued", "paid"]}});
    [("get_order", order), ("get_customer", customer), ("refund_order", refund)]
        .map(|(tool, properties)| (tool, build_object_schema(properties)))
}

/// Builds an object schema with all `properties` required, so that every model outputs every field.
fn build_object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|p| p.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required})
}
