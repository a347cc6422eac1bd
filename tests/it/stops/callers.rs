//! Callers of a stopped call that wait, poll, retry or disconnect.

use mockwright::{Call, Outcome, Verdict};
use serde_json::json;

use super::{STOP_SCENARIO, build_refund_call, build_refund_result, call_refund, parse_response};
use crate::support::{
    poll_until_some,
    project::{TestProject, start},
};

fn build_engine_call() -> Call {
    Call::new("refund_order", json!({"order_id": "7"}))
}

#[tokio::test]
async fn a_retry_attaches_to_its_stop_until_the_answer_is_delivered() {
    let project = TestProject::shop();
    let engine = project.open_engine();
    let run = start(&engine, STOP_SCENARIO).await;
    let first = call_refund(&run, "7").await;

    assert_eq!(call_refund(&run, "7").await, first);
    let response = parse_response(json!({"json": build_refund_result("R1")}));
    engine.answer_stop(first.stop.as_ref().unwrap(), "Ada", response).await.unwrap();
    assert_eq!(call_refund(&run, "7").await.result, build_refund_result("R1"));
    let repeated = call_refund(&run, "7").await;
    assert_eq!((repeated.outcome, repeated.call), (Outcome::Waiting, 2));
}

#[tokio::test]
async fn concurrent_identical_calls_get_separate_stops() {
    let project = TestProject::shop();
    let engine = project.open_engine();
    let run = start(&engine, STOP_SCENARIO).await;

    let reviewer = async {
        let stops =
            poll_until_some(async || engine.list_stops().ok().filter(|stops| stops.len() == 2))
                .await;
        for (stop, id) in stops.iter().zip(["R1", "R2"]) {
            engine
                .answer_stop(
                    &stop.id,
                    "Ada",
                    parse_response(json!({"json": build_refund_result(id)})),
                )
                .await
                .unwrap();
        }
    };
    let (first, second, ()) = tokio::join!(
        run.call_and_wait(build_engine_call()),
        run.call_and_wait(build_engine_call()),
        reviewer
    );

    assert_eq!(
        [first.unwrap().result, second.unwrap().result],
        [build_refund_result("R1"), build_refund_result("R2")]
    );
}

#[tokio::test]
async fn a_stop_reports_when_its_caller_disconnects_and_reconnects() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    let run = server.start_run(json!({"stop_on": "refund_order"})).await;
    let calls_url = format!("/api/runs/{run}/calls?wait=600");
    let wait_for_stop = async |caller_left: bool| {
        let get_first_stop = async || server.get("/api/stops").await.1["stops"][0].clone();
        poll_until_some(async || {
            Some(get_first_stop().await).filter(|stop| stop["caller_left"] == caller_left)
        })
        .await
    };

    tokio::select! {
        _ = server.post(&calls_url, build_refund_call("7")) => unreachable!(),
        _ = wait_for_stop(false) => {}
    }
    let stop = wait_for_stop(true).await;
    let reviewer = async {
        assert_eq!(wait_for_stop(false).await["id"], stop["id"]);
        let path = format!("/api/stops/{}/answer", stop["id"].as_str().unwrap());
        server.post(&path, json!({"json": build_refund_result("R1")})).await
    };
    let ((status, answer), _) =
        tokio::join!(server.post(&calls_url, build_refund_call("7")), reviewer);

    assert_eq!((status, &answer["result"]), (200, &build_refund_result("R1")));
}

#[tokio::test]
async fn a_polling_caller_is_not_marked_as_disconnected() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    let run = server.start_run(json!({"stop_on": "refund_order"})).await;
    let (status, waiting) =
        server.post(&format!("/api/runs/{run}/calls"), build_refund_call("7")).await;
    let (stop, poll_url) = (waiting["stop"].as_str().unwrap(), format!("/api/runs/{run}/calls/1"));

    assert_eq!((status, server.get(&poll_url).await.0), (202, 202));
    assert_eq!(server.get(&format!("/api/stops/{stop}")).await.1["caller_left"], false);
    server.post(&format!("/api/stops/{stop}/answer"), json!({"use": "not_found"})).await;

    for _ in 0..2 {
        let (status, answer) = server.get(&poll_url).await;
        assert_eq!((status, &answer["status"]), (200, &json!(404)));
    }
    assert_eq!(server.get(&format!("/api/runs/{run}/calls/2")).await.0, 404);
}

#[tokio::test]
async fn a_waiting_caller_gets_an_error_when_its_run_ends_or_is_deleted() {
    let project = TestProject::shop();
    let engine = project.open_engine();
    for deletes in [false, true] {
        let run = start(&engine, STOP_SCENARIO).await;
        let close_run = async {
            poll_until_some(async || engine.list_stops().unwrap().pop()).await;
            match deletes {
                true => engine.delete_run(run.id()).await.unwrap(),
                false => drop(run.end_run(Verdict::Passed, None).await.unwrap()),
            }
        };

        let (answer, ()) = tokio::join!(run.call_and_wait(build_engine_call()), close_run);

        assert!(answer.is_err() && engine.list_stops().unwrap().is_empty());
    }
}
