//! Tests of `mockwright mocks` and `mockwright policy`.

use mockwright::{Outcome, json};
use serde_json::{Value, json};

use super::servers::LiveToolServer;
use crate::support::{
    model_server::{ModelServer, Reply},
    project::{CommandOutput, SHOP_TOOLS, TestProject, call, start},
};

const OUTAGE_MOCK_SET: &str = "# For bad days.\ntags: [errors]\ntools:\n  get_order:  # the main one\n    cases:\n      # All else.\n      - respond: service_down\n";
const ORDER_ARGUMENTS: &str = r#"{"order_id": "A1"}"#;

async fn run_successfully(project: &TestProject, arguments: &[&str]) -> CommandOutput {
    let output = project.run_cli(arguments).await;
    assert_eq!(output.code, 0, "{output:?}");
    output
}

async fn assert_refused(project: &TestProject, arguments: &[&str], expected_message: &str) {
    let output = project.run_cli(arguments).await;
    assert!(output.code != 0 && output.stderr.contains(expected_message), "{output:?}");
}

async fn call_with_mock_set(
    project: &TestProject,
    set: &str,
    tool: &str,
    arguments: Value,
) -> mockwright::Answer {
    let answer =
        call(&start(&project.open_engine(), &format!("mocks: [{set}]")).await, tool, arguments)
            .await;
    assert_eq!(
        (answer.outcome, answer.source),
        (Outcome::Mocked, mockwright::Source::MockSet),
        "{answer:?}"
    );
    answer
}

#[tokio::test]
async fn a_saved_call_is_inserted_before_the_catch_all_and_returns_the_same_result() {
    let project = TestProject::shop().with("mocks/outage.yaml", OUTAGE_MOCK_SET);
    let arguments = json!({"order_id": "{{ 7 * 7 }}"});
    let first = run_successfully(
        &project,
        &["call", "get_order", &arguments.to_string(), "--model", "none"],
    )
    .await
    .parse_json();
    assert_eq!(first["order_id"], arguments["order_id"]);
    let save = ["mocks", "save", "latest", "1", "--set", "outage", "--label", "odd id"];
    run_successfully(&project, &save).await;
    assert_refused(&project, &save, "same conditions").await;
    assert_eq!(call_with_mock_set(&project, "outage", "get_order", arguments).await.result, first);
    assert_eq!(
        call_with_mock_set(&project, "outage", "get_order", json!({"order_id": "B"})).await.status,
        503
    );
    let text = project.read("mocks/outage.yaml");
    assert!(
        text.starts_with("# For bad days.")
            && text.ends_with("# All else.\n      - respond: service_down\n"),
        "{text}"
    );
}

#[tokio::test]
async fn a_call_after_a_live_answer_is_saved_only_on_request() {
    let server = LiveToolServer::start_http().await;
    let project = TestProject::shop().with("mockwright.yaml", server.format_config());
    let run = start(&project.open_engine(), "allow_live: [list_orders]").await;
    call(&run, "list_orders", json!({"customer_name": "Kim"})).await;
    call(&run, "get_order", json!({"order_id": "REAL-8790"})).await;
    for number in ["1", "2"] {
        assert_refused(&project, &["mocks", "save", "latest", number, "--set", "a"], "--keep-live")
            .await;
    }
    assert!(project.list_files("mocks").is_empty());
    run_successfully(&project, &["mocks", "save", "latest", "1", "--set", "a", "--keep-live"])
        .await;
    assert!(project.read("mocks/a.yaml").contains("REAL-kettle"));
}

#[tokio::test]
async fn a_live_response_is_copied_only_from_a_read_only_tool() {
    let server = LiveToolServer::start_http().await;
    let tools = SHOP_TOOLS.replacen(
        "  description:",
        "  effect: read\n  hidden_outputs: [customer_name]\n  description:",
        1,
    );
    let project = TestProject::shop()
        .with("mockwright.yaml", server.format_config())
        .with("tools/shop.yaml", tools);
    assert_refused(
        &project,
        &["mocks", "copy", "refund_order", ORDER_ARGUMENTS, "--set", "a"],
        "may write",
    )
    .await;
    assert!(server.take_requests().is_empty());
    run_successfully(&project, &["mocks", "copy", "get_order", ORDER_ARGUMENTS, "--set", "a"])
        .await;
    assert_eq!(
        call_with_mock_set(&project, "a", "get_order", json!({"order_id": "A1"})).await.result["item"],
        "REAL-kettle"
    );
    assert!(
        server.take_requests().len() == 1 && !project.read("mocks/a.yaml").contains("REAL-Kim")
    );
}

#[tokio::test]
async fn a_skeleton_and_a_suggestion_match_the_schema_and_make_no_live_call() {
    let refund = json!({"refund_id": "R9", "order_id": "A1", "amount": 12});
    let reply = json!({"status": 200, "result": refund});
    let model = ModelServer::with_replies([Reply::json(reply)]).await;
    let project = TestProject::shop().with("policy.yaml", "sources: {shop: live}");
    run_successfully(&project, &["mocks", "skeleton", "list_orders", "--set", "a"]).await;
    assert!(
        call_with_mock_set(&project, "a", "list_orders", json!({"customer_name": "K"}))
            .await
            .result["orders"][0]
            .is_object()
    );
    let suggest = [
        "mocks",
        "suggest",
        "refund_order",
        ORDER_ARGUMENTS,
        "--wish",
        "Only 12 euros come back.",
        "--set",
        "a",
    ];
    let output =
        CommandOutput::from_command(project.build_command_with_model(&model, &suggest)).await;
    assert_eq!(output.code, 0, "{output:?}");
    assert!(model.list_request_bodies().last().unwrap().to_string().contains("Only 12 euros"));
    assert_eq!(
        call_with_mock_set(&project, "a", "refund_order", json!({"order_id": "A1"})).await.result,
        refund
    );
}

