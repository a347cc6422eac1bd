//! Random reads and writes against a small-model stub that returns inconsistent values.

use std::{collections::HashMap, sync::Arc};

use mockwright::{
    Outcome,
    model::{Completion, Model, ModelCapability, ModelError, Request},
};
use parking_lot::Mutex;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::*;
use crate::support::project::{call, start};

const IDS: [&str; 4] = ["1", "2", "3", "4"];
const FIELDS: [&str; 4] = ["item", "total", "status", "delivered_on"];

/// A stub that returns the reply currently stored in its mutex.
struct StubModel(Mutex<Value>);

#[async_trait::async_trait]
impl Model for StubModel {
    fn name(&self) -> &str {
        "puppet"
    }

    fn ability(&self) -> ModelCapability {
        ModelCapability::Invents
    }

    async fn complete(&self, _: &Request) -> Result<Completion, ModelError> {
        let reply = self.0.lock().clone();
        Ok(Completion { text: reply.to_string(), value: Ok(reply), usage: Default::default() })
    }
}

fn generate_order(rng: &mut StdRng) -> Value {
    let fields = json!({
        "customer_name": format!("name {}", rng.random_range(0..3)),
        "item": format!("item {}", rng.random::<u32>()),
        "total": rng.random_range(1..9000),
        "status": (["placed", "shipped", "delivered"].choose(rng)),
        "delivered_on": rng.random_bool(0.8).then(|| format!("2027-02-{}", rng.random_range(10..28))),
    });
    merge_fields(build_order(IDS.choose(rng).unwrap()), fields)
}

/// The values returned to the agent so far, keyed by order id and field.
#[derive(Default)]
struct ObservedValues(HashMap<(String, &'static str), Value>);

impl ObservedValues {
    fn assert_consistent(&mut self, order: &Value, seed: u64) {
        for field in FIELDS {
            let key = (order["order_id"].as_str().unwrap().to_owned(), field);
            assert_eq!(
                self.0.entry(key).or_insert_with(|| order[field].clone()),
                &order[field],
                "{field}, seed {seed}"
            );
        }
    }
}

#[tokio::test]
async fn a_pinned_value_never_changes_without_a_write() {
    let (project, stub_model) = (TestProject::shop(), Arc::new(StubModel(Mutex::default())));
    let engine = project.create_builder().own_model(stub_model.clone()).open().unwrap();
    for seed in 0..25 {
        let run = start(&engine, &format!("seed: {seed}")).await;
        let (mut rng, mut observed) = (StdRng::seed_from_u64(seed), ObservedValues::default());
        let call_with_reply = async |tool, arguments, reply| {
            *stub_model.0.lock() = reply;
            let answer = call(&run, tool, arguments).await;
            assert_eq!(answer.outcome, Outcome::Mocked, "{answer:?}");
            answer.result
        };
        for step in 0..40 {
            let (order_id, generated) = (*IDS.choose(&mut rng).unwrap(), generate_order(&mut rng));
            match rng.random_range(0..10) {
                0..4 => observed.assert_consistent(
                    &call_with_reply("get_order", build_order_args(order_id), generated).await,
                    seed,
                ),
                4..8 => {
                    let orders = json!({"orders": [generated, generate_order(&mut rng)]});
                    let arguments = json!({"customer_name": format!("name {}", step % 3)});
                    let listed = call_with_reply("list_orders", arguments, orders).await;
                    listed["orders"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .for_each(|it| observed.assert_consistent(it, seed));
                }
                _ => {
                    call_with_reply(
                        "refund_order",
                        build_order_args(order_id),
                        build_refund_reply(order_id)["result"].take(),
                    )
                    .await;
                    observed.0.remove(&(order_id.to_owned(), "status"));
                }
            }
        }
    }
}
