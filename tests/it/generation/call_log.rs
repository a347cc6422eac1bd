//! Generation from the run's call log. The engine never overwrites a capable model's reply.

use mockwright::{Outcome, Source, world::ChangeType};
use serde_json::json;

use super::*;
use crate::support::project::{call, start};

const EXTERNAL_SYSTEMS: &str = "external_systems: Ada has some orders.";
const QUERY_TOOL: &str = "tools: [{name: query}]";

fn build_sql_args(statement: &str) -> Value {
    json!({"sql": statement})
}

fn build_records_yaml() -> String {
    format!("records: {{orders: {{'1': {}}}}}", build_order("1"))
}

fn list_reply_keys(request: &Value) -> Vec<&str> {
    let properties = &request["response_format"]["json_schema"]["schema"]["properties"];
    properties.as_object().unwrap().keys().map(String::as_str).collect()
}

#[tokio::test]
async fn one_tool_that_reads_and_writes_is_reused_only_until_it_mutates() {
    let replies = [
        build_read_reply(json!([{"n": 1}])),
        build_write_reply(json!({"rows": 1})),
        build_read_reply(json!([{"n": 2}])),
    ];
    let (_project, server, engine) = set_up_shop(replies).await;
    let run = start(&engine, QUERY_TOOL).await;
    let select = async || call(&run, "query", build_sql_args("SELECT n")).await;

    assert_eq!((select().await.source, select().await.source), (Source::Model, Source::World));
    call(&run, "query", build_sql_args("UPDATE n")).await;

    assert_eq!(select().await.result, json!([{"n": 2}]));
    let log = r#"query {"sql":"SELECT n"} -> [{"n":1}]
query {"sql":"SELECT n"} -> [{"n":1}]
query {"sql":"UPDATE n"} -> {"rows":1}
"#;
    assert!(list_prompts(&server)[2].contains(log), "{}", list_prompts(&server)[2]);
}

