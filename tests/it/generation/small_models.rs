//! Consistency through bindings and pins for models that cannot read the call log
//! (`none` and the embedded model).

use std::sync::Arc;

use mockwright::{
    Run, Source,
    model::{Completion, Model, ModelCapability, ModelError, Request},
};
use parking_lot::Mutex;
use serde_json::json;

use super::*;
use crate::support::project::{call, start};

const STORE_TOOLS: &str = "
- name: get_product
  parameters: {type: object, properties: {product_id: {type: string}, currency: {type: string}}, required: [product_id]}
  response_schema: &product {type: object, properties: {product_id: {type: string}, price: {type: number}, currency: {type: string}}}
- name: search_products
  parameters: {type: object, properties: {query: {type: string}}}
  response_schema: {type: array, items: *product}
- name: update_product
  parameters: {type: object, properties: {product_id: {type: string}, price: {type: number}}}
  response_schema: *product
- name: get_basket
  parameters: {type: object, properties: {basket_id: {type: string}}}
  response_schema:
    type: object
    properties: {products: {type: array, items: {type: object, properties: {product_id: {type: string}, price: {type: number}, currency: {type: string}, count: {type: integer}}}}}
- name: pay
  parameters: {type: object, properties: {basket_id: {type: string}}}
  response_schema: {type: object, properties: {payment_id: {type: string}, amount: {type: number}}}";

/// A small-model stub that returns the stored results in order.
struct SmallModel(Mutex<Vec<Value>>);

#[async_trait::async_trait]
impl Model for SmallModel {
    fn name(&self) -> &str {
        "small"
    }

    fn ability(&self) -> ModelCapability {
        ModelCapability::Invents
    }

    async fn complete(&self, _: &Request) -> Result<Completion, ModelError> {
        let value = self.0.lock().remove(0);
        Ok(Completion { text: value.to_string(), value: Ok(value), usage: Default::default() })
    }
}

async fn start_store_run(scenario: &str, results: impl Into<Vec<Value>>) -> (TestProject, Run) {
    let project = TestProject::empty().with("tools/store.yaml", STORE_TOOLS);
    let model = Arc::new(SmallModel(Mutex::new(results.into())));
    let run = start(&project.create_builder().own_model(model).open().unwrap(), scenario).await;
    (project, run)
}

fn build_product(id: &str, price: u32) -> Value {
    json!({"product_id": id, "price": price, "currency": "USD"})
}

fn build_product_args(id: &str) -> Value {
    json!({"product_id": id})
}

#[tokio::test]
async fn ids_echo_the_arguments_and_values_stay_pinned_until_a_write() {
    let results = [
        build_product("x", 35),
        json!([build_product("p", 1), build_product("q", 2)]),
        build_product("p", 9),
    ];
    let (_project, run) = start_store_run("", results).await;

    assert_eq!(
        call(&run, "get_product", build_product_args("p")).await.result,
        build_product("p", 35)
    );
    let found = call(&run, "search_products", json!({"query": "all"})).await;
    assert_eq!(found.result, json!([build_product("p", 35), build_product("q", 2)]));
    let listed = call(&run, "get_product", build_product_args("q")).await;
    assert_eq!((listed.source, listed.result), (Source::World, build_product("q", 2)));
    let updated = call(&run, "update_product", json!({"product_id": "p", "price": 40})).await;
    assert_eq!(updated.result, build_product("p", 40));
}

#[tokio::test]
async fn basket_line_items_keep_their_own_price() {
    let lines = json!([{"product_id": "p", "price": 20, "currency": "USD", "count": 3}]);
    let records =
        json!({"products": {"p": build_product("p", 35)}, "baskets": {"b": {"products": lines}}});
    let (_project, run) = start_store_run(&json!({"records": records}).to_string(), []).await;

    let basket = call(&run, "get_basket", json!({"basket_id": "b"})).await;

    assert_eq!(basket.result, json!({"products": lines}));
}

#[tokio::test]
async fn a_price_in_another_currency_is_not_pinned() {
    let in_yen = merge_fields(build_product("p", 5000), json!({"currency": "JPY"}));
    let (_project, run) = start_store_run("", [build_product("p", 35), in_yen.clone()]).await;
    call(&run, "get_product", build_product_args("p")).await;

    let converted = call(&run, "get_product", json!({"product_id": "p", "currency": "JPY"})).await;

    assert_eq!(converted.result, in_yen);
    assert_eq!(
        call(&run, "get_product", build_product_args("p")).await.result,
        build_product("p", 35)
    );
}

#[tokio::test]
async fn a_created_record_never_reuses_an_existing_id() {
    let receipts = [61, 15].map(|amount| json!({"payment_id": "PAY-1", "amount": amount}));
    let (_project, run) = start_store_run("", receipts).await;
    call(&run, "pay", json!({"basket_id": "a"})).await;

    let second = call(&run, "pay", json!({"basket_id": "b"})).await;

    assert_eq!(second.result, json!({"payment_id": "PAY-2", "amount": 15}));
}
