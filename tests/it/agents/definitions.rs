//! Tests of agent files, agent versions and the prompt sent to the model.

use serde_json::json;

use super::{create_shop_project, open_engine, send_user_message, start_tool_calling_model};
use crate::support::project::{SHOP_TOOLS, call, parse_scenario, start};

const VERSIONED_AGENT: &str = "
prompt: Base for {{ name }} on {{ today }}.
variables: {name: nobody}
settings: {temperature: 0, top_p: 1}
default_version: published
versions:
  published: {}
  draft:
    prompt: Draft for {{ variables.name }} at {{ now }} in {{ time_zone }}.
    settings: {temperature: 1}
    tools: [get_order, get_current_time]
";

#[tokio::test]
async fn a_version_overrides_base_fields_and_the_prompt_renders_variables_and_the_clock() {
    let (project, model) = (
        create_shop_project().with("agents/support.yaml", VERSIONED_AGENT),
        start_tool_calling_model().await,
    );
    let engine = open_engine(&project, &model);

    send_user_message(&start(&engine, "").await, "hello").await;
    let draft = "{agent: support@draft, variables: {name: '{{ Ada }}'}, time_zone: Europe/Berlin}";
    send_user_message(&start(&engine, draft).await, "hello").await;

    let [published, draft] = &model.list_request_bodies()[..] else { panic!() };
    assert_eq!(published["messages"][0]["content"], "Base for nobody on 2027-03-10.");
    let prompt = "Draft for {{ Ada }} at 2027-03-10T10:00:00+01:00 in Europe/Berlin.";
    assert_eq!(draft["messages"][0]["content"], prompt);
    assert_eq!(
        json!([published["temperature"], draft["temperature"], draft["top_p"]]),
        json!([0, 1, 1])
    );
    assert_eq!(
        [published, draft].map(|request| request["tools"].as_array().unwrap().len()),
        [4, 2]
    );
}

#[tokio::test]
async fn the_agent_receives_the_time_but_never_external_systems_or_a_hidden_output() {
    let tools_with_hidden_output = SHOP_TOOLS
        .replace("- name: refund_order", "- name: refund_order\n  hidden_outputs: [refund_id]");
    let (project, model) = (
        create_shop_project().with("tools/shop.yaml", tools_with_hidden_output),
        start_tool_calling_model().await,
    );
    let scenario = "
        external_systems: SECRET text.
        agent: {prompt: 'You know {{ variables }}.'}
        mocks: [{tools: {refund_order: {otherwise: {json: {refund_id: SECRET, order_id: '7', amount: 1}}}}}]";
    let run = start(&open_engine(&project, &model), scenario).await;

    send_user_message(&run, "refund_order 7").await;
    send_user_message(&run, "thanks").await;

    let sent = json!(model.list_request_bodies()).to_string();
    assert_eq!(run.trace().await.unwrap().variables["refund_id"], "SECRET");
    assert!(!sent.contains("SECRET"), "{sent}");
    assert!(sent.contains("It is now Wednesday, 2027-03-10T09:00:00Z (UTC)."), "{sent}");
}

#[tokio::test]
async fn initial_messages_are_sent_to_the_model_and_later_calls_match_their_results() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let order = json!({
        "order_id": "7", "customer_name": "Ada", "item": "Lamp", "total": 12.5, "currency": "EUR",
        "status": "placed", "delivered_on": null,
    });
    let function = json!({"name": "get_order", "arguments": r#"{"order_id":"7"}"#});
    let messages = json!([
        {"role": "user", "content": "Where is 7?"},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "a", "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": "a", "content": order.to_string()},
    ]);
    let run =
        start(&open_engine(&project, &model), &json!({"messages": messages}).to_string()).await;

    send_user_message(&run, "hello").await;

    assert_eq!(
        json!(model.list_request_bodies()[0]["messages"].as_array().unwrap()[1..4]),
        messages
    );
    assert_eq!(call(&run, "get_order", json!({"order_id": "7"})).await.result, order);
}

#[test]
fn an_initial_message_can_have_content_parts() {
    let parts = parse_scenario(
        "messages: [{role: user, content: [{type: text, text: One.}, {text: Two.}]}]",
    );

    assert_eq!(parts.messages[0].as_text(), "One.\nTwo.");
}

#[tokio::test]
async fn an_invalid_agent_configuration_is_rejected_before_the_run_starts() {
    let project = create_shop_project().with("agents/sales.yaml", "versions: {draft: {}}");
    let engine = project.open_engine();
    for (yaml, expected) in [
        ("agent: suport", "`support`"),
        ("agent: sales@drafts", "`draft`"),
        ("steps: [{user: Hello.}]", "one of sales, support"),
        ("{agent: sales, steps: [{user: ' '}]}", "/steps/0/user"),
        ("agent: {model: local/some/folder}", "/agent/model"),
        ("agent: {prompt: '{{ open'}", "/agent/prompt"),
        ("agent: {tools: [get_ordr]}", "`get_order`"),
        ("stop_on: 'refund_[a'", "/stop_on"),
        ("agent: {max_turns: 0}", "from 1 to 1000"),
        ("agent: {settings: {tools: []}}", "/agent/settings/tools"),
        ("messages: [{role: tool, tool_call_id: a, content: ok}]", "/messages/0"),
    ] {
        let error = engine.start(parse_scenario(yaml)).await.err().unwrap().to_string();
        assert!(error.contains(expected), "{yaml}: {error}");
    }
}

#[tokio::test]
async fn a_validation_error_in_an_agent_file_reports_its_line_number() {
    let project =
        create_shop_project().with("agents/support.yaml", "prompt: Help.\ndefault_version: live\n");

    let checked = project.run_cli(&["check"]).await;

    assert_eq!(checked.code, 2);
    assert!(checked.stderr.contains("support.yaml:2"), "{checked:?}");
}

#[tokio::test]
async fn a_null_variable_is_required_and_the_error_names_it() {
    let agent = "prompt: Help {{ customer }}.\nvariables:\n  customer:\n";
    let (project, model) = (
        create_shop_project().with("agents/support.yaml", agent),
        start_tool_calling_model().await,
    );

    let error = mockwright::agent::validate_agent(&start(&open_engine(&project, &model), "").await)
        .await
        .unwrap_err();

    assert!(error.to_string().contains("set `customer`"), "{error}");
}
