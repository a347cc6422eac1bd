//! Stop rules, the details shown to a reviewer, and the effects of an answer.

use mockwright::{
    Outcome, Source,
    agent::{self, TurnOutcome},
    engine::StopStatus,
};
use serde_json::json;

use super::{STOP_SCENARIO, build_refund_call, build_refund_result, call_refund, parse_response};
use crate::{
    agents::{
        create_shop_project, open_engine, send_user_message, start_server, start_tool_calling_model,
    },
    support::project::{call, start},
};

#[tokio::test]
async fn names_patterns_and_conditions_select_the_calls_that_stop() {
    let project = create_shop_project();
    let engine = project.open_engine();
    for (rules, expected_stops) in [
        ("get_order, refund_order", [true, true, true]),
        ("[refund_*]", [false, true, true]),
        ("{tool: refund_order, when: {order_id: {starts_with: '9'}}}", [false, false, true]),
    ] {
        let run = start(&engine, &format!("stop_on: {rules}")).await;
        let read = call(&run, "get_order", json!({"order_id": "7"})).await;
        let answers = [read, call_refund(&run, "7").await, call_refund(&run, "9").await];

        assert_eq!(
            answers.map(|answer| answer.outcome == Outcome::Waiting),
            expected_stops,
            "{rules}"
        );
    }
}

#[tokio::test]
async fn a_stop_includes_its_context_and_the_run_resumes_after_an_answer() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let server = start_server(&project, &model).await;
    let run = server.start_run(json!({"stop_on": "refund_order"})).await;
    let message = json!({"text": "get_order 7, refund_order 7"});
    let turn = server.post(&format!("/api/runs/{run}/messages"), message).await.1;
    let stop_id = turn["stops"][0].as_str().unwrap();
    let stop_url = format!("/api/stops/{stop_id}");
    let post_answer = async |body| server.post(&format!("{stop_url}/answer"), body).await;

    let details = server.get(&stop_url).await.1;
    assert_eq!(details["reason"], "the scenario stops on refund_order");
    assert_eq!(details["conversation"][0]["content"], "get_order 7, refund_order 7");
    assert!(details["records"].to_string().contains("customer_name"), "{details}");
    assert!(details["definition"]["response_schema"].is_object());
    for invalid in
        [json!({}), json!({"json": {"amount": -1}}), json!({"engine": true, "text": "x"})]
    {
        assert_eq!(post_answer(invalid).await.0, 422);
    }
    assert_eq!(
        post_answer(json!({"json": build_refund_result("{{ 7 * 7 }}"), "by": "Ada"})).await.0,
        200
    );
    let (status, conflict) = post_answer(json!({"engine": true})).await;

    assert_eq!(
        (status, &conflict["detail"]),
        (409, &json!(format!("stop `{stop_id}` was already answered by Ada")))
    );
    let turn = server.get(&format!("/api/runs/{run}/turn?wait=60")).await.1;
    assert!(turn["text"].as_str().unwrap().contains("{{ 7 * 7 }}"), "{turn}");
    let call = &server.get(&format!("/api/runs/{run}")).await.1["calls"][1];
    assert_eq!(json!([call["source"], call["decided_by"]]), json!(["person", "Ada"]));
}

#[tokio::test]
async fn an_answer_updates_the_runs_records() {
    let project = create_shop_project();
    let engine = project.open_engine();
    let run = start(&engine, "stop_on: list_orders").await;
    let order = json!({
        "order_id": "7", "customer_name": "Ada", "item": "Lamp", "total": 12.5, "currency": "EUR",
        "status": "placed", "delivered_on": null,
    });
    let stop = call(&run, "list_orders", json!({"customer_name": "Ada"})).await.stop.unwrap();

    engine
        .answer_stop(&stop, "Bo", parse_response(json!({"json": {"orders": [order]}})))
        .await
        .unwrap();

    assert_eq!(call(&run, "get_order", json!({"order_id": "7"})).await.result, order);
}

#[tokio::test]
async fn a_draft_equals_the_engines_answer_and_has_no_side_effects() {
    let project = create_shop_project();
    let server = project.start_server().await;
    let run = server.start_run(json!({"stop_on": "refund_order"})).await;
    let waiting = server.post(&format!("/api/runs/{run}/calls"), build_refund_call("7")).await.1;
    let (stop, trace_url) = (waiting["stop"].as_str().unwrap(), format!("/api/runs/{run}"));
    let before = server.get(&trace_url).await;

    let (status, draft) = server.post(&format!("/api/stops/{stop}/draft"), json!({})).await;

    assert_eq!((status, server.get(&trace_url).await), (200, before));
    server.post(&format!("/api/stops/{stop}/answer"), json!({"engine": true})).await;
    assert_eq!(server.get(&trace_url).await.1["calls"][0]["result"], draft["json"]);
}

#[tokio::test]
async fn stops_in_one_turn_are_concurrent_and_block_later_calls() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let engine = open_engine(&project, &model);
    let run = start(&engine, STOP_SCENARIO).await;
    let answer_with_error = async |stop: &str, message| {
        engine.answer_stop(stop, "Ada", parse_response(json!({"error": message}))).await
    };

    let first_stops =
        send_user_message(&run, "refund_order 1, refund_order 2, get_order 3, refund_order 4")
            .await
            .stops;
    assert_eq!((first_stops.len(), run.trace().await.unwrap().calls.len()), (2, 2));
    answer_with_error(&first_stops[1], "second").await.unwrap();
    assert_eq!(agent::resume_turn(&run).await.unwrap().stops, first_stops[..1]);
    answer_with_error(&first_stops[0], "first").await.unwrap();
    let last_stop = agent::resume_turn(&run).await.unwrap().stops.remove(0);
    answer_with_error(&last_stop, "fourth").await.unwrap();

    let reply = agent::resume_turn(&run).await.unwrap().text;
    let offsets = ["first", "second", "customer_name", "fourth"]
        .map(|fragment| reply.find(fragment).unwrap());
    assert!(offsets.is_sorted(), "{reply}");
}

#[tokio::test]
async fn cancelling_a_turn_withdraws_its_stops_and_leaves_a_valid_conversation() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let engine = open_engine(&project, &model);
    let run = start(&engine, STOP_SCENARIO).await;
    let stop = send_user_message(&run, "refund_order 1, get_order 2").await.stops.remove(0);

    agent::cancel_turn(&run).await.unwrap();

    assert_eq!(engine.get_review(&stop).await.unwrap().status, StopStatus::Withdrawn);
    engine.answer_stop(&stop, "Ada", None).await.err().unwrap();
    assert_eq!(send_user_message(&run, "hello").await.ending, TurnOutcome::Replied);
    let messages = model.list_request_bodies()[1]["messages"].take();
    assert_eq!([3, 4, 5].map(|i| messages[i]["role"].clone()), ["tool", "tool", "user"]);
    let trace = run.trace().await.unwrap();
    assert_eq!((trace.verdict, trace.calls[0].record.answer.source), (None, Source::Stop));
}
