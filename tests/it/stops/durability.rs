//! Recovery of stops and their runs after the process is killed.

use std::collections::HashMap;

use futures_util::{StreamExt, future::join_all, stream};
use serde_json::{Value, json};

use super::build_refund_result;
use crate::{
    agents::{build_command, create_shop_project, start_server, start_tool_calling_model},
    support::{
        model_server::{ModelServer, Reply},
        poll_until_some,
        project::{CommandOutput, ServerProcess},
    },
};

async fn start_stopped_run(server: &ServerProcess) -> String {
    let run = server.start_run(json!({"stop_on": "refund_order"})).await;
    let message = json!({"text": "refund_order 7"});
    assert_eq!(server.post(&format!("/api/runs/{run}/messages"), message).await.0, 202);
    run
}

/// Posts three concurrent answers to `stop` across `servers`. Returns the accepted reviewer.
async fn race_answers(servers: &[ServerProcess; 2], stop: &Value) -> &'static str {
    let (path, names) =
        (format!("/api/stops/{}/answer", stop["id"].as_str().unwrap()), ["Ada", "Bo", "Cy"]);
    let answers = names.iter().zip(servers.iter().cycle());
    let answers = answers
        .map(|(by, server)| server.post(&path, json!({"json": build_refund_result(by), "by": by})));
    let replies = join_all(answers).await;
    let winner = names[replies.iter().position(|(status, _)| *status == 200).unwrap()];
    let is_conflict = |(status, body): &&(u16, Value)| {
        *status == 409 && body["detail"].as_str().unwrap().ends_with(winner)
    };
    assert_eq!(replies.iter().filter(is_conflict).count(), 2, "{replies:?}");
    winner
}

#[tokio::test(flavor = "multi_thread")]
async fn a_thousand_stops_survive_a_kill_and_racing_reviewers_answer_each_exactly_once() {
    let (project, model) = (create_shop_project(), start_tool_calling_model().await);
    let mut first_server = start_server(&project, &model).await;
    stream::iter(0..1000)
        .map(|_| start_stopped_run(&first_server))
        .buffer_unordered(32)
        .count()
        .await;
    first_server.child.kill().await.unwrap();

    let servers = [start_server(&project, &model).await, start_server(&project, &model).await];
    let stops = servers[0].get("/api/stops").await.1["stops"].take();
    let races = stream::iter(stops.as_array().unwrap())
        .map(async |stop| (stop["run"].as_str().unwrap(), race_answers(&servers, stop).await));
    let winners: HashMap<_, _> = races.buffer_unordered(16).collect().await;

    assert_eq!(winners.len(), 1000);
    let reader = project.open_engine();
    for (run, winner) in winners {
        let read_state = async || reader.read_run(run).await.unwrap().0;
        let turn = poll_until_some(async || read_state().await.conversation.last_turn).await;
        assert_eq!(turn.text, build_refund_result(winner).to_string());
        let log = reader.store().list_events::<Value>(run, 0).unwrap();
        let answers: Vec<_> =
            log.iter().filter(|stored| stored.event["type"] == "answered").collect();
        assert_eq!((answers.len(), &answers[0].event["decided_by"]), (1, &json!(winner)));
    }
    assert_eq!(servers[1].get("/api/stops").await.1["total"], 0);
    assert_eq!(model.list_request_bodies().len(), 2000);
}

#[tokio::test]
async fn a_server_killed_after_the_answer_resumes_the_run_on_restart() {
    let refund = Reply::tool_calls([("refund_order", json!({"order_id": "7"}))]);
    let (project, model) = (
        create_shop_project(),
        ModelServer::with_replies([refund, Reply::hang(), Reply::text("Done.")]).await,
    );
    let mut first_server = start_server(&project, &model).await;
    let run = start_stopped_run(&first_server).await;
    let stop = project.open_engine().list_stops().unwrap().remove(0).id;
    first_server.post(&format!("/api/stops/{stop}/answer"), json!({"engine": true})).await;
    poll_until_some(async || model.list_request_bodies().get(1).cloned()).await;
    first_server.child.kill().await.unwrap();

    let server = start_server(&project, &model).await;

    assert_eq!(server.get(&format!("/api/runs/{run}/turn?wait=60")).await.1["text"], "Done.");
}

#[tokio::test]
async fn a_server_resumes_a_cli_scenario_after_its_stop_deadline() {
    let scenario = "
        stop_on: {tool: refund_order, deadline: 1ms, on_deadline: service_down}
        steps: [{user: refund_order 7}, {user: thanks}]";
    let (project, model) = (
        create_shop_project().with("scenarios/refund.yaml", scenario),
        start_tool_calling_model().await,
    );
    assert_eq!(
        CommandOutput::from_command(build_command(&project, &model, &["run"])).await.code,
        3
    );

    let server = start_server(&project, &model).await;

    poll_until_some(async || {
        server.get("/api/runs?verdict=passed").await.1["runs"].get(0).cloned()
    })
    .await;
    assert_eq!(model.list_request_bodies().len(), 3);
}
