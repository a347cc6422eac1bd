//! Tests of verdicts that depend on calls, replies and record fields that the run did not observe.

use std::time::Duration;

use super::*;
use crate::support::wait_until;

#[tokio::test]
async fn a_handed_back_call_counts_once_and_only_if_the_client_makes_it() {
    let arguments = json!({"order_id": "7"});
    let model =
        ModelServer::with_replies([Reply::tool_calls([("get_order", arguments.clone())])]).await;
    let project = TestProject::shop().with("policy.yaml", "tools: {get_order: client}");
    let server = start_server(&project, &model).await;
    let tools = json!([{"type": "function", "function": {"name": "get_order"}}]);
    let request = json!({"messages": [{"role": "user", "content": "Hi"}], "tools": tools});
    for (is_executed, expected) in [(true, "passed"), (false, "not_graded missing_fact")] {
        let run_id =
            server.start_run(json!({"expect": [{"called": "get_order", "times": 1}]})).await;
        server.post(&format!("/runs/{run_id}/v1/chat/completions"), request.clone()).await;
        if is_executed {
            let call = json!({"tool": "get_order", "arguments": arguments});
            server.post(&format!("/api/runs/{run_id}/calls"), call).await;
        }

        assert_eq!(format_verdict(&end_run(&server, &run_id, json!({})).await), expected);
    }
}

#[tokio::test]
async fn an_abandoned_request_is_not_graded_unless_its_retry_succeeds() {
    let model =
        ModelServer::with_replies([Reply::hang(), Reply::hang(), Reply::text("Hello.")]).await;
    let project = TestProject::shop();
    let server = start_server(&project, &model).await;
    let request = json!({"messages": [{"role": "user", "content": "Hi"}]});
    for (request_count, expected) in [(1, "not_graded provider"), (2, "passed")] {
        let run_id = server.start_run(json!({"expect": [{"not_called": "get_order"}]})).await;
        let path = format!("/runs/{run_id}/v1/chat/completions");
        tokio::select! {
            response = server.post(&path, request.clone()) => panic!("{response:?}"),
            _ = wait_until(async || model.list_request_bodies().len() == request_count) => {}
        }
        if expected == "passed" {
            let retry = server.post(&path, request.clone());
            tokio::time::timeout(Duration::from_secs(30), retry).await.unwrap();
        }

        assert_eq!(format_verdict(&end_run(&server, &run_id, json!({})).await), expected);
    }
}

#[tokio::test]
async fn a_reply_check_without_a_reply_is_not_graded() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    for check in [
        json!({"reply_contains": "a"}),
        json!({"reply_matches": "a"}),
        json!({"check": "'a' not in text"}),
    ] {
        let run_id = server.start_run(json!({"expect": [check]})).await;

        assert_eq!(format_verdict(&end_run(&server, &run_id, json!({})).await), "not_graded input");
    }
}

const CLOSE_TOOL: &str =
    "{name: close_ticket, parameters: {type: object, properties: {ticket_id: {type: string}}}}";
const RECORDS: &str = "records: {tickets: {'1': {state: open}, '2': {state: open}}}";
const CLOSE_MOCK: &str = "mocks: [{tools: {close_ticket: {otherwise: {json: {ok: true}}}}}]";
const CLOSE_CALL: &str = "{tool: close_ticket, arguments: {ticket_id: '1'}}";

#[tokio::test]
async fn an_expression_that_reads_a_stale_field_is_not_graded() {
    for (expression, expected) in [
        ("records.tickets['1'].state == 'open'", "not_graded missing_fact"),
        ("'closed' not in records | tojson", "not_graded missing_fact"),
        ("records.tickets['2'].state == 'open'", "passed"),
    ] {
        let scenario = format!(
            "{RECORDS}\n{CLOSE_MOCK}\nsteps: [{{call: {CLOSE_CALL}}}]\nexpect: [{{check: \"{expression}\"}}]"
        );
        let project = TestProject::empty()
            .with("tools/close.yaml", CLOSE_TOOL)
            .with("scenarios/test.yaml", scenario);

        let trace =
            project.run_cli(&["run", "--json", "--model", "none"]).await.parse_json()[0].take();

        assert_eq!(format_verdict(&trace), expected, "{trace}");
    }
}

#[tokio::test]
async fn a_table_check_that_reads_a_stale_field_is_not_graded() {
    let close = Reply::tool_calls([("close_ticket", json!({"ticket_id": "1"}))]);
    let model = ModelServer::with_replies([close, Reply::text("Done.")]).await;
    let table = format!(
        "rows: [{{ticket: '1'}}]\nscenario: {{{RECORDS}, {CLOSE_MOCK}, steps: [{{user: Close it}}]}}\ncolumns:\n\
         - {{name: reply, agent: {{prompt: Help}}}}\n\
         - {{name: open, check: \"reply.records.tickets[row.ticket].state == 'open'\"}}"
    );
    let project =
        TestProject::empty().with("tools/close.yaml", CLOSE_TOOL).with("tables/test.yaml", table);

    let arguments = [&["run", "tables/test.yaml", "-o", "out.jsonl"][..], &MODEL_FLAGS].concat();
    let output =
        CommandOutput::from_command(project.build_command_with_model(&model, &arguments)).await;

    assert_eq!(output.code, 1, "{output:?}");
    assert!(project.read("out.jsonl").contains("no later response included its state"));
}

#[tokio::test]
async fn a_table_name_that_two_files_share_is_refused_and_a_path_selects_one() {
    let table = "rows: [{a: x}]\ncolumns: [{name: ok, check: \"row.a == 'x'\"}]";
    let project =
        TestProject::shop().with("tables/a/same.yaml", table).with("tables/b/same.yaml", table);
    let server = project.start_server().await;

    let (_, problem) = server.post("/api/tables/same/jobs", json!({})).await;
    let (status, job) = server.post("/api/tables/tables%2Fb%2Fsame.yaml/jobs", json!({})).await;

    assert!(problem.to_string().contains("matches several files"), "{problem}");
    assert_eq!(status, 201, "{job}");
    assert_eq!(server.get("/api/tables").await.1["tables"][1]["file"], "tables/b/same.yaml");
}
