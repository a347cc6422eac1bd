//! Tests of `mockwright check`.

use mockwright::json;
use serde_json::{Value, json};

use crate::support::project::TestProject;

const INVALID_MOCK_SET: &str = "\
tools:
  get_ordr: {otherwise: not_found}
  get_order:
    cases:
      - {when: {orderid: A1}, respond: not_found}
      - {label: any, respond: {json: {order_id: '{{ arguments.order_id }}'}}}
      - {when: {order_id: A2}, respond: {error: 'No {{ arguments.id }}'}}
  refund_order:
    cases:
      - respond: {json: {refund_id: R1, order_id: A1, amount: '{{ variables.amount }}'}}
  list_orders:
    otherwise: {json: {orders: 3}}
";

async fn list_findings(project: &TestProject) -> Vec<String> {
    let report = project.run_cli(&["check", "--json"]).await.parse_json();
    let format_finding = |f: &Value| {
        format!("{}:{} {}", json::to_text(&f["file"]), f["line"], json::to_text(&f["code"]))
    };
    json::as_list(&report["findings"]).iter().map(format_finding).collect()
}

#[tokio::test]
async fn each_error_in_a_mock_set_is_reported_with_its_line_number() {
    let project = TestProject::shop().with("mocks/a.yaml", INVALID_MOCK_SET);
    let expected = [
        "mocks/a.yaml:2 unknown_tool",
        "mocks/a.yaml:5 unknown_argument",
        "mocks/a.yaml:6 invalid_response",
        "mocks/a.yaml:7 unknown_argument",
        "mocks/a.yaml:12 invalid_response",
        "mocks/a.yaml:7 hidden_case",
    ];
    assert_eq!(list_findings(&project).await, expected);
    let checked = project.run_cli(&["check"]).await;
    assert!(
        checked.code == 2 && checked.stderr.contains("did you mean `order_id`?"),
        "{checked:?}"
    );
}

#[tokio::test]
async fn one_invalid_file_does_not_hide_errors_in_other_files() {
    let project = TestProject::shop()
        .with("tools/login.yaml", "{name: login, hidden_outputs: [tokn], response_schema: {properties: {token: {}}}}")
        .with("policy.yaml", "tools:\n  refund_ordr: block\nsources:\n  shp: block")
        .with("scenarios/a.yaml", "strict: maybe")
        .with("scenarios/b.yaml", "mocks: [missing]")
        .with("scenarios/c.yaml", "mocks:\n  - tools: {get_order: {cases: [{when: {order_id.x: 1}, respond: not_found}]}}");
    let expected = [
        "policy.yaml:2 unknown_tool",
        "policy.yaml:4 unknown_source",
        "scenarios/a.yaml:1 invalid_scenario",
        "scenarios/b.yaml:1 invalid_scenario",
        "scenarios/c.yaml:2 unknown_argument",
        "tools/login.yaml:null unknown_output",
    ];
    assert_eq!(list_findings(&project).await, expected);
}

#[tokio::test]
async fn unused_external_systems_is_a_warning() {
    let project = TestProject::shop()
        .with("policy.yaml", "tools: {refund_order: block}")
        .with("scenarios/all.yaml", "generate: false\nexternal_systems: Order 1 is late.")
        .with("scenarios/fine.yaml", "external_systems: Order 1 is late, as get_order shows.")
        .with("scenarios/one.yaml", "external_systems: Nobody can use refund_order.");
    assert_eq!(
        list_findings(&project).await,
        ["scenarios/all.yaml:2 unused_text", "scenarios/one.yaml:1 unused_text"]
    );
    assert_eq!(project.run_cli(&["check"]).await.code, 0);
}

#[tokio::test]
async fn check_reports_each_tools_action_and_warns_of_live_writes() {
    let project = TestProject::shop()
        .with("policy.yaml", "tools: {get_store_hours: block}")
        .with("mocks/down.yaml", "tools: {list_orders: {otherwise: service_down}}")
        .with("scenarios/a.yaml", "mocks: [down]\nallow_live: [refund_order, list_orders]");
    let list_routes = async |flags: &[&str]| -> Value {
        let report = project.run_cli(&[&["check", "--json"], flags].concat()).await.parse_json();
        json::as_list(&report["scenarios"][0]["tools"])
            .iter()
            .map(|r| json!([r["action"], r["line"]]))
            .collect()
    };
    let expected = json!([
        ["generate", "default"],
        [null, "scenario_mocks"],
        ["live", "allow_live"],
        ["block", "policy"]
    ]);
    assert_eq!(list_routes(&[]).await, expected);
    assert_eq!(list_routes(&["--no-live"]).await[2][0], "generate");
    assert_eq!(
        list_findings(&project).await,
        ["scenarios/a.yaml:2 live_write", "scenarios/a.yaml:2 live_target"]
    );
    let text_output = project.run_cli(&["check"]).await;
    assert!(
        text_output.stdout.contains("LIVE")
            && text_output.stderr.contains("does not declare `effect: read`"),
        "{text_output:?}"
    );
}
