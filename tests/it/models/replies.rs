//! The request body sent to each provider, and the parsing of its replies.

use mockwright::model::{Api, Completion, TokenUsage};
use serde_json::{Value, json};

use super::{build_order_schema, build_request};
use crate::support::model_server::{ModelServer, Reply};

async fn complete_with_reply(reply: Reply) -> Completion {
    let server = ModelServer::with_replies([reply]).await;
    server.connect_model().complete(&build_request(build_order_schema())).await.unwrap()
}

/// Returns the request body that model `name` sends for `schema`, and the parsed `reply`.
async fn capture_exchange(name: &str, schema: Value, reply: Reply) -> (Value, Value) {
    let server = ModelServer::with_replies([reply]).await;
    let completion =
        server.create_connector().connect(name).unwrap().complete(&build_request(schema)).await;
    (server.list_request_bodies().remove(0), completion.unwrap().value.unwrap())
}

#[tokio::test]
async fn json_is_extracted_from_fences_and_surrounding_text() {
    for reply in [
        Reply::text(r#" {"id": 7} "#),
        Reply::text(r#"{"id": 7, "note": null}"#),
        Reply::text("```json\n{\"id\": 7}\n```"),
        Reply::text("Here it is:\n```\n{\"id\": 7}\n```\nAnything else?"),
        Reply::text(r#"<think>Not {"id": 6}.</think> {"id": 7}"#),
        Reply::message(json!({"content": [{"type": "text", "text": r#"{"id": 7}"#}]})),
    ] {
        let completion = complete_with_reply(reply).await;
        assert_eq!(completion.value, Ok(json!({"id": 7})), "{}", completion.text);
        assert_eq!(completion.usage, TokenUsage { input_tokens: 10, output_tokens: 5 });
    }
}

#[tokio::test]
async fn an_unusable_reply_reports_its_reason() {
    let filtered =
        json!({"choices": [{"message": {"content": "{}"}, "finish_reason": "content_filter"}]});
    for (reply, expected) in [
        (Reply::text("The order is fine."), "not JSON"),
        (Reply::text(r#"It would be {"id": 7}, but I cannot say."#), "not JSON"),
        (Reply::text("```\n{\"id\": 6}\n``` or ```\n{\"id\": 7}\n```"), "not JSON"),
        (Reply::text(r#"{"id": 7, "note": "un"#), "truncated"),
        (Reply::truncated("12"), "truncated"),
        (Reply::refusal("I will not."), "refused: I will not."),
        (Reply::text(""), "empty"),
        (Reply::raw(200, &[], json!({"choices": []})), "empty"),
        (Reply::raw(200, &[], filtered), "content filter"),
    ] {
        let actual = complete_with_reply(reply).await.value.unwrap_err();
        assert!(actual.contains(expected), "{actual}");
    }
}

#[tokio::test]
async fn wrong_types_are_left_for_validation_to_find() {
    let mistyped = json!({"id": null, "note": 3, "extra": null});
    assert_eq!(complete_with_reply(Reply::json(mistyped.clone())).await.value, Ok(mistyped));
}

#[tokio::test]
async fn a_compatible_server_gets_the_schema_and_nothing_more() {
    let (body, _) = capture_exchange("openai/small", build_order_schema(), Reply::text("{}")).await;
    let format = json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": build_order_schema()}});
    let messages = json!([{"role": "user", "content": "Answer in JSON."}]);
    assert_eq!(body, json!({"model": "small", "messages": messages, "response_format": format}));
}

#[tokio::test]
async fn anthropic_requests_force_a_tool_call() {
    let reply = Reply::tool_calls([("answer", json!({"value": [1]}))]);
    let (body, value) = capture_exchange("anthropic/a", json!({"type": "array"}), reply).await;
    assert_eq!(body["tool_choice"]["function"]["name"], body["tools"][0]["function"]["name"]);
    assert_eq!(body["tools"][0]["function"]["parameters"]["type"], "object");
    assert_eq!((body.get("response_format"), value), (None, json!([1])));
}

#[tokio::test]
async fn openrouter_requests_require_a_provider_that_enforces_the_schema() {
    let (body, _) =
        capture_exchange("openrouter/maker/a", build_order_schema(), Reply::text("{}")).await;
    assert_eq!(body["model"], "maker/a");
    assert_eq!(body["provider"]["require_parameters"], true);
    assert_eq!(body["response_format"]["json_schema"]["strict"], true);
}

#[tokio::test]
async fn a_schema_over_a_providers_limits_is_sent_without_strict_mode() {
    let deep =
        (0..6).fold(build_order_schema(), |inner, _| json!({"properties": {"inner": inner}}));
    let names: Vec<_> = (0..251).map(|number| format!("{number:060}")).collect();
    let long_enum = json!({"properties": {"name": {"enum": names}}});
    for schema in [deep, long_enum] {
        let (body, _) = capture_exchange("azure/a", schema, Reply::text("{}")).await;
        let format = &body["response_format"]["json_schema"];
        assert!(format["schema"].is_object() && format.get("strict").is_none());
    }
}

#[tokio::test]
async fn a_rejected_response_format_is_downgraded_and_not_retried() {
    let server = ModelServer::start(|body| match body.get("response_format") {
        Some(_) => Reply::error(400, "response_format is not supported"),
        None => Reply::json(json!({"id": 7, "note": null})),
    })
    .await;
    let model = server.connect_model();
    for _ in 0..2 {
        assert_eq!(
            model.complete(&build_request(build_order_schema())).await.unwrap().value,
            Ok(json!({"id": 7}))
        );
    }
    let formats: Value = server
        .list_request_bodies()
        .iter()
        .map(|body| body["response_format"]["type"].clone())
        .collect();
    assert_eq!(formats, json!(["json_schema", "json_object", null, null]));
}

#[tokio::test]
async fn forwarding_drops_no_field_in_either_direction() {
    let reply = json!({"output": [{"extra_content": {"signature": "s"}}], "error": null});
    let server = ModelServer::with_replies([Reply::raw(200, &[], &reply)]).await;
    for (api, path) in [(Api::Chat, "/v1/chat/completions"), (Api::Responses, "/v1/responses")] {
        let body = json!({"model": "theirs", "novel": [1], "stream": true});
        assert_eq!(server.connect_model().forward(api, body).await.unwrap(), reply);
        let received = server.received().pop().unwrap();
        assert_eq!(received.uri, path);
        assert_eq!(received.body, json!({"model": "test", "novel": [1]}));
    }
}
