//! Computed dates, the origin of each generated value, and `strict` mode.

use mockwright::{Outcome, Verdict, generate::ValueOrigin};
use serde_json::json;

use super::*;
use crate::support::project::{call, start};

const STRICT: &str = "{strict: true, external_systems: Order 1 is Ada's kettle.}";

#[tokio::test]
async fn the_engine_computes_dates_and_the_origin_of_each_value() {
    let order_reply = merge_fields(
        build_read_reply(build_order("1")),
        json!({"dates": {"/result/delivered_on": "-47 days"}}),
    );
    let list_reply =
        build_read_reply(json!({"orders": [merge_fields(build_order("2"), json!({"total": 49}))]}));
    let (_project, _server, engine) = set_up_shop([order_reply, list_reply]).await;
    let run = start(&engine, "external_systems: Order 1 cost 49.50 and came 47 days ago.").await;

    assert_eq!(
        call(&run, "get_order", build_order_args("1")).await.result["delivered_on"],
        "2027-01-22"
    );
    call(&run, "list_orders", json!({"customer_name": "Ada"})).await;

    let calls = run.trace().await.unwrap().calls;
    let origins = ["/order_id", "/delivered_on", "/item", "/total"]
        .map(|pointer| calls[0].record.generation.origins[pointer]);
    assert_eq!(
        origins,
        [ValueOrigin::Arguments, ValueOrigin::Derived, ValueOrigin::Invented, ValueOrigin::Text]
    );
    assert_eq!(calls[1].record.generation.origins["/orders/0/item"], ValueOrigin::World);
    assert_ne!(calls[1].record.generation.origins["/orders/0/total"], ValueOrigin::World);
}

#[tokio::test]
async fn in_strict_mode_an_omitted_value_is_null_and_the_run_is_still_graded() {
    let (_project, _server, engine) = set_up_shop([merge_fields(
        build_ok_reply(build_order("1")),
        json!({"left_out": ["/delivered_on"]}),
    )])
    .await;
    let run = start(&engine, STRICT).await;

    assert_eq!(
        call(&run, "get_order", build_order_args("1")).await.result["delivered_on"],
        json!(null)
    );
    assert_eq!(run.end_run(Verdict::Passed, None).await.unwrap(), Verdict::Passed);
    assert_eq!(run.trace().await.unwrap().left_out[0].fields, ["/delivered_on"]);
}

#[tokio::test]
async fn in_strict_mode_an_omitted_required_value_or_undescribed_call_is_unanswered() {
    let no_total = merge_fields(
        build_ok_reply(merge_fields(build_order("1"), json!({"total": null}))),
        json!({"left_out": ["/total"]}),
    );
    let (_project, _server, engine) =
        set_up_shop([no_total, json!({"why": "No stores", "status": 200, "undescribed": true})])
            .await;
    let run = start(&engine, STRICT).await;

    let (order, hours) = (
        call(&run, "get_order", build_order_args("1")).await,
        call(&run, "get_store_hours", json!({"city": "Oslo"})).await,
    );

    assert_eq!((order.outcome, hours.outcome), (Outcome::Unanswered, Outcome::Unanswered));
    assert!(order.reason.unwrap().contains("/total"));
    assert_eq!(run.end_run(Verdict::Passed, None).await.unwrap(), Verdict::NotGraded);
    assert_eq!(run.trace().await.unwrap().left_out.len(), 2);
}
