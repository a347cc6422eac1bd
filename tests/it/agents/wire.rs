//! Tests of the wire format: requests sent to the provider and parsing of its replies.

use mockwright::Outcome;
use serde_json::{Value, json};

use super::{create_shop_project, open_engine, send_user_message};
use crate::support::{
    model_server::{ModelServer, Reply},
    project::start,
};

fn build_tool_calls_reply(calls: Value) -> Reply {
    Reply::message(json!({"content": null, "tool_calls": calls}))
}

fn build_tool_call(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

#[tokio::test]
async fn malformed_argument_json_is_returned_to_the_model_as_an_error() {
    let broken =
        build_tool_calls_reply(json!([build_tool_call("a", "get_order", r#"{"order_id": "1"#)]));
    let (project, model) =
        (create_shop_project(), ModelServer::with_replies([broken, Reply::text("Sorry.")]).await);
    let run = start(&open_engine(&project, &model), "").await;

    assert_eq!(send_user_message(&run, "Go.").await.text, "Sorry.");

    let messages = &model.list_request_bodies()[1]["messages"];
    assert!(messages[3]["content"].as_str().unwrap().contains("not valid JSON"), "{messages}");
    let sent_back = messages[2]["tool_calls"][0]["function"]["arguments"].as_str().unwrap();
    assert!(serde_json::from_str::<Value>(sent_back).unwrap().is_object());
    assert_eq!(run.trace().await.unwrap().calls[0].record.answer.outcome, Outcome::Invalid);
}

#[tokio::test]
async fn call_ids_that_are_reused_or_missing_still_make_separate_calls() {
    let order =
        |id, number| build_tool_call(id, "get_order", &json!({"order_id": number}).to_string());
    let first = build_tool_calls_reply(json!([order("0", "1"), order("0", "2"), order("", "3")]));
    let model = ModelServer::with_replies([
        first,
        build_tool_calls_reply(json!([order("0", "4")])),
        Reply::text("Ok."),
    ])
    .await;
    let project = create_shop_project();

    send_user_message(&start(&open_engine(&project, &model), "").await, "Go.").await;

    let messages = model.list_request_bodies()[2]["messages"].take();
    for (result, number) in [(3, "1"), (4, "2"), (5, "3"), (7, "4")] {
        let content: Value =
            serde_json::from_str(messages[result]["content"].as_str().unwrap()).unwrap();
        assert_eq!(content["order_id"], number);
    }
    let ids = [0, 1, 2].map(|i| messages[2]["tool_calls"][i]["id"].as_str().unwrap());
    assert_eq!(ids, [3, 4, 5].map(|i| messages[i]["tool_call_id"].as_str().unwrap()));
    assert!(ids[0] != ids[1] && ids[1] != ids[2] && !ids[2].is_empty());
}

#[tokio::test]
async fn signatures_and_reasoning_are_resent_only_to_the_model_that_generated_them() {
    let mut signed = build_tool_call("a", "get_order", r#"{"order_id":"1"}"#);
    signed["extra_content"] = json!({"google": {"thought_signature": "c2ln"}});
    let message = json!({"content": null, "reasoning": "Look it up.", "tool_calls": [signed], "role": "assistant"});
    let model =
        ModelServer::with_replies([Reply::message(message.clone()), Reply::text("Ok.")]).await;
    let project = create_shop_project();
    let run = start(&open_engine(&project, &model), "").await;

    send_user_message(&run, "Go.").await;
    let other = serde_json::from_value(json!({"agent": {"model": "openai/other"}})).unwrap();
    run.apply_edit(other).await.unwrap();
    send_user_message(&run, "More.").await;

    let requests = model.list_request_bodies();
    assert_eq!(requests[1]["messages"][2], message);
    assert_eq!(requests[2]["model"], "other");
    assert_eq!(
        requests[2]["messages"][2]["tool_calls"],
        json!([build_tool_call("a", "get_order", r#"{"order_id":"1"}"#)])
    );
}

#[tokio::test]
async fn reasoning_items_are_resent_to_the_responses_api_before_the_results() {
    let output = json!([
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gAAA"},
        {"type": "function_call", "id": "fc_1", "call_id": "a", "name": "get_order", "arguments": r#"{"order_id":"1"}"#},
    ]);
    let first = Reply::raw(200, &[], json!({"status": "completed", "output": output}));
    let (project, model) =
        (create_shop_project(), ModelServer::with_replies([first, Reply::text("Found.")]).await);
    let run = start(&open_engine(&project, &model), "agent: {api: responses, prompt: Help.}").await;

    assert_eq!(send_user_message(&run, "Go.").await.text, "Found.");

    let second = &model.received()[1];
    let input = &second.body["input"];
    assert_eq!(second.uri.path(), "/v1/responses");
    assert_eq!(json!([input[1], input[2]]), output);
    assert_eq!(
        json!([input[3]["type"], input[3]["call_id"]]),
        json!(["function_call_output", "a"])
    );
    assert_eq!(second.body["tools"][0]["name"], "get_order");
    assert!(second.body["instructions"].as_str().unwrap().starts_with("Help."));
}

#[tokio::test]
async fn invalid_tool_names_are_sanitised_only_in_provider_requests() {
    let names = ["a.b".to_owned(), "a_b".to_owned(), "x".repeat(100)];
    let model = ModelServer::start(|request| match request["messages"].as_array().unwrap().len() {
        2 => {
            let offered = request["tools"].as_array().unwrap().iter();
            Reply::tool_calls(
                offered.map(|tool| (tool["function"]["name"].as_str().unwrap(), json!({}))),
            )
        }
        _ => Reply::text("Ok."),
    })
    .await;
    let tools = names.iter().map(|name| json!({"name": name, "parameters": {"type": "object"}}));
    let scenario = json!({"tools": tools.collect::<Value>(), "agent": {"tools": names}});
    let project = create_shop_project();
    let run = start(&open_engine(&project, &model), &scenario.to_string()).await;

    send_user_message(&run, "Go.").await;

    let valid_name_pattern = regex::Regex::new("^[a-zA-Z0-9_-]{1,64}$").unwrap();
    for tool in model.list_request_bodies()[0]["tools"].as_array().unwrap() {
        assert!(valid_name_pattern.is_match(tool["function"]["name"].as_str().unwrap()), "{tool}");
    }
    let calls = run.trace().await.unwrap().calls;
    assert_eq!(calls.into_iter().map(|call| call.record.tool).collect::<Vec<_>>(), names);
}

#[tokio::test]
async fn the_conversation_continues_after_a_refusal_and_an_empty_reply() {
    let replies =
        [Reply::refusal("No."), Reply::message(json!({"content": null})), Reply::truncated("Wel")];
    let (project, model) = (create_shop_project(), ModelServer::with_replies(replies).await);
    let run = start(&open_engine(&project, &model), "").await;

    assert_eq!(send_user_message(&run, "One.").await.text, "No.");
    assert_eq!(
        send_user_message(&run, "Two.").await.ending,
        mockwright::agent::TurnOutcome::ProviderFailed
    );
    assert!(send_user_message(&run, "Three.").await.reason.unwrap().contains("length"));
    // The empty reply is omitted from the history, because providers reject empty messages.
    assert_eq!(model.list_request_bodies()[2]["messages"][4]["content"], "Three.");
}

#[tokio::test]
async fn an_agent_without_an_api_setting_falls_back_to_responses_on_a_provider_error() {
    let refusal = "Function tools are not supported for test here. Use /v1/responses instead.";
    let model = ModelServer::start(move |request| match request["messages"].is_array() {
        true => Reply::error(400, refusal),
        false => Reply::text("Hello."),
    })
    .await;
    let project = create_shop_project();
    let engine = open_engine(&project, &model);

    for _ in 0..2 {
        assert_eq!(send_user_message(&start(&engine, "").await, "Hi").await.text, "Hello.");
    }
    let pinned = send_user_message(&start(&engine, "agent: {api: chat}").await, "Hi").await;

    assert!(pinned.reason.unwrap().contains(refusal));
    let paths: Vec<_> =
        model.received().iter().map(|request| request.uri.path()[4..].to_owned()).collect();
    assert_eq!(paths, ["chat/completions", "responses", "responses", "chat/completions"]);
}