#[tokio::test]
async fn sets_are_duplicated_made_private_and_moved_back() {
    let project = TestProject::shop()
        .with("mocks/outage.yaml", OUTAGE_MOCK_SET)
        .with("scenarios/a.yaml", "# Mine.\nmocks: [outage]\n")
        .with("scenarios/b.yaml", "steps:\n  - {}\n  - mocks:\n      - outage\n");
    let list_usages = async |set| -> Value {
        let usages =
            run_successfully(&project, &["mocks", "used-in", set, "--json"]).await.parse_json();
        json::as_list(&usages)
            .iter()
            .map(|usage| json!([usage["scenario"], usage["step"]]))
            .collect()
    };
    assert_eq!(list_usages("outage").await, json!([["a", null], ["b", 2]]));
    run_successfully(&project, &["mocks", "duplicate", "outage", "second"]).await;
    assert_eq!(project.read("mocks/second.yaml"), OUTAGE_MOCK_SET);
    run_successfully(&project, &["mocks", "make-private", "outage", "a"]).await;
    assert_eq!(list_usages("outage").await, json!([["b", 2]]));
    let listed = run_successfully(&project, &["mocks", "list", "--tag", "errors", "--json"])
        .await
        .parse_json();
    assert_eq!(
        (&listed[2]["name"], &listed[2]["scenario"], &listed[2]["cases"]),
        (&json!("outage"), &json!("a"), &json!(1))
    );
    assert_refused(&project, &["mocks", "move-to-library", "outage", "a"], "already exists").await;
    run_successfully(&project, &["mocks", "move-to-library", "outage", "a", "--name", "own"]).await;
    assert_eq!(project.read("scenarios/a.yaml"), "# Mine.\nmocks: [own]\n");
    assert_refused(&project, &["mocks", "delete", "own"], "uses the set").await;
    run_successfully(&project, &["mocks", "delete", "second"]).await;
    run_successfully(&project, &["check"]).await;
}

#[tokio::test]
async fn cases_and_settings_follow_a_renamed_tool() {
    let inline = "mocks:\n  - tools: {get_order: {otherwise: not_found}}\n";
    let policy = "tools:\n  get_order: block  # too slow\n  old: live\nempty_on_server_error: [get_order, old]\n";
    let project = TestProject::shop()
        .with("tools/shop.yaml", SHOP_TOOLS.replace("get_order", "find_order"))
        .with("mocks/outage.yaml", OUTAGE_MOCK_SET)
        .with("scenarios/a.yaml", inline)
        .with("policy.yaml", policy);
    assert_refused(
        &project,
        &["mocks", "rebind", "get_order", "find_ordr"],
        "did you mean `find_order`",
    )
    .await;
    run_successfully(&project, &["mocks", "rebind", "get_order", "find_order"]).await;
    assert_eq!(
        project.read("mocks/outage.yaml"),
        OUTAGE_MOCK_SET.replace("get_order", "find_order")
    );
    assert_eq!(project.read("scenarios/a.yaml"), inline.replace("get_order", "find_order"));
    assert_eq!(
        run_successfully(&project, &["policy", "--json"]).await.parse_json()["gone"],
        json!([{"tool": "get_order"}, {"tool": "old"}])
    );
    run_successfully(&project, &["policy", "move", "get_order", "find_order"]).await;
    run_successfully(&project, &["policy", "prune"]).await;
    assert_eq!(
        project.read("policy.yaml"),
        "tools:\n  find_order: block  # too slow\nempty_on_server_error: [find_order]\n"
    );
}

#[tokio::test]
async fn every_policy_change_that_enables_a_live_tool_warns() {
    let project = TestProject::shop();
    let count_live_warnings = async |arguments: &[&str]| {
        run_successfully(&project, arguments).await.stderr.matches("runs live").count()
    };
    assert_eq!(count_live_warnings(&["policy", "set", "refund_order", "block"]).await, 0);
    assert_eq!(count_live_warnings(&["policy", "set", "--source", "shop", "live"]).await, 3);
    assert_eq!(count_live_warnings(&["policy", "unset", "refund_order"]).await, 1);
    assert_refused(&project, &["policy", "set", "refund_ordr", "block"], "did you mean").await;
    let shown = run_successfully(&project, &["policy", "show", "--json"]).await.parse_json();
    assert_eq!(shown["tools"][2]["set_by"], json!({"source": "shop"}));
}

#[tokio::test]
async fn a_set_that_a_table_uses_is_not_deleted() {
    let table = "rows: [{a: 1}]\ncolumns: [{name: c, agent: a, scenario: {mocks: [outage]}}]";
    let project =
        TestProject::shop().with("mocks/outage.yaml", OUTAGE_MOCK_SET).with("tables/t.yaml", table);
    assert_refused(&project, &["mocks", "delete", "outage"], "`t` uses the set").await;
}
