//! Tests of run-wide invariants: response counters, seeds, the snapshot and live value storage.

use futures_util::future::join_all;
use mockwright::{Outcome, engine::StartOptions, json};
use serde_json::{Value, json};

use super::servers::LiveToolServer;
use crate::support::{
    model_server::{ModelServer, Reply},
    project::{TestProject, call, parse_scenario, start},
};

fn create_note_project() -> TestProject {
    TestProject::shop().with("tools/note.yaml", "name: note")
}

#[tokio::test(flavor = "multi_thread")]
async fn parallel_calls_each_get_their_own_response_of_a_list_in_each_run() {
    let responses: Value = (0..40).map(|n| json!({"json": n})).collect();
    let text =
        json!({"mocks": [{"tools": {"note": {"cases": [{"respond": responses}]}}}]}).to_string();
    let project = create_note_project();
    let engine = project.open_engine();
    for _ in 0..2 {
        let run = start(&engine, &text).await;
        let calls = (0..40).map(|_| run.clone()).map(|run| {
            tokio::spawn(
                async move { call(&run, "note", json!({})).await.result.as_u64().unwrap() },
            )
        });
        let mut actual: Vec<_> = join_all(calls).await.into_iter().map(Result::unwrap).collect();
        actual.sort_unstable();
        assert_eq!(actual, (0..40).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn faults_occur_at_their_rate_and_are_deterministic_per_seed() {
    let project = create_note_project();
    let engine = project.open_engine();
    let list_failed_calls = async |seed: u64| {
        let mocks = "{faults: [{rate: 0.25, respond: service_down}], otherwise: {text: fine}}";
        let run =
            start(&engine, &format!("{{seed: {seed}, mocks: [{{tools: {{note: {mocks}}}}}]}}"))
                .await;
        let answers = join_all((0..400).map(|_| call(&run, "note", json!({})))).await;
        answers
            .iter()
            .filter(|answer| answer.is_error)
            .map(|answer| answer.call)
            .collect::<Vec<_>>()
    };
    let first = list_failed_calls(1).await;
    assert!((70..130).contains(&first.len()), "{}", first.len());
    assert_eq!(first, list_failed_calls(1).await);
    assert_ne!(first, list_failed_calls(2).await);
}

#[tokio::test]
async fn editing_or_deleting_a_set_or_the_policy_affects_no_queued_or_active_run() {
    let server = LiveToolServer::start_http().await;
    let project = create_note_project()
        .with("mockwright.yaml", server.format_config())
        .with("mocks/edited.yaml", "tools: {note: {otherwise: {text: before}}}")
        .with("mocks/deleted.yaml", "tools: {get_order: {otherwise: not_found}}")
        .with("policy.yaml", "tools: {refund_order: block}");
    let (engine, text) = (project.open_engine(), "mocks: [edited, deleted]");
    let (running, queued) = (start(&engine, text).await.id().to_owned(), engine.snapshot());
    project.write("mocks/edited.yaml", "tools: {note: {otherwise: {text: afterwards}}}");
    project.write("policy.yaml", "tools: {refund_order: live}");
    std::fs::remove_file(project.resolve_path("mocks/deleted.yaml")).unwrap();
    engine.reload_project().unwrap();
    let options = StartOptions { snapshot: Some(queued), ..StartOptions::default() };
    let queued =
        engine.start_run_with_options(parse_scenario(text), options).await.unwrap().id().to_owned();

    let assert_original_snapshot = async |engine: &mockwright::Engine, id: &str| {
        let (run, order) = (engine.open_run(id).await.unwrap(), json!({"order_id": "A1"}));
        assert_eq!(call(&run, "note", json!({})).await.result, "before");
        assert_eq!(call(&run, "get_order", order.clone()).await.status, 404);
        assert_eq!(call(&run, "refund_order", order).await.outcome, Outcome::Blocked);
        let snapshot_json = json::to_value(&run.trace().await.unwrap().snapshot);
        assert_eq!(snapshot_json["policy"]["tools"]["refund_order"], "block");
        assert_eq!(
            snapshot_json["mock_sets"]["edited"]["tools"]["note"]["otherwise"]["text"],
            "before"
        );
        assert!(snapshot_json["mock_sets"]["deleted"].is_object());
    };
    assert_original_snapshot(&engine, &running).await;
    assert_original_snapshot(&engine, &queued).await;
    assert_eq!(
        call(&start(&engine, "mocks: [edited]").await, "note", json!({})).await.result,
        "afterwards"
    );
    drop(engine);
    assert_original_snapshot(&project.open_engine(), &running).await;
    assert!(server.take_requests().is_empty());
}

#[tokio::test]
async fn live_values_are_written_only_to_git_ignored_files() {
    let reply = Reply::json(json!({"status": 200, "result": {"seen": "yes"}}));
    let model = ModelServer::with_replies([reply]).await;
    for server in [LiveToolServer::start_http().await, LiveToolServer::start_mcp().await] {
        let project = create_note_project().with("mockwright.yaml", server.format_config());
        let engine = project.create_builder_with_model(&model).open().unwrap();
        let run = start(
            &engine,
            "{name: mixed, external_systems: All is well., allow_live: [list_orders]}",
        )
        .await;
        assert_eq!(call(&run, "note", json!({"about": "before"})).await.outcome, Outcome::Mocked);
        let listed = call(&run, "list_orders", json!({"customer_name": "Kim"})).await;
        let answer = call(&run, "note", json!({"about": listed.result})).await;
        assert_eq!(answer.outcome, Outcome::Mocked, "{answer:?}");
        run.end_run(mockwright::Verdict::Passed, None).await.unwrap();

        let contains_live_value = |path: &std::path::PathBuf| {
            String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains("REAL-")
        };
        let (private, committable): (Vec<_>, Vec<_>) = project
            .list_files("")
            .into_iter()
            .partition(|path| path.starts_with(project.resolve_path(".mockwright")));
        assert!(
            project.resolve_path("recordings/mixed.jsonl").exists()
                && private.iter().any(contains_live_value)
        );
        assert_eq!(committable.into_iter().find(contains_live_value), None);
        assert_eq!(project.read(".mockwright/.gitignore"), "*\n");
    }
}

#[tokio::test]
async fn a_live_tool_warns_once_and_no_live_disables_it() {
    let server = LiveToolServer::start_http().await;
    let step = "{call: {tool: refund_order, arguments: {order_id: A1}}}";
    let project = TestProject::shop()
        .with("mockwright.yaml", server.format_config())
        .with("scenarios/a.yaml", format!("allow_live: [refund_order]\nsteps: [{step}, {step}]"));
    let no_live_output = project.run_cli(&["run", "--model", "none", "--no-live"]).await;
    assert!(
        no_live_output.code == 0 && !no_live_output.stderr.contains("runs live"),
        "{no_live_output:?}"
    );
    assert!(server.take_requests().is_empty());
    let live = project.run_cli(&["run", "--model", "none"]).await;
    assert_eq!(
        live.stderr.matches("refund_order runs live and may change real data: its").count(),
        1,
        "{live:?}"
    );
    assert_eq!(server.take_requests().len(), 2);
}
