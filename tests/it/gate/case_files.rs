//! Runs the cases in `tests/gate/` against an HTTP and an MCP server, which must receive exactly
//! the calls whose outcome is `live`.

use std::{collections::BTreeSet, path::Path};

use mockwright::{engine::GateStage, file::Document, json, project::Scenario};
use serde_json::{Value, json};

use super::servers::LiveToolServer;
use crate::support::project::{SHOP_TOOLS, TestProject, call};

fn load_cases(name: &str) -> Vec<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/gate").join(name);
    Document::read(&path).and_then(|file| file.parse()).unwrap_or_else(|error| panic!("{error}"))
}

/// Merges `overlay` into `base` recursively. Arrays are merged by index.
fn merge_json(base: &Value, overlay: &Value) -> Value {
    match (base, overlay) {
        (_, Value::Null) => base.clone(),
        (Value::Object(a), Value::Object(b)) => a
            .keys()
            .chain(b.keys())
            .map(|key| (key, merge_json(&base[key], &overlay[key])))
            .collect(),
        (Value::Array(a), Value::Array(b)) => {
            (0..a.len().max(b.len())).map(|i| merge_json(&base[i], &overlay[i])).collect()
        }
        _ => overlay.clone(),
    }
}

/// Returns whether `actual` has every field of `expected`. Null matches an absent field.
fn matches_expected(actual: &Value, expected: &Value) -> bool {
    match expected {
        Value::Object(fields) => {
            fields.iter().all(|(key, expected)| matches_expected(&actual[key], expected))
        }
        Value::Array(items) => {
            actual.as_array().is_some_and(|actual| actual.len() == items.len())
                && items
                    .iter()
                    .enumerate()
                    .all(|(i, expected)| matches_expected(&actual[i], expected))
        }
        _ => json::is_equal(actual, expected),
    }
}

/// Creates the shop project with the case's `tool` merged into `refund_order`, plus a `note` tool
/// that accepts any arguments.
fn create_case_project(case: &Value, server: &LiveToolServer) -> TestProject {
    let shop: Value = Document::new("", SHOP_TOOLS).parse().unwrap();
    let tools = merge_json(&shop, &json!([null, null, case["tool"], null, {"name": "note"}]));
    let project = TestProject::empty()
        .with("mockwright.yaml", server.format_config())
        .with("tools/shop.json", tools.to_string())
        .with("policy.yaml", case["policy"].to_string());
    for (name, set) in json::iter_entries(&case["library"]) {
        project.write(&format!("mocks/{name}.yaml"), set.to_string());
    }
    project
}

/// Makes the calls of `case`, checks each against its `want`, and returns the trace's calls.
async fn run_test_case(case: &Value, server: &LiveToolServer) -> Value {
    let (name, project) = (&case["name"], create_case_project(case, server));
    let scenario: Option<Scenario> =
        Document::new("", case["scenario"].to_string()).parse().unwrap();
    let run = project.open_engine().start(scenario.unwrap_or_default()).await.unwrap();
    for step in json::as_list(&case["calls"]) {
        if let Some(index) = step["step"].as_u64() {
            run.begin_step(index as usize).await.unwrap();
        }
        let arguments = merge_json(&json!({}), &step["arguments"]);
        let answer = call(&run, step["tool"].as_str().unwrap(), arguments).await;
        let is_live = answer.outcome == mockwright::Outcome::Live;
        assert_eq!(server.take_requests().len(), usize::from(is_live), "{name}: {answer:?}");
    }
    let calls = json::to_value(&run.trace().await.unwrap().calls);
    for (index, step) in json::as_list(&case["calls"]).iter().enumerate() {
        assert!(
            matches_expected(&calls[index], &step["want"]),
            "{name}: {step}\nactual: {:#}",
            calls[index]
        );
    }
    calls
}

async fn run_case_file(name: &str) {
    for server in [LiveToolServer::start_http().await, LiveToolServer::start_mcp().await] {
        for case in load_cases(name) {
            run_test_case(&case, &server).await;
        }
    }
}

/// Builds a case that merges both setups and calls `refund_order` once. The expected result is
/// that of `higher_priority`.
fn combine_setups(higher_priority: &Value, lower_priority: &Value) -> Value {
    let mut case = merge_json(
        &merge_json(&json!({"scenario": {"steps": [{}]}}), lower_priority),
        higher_priority,
    );
    let arguments = merge_json(&json!({"order_id": "A1"}), &higher_priority["arguments"]);
    case["name"] = format!("{} over {}", higher_priority["name"], lower_priority["name"]).into();
    case["calls"] = json!([{"step": 0, "tool": "refund_order", "arguments": arguments, "want": higher_priority["want"]}]);
    case
}

async fn assert_stage_precedence(server: LiveToolServer) {
    let (setups, mut pairs) = (load_cases("lines.yaml"), BTreeSet::new());
    let parse_stage =
        |setup: &Value| serde_json::from_value::<GateStage>(setup["want"]["line"].clone()).unwrap();
    for higher_priority in &setups {
        let calls = run_test_case(&combine_setups(higher_priority, &Value::Null), &server).await;
        assert_eq!(
            json::as_list(&calls[0]["passed"]).len(),
            parse_stage(higher_priority) as usize,
            "{calls:#}"
        );
        for lower_priority in setups
            .iter()
            .filter(|lower_priority| parse_stage(lower_priority) > parse_stage(higher_priority))
        {
            if !json::as_list(&lower_priority["not_below"])
                .contains(&higher_priority["want"]["line"])
            {
                run_test_case(&combine_setups(higher_priority, lower_priority), &server).await;
                pairs.insert((parse_stage(higher_priority), parse_stage(lower_priority)));
            }
        }
    }
    assert_eq!(pairs.len(), 7 * 6 / 2);
}

#[tokio::test]
async fn each_gate_stage_takes_precedence_over_later_stages_with_an_http_server() {
    assert_stage_precedence(LiveToolServer::start_http().await).await;
}

#[tokio::test]
async fn each_gate_stage_takes_precedence_over_later_stages_with_an_mcp_server() {
    assert_stage_precedence(LiveToolServer::start_mcp().await).await;
}

#[tokio::test]
async fn mock_sets_answer_as_scripted() {
    run_case_file("mock-sets.yaml").await;
}

#[tokio::test]
async fn no_mock_bypasses_the_gate_rules() {
    run_case_file("rules.yaml").await;
}

#[tokio::test]
async fn case_conditions_match_the_expected_calls() {
    let server = LiveToolServer::start_http().await;
    for entry in load_cases("conditions.yaml") {
        let case = merge_json(&entry["case"], &json!({"respond": {"text": "met"}}));
        let set = json!({"tools": {"note": {"cases": [case], "otherwise": {"text": "missed"}}}});
        let calls = [("meets", "met"), ("misses", "missed")].into_iter().flat_map(|(key, result)| {
            let call = move |arguments| json!({"tool": "note", "arguments": arguments, "want": {"result": result}});
            json::as_list(&entry[key]).iter().map(call)
        });
        let calls: Value = calls.collect();
        run_test_case(
            &json!({"name": entry["case"], "scenario": {"mocks": [set]}, "calls": calls}),
            &server,
        )
        .await;
    }
}
