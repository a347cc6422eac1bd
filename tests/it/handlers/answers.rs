//! Effects of a handler call on the answer and on the run's records.

use mockwright::{Outcome, Scenario, Source, world::ChangeType};
use serde_json::json;

use super::{
    assert_unanswered, build_bank_scenario, evaluate_expression, run_handler, start_without_model,
};
use crate::support::{
    model_server::{ModelServer, Reply},
    project::{TestProject, call, parse_scenario, start},
};

const PAYMENT_HANDLERS: &str = r#"
    function look(args, db) { return db.get("accounts", args.id) ?? fail("No such account", 404) }
    function act({id, amount}, db) {
      const account = db.get("accounts", id);
      db.put("accounts", id, {...account, balance: money(account.balance - amount)});
      if (amount > account.balance) fail("Too little money", 409);
      return db.get("accounts", id);
    }"#;

#[tokio::test]
async fn a_write_is_read_back_without_a_model_request() {
    let (project, server) =
        (TestProject::empty(), ModelServer::with_replies([Reply::hang()]).await);
    let engine = project.create_builder_with_model(&server).open().unwrap();
    let run = engine
        .start(Scenario {
            external_systems: "Ada pays.".into(),
            ..build_bank_scenario(PAYMENT_HANDLERS)
        })
        .await;
    let run = run.unwrap();
    call(&run, "act", json!({"id": "A", "amount": 0.1})).await;
    let answer = call(&run, "look", json!({"id": "A"})).await;
    assert_eq!(answer.result, json!({"owner": "Ada", "balance": 9.9}));
    assert_eq!((answer.outcome, answer.source), (Outcome::Mocked, Source::Handler));
    assert!(server.list_request_bodies().is_empty());

    let trace = run.trace().await.unwrap();
    let [change] = &trace.calls[0].record.effects.changes[..] else { panic!("{trace:?}") };
    assert_eq!(json!([change.was, change.fields]), json!([{"balance": 10}, {"balance": 9.9}]));
    assert_eq!(change.how, ChangeType::Written);
}

#[tokio::test]
async fn a_failure_is_the_tools_error_and_discards_the_writes() {
    let project = TestProject::empty();
    let run = start_without_model(&project, build_bank_scenario(PAYMENT_HANDLERS)).await;
    let rejected = call(&run, "act", json!({"id": "B", "amount": 6})).await;
    assert_eq!((rejected.is_error, rejected.status), (true, 409));
    assert_eq!(rejected.result, json!({"error": "Too little money"}));
    assert_eq!(call(&run, "look", json!({"id": "B"})).await.result["balance"], 5);
    assert_eq!(call(&run, "look", json!({"id": "C"})).await.status, 404);
}

#[tokio::test]
async fn a_failure_is_returned_even_if_the_handler_catches_it() {
    let answer = run_handler("try { fail({code: 7}, 402) } catch { return 'fine' }").await;
    assert_eq!((answer.status, answer.result), (402, json!({"code": 7})));
}

#[tokio::test]
async fn an_exception_is_unanswered_with_its_line_number_and_changes_nothing() {
    let project = TestProject::empty();
    let handlers = "function act(args, db) {\n db.remove('accounts', 'A');\n return args.a.b }\n\
                    const look = (args, db) => db.list('accounts').length";
    let run = start_without_model(&project, build_bank_scenario(handlers)).await;
    assert_unanswered(&call(&run, "act", json!({})).await, &["line 3", "TypeError"]);
    assert_eq!(call(&run, "look", json!({})).await.result, 2);
}

#[tokio::test]
async fn a_result_that_violates_the_schema_is_unanswered() {
    let project = TestProject::shop();
    let handlers = "handlers: 'function refund_order() { return {amount: -1} }'";
    let run = start_without_model(&project, parse_scenario(handlers)).await;
    let answer = call(&run, "refund_order", json!({"order_id": "1"})).await;
    assert_unanswered(&answer, &["line 1", "result/amount"]);
}

#[tokio::test]
async fn a_result_that_is_not_json_serialisable_is_rejected() {
    for (body, fragment) in [
        ("return {total: 0 / 0}", "NaN"),
        ("return new Map([[1, 2]])", "Map"),
        ("return (async () => 1)()", "promise"),
        ("const loop = {}; loop.loop = loop; return loop", "levels deep"),
        ("", "returned nothing"),
    ] {
        assert_unanswered(&run_handler(body).await, &[fragment]);
    }
}