#[tokio::test]
async fn the_log_includes_scripted_and_initial_calls_and_is_append_only() {
    let (_project, server, engine) =
        set_up_shop([build_read_reply(build_order("1")), build_read_reply(build_order("2"))]).await;
    let scenario = r#"
tools: [{name: login}]
mocks: [{tools: {login: {otherwise: {json: {session: s-77}}}}}]
messages:
  - {role: user, content: I am Ada.}
  - {role: assistant, tool_calls: [{id: a, function: {name: login, arguments: '{"user": "bo"}'}}]}
  - {role: tool, tool_call_id: a, content: Wrong password}"#;
    let run = start(&engine, scenario).await;
    call(&run, "login", json!({"user": "ada"})).await;

    call(&run, "get_order", build_order_args("1")).await;
    call(&run, "get_order", build_order_args("2")).await;

    let prompts = list_prompts(&server);
    let log = r#"The user said: "I am Ada."
login {"user":"bo"} -> "Wrong password"
login {"user":"ada"} -> {"session":"s-77"}
"#;
    let prefix = &prompts[0][..prompts[0].find(log).unwrap() + log.len()];
    assert!(prompts[1].starts_with(prefix));
    assert!(prompts[1].ends_with(r#"get_order {"order_id":"2"}"#));
}

#[tokio::test]
async fn a_reply_is_returned_unchanged_even_if_null_or_inconsistent_with_an_earlier_one() {
    let toaster = json!({"orders": [merge_fields(build_order("1"), json!({"item": "toaster"}))]});
    let replies = [
        build_read_reply(build_order("1")),
        build_read_reply(toaster.clone()),
        build_write_reply(json!(null)),
    ];
    let (_project, _server, engine) = set_up_shop(replies).await;
    let run = start(&engine, QUERY_TOOL).await;
    call(&run, "get_order", build_order_args("1")).await;

    assert_eq!(call(&run, "list_orders", json!({"customer_name": "Ada"})).await.result, toaster);
    let answer = call(&run, "query", build_sql_args("VACUUM")).await;
    assert_eq!((answer.outcome, answer.result), (Outcome::Mocked, json!(null)));
}

#[tokio::test]
async fn a_poll_advances_without_external_systems_and_later_answers_need_the_same_polls() {
    let build_poll_reply =
        |state, varies| merge_fields(build_read_reply(json!(state)), json!({"varies": varies}));
    let not_ready = json!({"status": 409, "error": "Not ready"});
    let replies = [
        build_poll_reply("pending", true),
        build_poll_reply("pending", true),
        build_poll_reply("done", false),
        build_read_reply(json!(7)),
        not_ready,
    ];
    let (_project, server, engine) = set_up_shop(replies).await;

    for _ in 0..2 {
        let (run, mut states) = (start(&engine, QUERY_TOOL).await, Vec::new());
        for _ in 0..4 {
            states.push(call(&run, "query", build_sql_args("state")).await.result);
        }
        assert_eq!(states, ["pending", "pending", "done", "done"]);
        assert_eq!(call(&run, "query", build_sql_args("output")).await.result, 7);
    }

    assert_eq!(server.list_request_bodies().len(), 4);
    assert_eq!(
        call(&start(&engine, QUERY_TOOL).await, "query", build_sql_args("output")).await.status,
        409
    );
}

#[tokio::test]
async fn the_reply_schema_has_only_the_keys_that_the_call_needs() {
    let (_project, server, engine) = set_up_shop([
        build_read_reply(json!(1)),
        build_read_reply(json!(1)),
        build_write_reply(json!(1)),
    ])
    .await;
    let tools = "tools: [{name: query}, {name: peek, effect: read}, {name: poke, effect: write}]";
    call(&start(&engine, tools).await, "query", json!({})).await;
    let run = start(&engine, &format!("{tools}\n{}", build_records_yaml())).await;
    call(&run, "peek", json!({})).await;
    call(&run, "poke", json!({})).await;

    let requests = server.list_request_bodies();
    let extra_keys: Vec<_> = requests.iter().map(|it| list_reply_keys(it)[4..].join(" ")).collect();
    assert_eq!(extra_keys, ["mutated varies", "varies", "varies changes"]);
}

#[tokio::test]
async fn malformed_metadata_never_fails_a_valid_result() {
    let metadata = json!({
        "why": 3, "mutated": "yes", "varies": [], "changes": {"kind": {"id": "new value"}},
        "dates": {"/nowhere": "soon", "/total": "-2 days"}, "notes": "none",
    });
    let (_project, server, engine) =
        set_up_shop([merge_fields(build_ok_reply(build_order("1")), metadata)]).await;
    let run = start(&engine, &format!("{EXTERNAL_SYSTEMS}\n{}", build_records_yaml())).await;

    assert_eq!(call(&run, "get_order", build_order_args("1")).await.result, build_order("1"));
    assert_eq!(server.list_request_bodies().len(), 1);
}

#[tokio::test]
async fn declared_records_answer_reads_and_accept_a_merge_patch() {
    let patch =
        json!({"orders": {"1": {"status": "refunded", "note": null, "tags": {"a": null, "c": 3}}}});
    let (_project, server, engine) =
        set_up_shop([merge_fields(build_refund_reply("1"), json!({"changes": patch}))]).await;
    let declared =
        merge_fields(build_order("1"), json!({"note": "gift", "tags": {"a": 1, "b": 2}}));
    let run = start(&engine, &format!("records: {{orders: {{'1': {declared}}}}}")).await;

    assert_eq!(call(&run, "get_order", build_order_args("1")).await.result, build_order("1"));
    assert_eq!(call(&run, "get_order", build_order_args("2")).await.status, 404);
    call(&run, "refund_order", build_order_args("1")).await;

    let expected = merge_fields(build_order("1"), json!({"status": "refunded"}));
    assert_eq!(call(&run, "get_order", build_order_args("1")).await.result, expected);
    assert!(
        list_prompts(&server)[0].contains(r#""note":"gift""#)
            && server.list_request_bodies().len() == 1
    );
    let trace = run.trace().await.unwrap();
    assert_eq!(
        json!(trace.records["orders"]["1"]),
        merge_fields(expected, json!({"tags": {"b": 2, "c": 3}}))
    );
    let change = &trace.calls[2].record.effects.changes[0];
    assert_eq!((change.how, &change.was["status"]), (ChangeType::Written, &json!("delivered")));
}

#[tokio::test]
async fn external_systems_or_an_unreported_mutation_overrides_declared_records() {
    let cancelled = merge_fields(build_order("1"), json!({"status": "refunded"}));
    let replies = [json!({"status": 503, "error": "Down"}), build_read_reply(cancelled.clone())];
    let (_project, _server, engine) = set_up_shop(replies).await;
    let outage_scenario =
        format!("external_systems: The order system is down.\n{}", build_records_yaml());
    let scripted_scenario = format!(
        "{QUERY_TOOL}\nmocks: [{{tools: {{query: {{otherwise: {{json: 1}}}}}}}}]\n{}",
        build_records_yaml()
    );

    assert_eq!(
        call(&start(&engine, &outage_scenario).await, "get_order", build_order_args("1"))
            .await
            .status,
        503
    );
    let run = start(&engine, &scripted_scenario).await;
    call(&run, "query", build_sql_args("UPDATE orders")).await;
    assert_eq!(call(&run, "get_order", build_order_args("1")).await.result, cancelled);
}

#[tokio::test]
async fn an_expectation_on_undeclared_records_adds_their_kind_to_the_prompt() {
    let (_project, server, engine) = set_up_shop([build_refund_reply("1")]).await;
    let scenario = "steps: [{call: {tool: refund_order, arguments: {order_id: '1'}}}]
expect: [{records: {order: {'1': {status: refunded}}}}]";

    let verdict = mockwright::eval::play(&start(&engine, scenario).await).await.unwrap();

    assert_eq!(verdict, mockwright::Verdict::Passed);
    assert!(
        list_prompts(&server)[0].contains("order (status)")
            && !list_prompts(&server)[0].contains("(refunded")
    );
}

#[tokio::test]
async fn runs_share_no_state() {
    let (_project, _server, engine) =
        set_up_shop([build_read_reply(build_order("1")), build_refund_reply("1")]).await;
    let (first, second) =
        (start(&engine, EXTERNAL_SYSTEMS).await, start(&engine, EXTERNAL_SYSTEMS).await);
    call(&first, "get_order", build_order_args("1")).await;
    call(&first, "refund_order", build_order_args("1")).await;

    assert_eq!(call(&second, "get_order", build_order_args("1")).await.result, build_order("1"));
}

#[tokio::test]
async fn a_log_over_the_size_limit_drops_reads_and_summarises_every_mutation() {
    let server = ModelServer::start(|request| match get_prompt(request).rsplit_once("Call: ") {
        None => Reply::json(json!({"summary": "the earlier inserts"})),
        Some((_, call)) if call.contains("INSERT") => {
            Reply::json(build_write_reply(json!({"rows": 1})))
        }
        Some(_) => Reply::json(build_read_reply(json!(uuid::Uuid::new_v4().to_string().repeat(3)))),
    })
    .await;
    let project = TestProject::empty().with("mockwright.yaml", "call_log_bytes: 4000");
    let run = start(&project.create_builder_with_model(&server).open().unwrap(), QUERY_TOOL).await;

    for number in 0..200 {
        call(&run, "query", build_sql_args(&format!("INSERT {number};"))).await;
        call(&run, "query", build_sql_args(&format!("SELECT {number};"))).await;
    }

    let prompts = list_prompts(&server);
    let (summaries, answers): (Vec<_>, Vec<_>) =
        prompts.iter().partition(|it| !it.contains("Call: "));
    let last_prompt = answers.last().unwrap();
    assert!(answers.iter().all(|prompt| prompt.len() < 4500));
    assert!(
        last_prompt.contains("the earlier inserts")
            && last_prompt.contains("old reads are omitted")
    );
    for insert in (0..200).map(|number| format!("INSERT {number};")) {
        assert!(
            summaries.iter().chain([last_prompt]).any(|prompt| prompt.contains(&insert)),
            "{insert}"
        );
    }
    let get_prefix = |prompt: &str| prompt.split("\n\n").next().unwrap().to_owned();
    let prefix_changes =
        answers.windows(2).filter(|pair| !pair[1].starts_with(&get_prefix(pair[0])));
    assert!(prefix_changes.count() < answers.len() / 8);
}

#[tokio::test]
async fn a_repeated_result_is_logged_as_a_reference_to_the_first() {
    let changed = merge_fields(build_order("1"), json!({"total": 5}));
    let replies = [
        build_write_reply(build_order("1")),
        build_read_reply(build_order("1")),
        build_write_reply(changed),
        build_read_reply(json!(0)),
    ];
    let (_project, server, engine) = set_up_shop(replies).await;
    let run = start(&engine, QUERY_TOOL).await;

    for statement in ["pay", "show", "pay", "count"] {
        call(&run, "query", build_sql_args(statement)).await;
    }

    let expected = format!(
        r#"#1 query {{"sql":"pay"}} -> {}
query {{"sql":"show"}} -> as #1
#2 query {{"sql":"pay"}} -> as #1 except {{"/total":5}}
"#,
        build_order("1")
    );
    assert!(list_prompts(&server)[3].contains(&expected), "{}", list_prompts(&server)[3]);
}
