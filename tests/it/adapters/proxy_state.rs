//! Tests of the OpenAI-compatible proxy's state: hidden tool turns and retried requests.

use serde_json::{Value, json};

use super::{
    HostedRun, build_chat_request, build_user_message,
    proxy::{build_hand_off_tool, build_tool_calls_reply, open_engine},
};
use crate::support::{
    model_server::{ModelServer, Reply},
    project::{TestProject, send_request},
};

const CHAT_PATH: &str = "/v1/chat/completions";

/// Returns the role or type of each item in the last request that `model` received.
fn list_last_request_item_types(model: &ModelServer) -> Vec<String> {
    let request = model.list_request_bodies().pop().unwrap();
    let items = request.get("messages").unwrap_or(&request["input"]).as_array().unwrap();
    let get_item_type = |item: &Value| match item["tool_calls"].as_array() {
        Some(calls) => format!("{} calls", calls.len()),
        None => item["role"].as_str().or(item["type"].as_str()).unwrap().to_owned(),
    };
    items.iter().map(get_item_type).collect()
}

fn build_assistant_message(text: &str) -> Value {
    json!({"role": "assistant", "content": [{"type": "text", "text": text}]})
}

#[tokio::test]
async fn hidden_turns_are_restored_after_a_fork_a_new_prompt_and_a_truncated_history() {
    let replies = [
        build_tool_calls_reply(&["get_order"]),
        Reply::text("Found."),
        build_tool_calls_reply(&["refund_order"]),
        Reply::text("Done."),
    ];
    let (model, project) = (ModelServer::with_replies(replies).await, TestProject::shop());
    let send_chat = async |run: &HostedRun, messages: Value| {
        assert_eq!(
            run.post(CHAT_PATH, &build_chat_request(messages, &["get_order", "refund_order"]))
                .await
                .0,
            200
        );
        list_last_request_item_types(&model)
    };
    let run = HostedRun::start(&open_engine(&project, &model), "").await;
    send_chat(&run, json!([{"role": "system", "content": "A"}, build_user_message("Find it")]))
        .await;
    send_chat(
        &run,
        json!([
            build_user_message("Find it"),
            build_assistant_message("Found."),
            build_user_message("Refund it")
        ]),
    )
    .await;
    // A fork rebuilds the proxy's state from the event log only.
    let fork = run.run.engine().fork_run(run.run.id(), Default::default()).await.unwrap();
    let run = HostedRun::from_run(fork.run).await;

    let full_history = json!([{"role": "system", "content": "B"}, build_user_message("Find it"), build_assistant_message("Reworded."), build_user_message("Refund it again")]);
    let truncated_history = json!([
        build_user_message("Refund it"),
        build_assistant_message("Done."),
        build_user_message("Thanks")
    ]);
    let unrelated_history = json!([
        build_user_message("Something else"),
        build_assistant_message("Done."),
        build_user_message("Thanks")
    ]);

    assert_eq!(
        send_chat(&run, full_history).await,
        ["system", "user", "1 calls", "tool", "assistant", "user"]
    );
    assert_eq!(
        send_chat(&run, truncated_history).await,
        ["user", "1 calls", "tool", "assistant", "user"]
    );
    assert_eq!(send_chat(&run, unrelated_history).await, ["user", "assistant", "user"]);
}

#[tokio::test]
async fn a_turn_with_mocked_and_client_calls_is_reassembled() {
    let build_mixed_reply = || build_tool_calls_reply(&["get_order", "transfer_to_billing_team"]);
    let replies =
        [build_mixed_reply(), Reply::text("Done."), build_mixed_reply(), Reply::text("Done.")];
    let (model, project) = (ModelServer::with_replies(replies).await, TestProject::shop());
    let run = HostedRun::start(&open_engine(&project, &model), "").await;

    let mut request = build_chat_request(json!([build_user_message("Hi")]), &[]);
    request["tools"] = json!([{"type": "function", "function": build_hand_off_tool()}]);
    let message = run.post(CHAT_PATH, &request).await.1["choices"][0]["message"].take();
    assert_eq!(message["tool_calls"].as_array().unwrap().len(), 1);
    let result =
        json!({"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "ok"});
    run.post(
        CHAT_PATH,
        &build_chat_request(json!([build_user_message("Hi"), message, result]), &[]),
    )
    .await;
    assert_eq!(list_last_request_item_types(&model), ["user", "2 calls", "tool", "tool"]);

    let first = json!({"model": "gpt", "input": "Hello", "tools": [build_hand_off_tool()]});
    let (_, reply) = run.post("/v1/responses", &first).await;
    let result = json!({"type": "function_call_output", "call_id": reply["output"][0]["call_id"], "output": "ok"});
    run.post(
        "/v1/responses",
        &json!({"model": "gpt", "previous_response_id": reply["id"], "input": [result]}),
    )
    .await;
    assert_eq!(
        list_last_request_item_types(&model),
        ["function_call_output", "function_call_output"]
    );
}

#[tokio::test]
async fn a_retry_repeats_no_write_but_a_new_request_with_retry_count_zero_does() {
    let refund = || build_tool_calls_reply(&["refund_order"]);
    let replies = [
        refund(),
        Reply::error(400, "overloaded"),
        Reply::text("Done."),
        refund(),
        Reply::text("Again."),
    ];
    let (model, project) = (ModelServer::with_replies(replies).await, TestProject::shop());
    let run = HostedRun::start(&open_engine(&project, &model), "").await;
    let request = build_chat_request(json!([build_user_message("Refund it")]), &["refund_order"]);
    let send_with_retry_count = |retry_count: &str| {
        send_request(
            run.build_request("POST", CHAT_PATH)
                .header("x-stainless-retry-count", retry_count)
                .json(&request),
        )
    };

    assert_eq!(send_with_retry_count("0").await.0, 400);
    let resumed = send_with_retry_count("0").await;
    assert_eq!(resumed.1["choices"][0]["message"]["content"], "Done.");
    assert_eq!(send_with_retry_count("1").await, resumed);
    assert_eq!(run.post(CHAT_PATH, &request).await, resumed);
    assert_eq!((run.list_call_outcomes().await.len(), model.list_request_bodies().len()), (1, 3));

    assert_eq!(send_with_retry_count("0").await.1["choices"][0]["message"]["content"], "Again.");
    assert_eq!(run.list_call_outcomes().await.len(), 2);
}

#[tokio::test]
async fn a_retry_after_a_disconnect_reuses_the_pending_stop() {
    let model =
        ModelServer::with_replies([build_tool_calls_reply(&["pay"]), Reply::text("Paid.")]).await;
    let project = TestProject::empty();
    let run = HostedRun::start(&open_engine(&project, &model), "stop_on: [pay]").await;
    let request = build_chat_request(json!([build_user_message("Pay")]), &["pay"]);

    let stop = tokio::select! {
        stop = run.wait_for_stop() => stop,
        reply = run.post(CHAT_PATH, &request) => panic!("the request returned without waiting at the stop: {reply:?}"),
    };
    let ((status, _), ()) =
        tokio::join!(run.post(CHAT_PATH, &request), run.answer_stop(&stop, json!({"paid": true})));

    assert_eq!((status, run.list_call_outcomes().await), (200, vec!["pay mocked".to_owned()]));
    assert_eq!(model.list_request_bodies()[1]["messages"][2]["content"], r#"{"paid":true}"#);
}
