//! Tests of the HTTP API for runs and agent turns.

use reqwest::Method;
use serde_json::{Value, json};

use super::{create_shop_project, start_server, start_tool_calling_model};
use crate::support::{
    model_server::{ModelServer, Reply},
    poll_until_some,
    project::{ServerProcess, send_request},
};

async fn post_message(server: &ServerProcess, run: &str, text: &str) -> (u16, Value) {
    server.post(&format!("/api/runs/{run}/messages"), json!({"text": text})).await
}

/// Reads `stream` up to an event of `event_type`, and returns the ids of the events read.
async fn read_event_ids_until(stream: &mut reqwest::Response, event_type: &str) -> Vec<u64> {
    let mut text = String::new();
    while !(text.contains(&format!("event: {event_type}\n")) && text.ends_with("\n\n")) {
        text += std::str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
    }
    text.lines().filter_map(|line| line.strip_prefix("id: ")?.parse().ok()).collect()
}

#[tokio::test]
async fn a_message_runs_the_agent_loop_and_edits_apply_from_the_next_turn() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let server = start_server(&project, &model).await;
    let run = server.start_run(json!({"agent": "support"})).await;
    let patch = async |edit| {
        send_request(server.build_request(Method::PATCH, &format!("/api/runs/{run}")).json(&edit))
            .await
    };

    let (status, turn) = post_message(&server, &run, "get_order 7").await;
    assert_eq!((status, &turn["ending"]), (200, &json!("replied")), "{turn}");
    project.write("agents/support.yaml", "prompt: Reworded since.");
    let edit =
        json!({"agent": "support", "stop_on": "refund_*", "external_systems": "All is well."});
    assert_eq!(patch(edit).await.0, 200);

    let (status, turn) = post_message(&server, &run, "refund_order 7").await;
    assert_eq!((status, &turn["ending"]), (202, &json!("waiting")), "{turn}");
    assert!(
        model.list_request_bodies()[2]["messages"][0]["content"]
            .as_str()
            .unwrap()
            .starts_with("Reworded")
    );
    assert_eq!(server.get("/api/stops").await.1["stops"][0]["external_systems"], "All is well.");
    assert_eq!(patch(json!({"stop_on": []})).await.0, 409);
    assert_eq!(post_message(&server, &run, "hello").await.0, 409);
    let conversation = server.get(&format!("/api/runs/{run}/messages")).await.1;
    assert_eq!(conversation["messages"].as_array().unwrap().len(), 6);
}

#[tokio::test]
async fn an_event_stream_resumes_from_last_event_id_and_closes_when_its_run_is_deleted() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let server = start_server(&project, &model).await;
    let run = server.start_run(json!({})).await;
    let build_events_request =
        || server.build_request(Method::GET, &format!("/api/runs/{run}/events"));

    let mut stream = build_events_request().send().await.unwrap();
    let message = json!({"text": "get_order 7", "background": true});
    assert_eq!(server.post(&format!("/api/runs/{run}/messages"), message).await.0, 202);
    let mut ids = read_event_ids_until(&mut stream, "turn_ended").await;
    drop(stream);
    post_message(&server, &run, "thanks").await;
    let mut stream =
        build_events_request().header("Last-Event-ID", *ids.last().unwrap()).send().await.unwrap();
    ids.extend(read_event_ids_until(&mut stream, "turn_ended").await);

    assert_eq!(ids, (1..=ids.len() as u64).collect::<Vec<_>>());
    let past_events = build_events_request()
        .query(&[("follow", false)])
        .send()
        .await
        .unwrap()
        .text()
        .await
        .unwrap();
    assert_eq!(past_events.matches("\ndata: ").count(), ids.len());
    server.build_request(Method::DELETE, &format!("/api/runs/{run}")).send().await.unwrap();
    assert_eq!(stream.text().await.unwrap(), "");
    assert_eq!(build_events_request().send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn a_turn_continues_after_a_disconnect_and_ends_when_cancelled() {
    let (project, model) =
        (create_shop_project(), ModelServer::with_replies([Reply::hang()]).await);
    let server = start_server(&project, &model).await;
    let run = server.start_run(json!({})).await;
    tokio::select! {
        _ = post_message(&server, &run, "Hello.") => unreachable!(),
        _ = poll_until_some(async || model.list_request_bodies().pop()) => {}
    }
    let (turn, cancel) = (format!("/api/runs/{run}/turn"), format!("/api/runs/{run}/cancel"));

    assert_eq!(server.get(&turn).await.0, 202);
    assert_eq!(server.post(&cancel, json!({})).await.1["ending"], "cancelled");
    assert_eq!(server.get(&turn).await.1["ending"], "cancelled");
    assert_eq!(server.post(&cancel, json!({})).await.0, 409);
}

#[tokio::test]
async fn runs_are_forked_listed_filtered_and_deleted() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let server = start_server(&project, &model).await;
    let run = server.start_run(json!({"name": "Refunds"})).await;
    server.start_run(json!({"name": "other"})).await;
    post_message(&server, &run, "hello").await;
    let fork = async |body| server.post(&format!("/api/runs/{run}/fork"), body).await;
    let list_run_ids = async |query| {
        let runs = server.get(&format!("/api/runs?{query}")).await.1["runs"].take();
        runs.as_array().unwrap().iter().map(|run| run["id"].clone()).collect::<Value>()
    };

    let (status, forked) = fork(json!({"turn": 1, "prompt": "Be brief."})).await;

    assert_eq!((status, &forked["next_message"]), (201, &json!("hello")));
    assert_eq!(fork(json!({"agent": {"url": model.origin()}})).await.0, 422);
    assert_eq!(list_run_ids("search=refund").await, json!([forked["id"], run]));
    assert_eq!(list_run_ids("verdict=failed").await, json!([]));
    let deleted =
        server.build_request(Method::DELETE, &format!("/api/runs/{run}")).send().await.unwrap();
    assert_eq!(deleted.status(), 204);
    assert_eq!(list_run_ids("search=refund").await, json!([forked["id"]]));
    assert_eq!(
        post_message(&server, forked["id"].as_str().unwrap(), "hi").await.1["text"],
        "heard hi"
    );
}