#[tokio::test]
async fn large_integers_and_special_keys_round_trip() {
    let project = TestProject::empty();
    let run =
        start_without_model(&project, build_bank_scenario("function act(args) { return args }"))
            .await;
    let arguments = json!({"id": u64::MAX, "low": i64::MIN, "__proto__": {"a": "\0é"}, "n": 0.1});
    assert_eq!(call(&run, "act", arguments.clone()).await.result, arguments);
}

#[tokio::test]
async fn db_list_includes_the_current_calls_writes_in_insertion_order() {
    let expression = "(db.put('accounts', 7, {owner: 'Ada'}), db.remove('accounts', 'B'),
        [db.list('accounts'), db.find('accounts', {owner: 'Ada', balance: 10})].map(
          pairs => pairs.map(([id]) => id)))";
    assert_eq!(evaluate_expression(expression).await, json!([["A", "7"], ["A"]]));
}

#[tokio::test]
async fn an_undeclared_record_kind_is_unanswered_instead_of_not_found() {
    for body in ["return db.get('cards', 1) ?? fail('None', 404)", "return db.list('cards')"] {
        assert_unanswered(&run_handler(body).await, &["line 2", "`cards: {}`"]);
    }
}

#[tokio::test]
async fn a_record_invalidated_by_a_scripted_write_cannot_be_read() {
    let project = TestProject::shop();
    let yaml = r#"
        records: {orders: {"1": {customer_name: Ada, status: delivered}}}
        mocks: [{tools: {refund_order: {cases: [{respond: {json: {refund_id: R, order_id: "1", amount: 1}}}]}}}]
        handlers: "function get_order(args, db) { return db.get('orders', args.order_id) }""#;
    let run = start_without_model(&project, parse_scenario(yaml)).await;
    call(&run, "refund_order", json!({"order_id": "1"})).await;
    let answer = call(&run, "get_order", json!({"order_id": "1"})).await;
    assert_unanswered(&answer, &["orders 1", "without saying how"]);
}

#[tokio::test]
async fn a_handler_can_delegate_a_call_to_the_model() {
    let project = TestProject::shop();
    let run = start(&project.open_engine(), "handlers: 'function get_order() { pass() }'").await;
    let answer = call(&run, "get_order", json!({"order_id": "1"})).await;
    assert_eq!((answer.outcome, answer.source), (Outcome::Mocked, Source::Model));
}

#[tokio::test]
async fn a_run_snapshots_project_handlers_and_scenario_handlers_take_precedence() {
    let project_handlers =
        "function act() { return 'project' }\nfunction look() { return 'project' }";
    let project = TestProject::empty().with("handlers/bank.js", project_handlers);
    let id = start_without_model(&project, build_bank_scenario("function act() { return 'own' }"))
        .await
        .id()
        .to_owned();
    project.write("handlers/bank.js", "function look() { return 'later' }");
    let run = project.open_engine().open_run(&id).await.unwrap();
    assert_eq!(call(&run, "act", json!({})).await.result, "own");
    let answer = call(&run, "look", json!({})).await;
    assert_eq!(json!([answer.result, answer.decided_by]), json!(["project", "handlers/bank.js"]));
}

#[tokio::test]
async fn compiled_handlers_are_disabled_once_external_systems_is_edited() {
    let project = TestProject::empty();
    let compiled_handlers = "function act() { return 1 }".to_owned().into();
    let run = project
        .open_engine()
        .start(Scenario { compiled_handlers, ..build_bank_scenario("") })
        .await
        .unwrap();
    assert_eq!(call(&run, "act", json!({})).await.source, Source::Handler);
    let edit = json!({"type": "edited", "external_systems": "All is down."});
    run.record_event(serde_json::from_value(edit).unwrap()).await.unwrap();
    assert_ne!(call(&run, "act", json!({})).await.source, Source::Handler);
}

#[tokio::test]
async fn a_tool_name_that_is_not_a_javascript_identifier_can_have_a_handler() {
    let project = TestProject::empty();
    let yaml = "
        tools: [{name: get-it, parameters: {}}, {name: delete, parameters: {}}]
        handlers: 'function get_it(a, db, call) { return call.tool } const _delete = get_it'";
    let run = start_without_model(&project, parse_scenario(yaml)).await;
    for tool in ["get-it", "delete"] {
        assert_eq!(call(&run, tool, json!({})).await.result, tool);
    }
}
