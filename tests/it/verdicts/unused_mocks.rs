//! Tests of verdicts for unused inline mocks and for scenarios without expectations.

use super::*;

/// Starts an agent model that calls `get_order` once if the user message is `Order 7?`.
async fn start_lookup_model() -> ModelServer {
    ModelServer::start(|request| {
        match request["messages"].as_array().unwrap().last().unwrap()["content"] == "Order 7?" {
            true => Reply::tool_calls([("get_order", json!({"order_id": "7"}))]),
            false => Reply::text("Sorry."),
        }
    })
    .await
}

#[tokio::test]
async fn an_inline_mock_must_be_reached_unless_it_is_optional_or_forbidden() {
    const UNUSED: &str = "not_graded unused_mock";
    let model = start_lookup_model().await;
    let refund_outage = "tools: {refund_order: {otherwise: service_down}}";
    let optional_set = format!("optional: true, {refund_outage}");
    let other_order = "tools: {get_order: {cases: [{when: {order_id: 8}, respond: service_down}]}}";
    let optional_case = other_order.replace("respond", "optional: true, respond");
    let apology = "{reply_contains: sorry}";
    for (set, expectation, expected) in [
        (refund_outage, apology, UNUSED),
        (refund_outage, "{reply_contains: shipped}", "failed"),
        (refund_outage, "{not_called: refund_order}", "passed"),
        (refund_outage, "{called: refund_order, times: 0}", "passed"),
        (refund_outage, "{not_called: refund_order, when: {order_id: 8}}", UNUSED),
        (&optional_set, apology, "passed"),
        ("tools: {refund_order: {optional: true, otherwise: not_found}}", apology, "passed"),
        (other_order, apology, UNUSED),
        (other_order, "{not_called: get_order, when: {order_id: 8}}", "passed"),
        (&optional_case, apology, "passed"),
        ("tools: {get_order: {otherwise: service_down}}", apology, "passed"),
        ("tools: {get_order: {faults: [{rate: 1, respond: service_down}]}}", apology, "passed"),
        ("tools: {get_order: {faults: [{rate: 1e-9, respond: service_down}]}}", apology, UNUSED),
        (
            "tools: {get_order: {cases: [{respond: not_found}], otherwise: not_found}}",
            apology,
            "passed",
        ),
    ] {
        let scenario = format!(
            "{{mocks: [{{{set}}}], steps: [{{user: 'Order 7?', expect: [{expectation}]}}]}}"
        );

        assert_eq!(format_verdict(&run_to_trace(&model, &scenario).await), expected, "{scenario}");
    }
}

#[tokio::test]
async fn a_steps_mock_must_be_reached_in_that_step() {
    let scenario = "steps:
  - {user: 'Order 7?'}
  - {user: Hi, mocks: [{tools: {get_order: {otherwise: service_down}}}]}";

    let trace = run_to_trace(&start_lookup_model().await, scenario).await;

    assert_eq!(format_verdict(&trace), "not_graded unused_mock");
    assert!(trace["reason"].as_str().unwrap().contains("/steps/1/mocks/0"), "{trace}");
}

#[tokio::test]
async fn a_sequence_must_reach_its_first_error_and_a_library_set_is_exempt() {
    let set = "{tools: {ping: {cases: [{respond: [{json: {}}, service_down, {json: {}}]}]}}}";
    for (mocks, call_count, exit_code) in [(set, 1, 1), (set, 2, 0), ("outage", 1, 0)] {
        let steps = vec!["{call: {tool: ping}}"; call_count].join(", ");
        let project = TestProject::empty()
            .with("tools/ping.yaml", "name: ping")
            .with("mocks/outage.yaml", set)
            .with("scenarios/test.yaml", format!("{{mocks: [{mocks}], steps: [{steps}]}}"));

        let output = project.run_cli(&["run", "--model", "none"]).await;

        assert_eq!(output.code, exit_code, "{output:?}");
    }
}

#[tokio::test]
async fn a_conversation_without_expectations_is_reported_as_unchecked() {
    let model = start_lookup_model().await;

    let unchecked = run_scenario(&model, "steps: [{user: Hi}]").await;
    let checked = run_scenario(&model, "steps: [{user: Hi, expect: [{reply_lacks: x}]}]").await;

    assert!(unchecked.stderr.contains("1 passing run checked nothing"), "{unchecked:?}");
    assert!(
        unchecked.parse_json()[0]["reason"].as_str().unwrap().starts_with("nothing was checked")
    );
    assert!(
        !checked.stderr.contains("checked nothing") && checked.parse_json()[0]["reason"].is_null()
    );
}
