//! Tests of forking a run and editing it between turns.

use mockwright::{
    agent::{self, TurnOutcome},
    engine::{Event, ForkOptions, ForkPoint, RunEdit, TimelineEntry},
};
use serde_json::{Value, json};

use super::{create_shop_project, open_engine, send_user_message, start_tool_calling_model};
use crate::support::project::start;

fn build_fork_options(point: ForkPoint, edit: Value) -> ForkOptions {
    ForkOptions { point, edit: serde_json::from_value::<RunEdit>(edit).unwrap(), no_live: false }
}

#[tokio::test]
async fn a_fork_restores_the_records_and_conversation_and_uses_a_new_prompt() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let engine = open_engine(&project, &model);
    let run = start(&engine, "").await;
    let order = send_user_message(&run, "get_order 7").await.text;
    let records_before = run.trace().await.unwrap().records;
    send_user_message(&run, "refund_order 7").await;

    let fork = engine
        .fork_run(run.id(), build_fork_options(ForkPoint::Turn(2), json!({"prompt": "Be brief."})))
        .await
        .unwrap();

    assert_eq!(fork.next_message.unwrap(), "refund_order 7");
    assert_eq!(fork.run.trace().await.unwrap().records, records_before);
    assert_ne!(run.trace().await.unwrap().records, records_before);
    assert_eq!(send_user_message(&fork.run, "get_order 7").await.text, order);
    let messages = model.list_request_bodies()[4]["messages"].take();
    assert!(messages[0]["content"].as_str().unwrap().starts_with("Be brief."));
    assert_eq!(
        json!([messages[4]["content"], messages[5]["content"]]),
        json!([order, "get_order 7"])
    );
    assert_eq!(run.trace().await.unwrap().calls.len(), 2);
}

#[tokio::test]
async fn a_fork_before_a_model_turn_keeps_the_reviewers_answer_and_calls_only_the_model() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let engine = open_engine(&project, &model);
    let run = start(&engine, "stop_on: refund_order").await;
    let stop = send_user_message(&run, "refund_order 7").await.stops.remove(0);
    let waiting = engine.fork_run(run.id(), ForkOptions::default()).await.unwrap().run;
    let answer = serde_json::from_value(json!({"error": "Too late."})).unwrap();
    engine.answer_stop(&stop, "Ada", Some(answer)).await.unwrap();
    let reply = agent::resume_turn(&run).await.unwrap();
    let timeline = run.trace().await.unwrap().timeline;
    let last = timeline.iter().rfind(|entry| matches!(entry, TimelineEntry::Agent { .. })).unwrap();

    let fork = engine
        .fork_run(run.id(), build_fork_options(ForkPoint::Before(last.seq()), json!({})))
        .await
        .unwrap()
        .run;

    assert_eq!(agent::resume_turn(&fork).await.unwrap(), reply);
    assert!(engine.list_stops().unwrap().is_empty());
    // A fork created while the stop was pending opens its own stop.
    assert_eq!(agent::resume_turn(&waiting).await.unwrap().ending, TurnOutcome::Waiting);
    assert_eq!(engine.list_stops().unwrap()[0].run, waiting.id());
}

#[tokio::test]
async fn an_invalid_fork_starts_no_run() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let engine = open_engine(&project, &model);
    let run = start(&engine, "").await;
    send_user_message(&run, "hello").await;

    for (point, edit) in [
        (ForkPoint::Turn(0), json!({})),
        (ForkPoint::Turn(2), json!({})),
        (ForkPoint::Before(1), json!({})),
        (ForkPoint::End, json!({"prompt": "{% if"})),
        (ForkPoint::End, json!({"stop_on": "refund_ordr"})),
        (ForkPoint::End, json!({"agent": {"model": "local/some/folder"}})),
        (ForkPoint::End, json!({"agent": {"command": ["true"]}})),
    ] {
        assert!(
            engine.fork_run(run.id(), build_fork_options(point, edit.clone())).await.is_err(),
            "{point:?} {edit}"
        );
    }
    assert_eq!(engine.list_runs(&Default::default()).unwrap().len(), 1);
}

#[tokio::test]
async fn a_fork_from_before_a_live_write_makes_no_live_call() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let engine = open_engine(&project, &model);
    let run = start(&engine, "").await;
    send_user_message(&run, "hello").await;
    let (tool, arguments) = ("refund_order".into(), json!({"order_id": "7"}));
    run.record_event(Event::Sending { call: 1, tool, arguments, key: None }).await.unwrap();

    for (point, no_live) in [(ForkPoint::Turn(1), true), (ForkPoint::End, false)] {
        let fork =
            engine.fork_run(run.id(), build_fork_options(point, json!({}))).await.unwrap().run;

        assert_eq!(fork.trace().await.unwrap().scenario.no_live, no_live);
    }
}
