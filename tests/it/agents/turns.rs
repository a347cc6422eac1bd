//! Tests of an agent turn and each of its endings.

use mockwright::{
    Outcome, Verdict,
    agent::{self, ReplyOptions, TurnOutcome},
    eval,
    json::to_value,
};
use serde_json::json;

use super::{create_shop_project, open_engine, send_user_message, start_tool_calling_model};
use crate::support::{
    model_server::{ModelServer, Reply},
    poll_until_some,
    project::start,
};

fn build_get_order_reply() -> Reply {
    Reply::tool_calls([("get_order", json!({"order_id": "1"}))])
}

#[tokio::test]
async fn parallel_calls_are_answered_in_order_and_the_conversation_is_one_timeline() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let run = start(&open_engine(&project, &model), "").await;

    let turn = send_user_message(&run, "get_order 7, refund_order 7").await;
    send_user_message(&run, "thanks").await;

    let trace = run.trace().await.unwrap();
    let results: Vec<_> =
        trace.calls.iter().map(|call| call.record.answer.to_agent_text()).collect();
    assert_eq!((turn.ending, turn.text), (TurnOutcome::Replied, results.join("\n")));
    let kinds: Vec<_> = trace.timeline.iter().map(|entry| to_value(entry)["type"].take()).collect();
    let first = ["user", "agent", "call", "call", "agent", "turn_ended"];
    assert_eq!(kinds, [&first[..], &["user", "agent", "turn_ended"]].concat());
    assert_eq!((trace.agent_requests, trace.agent_usage.input_tokens), (3, 30));
    assert_eq!(model.list_request_bodies()[2]["messages"].as_array().unwrap().len(), 7);
}

#[tokio::test]
async fn an_invented_tool_is_mocked_and_flagged_but_invalid_under_strict() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let engine = open_engine(&project, &model);
    // `refund_order` is defined, but is not in this agent's `tools`.
    for tool in ["wrap_gift", "refund_order"] {
        for (strict, outcome) in [(false, Outcome::Mocked), (true, Outcome::Invalid)] {
            let run =
                start(&engine, &format!("{{strict: {strict}, agent: {{tools: [get_*]}}}}")).await;

            assert_eq!(
                send_user_message(&run, &format!("{tool} 7")).await.ending,
                TurnOutcome::Replied
            );

            let call = &run.trace().await.unwrap().calls[0].record;
            assert_eq!((call.invented_tool, call.answer.outcome), (true, outcome), "{tool}");
        }
    }
}

#[tokio::test]
async fn a_turn_ends_at_its_limit_and_the_next_can_follow() {
    let model = ModelServer::with_replies([
        build_get_order_reply(),
        build_get_order_reply(),
        Reply::text("Done."),
    ])
    .await;
    let project = create_shop_project();
    let run = start(&open_engine(&project, &model), "agent: {max_turns: 2}").await;

    assert_eq!(send_user_message(&run, "Go.").await.ending, TurnOutcome::TurnLimit);
    assert_eq!(model.list_request_bodies().len(), 2);
    assert_eq!(send_user_message(&run, "Again.").await.text, "Done.");
}

#[tokio::test]
async fn a_hand_off_ends_the_turn_only_if_it_succeeds() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let scenario = "
        agent: {hand_off: [refund_order]}
        mocks: [{tools: {refund_order: {cases: [{when: {order_id: '1'}, respond: service_down}]}}}]";
    let run = start(&open_engine(&project, &model), scenario).await;

    assert_eq!(send_user_message(&run, "refund_order 1").await.ending, TurnOutcome::Replied);
    assert_eq!(send_user_message(&run, "refund_order 2").await.ending, TurnOutcome::HandedOff);
}

#[tokio::test]
async fn an_unanswered_call_ends_the_loop_and_never_reaches_the_model() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let scenario =
        "{external_systems: Order 7 is lost., steps: [{user: get_order 7}, {user: more}]}";
    let run = start(&open_engine(&project, &model), scenario).await;

    assert_eq!(eval::play(&run).await.unwrap(), Verdict::NotGraded);
    assert_eq!(agent::resume_turn(&run).await.unwrap().ending, TurnOutcome::Unanswered);
    assert_eq!(model.list_request_bodies().len(), 1);
}

#[tokio::test]
async fn a_provider_error_or_missing_message_ends_the_turn_with_a_reason() {
    let project = create_shop_project();
    let failures =
        [(Reply::error(400, "too long"), "too long"), (Reply::raw(200, &[], "{}"), "no message")];
    for (reply, reason) in failures {
        let model = ModelServer::with_replies([reply]).await;
        let turn =
            send_user_message(&start(&open_engine(&project, &model), "").await, "Hello.").await;

        assert_eq!(turn.ending, TurnOutcome::ProviderFailed);
        assert!(turn.reason.as_ref().unwrap().contains(reason), "{turn:?}");
    }
}

#[tokio::test]
async fn a_missing_agent_model_error_names_the_flag_and_nothing_is_logged() {
    let project = create_shop_project();
    let run = start(&project.open_engine(), "").await;

    let error = agent::reply(&run, "Hello.", ReplyOptions::default()).await.unwrap_err();

    assert!(error.to_string().contains("--model openai/NAME"), "{error}");
    assert!(run.trace().await.unwrap().timeline.is_empty());
}

#[tokio::test]
async fn a_running_turn_rejects_a_second_message_and_can_be_cancelled() {
    let (project, model) = (
        create_shop_project(),
        ModelServer::with_replies([Reply::hang(), Reply::text("Hi.")]).await,
    );
    let run = start(&open_engine(&project, &model), "").await;

    let (turn, ()) = tokio::join!(send_user_message(&run, "One."), async {
        poll_until_some(async || model.list_request_bodies().pop()).await;
        agent::reply(&run, "Two.", ReplyOptions::default()).await.unwrap_err();
        assert_eq!(agent::cancel_turn(&run).await.unwrap().ending, TurnOutcome::Cancelled);
    });

    assert_eq!(turn.ending, TurnOutcome::Cancelled);
    assert_eq!(send_user_message(&run, "Three.").await.text, "Hi.");
}

#[tokio::test]
async fn another_engine_resumes_a_turn_from_the_log_and_repeats_no_call() {
    let project = create_shop_project();
    let model =
        ModelServer::with_replies([build_get_order_reply(), Reply::hang(), Reply::text("Found.")])
            .await;
    let id = {
        let run = start(&open_engine(&project, &model), "").await;
        tokio::select! {
            _ = send_user_message(&run, "Go.") => unreachable!(),
            _ = poll_until_some(async || model.list_request_bodies().get(1).cloned()) => run.id().to_owned(),
        }
    };

    let run = open_engine(&project, &model).open_run(&id).await.unwrap();

    assert_eq!(agent::resume_turn(&run).await.unwrap().text, "Found.");
    assert_eq!(run.trace().await.unwrap().calls.len(), 1);
    assert_eq!(model.list_request_bodies()[1], model.list_request_bodies()[2]);
}
