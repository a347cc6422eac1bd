//! Tests of verdicts for runs driven by an API or MCP client.

use rmcp::{ServiceExt, model::CallToolRequestParams, transport::TokioChildProcess};

use super::*;

async fn call_tool(server: &ServerProcess, run_id: &str, tool: &str) -> (u16, Value) {
    let call = json!({"tool": tool, "arguments": {"order_id": "7"}});
    server.post(&format!("/api/runs/{run_id}/calls"), call).await
}

fn build_two_step_scenario() -> Value {
    let outage = json!({"tools": {"get_order": {"otherwise": "service_down"}}});
    json!({"steps": [
        {"user": "Where is it?", "mocks": [outage], "expect": [{"reply_contains": "sorry"}]},
        {"call": {"tool": "get_order", "arguments": {"order_id": "8"}}, "user": "And now?",
         "expect": [{"reply_lacks": "sorry"}, {"check": "calls[0].status == 200"}]},
    ]})
}

#[tokio::test]
async fn ending_a_run_grades_it_once_and_survives_a_restart() {
    let project = TestProject::shop();
    let mut server = project.start_server().await;
    let expect = json!([{"not_called": "refund_order"}, {"reply_contains": "refunded"}]);
    let run_id = server.start_run(json!({"expect": expect})).await;
    call_tool(&server, &run_id, "refund_order").await;

    let end = || end_run(&server, &run_id, json!({"reply": "Refunded."}));
    let (result, concurrent_result) = tokio::join!(end(), end());

    let grades = [0, 1].map(|index| result["grades"][index]["verdict"].as_str().unwrap());
    assert_eq!((format_verdict(&result), grades), ("failed".into(), ["failed", "passed"]));
    assert_eq!(concurrent_result, result);
    assert_eq!(call_tool(&server, &run_id, "get_order").await.0, 409);
    assert_eq!(server.get(&format!("/api/runs/{run_id}")).await.1["verdict"], "failed");
    server.child.kill().await.unwrap();
    assert_eq!(
        end_run(&project.start_server().await, &run_id, json!({"reply": "Other"})).await,
        result
    );
}

#[tokio::test]
async fn each_step_has_its_own_mocks_and_reply() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    let run_id = server.start_run(build_two_step_scenario()).await;
    let advance = async |number: usize| {
        server.post(&format!("/api/runs/{run_id}/steps/{number}"), json!({"reply": "Sorry."})).await
    };

    assert_eq!(advance(1).await.1["user"], "Where is it?");
    assert_eq!(call_tool(&server, &run_id, "get_order").await.1["status"], 503);
    let second_step = advance(2).await;

    assert_eq!(second_step.1["answer"]["result"]["order_id"], "8");
    assert_eq!(advance(2).await, second_step);
    assert_eq!((advance(1).await.0, advance(3).await.0, advance(0).await.0), (409, 404, 404));
    let result = end_run(&server, &run_id, json!({"reply": "Shipped."})).await;
    assert_eq!(format_verdict(&result), "passed", "{result}");
}

#[tokio::test]
async fn a_skipped_step_is_not_graded_and_an_earlier_failure_stands() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    for (reply, expected) in [("Sorry.", "not_graded skipped_step"), ("Shipped.", "failed")] {
        let run_id = server.start_run(build_two_step_scenario()).await;

        let result = end_run(&server, &run_id, json!({"reply": reply})).await;

        assert_eq!(format_verdict(&result), expected);
    }
}

#[tokio::test]
async fn a_steps_message_is_sent_once_and_an_open_turn_cannot_be_ended() {
    let model = ModelServer::with_replies([Reply::text("Sorry."), Reply::hang()]).await;
    let project = TestProject::shop();
    let server = start_server(&project, &model).await;
    let run_path = format!("/api/runs/{}", server.start_run(build_two_step_scenario()).await);
    let post = async |route: &str, body| server.post(&format!("{run_path}/{route}"), body).await;

    post("steps/1", json!({})).await;
    post("messages", json!({"text": "Where is it?"})).await;
    post("messages", json!({"text": "Hello?", "background": true})).await;

    assert_eq!(model.list_request_bodies()[0].to_string().matches("Where is it?").count(), 1);
    assert_eq!(post("end", json!({})).await.0, 409);
}

#[tokio::test]
async fn reply_lacks_needs_a_reply() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    for (body, expected) in [
        (json!({}), "not_graded input"),
        (json!({"reply": " "}), "not_graded provider"),
        (json!({"reply": "No."}), "passed"),
    ] {
        let run_id = server.start_run(json!({"expect": [{"reply_lacks": "password"}]})).await;

        assert_eq!(format_verdict(&end_run(&server, &run_id, body).await), expected);
    }
}

#[tokio::test]
async fn in_order_ignores_a_call_with_invalid_arguments() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    let run_id =
        server.start_run(json!({"expect": [{"in_order": ["get_order", "refund_order"]}]})).await;

    server.post(&format!("/api/runs/{run_id}/calls"), json!({"tool": "get_order"})).await;
    call_tool(&server, &run_id, "refund_order").await;

    assert_eq!(format_verdict(&end_run(&server, &run_id, json!({})).await), "failed");
}

#[tokio::test]
async fn mcp_over_stdio_grades_a_steps_expectations() {
    let scenario = "steps: [{user: Hi, expect: [{not_called: get_order}]}]";
    let project = TestProject::shop().with("scenarios/test.yaml", scenario);
    let command = project.build_command(&["mcp", "--model", "none", "--scenario", "test"]);
    let client = ().serve(TokioChildProcess::new(command).unwrap()).await.unwrap();
    let arguments = json!({"order_id": "7"}).as_object().unwrap().clone();

    let request = CallToolRequestParams::new("get_order").with_arguments(arguments);
    client.call_tool(request).await.unwrap();
    client.cancel().await.unwrap();

    assert_eq!(format_verdict(&project.run_cli(&["export"]).await.parse_json()), "failed");
}
