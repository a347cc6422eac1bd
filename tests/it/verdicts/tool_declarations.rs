//! Every part of a model request that can declare a tool is subject to the policy.

use super::*;

fn build_request(item: Value) -> Value {
    json!({"input": [item, {"role": "user", "content": "Hi"}]})
}

async fn post_response(server: &ServerProcess, run_id: &str, request: Value) -> (u16, Value) {
    server.post(&format!("/runs/{run_id}/v1/responses"), request).await
}

#[tokio::test]
async fn a_tool_that_would_bypass_the_policy_is_refused_and_the_run_is_not_graded() {
    let (project, model) =
        (TestProject::shop(), ModelServer::with_replies([Reply::text("Hi")]).await);
    let server = start_server(&project, &model).await;
    let search = json!([{"type": "web_search"}]);
    let namespace =
        |name, tools: &Value| json!({"type": "namespace", "name": name, "tools": tools});
    let function = json!([{"type": "function", "name": "find"}]);
    let with_tools =
        |kind: &str, tools: Value| build_request(json!({"type": kind, "tools": tools}));
    for (request, expected_message) in [
        (with_tools("additional_tools", search.clone()), "web_search: live"),
        (with_tools("tool_search_output", search.clone()), "web_search: live"),
        (with_tools("configuration_update", json!({"add": search})), "web_search: live"),
        (with_tools("additional_tools", json!([namespace("web", &search)])), "web_search: live"),
        (with_tools("additional_tools", json!([{"type": "shell"}])), "shell: client"),
        (with_tools("additional_tools", json!({"type": "web_search"})), "must be a list"),
        (with_tools("message", search.clone()), "/input/0/tools"),
        (build_request(json!({"type": "plugin_bundle", "entries": search})), "unknown type"),
        (build_request(json!({"type": "item_reference", "id": "at_9"})), "`at_9` is not"),
        (json!({"previous_response_id": "resp_9"}), "`resp_9` is not"),
        (json!({"extra_body": {"google": {"tools": search}}}), "/extra_body/google/tools"),
        (
            json!({"tools": [namespace("a", &function), namespace("b", &function)]}),
            "two namespaces",
        ),
    ] {
        let run_id = server.start_run(json!({})).await;

        let (status, response) = post_response(&server, &run_id, request).await;

        assert!(status == 400 && response.to_string().contains(expected_message), "{response}");
        assert_eq!(end_run(&server, &run_id, json!({})).await["verdict"], "not_graded");
    }
    assert!(model.list_request_bodies().is_empty());
}

#[tokio::test]
async fn a_function_in_an_input_item_is_imported_and_follows_the_policy() {
    let calls = Reply::tool_calls([("find", json!({})), ("draw", json!({}))]);
    let model = ModelServer::with_replies([calls]).await;
    let project = TestProject::empty().with("policy.yaml", "tools: {draw: client}");
    let server = start_server(&project, &model).await;
    let run_id = server.start_run(json!({})).await;
    let schema = json!({"type": "object", "properties": {"tools": {"type": "array"}}});
    let find = json!({"type": "function", "name": "find", "parameters": schema});
    let draw = json!({"type": "function", "name": "draw"});
    let tools = json!([draw, {"type": "namespace", "name": "crm", "tools": [find]}]);
    let mut request = build_request(json!({"type": "additional_tools", "tools": tools}));
    request["tools"] = json!([draw]);

    let (_, response) = post_response(&server, &run_id, request).await;

    assert_eq!(response["output"][0]["name"], "draw", "{response}");
    let call = server.get(&format!("/api/runs/{run_id}")).await.1["calls"][0].take();
    assert_eq!((&call["outcome"], call.get("invented_tool")), (&json!("mocked"), None));
}

#[tokio::test]
async fn expectations_include_the_calls_of_allowed_non_function_tools() {
    let output = json!([
        {"type": "web_search_call", "id": "ws_1", "status": "completed"},
        {"type": "custom_tool_call", "id": "ct_1", "call_id": "a", "name": "patch", "input": "x"},
    ]);
    let model = ModelServer::with_replies([build_responses_reply(output.clone())]).await;
    let project =
        TestProject::empty().with("policy.yaml", "tools: {web_search: live, patch: client}");
    let server = start_server(&project, &model).await;
    let expect = json!([{"not_called": "web_search"}, {"called": "patch"}]);
    let run_id = server.start_run(json!({"expect": expect})).await;
    let tools = json!([{"type": "web_search"}, {"type": "custom", "name": "patch"}]);

    let request = build_request(json!({"type": "additional_tools", "tools": tools}));
    assert_eq!(post_response(&server, &run_id, request).await.1["output"], output);
    let reference = build_request(json!({"type": "item_reference", "id": "ws_1"}));
    assert_eq!(post_response(&server, &run_id, reference).await.0, 200);

    let result = end_run(&server, &run_id, json!({})).await;
    assert_eq!([0, 1].map(|index| &result["grades"][index]["verdict"]), ["failed", "passed"]);
}

#[tokio::test]
async fn an_expectation_with_a_misspelled_name_of_an_agents_tool_is_not_graded() {
    let (project, model) =
        (TestProject::empty(), ModelServer::with_replies([Reply::text("Hi")]).await);
    let server = start_server(&project, &model).await;
    let schema = json!({"type": "object", "properties": {"amount": {"type": "number"}}});
    let tools = json!([{"type": "function", "name": "pay", "parameters": schema}]);
    for (expectation, expected) in [
        (json!({"not_called": "pya"}), "not_graded input"),
        (json!({"not_called": "pay", "when": {"amuont": 1}}), "not_graded input"),
        (json!({"not_called": "pay", "when": {"amount": 1}}), "passed"),
    ] {
        let run_id = server.start_run(json!({"expect": [expectation]})).await;

        post_response(&server, &run_id, json!({"input": "Hi", "tools": tools})).await;

        assert_eq!(format_verdict(&end_run(&server, &run_id, json!({})).await), expected);
    }
}

#[tokio::test]
async fn an_agents_settings_cannot_enable_a_hosted_tool() {
    let model = ModelServer::with_replies([Reply::text("Hi")]).await;
    let scenario = "{agent: {settings: {web_search_options: {}}}, steps: [{user: Hi}]}";

    let trace = run_to_trace(&model, scenario).await;

    assert!(trace["reason"].as_str().unwrap().contains("web_search: live"), "{trace}");
    assert!(model.list_request_bodies().is_empty());
}
