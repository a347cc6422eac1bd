//! Validation of model replies: invalid answers are rejected and model failures are reported.

use mockwright::{Outcome, Verdict};
use serde_json::json;

use super::*;
use crate::support::{
    model_server::create_connector_with_env,
    project::{call, start},
};

#[tokio::test]
async fn repeated_invalid_replies_leave_the_call_unanswered() {
    let invalid_replies: [fn() -> Reply; 12] = [
        || Reply::text("Sure! The order was delivered."),
        || Reply::json(build_ok_reply(merge_fields(build_order("1"), json!({"total": "cheap"})))),
        || {
            Reply::json(build_ok_reply(merge_fields(
                build_order("1"),
                json!({"delivered_on": "last Tuesday"}),
            )))
        },
        || Reply::json(build_ok_reply(json!({"order_id": "1"}))),
        || Reply::json(build_order("1")),
        || Reply::json(json!({"why": "", "status": 200})),
        || Reply::json(json!({"why": "", "status": 200, "error": "It failed"})),
        || Reply::truncated(r#"{"why": "", "status": 200, "result": {"order_id""#),
        || Reply::refusal("I cannot help with that."),
        || Reply::raw(429, &[], json!({"error": {"code": 429, "message": "slow down"}})),
        || Reply::raw(200, &[], json!({"error": {"code": 502, "message": "upstream failed"}})),
        Reply::hang,
    ];
    let assert_unanswered = |build_reply: fn() -> Reply| async move {
        let (project, server) = (TestProject::shop(), start_model(move |_| build_reply()).await);
        let connector = create_connector_with_env(&[
            ("MOCKWRIGHT_BASE_URL", &server.format_base_url()),
            ("MOCKWRIGHT_TIMEOUT", "2"),
        ]);
        let run = start(
            &project.create_builder_with_model(&server).connector(connector).open().unwrap(),
            "",
        )
        .await;

        let answer = call(&run, "get_order", build_order_args("1")).await;

        assert_eq!(
            (answer.outcome, &answer.result, answer.is_error),
            (Outcome::Unanswered, &json!(null), false)
        );
        assert!(answer.reason.unwrap().contains(ModelServer::MODEL));
        assert_eq!(run.trace().await.unwrap().verdict, Some(Verdict::NotGraded));
        assert_eq!(project.list_files(".mockwright/recordings").len(), 0);
    };
    futures_util::future::join_all(invalid_replies.map(assert_unanswered)).await;
}

#[tokio::test]
async fn schema_violations_get_at_most_two_repair_attempts() {
    let build_invalid_reply =
        || build_ok_reply(merge_fields(build_order("1"), json!({"status": "lost"})));
    let (_project, server, engine) = set_up_shop([
        build_invalid_reply(),
        build_invalid_reply(),
        build_ok_reply(build_order("1")),
        build_invalid_reply(),
        build_invalid_reply(),
        build_invalid_reply(),
        build_ok_reply(build_order("2")),
    ])
    .await;
    let run = start(&engine, "").await;

    assert_eq!(call(&run, "get_order", build_order_args("1")).await.result, build_order("1"));
    assert_eq!(call(&run, "get_order", build_order_args("2")).await.outcome, Outcome::Unanswered);

    assert_eq!(list_prompts(&server).len(), 6);
    assert!(list_prompts(&server)[1].contains("result/status"));
    let requests = &run.trace().await.unwrap().calls[0].record.generation.requests;
    assert_eq!(
        requests.iter().map(|attempt| attempt.problems.len()).collect::<Vec<_>>(),
        [1, 1, 0]
    );
}

#[tokio::test]
async fn an_error_conforms_to_the_schema_for_its_status() {
    let api = "
openapi: 3.0.3
paths:
  /pets/{id}:
    get:
      operationId: getPet
      parameters: [{name: id, in: path, required: true, schema: {type: integer}}]
      responses:
        200: {content: {application/json: {schema: {type: object, required: [id]}}}}
        404:
          content:
            application/json:
              schema: {type: object, required: [code, message], properties: {code: {type: integer}, message: {type: string}, docs: {type: string}}}
";
    let server =
        start_scripted_model([json!({"why": "", "status": 404, "error": "No such pet"})]).await;
    let project = TestProject::empty().with("tools/pets.yaml", api);
    let run = start(
        &project.create_builder_with_model(&server).open().unwrap(),
        "external_systems: There are no pets.",
    )
    .await;

    let answer = call(&run, "getPet", json!({"id": 3})).await;

    assert_eq!(
        (answer.is_error, answer.status, answer.result),
        (true, 404, json!({"code": 404, "message": "No such pet"}))
    );
}

#[tokio::test]
async fn a_response_can_be_a_list_a_scalar_or_free_form() {
    let project = TestProject::empty();
    let tools = "tools:
  - {name: list_tags, response_schema: {type: array, items: {type: string}, minItems: 1}}
  - {name: count_tags, response_schema: {type: integer, minimum: 3}}
  - {name: get_tag, parameters: {type: object, properties: {tag_id: {type: string}}}}";
    let run = start(&project.open_engine(), tools).await;

    assert!(call(&run, "list_tags", json!({})).await.result[0].is_string());
    assert!(call(&run, "count_tags", json!({})).await.result.as_i64() >= Some(3));
    assert_eq!(call(&run, "get_tag", json!({"tag_id": "t1"})).await.result["tag_id"], "t1");
}
