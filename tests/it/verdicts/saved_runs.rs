//! Tests that a scenario saved from a run replays the run's answers.

use super::*;
use crate::support::wait_until;

const TOOL: &str = "{name: query, parameters: {type: object, properties: {sql: {type: string}}}}";

/// Starts a mock model whose every answer is different and is a mutation.
async fn start_counting_model() -> ModelServer {
    let mut count = 0;
    ModelServer::start(move |_| {
        count += 1;
        let result = json!({"value": format!("generated-{count}")});
        Reply::json(json!({"why": "", "status": 200, "error": null, "result": result, "mutated": true, "varies": false}))
    })
    .await
}

async fn call_query(server: &ServerProcess, run_id: &str, sql: &str) -> Value {
    let call = json!({"tool": "query", "arguments": {"sql": sql}});
    server.post(&format!("/api/runs/{run_id}/calls"), call).await.1
}

async fn save_run(server: &ServerProcess, run_id: &str) -> Value {
    let (status, mut saved) =
        server.post(&format!("/api/runs/{run_id}/scenario"), json!({"name": "saved"})).await;
    assert_eq!(status, 201, "{saved}");
    saved["value"].take()
}

fn list_results(trace: &Value) -> Value {
    trace["calls"].as_array().unwrap().iter().map(|call| call["result"].clone()).collect()
}

#[tokio::test]
async fn generated_and_typed_answers_replay_without_a_model() {
    for clock in ["2027-03-10T09:00:00Z", "now"] {
        let (model, project) =
            (start_counting_model().await, TestProject::empty().with("tools/query.yaml", TOOL));
        let server = ServerProcess::start(
            project.build_command_with_model(&model, &["serve", "--port", "0"]),
        )
        .await;
        let stop_on = json!([{"tool": "query", "when": {"sql": "typed"}}]);
        let run_id = server.start_run(json!({"clock": clock, "stop_on": stop_on})).await;
        call_query(&server, &run_id, "first").await;
        let answer_stop = async {
            let get_stop = async || {
                server.get(&format!("/api/runs/{run_id}")).await.1["calls"][1]["stop"].clone()
            };
            wait_until(async || get_stop().await.is_string()).await;
            let path = format!("/api/stops/{}/answer", get_stop().await.as_str().unwrap());
            let (status, body) = server.post(&path, json!({"json": {"value": "typed"}})).await;
            assert_eq!(status, 200, "{body}");
        };
        tokio::join!(call_query(&server, &run_id, "typed"), answer_stop);
        call_query(&server, &run_id, "second").await;
        let edit = json!({"external_systems": "The database is empty."});
        let (_, fork) = server.post(&format!("/api/runs/{run_id}/fork"), edit).await;
        let fork_id = fork["id"].as_str().unwrap();
        call_query(&server, fork_id, "third").await;

        save_run(&server, fork_id).await;

        let trace = project.run_cli(&["run", "--json", "--replay"]).await.parse_json()[0].take();
        let expected = ["generated-1", "typed", "generated-2", "generated-3"];
        assert_eq!(
            list_results(&trace),
            json!(expected.map(|value| json!({"value": value}))),
            "{trace}"
        );
        assert_eq!(trace["verdict"], "passed");
    }
}

#[tokio::test]
async fn answers_after_a_live_one_stay_out_of_committed_files() {
    let backend = ModelServer::with_replies([Reply::raw(200, &[], json!({"name": "real"}))]).await;
    let lookup = json!({"name": "lookup", "parameters": {"type": "object"}});
    let project = TestProject::empty()
        .with("tools/query.yaml", TOOL)
        .with(
            "mockwright.yaml",
            json!({"live": {"tools": {"lookup": {"http": backend.origin()}}}}).to_string(),
        )
        .with("tools/lookup.yaml", lookup.to_string());
    let model = start_counting_model().await;
    let server = ServerProcess::start(
        project.build_command_with_model(&model, &["serve", "--port", "0", "--allow-live"]),
    )
    .await;
    let run_id = server.start_run(json!({"allow_live": ["lookup"]})).await;
    call_query(&server, &run_id, "first").await;
    let (_, live) =
        server.post(&format!("/api/runs/{run_id}/calls"), json!({"tool": "lookup"})).await;
    assert_eq!(live["outcome"], "live", "{live}");
    call_query(&server, &run_id, "second").await;

    save_run(&server, &run_id).await;

    let committed = project.read("recordings/saved.jsonl");
    assert!(
        committed.contains("generated-1")
            && !committed.contains("generated-2")
            && !committed.contains("real")
    );
    assert!(project.read(".mockwright/recordings/saved.jsonl").contains("generated-2"));
}

#[tokio::test]
async fn a_fork_keeps_its_added_messages_and_each_prompt() {
    let model = ModelServer::with_replies([Reply::text("Hello.")]).await;
    let project = TestProject::shop().with(
        "scenarios/base.yaml",
        "agent: {prompt: Be brief}\nsteps: [{user: One}, {user: Two}, {user: Three}]",
    );
    let server = start_server(&project, &model).await;
    let (_, run) = server.post("/api/scenarios/base/runs", json!({})).await;
    let path = format!("/api/runs/{}", run["id"].as_str().unwrap());
    wait_until(async || server.get(&path).await.1["ended"] == true).await;
    let (_, fork) =
        server.post(&format!("{path}/fork"), json!({"turn": 2, "prompt": "Be formal"})).await;
    let fork_id = fork["id"].as_str().unwrap();
    for text in ["Reworded", "Added"] {
        let (status, body) =
            server.post(&format!("/api/runs/{fork_id}/messages"), json!({"text": text})).await;
        assert_eq!(status, 200, "{body}");
    }

    let saved = save_run(&server, fork_id).await;

    assert_eq!(
        saved["steps"],
        json!([{"user": "One"}, {"prompt": "Be formal", "user": "Reworded"}, {"user": "Added"}])
    );
    let request_count = model.list_request_bodies().len();
    let arguments = [&["run", "scenarios/saved.yaml"][..], &MODEL_FLAGS].concat();
    CommandOutput::from_command(project.build_command_with_model(&model, &arguments)).await;
    let requests = &model.list_request_bodies()[request_count..];
    let is_formal: Vec<_> =
        requests.iter().map(|request| request.to_string().contains("Be formal")).collect();
    assert_eq!(is_formal, [false, true, true]);
}
