//! Tests of a run's OpenAI-compatible proxy: mocked calls, client calls and rejected requests.

use mockwright::{Engine, model::ModelRole};
use serde_json::{Value, json};

use super::{HostedRun, build_chat_request, build_user_message, expect_str, parse_sse_events};
use crate::support::{
    model_server::{ModelServer, Reply, create_connector_with_env},
    project::TestProject,
};

/// Opens an engine whose mock model is `none` and whose agent requests go to `model`.
pub fn open_engine(project: &TestProject, model: &ModelServer) -> Engine {
    project.create_builder().connector(model.create_connector()).model("none").open().unwrap()
}

pub fn build_tool_calls_reply(names: &[&'static str]) -> Reply {
    Reply::tool_calls(names.iter().map(|name| (*name, json!({"order_id": "7"}))))
}

pub fn build_hand_off_tool() -> Value {
    let description = "Handoff to the Billing Team agent to handle the request. ";
    json!({"type": "function", "name": "transfer_to_billing_team", "description": description})
}

const CHAT_PATH: &str = "/v1/chat/completions";

#[tokio::test]
async fn the_client_receives_only_the_final_reply_and_the_request_is_forwarded_unchanged() {
    let model =
        ModelServer::with_replies([build_tool_calls_reply(&["track"]), Reply::text("On its way.")])
            .await;
    let project = TestProject::empty();
    let scenario = "mocks: [{tools: {track: {otherwise: {json: {at: Leeds}}}}}]";
    let run = HostedRun::start(&open_engine(&project, &model), scenario).await;
    let mut request = build_chat_request(json!([build_user_message("Where is it?")]), &["track"]);
    (request["own_setting"], request["tool_choice"]) = (json!({"a": 1}), json!("required"));

    let (status, reply) = run.post(CHAT_PATH, &request).await;

    assert_eq!(
        (status, &reply["choices"][0]["message"]),
        (200, &json!({"content": "On its way.", "role": "assistant"}))
    );
    assert_eq!(reply["usage"]["total_tokens"], 30);
    let sent = model.list_request_bodies();
    assert_eq!(sent[0], request);
    assert_eq!(sent[1]["messages"][2]["content"], r#"{"at":"Leeds"}"#);
    assert_eq!(sent[1]["tool_choice"], "auto", "`tool_choice: required` would loop forever");
}

#[tokio::test]
async fn a_stream_contains_the_same_reply_in_both_apis() {
    let model = ModelServer::with_replies([Reply::text("Hello.")]).await;
    let project = TestProject::empty();
    let run = HostedRun::start(&open_engine(&project, &model), "").await;
    let request = json!({"model": "gpt", "messages": [build_user_message("Hi")], "stream": true, "stream_options": {"include_usage": true}});

    let (_, body) = run.post(CHAT_PATH, &request).await;
    let (_, responses) =
        run.post("/v1/responses", &json!({"model": "gpt", "input": "Hi", "stream": true})).await;

    let chunks = parse_sse_events(&body);
    assert_eq!(chunks[0]["choices"][0]["delta"]["content"], "Hello.");
    assert_eq!(
        (&chunks[1]["choices"][0]["finish_reason"], &chunks[2]["usage"]["total_tokens"]),
        (&json!("stop"), &json!(15))
    );
    assert!(expect_str(&body).ends_with("data: [DONE]\n\n"));
    let responses = parse_sse_events(&responses);
    assert_eq!(
        responses.iter().filter_map(|event| event["delta"].as_str()).collect::<String>(),
        "Hello."
    );
    assert_eq!(responses.last().unwrap()["response"]["output"][0]["content"][0]["text"], "Hello.");
}

#[tokio::test]
async fn only_a_framework_signature_or_the_policy_returns_a_call_to_the_client() {
    let names = ["transfer_to_savings", "transfer_to_billing_team", "draw", "made_up"];
    let model = ModelServer::with_replies([build_tool_calls_reply(&names)]).await;
    let project =
        TestProject::empty().with("policy.yaml", "tools: {draw: client, made_up: client}");
    let run = HostedRun::start(&open_engine(&project, &model), "").await;
    let mut lookalike = build_hand_off_tool();
    (lookalike["name"], lookalike["source"]) =
        ("transfer_to_savings".into(), "agent/framework".into());
    let tools = json!([lookalike, build_hand_off_tool(), {"type": "function", "name": "draw"}]);

    let (_, reply) =
        run.post("/v1/responses", &json!({"model": "gpt", "input": "Hi", "tools": tools})).await;

    let returned_names: Vec<_> =
        reply["output"].as_array().unwrap().iter().map(|call| &call["name"]).collect();
    assert_eq!(returned_names, ["transfer_to_billing_team", "draw"]);
    assert_eq!(
        run.list_call_outcomes().await,
        [
            "transfer_to_savings mocked",
            "transfer_to_billing_team client",
            "draw client",
            "made_up mocked"
        ]
    );
}

#[tokio::test]
async fn no_live_returns_only_framework_tool_calls_to_the_client() {
    let model =
        ModelServer::with_replies([build_tool_calls_reply(&["draw", "transfer_to_billing_team"])])
            .await;
    let project = TestProject::empty().with("policy.yaml", "tools: {draw: client}");
    let run = HostedRun::start(&open_engine(&project, &model), "no_live: true").await;
    let tools = json!([build_hand_off_tool(), {"type": "function", "name": "draw"}]);

    run.post("/v1/responses", &json!({"model": "gpt", "input": "Hi", "tools": tools})).await;

    assert_eq!(run.list_call_outcomes().await, ["draw mocked", "transfer_to_billing_team client"]);
}

#[tokio::test]
async fn requests_that_would_bypass_the_gate_are_rejected_unless_allowed() {
    let model = ModelServer::with_replies([Reply::text("Hello.")]).await;
    let project = TestProject::empty().with("policy.yaml", "tools: {file_search: live}");
    let engine = open_engine(&project, &model);

    for (scenario, key, value, expected_message) in [
        ("", "tools", json!([{"type": "web_search"}]), Some("web_search: live")),
        ("", "tools", json!([{"type": "custom", "name": "patch"}]), Some("patch: client")),
        ("", "web_search_options", json!({}), Some("web_search: live")),
        ("", "prompt", json!({"id": "p"}), Some("stored prompt")),
        ("no_live: true", "tools", json!([{"type": "file_search"}]), Some("disabled by `no_live`")),
        ("", "tools", json!([{"type": "file_search"}]), None),
    ] {
        let run = HostedRun::start(&engine, scenario).await;
        let (status, reply) =
            run.post("/v1/responses", &json!({"model": "gpt", "input": "Hi", key: value})).await;
        assert_eq!(status, if expected_message.is_some() { 400 } else { 200 }, "{reply}");
        assert!(
            expected_message.is_none_or(|expected_message| expect_str(&reply["error"]["message"])
                .contains(expected_message)),
            "{reply}"
        );
    }
    assert_eq!(model.list_request_bodies().len(), 1);
}

#[tokio::test]
async fn an_unanswered_call_returns_502_with_an_outcome_header_and_is_not_sent_to_the_model() {
    let model = ModelServer::with_replies([build_tool_calls_reply(&["get_order"])]).await;
    let project = TestProject::shop();
    let run =
        HostedRun::start(&open_engine(&project, &model), "external_systems: It is lost.").await;

    let request = run
        .build_request("POST", CHAT_PATH)
        .json(&build_chat_request(json!([build_user_message("Hi")]), &["get_order"]));
    let response = request.send().await.unwrap();

    assert_eq!(response.status(), 502);
    assert_eq!(response.headers()["x-should-retry"], "false");
    assert_eq!(response.headers()["x-mockwright-outcome"], "unanswered");
    assert_eq!(model.list_request_bodies().len(), 1);
}

#[tokio::test]
async fn an_infinite_tool_call_loop_ends_at_the_turn_limit() {
    let model = ModelServer::start(|_| build_tool_calls_reply(&["get_order"])).await;
    let project = TestProject::shop();
    let run = HostedRun::start(&open_engine(&project, &model), "").await;

    let (status, reply) = run
        .post(CHAT_PATH, &build_chat_request(json!([build_user_message("Hi")]), &["get_order"]))
        .await;

    assert_eq!((status, &reply["error"]["code"]), (502, &json!("mockwright_turn_limit")));
    assert_eq!(model.list_request_bodies().len(), 50);
}

#[tokio::test]
async fn requests_are_forwarded_to_the_agents_base_url_and_never_to_a_run_url() {
    let model = ModelServer::with_replies([Reply::text("Hello.")]).await;
    let (project, url, run_url) =
        (TestProject::empty(), model.format_base_url(), "http://127.0.0.1:9/runs/1/v1");
    let send_chat = async |variables: &[(&str, &str)], agent_model: Option<&str>| {
        let builder = project.create_builder().connector(create_connector_with_env(variables));
        let builder =
            agent_model.iter().fold(builder, |b, name| b.model_for(ModelRole::Agent, *name));
        let run = HostedRun::start(&builder.open().unwrap(), "").await;
        let request = run.build_request("POST", CHAT_PATH).bearer_auth("the-clients-key");
        request
            .json(&build_chat_request(json!([build_user_message("Hi")]), &[]))
            .send()
            .await
            .unwrap()
            .text()
            .await
            .unwrap()
    };

    send_chat(&[("OPENAI_BASE_URL", &url), ("OPENAI_API_KEY", "real")], None).await;
    send_chat(
        &[("OPENAI_BASE_URL", run_url), ("OPENAI_API_KEY", "real"), ("MOCKWRIGHT_BASE_URL", &url)],
        None,
    )
    .await;
    send_chat(&[("MOCKWRIGHT_BASE_URL", &url)], Some("openai/other")).await;
    let looped = send_chat(&[("MOCKWRIGHT_BASE_URL", run_url)], None).await;

    let summarize_request = |r: &crate::support::model_server::ReceivedRequest| {
        json!([r.body["model"], r.headers.get("authorization").map(|key| key.to_str().unwrap())])
    };
    let actual: Value = model.received().iter().map(summarize_request).collect();
    assert_eq!(actual, json!([["gpt", "Bearer real"], ["gpt", null], ["other", null]]));
    assert!(looped.contains("is a Mockwright run"), "{looped}");
}
