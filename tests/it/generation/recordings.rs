//! Recording and replay: a re-run returns the same answers without a model or API key.

use mockwright::{Outcome, Run, engine::Event, generate::RecordingMode};
use serde_json::json;

use super::*;
use crate::support::project::{SHOP_TOOLS, call, start};

const SCENARIO: &str = "{name: Refund, external_systems: Ada has orders 1 and 2.}";

fn open_replay_engine(project: &TestProject) -> Engine {
    project.create_builder().recordings(RecordingMode::Replay).open().unwrap()
}

async fn collect_results(run: &Run, calls: &[(&str, &str)]) -> Vec<Value> {
    let mut results = Vec::new();
    for (tool, order_id) in calls {
        let answer = call(run, tool, build_order_args(order_id)).await;
        assert_eq!(answer.outcome, Outcome::Mocked, "{answer:?}");
        results.push(answer.result);
    }
    results
}

#[tokio::test]
async fn a_replay_follows_writes_and_survives_reordering_and_rewording() {
    let reply_without_changes =
        |id| build_ok_reply(json!({"refund_id": format!("R-{id}"), "order_id": id, "amount": 1}));
    let refunded_order = merge_fields(build_order("1"), json!({"status": "refunded"}));
    let (project, _server, engine) = set_up_shop([
        build_read_reply(build_order("1")),
        build_read_reply(build_order("2")),
        reply_without_changes("1"),
        reply_without_changes("2"),
        build_read_reply(refunded_order.clone()),
    ])
    .await;
    let (read, refund) = ("get_order", "refund_order");
    collect_results(
        &start(&engine, SCENARIO).await,
        &[(read, "1"), (read, "2"), (refund, "1"), (refund, "2"), (read, "1")],
    )
    .await;
    project.write("tools/shop.yaml", SHOP_TOOLS.replace("Look up one order", "Fetch an order"));

    let rewrapped = start(
        &open_replay_engine(&project),
        "name: Refund\nexternal_systems: \"Ada has orders\\r\\n1 and 2.\\n\"",
    )
    .await;
    let replayed = collect_results(
        &rewrapped,
        &[(read, "2"), (read, "1"), (refund, "1"), (refund, "2"), (read, "1")],
    )
    .await;

    assert_eq!((&replayed[1], &replayed[4]), (&build_order("1"), &refunded_order));
    assert_eq!(project.list_files("recordings"), [project.resolve_path("recordings/refund.jsonl")]);
    let swapped = start(&open_replay_engine(&project), SCENARIO).await;
    let miss_reason = call(&swapped, refund, build_order_args("2")).await.reason.unwrap();
    assert!(
        miss_reason
            .contains(r#"`arguments` changed from `{"order_id":"1"}` to `{"order_id":"2"}`"#),
        "{miss_reason}"
    );
}

#[tokio::test]
async fn a_replay_miss_reports_the_changed_key_field() {
    let (project, _server, engine) = set_up_shop([build_read_reply(build_order("1"))]).await;
    call(&start(&engine, SCENARIO).await, "get_order", build_order_args("1")).await;

    let miss = call(
        &start(&open_replay_engine(&project), &SCENARIO.replace("Ada", "Bo")).await,
        "get_order",
        build_order_args("1"),
    )
    .await;

    assert_eq!(miss.outcome, Outcome::Unanswered);
    assert!(
        miss.reason.as_ref().unwrap().contains("`external_systems` changed from `Ada has"),
        "{miss:?}"
    );
}

#[tokio::test]
async fn user_messages_are_in_the_recording_key_and_simulated_ones_are_not() {
    let (_project, server, engine) = set_up_shop([
        build_read_reply(build_order("1")),
        build_read_reply(build_order("1")),
        build_read_reply(build_order("1")),
    ])
    .await;
    let brief = || Some("Ask about order 1.".to_owned());
    for (text, brief) in
        [("Hello", None), ("Hi", None), ("Where is it?", brief()), ("Any news?", brief())]
    {
        let run = start(&engine, "").await;
        run.record_event(Event::UserSaid { text: text.into(), brief }).await.unwrap();
        call(&run, "get_order", build_order_args("1")).await;
    }

    assert_eq!(list_prompts(&server).len(), 3);
    assert!(list_prompts(&server)[2].contains("Where is it?"));
}

#[tokio::test]
async fn another_named_models_recording_is_a_miss_and_both_are_kept() {
    let (project, server, engine) = set_up_shop([
        build_read_reply(build_order("1")),
        build_read_reply(merge_fields(build_order("1"), json!({"item": "lamp"}))),
    ])
    .await;
    let other = project.create_builder_with_model(&server).model("openai/other").open().unwrap();
    let mut items = Vec::new();
    for engine in [&engine, &other, &engine] {
        items.push(
            call(&start(engine, SCENARIO).await, "get_order", build_order_args("1")).await.result["item"].clone(),
        );
    }

    assert_eq!(items, ["kettle", "lamp", "kettle"]);
}

#[tokio::test]
async fn a_recording_is_revalidated_and_a_corrupt_one_is_reported() {
    let (project, _server, engine) = set_up_shop([build_read_reply(build_order("1"))]).await;
    call(&start(&engine, SCENARIO).await, "get_order", build_order_args("1")).await;
    let path = project.resolve_path("recordings/refund.jsonl");
    let text = std::fs::read_to_string(&path).unwrap();

    for (edited, cause) in
        [(text.replace("49.5", "-1"), "no longer matches"), (text[..90].to_owned(), "corrupt")]
    {
        std::fs::write(&path, edited).unwrap();
        let answer = call(
            &start(&open_replay_engine(&project), SCENARIO).await,
            "get_order",
            build_order_args("1"),
        )
        .await;
        assert!(
            answer.outcome == Outcome::Unanswered
                && answer.reason.as_ref().unwrap().contains(cause),
            "{answer:?}"
        );
    }
}

#[tokio::test]
async fn concurrent_runs_on_different_paths_see_each_others_reads() {
    let (_project, server, engine) =
        set_up_shop([build_read_reply(build_order("1")), build_read_reply(json!({"orders": []}))])
            .await;
    let (first, second) = (start(&engine, SCENARIO).await, start(&engine, SCENARIO).await);

    tokio::join!(
        call(&first, "get_order", build_order_args("1")),
        call(&second, "list_orders", json!({"customer_name": "Ada"}))
    );

    assert!(list_prompts(&server)[1].contains("kettle"));
}

#[tokio::test]
async fn identical_requests_in_flight_share_one_model_call() {
    let (_project, server, engine) = set_up_shop([build_read_reply(build_order("1"))]).await;
    let get_order =
        async |_| call(&start(&engine, "").await, "get_order", build_order_args("1")).await.result;

    let results = futures_util::future::join_all((0..8).map(get_order)).await;

    assert_eq!((results, server.list_request_bodies().len()), (vec![build_order("1"); 8], 1));
}

#[tokio::test]
async fn fresh_replaces_a_recording_only_on_success() {
    let lamp = merge_fields(build_order("1"), json!({"item": "lamp"}));
    let (project, server, engine) = set_up_shop([
        build_read_reply(build_order("1")),
        json!({}),
        json!({}),
        json!({}),
        build_read_reply(lamp),
    ])
    .await;
    let get_item = async |engine: &Engine| {
        call(&start(engine, SCENARIO).await, "get_order", build_order_args("1")).await.result["item"].clone()
    };
    let open_fresh_engine = || {
        project.create_builder_with_model(&server).recordings(RecordingMode::Fresh).open().unwrap()
    };
    get_item(&engine).await;

    assert_eq!(
        (get_item(&open_fresh_engine()).await, get_item(&open_replay_engine(&project)).await),
        (json!(null), json!("kettle"))
    );
    assert_eq!(
        (get_item(&open_fresh_engine()).await, get_item(&open_replay_engine(&project)).await),
        (json!("lamp"), json!("lamp"))
    );
    assert!(!project.read("recordings/refund.jsonl").contains("kettle"));
}

#[tokio::test]
async fn of_two_engines_that_record_at_once_the_first_writer_wins() {
    let mut count = 0;
    let server = start_model(move |_| {
        count += 1;
        let receipt = json!({"refund_id": format!("R-{count}"), "order_id": "1", "amount": 1});
        Reply::json(build_write_reply(receipt)).with_delay(std::time::Duration::from_millis(200))
    })
    .await;
    let project = TestProject::shop();
    let refund_order = async |engine: Engine| {
        call(&start(&engine, SCENARIO).await, "refund_order", build_order_args("1")).await.result
    };
    let open_engine = || project.create_builder_with_model(&server).open().unwrap();

    let (first, second) = tokio::join!(refund_order(open_engine()), refund_order(open_engine()));

    assert_eq!((&first, &second), (&refund_order(open_replay_engine(&project)).await, &first));
}

#[tokio::test]
async fn a_run_without_a_clock_uses_the_recorded_clock() {
    let (project, _server, engine) = set_up_shop([build_read_reply(build_order("1"))]).await;
    call(&start(&engine, SCENARIO).await, "get_order", build_order_args("1")).await;
    project.write("mockwright.yaml", "");

    let run = start(&open_replay_engine(&project), SCENARIO).await;

    assert_eq!(collect_results(&run, &[("get_order", "1")]).await, [build_order("1")]);
    assert_eq!(run.trace().await.unwrap().clock, "2027-03-10T09:00:00Z");
}

#[tokio::test]
async fn ignored_arguments_and_a_compatible_schema_change_do_not_cause_a_miss() {
    let (project, _server, engine) =
        set_up_shop([build_write_reply(json!({"id": "m1"})), build_read_reply(json!(1))]).await;
    let build_tools_yaml = |schema: &str| {
        format!("tools: [{{name: send, ignore_arguments: [mail.body]{schema}}}, {{name: count}}]")
    };
    let send_mail = async |run: &Run, to, body| {
        call(run, "send", json!({"mail": {"to": to, "body": body}})).await.outcome
    };
    let run = start(&engine, &build_tools_yaml("")).await;
    send_mail(&run, "ada", "Hello").await;
    call(&run, "count", json!({})).await;

    let schema = ", response_schema: {properties: {id: {type: string}, size: {type: integer}}}";
    let (engine, tools) = (open_replay_engine(&project), build_tools_yaml(schema));
    let replay = start(&engine, &tools).await;

    assert_eq!(send_mail(&replay, "ada", "Good morning").await, Outcome::Mocked);
    assert_eq!(call(&replay, "count", json!({})).await.result, 1);
    assert_eq!(send_mail(&start(&engine, &tools).await, "bo", "Hello").await, Outcome::Unanswered);
}

#[tokio::test]
async fn an_answer_is_not_replayed_after_a_scripted_read_has_changed() {
    let (project, _server, engine) = set_up_shop([build_read_reply(json!(10))]).await;
    let get_total = async |engine: &Engine, price: u32| {
        let mocks = json!([{"tools": {"price": {"otherwise": {"json": price}}}}]);
        let tools = json!([{"name": "price", "effect": "read"}, {"name": "total"}]);
        let run = start(engine, &json!({"tools": tools, "mocks": mocks}).to_string()).await;
        call(&run, "price", json!({})).await;
        call(&run, "total", json!({})).await.result
    };
    get_total(&engine, 5).await;

    let replay = open_replay_engine(&project);
    assert_eq!(
        [get_total(&replay, 5).await, get_total(&replay, 6).await],
        [json!(10), json!(null)]
    );
}

#[tokio::test]
async fn a_recording_saved_with_crlf_and_a_bom_is_read_and_extended() {
    let (project, _server, engine) =
        set_up_shop([build_read_reply(build_order("1")), build_read_reply(build_order("2"))]).await;
    call(&start(&engine, SCENARIO).await, "get_order", build_order_args("1")).await;
    let saved = project.read("recordings/refund.jsonl").trim_end().replace('\n', "\r\n");
    project.write("recordings/refund.jsonl", format!("\u{feff}{saved}"));

    for engine in [engine, open_replay_engine(&project)] {
        let calls = [("get_order", "1"), ("get_order", "2")];
        assert_eq!(
            collect_results(&start(&engine, SCENARIO).await, &calls).await,
            [build_order("1"), build_order("2")]
        );
    }
}

#[tokio::test]
async fn a_recording_whose_keys_were_sorted_still_replays() {
    let (project, _server, engine) =
        set_up_shop([build_refund_reply("1"), build_read_reply(build_order("1"))]).await;
    let calls = [("refund_order", "1"), ("get_order", "1")];
    let recorded = collect_results(&start(&engine, SCENARIO).await, &calls).await;
    let sort_keys =
        |line: &str| format!("{}\n", mockwright::json::canonicalize(&line.parse().unwrap()));
    let sorted: String = project.read("recordings/refund.jsonl").lines().map(sort_keys).collect();
    project.write("recordings/refund.jsonl", sorted);

    assert_eq!(
        collect_results(&start(&open_replay_engine(&project), SCENARIO).await, &calls).await,
        recorded
    );
}
