//! Call ordering, batching of parallel calls, and isolation from a slow model request.

use std::time::Duration;

use futures_util::future::join_all;
use mockwright::{Call, Outcome, Source, agent, engine::TurnOutcome};
use serde_json::json;
use tokio::time::timeout;

use super::*;
use crate::support::{
    project::{call, start},
    wait_until,
};

const COUNTER: &str = "tools: [{name: increment}, {name: peek, effect: read}]";

fn count_batched_calls(prompt: &str) -> usize {
    prompt.lines().filter(|line| line.starts_with("call_")).count()
}

/// Replies with a counter value: the number of logged calls plus the call's batch position.
fn reply_as_counter(prompt: &str) -> Reply {
    let logged_count = prompt.matches(" -> ").count();
    let build_reply = |index| build_write_reply(json!(logged_count + index));
    Reply::json(match count_batched_calls(prompt) {
        0 => build_reply(1),
        count => (1..=count).map(|index| (format!("call_{index}"), build_reply(index))).collect(),
    })
}

#[tokio::test]
async fn queued_calls_are_batched_in_one_request_and_replay_individually() {
    let (project, server) = (TestProject::empty(), start_model(reply_as_counter).await);
    let engine = project.create_builder_with_model(&server).open().unwrap();
    let run = start(&engine, COUNTER).await;

    let answers = join_all((0..8).map(|_| call(&run, "increment", json!({})))).await;

    assert!(
        answers.iter().all(|it| it.source == Source::Model && it.result == it.call),
        "{answers:?}"
    );
    assert_eq!(
        list_prompts(&server).iter().map(|it| count_batched_calls(it)).collect::<Vec<_>>(),
        [0, 7]
    );
    let rerun = start(&engine, COUNTER).await;
    for expected in 1..=8 {
        let answer = call(&rerun, "increment", json!({})).await;
        assert_eq!((answer.source, answer.result), (Source::Recording, json!(expected)));
    }
}

#[tokio::test]
async fn the_calls_of_a_turn_are_batched_up_to_a_scripted_call() {
    let server = ModelServer::start(|request| match request["tools"].is_array() {
        false => reply_as_counter(get_prompt(request)),
        true if get_prompt(request) == "Go" => Reply::tool_calls(
            ["increment", "increment", "peek", "increment"].map(|it| (it, json!({}))),
        ),
        true => Reply::text("Done."),
    })
    .await;
    let project = TestProject::empty();
    let scenario = format!("{COUNTER}\nmocks: [{{tools: {{peek: {{otherwise: {{json: 0}}}}}}}}]");
    let run = start(&project.create_builder_with_model(&server).open().unwrap(), &scenario).await;

    agent::reply(&run, "Go", Default::default()).await.unwrap();

    let trace = run.trace().await.unwrap();
    let results: Vec<_> =
        trace.calls.iter().map(|call| call.record.answer.result.clone()).collect();
    assert_eq!((json!(results), trace.model_requests), (json!([1, 2, 0, 4]), 2));
}

#[tokio::test]
async fn a_failed_batch_falls_back_to_sequential_requests() {
    let server = start_model(|prompt| {
        Reply::json(build_write_reply(json!(prompt.matches(" -> ").count() + 1)))
    })
    .await;
    let project = TestProject::empty();
    let run = start(&project.create_builder_with_model(&server).open().unwrap(), COUNTER).await;

    let answers = join_all((0..4).map(|_| call(&run, "increment", json!({})))).await;

    assert!(answers.iter().all(|answer| answer.result == answer.call), "{answers:?}");
}

#[tokio::test]
async fn a_pending_call_is_in_the_trace_and_cancelling_aborts_its_request() {
    let server = ModelServer::start(|request| match request["tools"].is_array() {
        true => Reply::tool_calls([("increment", json!({}))]),
        false => Reply::hang(),
    })
    .await;
    let project = TestProject::empty();
    let run = start(&project.create_builder_with_model(&server).open().unwrap(), COUNTER).await;
    let cancel = async {
        wait_until(async || {
            server.list_request_bodies().len() == 2
                && !run.trace().await.unwrap().pending.is_empty()
        })
        .await;
        assert_eq!(run.trace().await.unwrap().pending[0].tool, "increment");
        agent::cancel_turn(&run).await.unwrap()
    };

    let (turn, cancelled) = tokio::join!(agent::reply(&run, "Go", Default::default()), cancel);

    assert_eq!(
        (turn.unwrap().ending, cancelled.ending),
        (TurnOutcome::Cancelled, TurnOutcome::Cancelled)
    );
    // This call would block if the cancelled model request were still pending.
    assert_eq!(call(&run, "get_current_time", json!({})).await.outcome, Outcome::Mocked);
    let trace = run.trace().await.unwrap();
    assert_eq!((trace.calls[0].record.answer.status, trace.pending.len()), (409, 0));
}

#[tokio::test]
async fn a_deadline_fires_while_another_runs_model_request_is_pending() {
    let (project, server) = (TestProject::shop(), start_model(|_| Reply::hang()).await);
    let engine = project.create_builder_with_model(&server).open().unwrap();
    let slow_run = start(&engine, "stop_on: [{tool: get_order, deadline: 1ms}]").await;
    let rule =
        "stop_on: [{tool: get_order, deadline: 1ms, on_deadline: {status: 503, error: Later}}]";
    call(&slow_run, "get_order", build_order_args("1")).await;
    engine.watch_stops();
    wait_until(async || !server.list_request_bodies().is_empty()).await;

    let answer = start(&engine, rule)
        .await
        .call_and_wait(Call::new("get_order", build_order_args("2")))
        .await;

    assert_eq!(answer.unwrap().status, 503);
    assert_eq!(slow_run.poll_answer(1, async {}).await.unwrap().outcome, Outcome::Waiting);
}

#[tokio::test]
async fn a_retry_after_a_disconnect_is_deduplicated_across_restarts_and_a_repeat_is_not() {
    let server = start_model(|_| {
        Reply::json(build_refund_reply("1")).with_delay(Duration::from_millis(200))
    })
    .await;
    for restarts in [false, true] {
        let project = TestProject::shop();
        let mut run = start(&project.create_builder_with_model(&server).open().unwrap(), "").await;
        let first_attempt = run.call(Call::new("refund_order", build_order_args("1")));
        timeout(Duration::from_millis(20), first_attempt).await.unwrap_err();
        if restarts {
            let (id, engine) =
                (run.id().to_owned(), project.create_builder_with_model(&server).open().unwrap());
            drop(run);
            run = crate::support::poll_until_some(async || engine.open_run(&id).await.ok()).await;
        }

        let retry = call(&run, "refund_order", build_order_args("1")).await;
        let repeat = call(&run, "refund_order", build_order_args("1")).await;

        assert_eq!((retry.call, retry.outcome, repeat.call), (1, Outcome::Mocked, 2));
    }
}
