//! Stops resolved without a reviewer: deadlines, remembered answers and `--on-stop`.

use mockwright::{
    Call, Outcome, Source,
    engine::{OnStop, StopSettings},
};
use serde_json::json;

use super::{STOP_SCENARIO, build_refund_result, call_refund, parse_response};
use crate::support::project::{TestProject, start};

#[tokio::test]
async fn a_deadline_returns_on_deadline_or_a_generated_answer_and_never_calls_live() {
    let project = TestProject::shop().with("policy.yaml", "tools: {refund_order: live}");
    let engine = project.open_engine();
    for (extra_yaml, source, status) in
        [(", on_deadline: service_down", Source::Stop, 503), ("", Source::Model, 200)]
    {
        let run =
            start(&engine, &format!("stop_on: {{tool: refund_order, deadline: 1ms{extra_yaml}}}"))
                .await;

        let answer =
            run.call_and_wait(Call::new("refund_order", json!({"order_id": "7"}))).await.unwrap();

        assert_eq!(
            (answer.outcome, answer.source, answer.status),
            (Outcome::Mocked, source, status)
        );
        let error = engine.answer_stop(&answer.stop.unwrap(), "Ada", None).await.err().unwrap();
        assert!(error.to_string().contains("the deadline"), "{error}");
    }
}

#[tokio::test]
async fn on_stop_generates_a_mock_answer_or_fails_the_call() {
    let project = TestProject::shop().with("policy.yaml", "tools: {refund_order: live}");
    for (on_stop, outcome) in
        [(OnStop::Generate, Outcome::Mocked), (OnStop::Fail, Outcome::Unanswered)]
    {
        let settings = StopSettings { on_stop, ..StopSettings::default() };
        let engine = project.create_builder().model("none").stops(settings).open().unwrap();

        assert_eq!(call_refund(&start(&engine, STOP_SCENARIO).await, "7").await.outcome, outcome);
        assert!(engine.list_stops().unwrap().is_empty());
    }
}

#[tokio::test]
async fn a_remembered_answer_applies_only_to_identical_stops_in_other_runs() {
    let project = TestProject::shop();
    let engine = project.open_engine();
    let (first_run, concurrent_run) =
        (start(&engine, STOP_SCENARIO).await, start(&engine, STOP_SCENARIO).await);
    let stop = call_refund(&first_run, "7").await.stop.unwrap();
    call_refund(&concurrent_run, "7").await;

    engine
        .decide_stop(&stop, "Ada", parse_response(json!({"json": build_refund_result("R1")})), true)
        .await
        .unwrap();

    assert_eq!(concurrent_run.wait_for_answer(1).await.unwrap().result, build_refund_result("R1"));
    let later_run = start(&project.open_engine(), STOP_SCENARIO).await;
    let answer = call_refund(&later_run, "7").await;
    assert_eq!(
        (answer.result, answer.decided_by.unwrap()),
        (build_refund_result("R1"), "Ada, remembered".into())
    );
    // A repeated refund, another order id or other `external_systems` is a different stop.
    assert_eq!(call_refund(&later_run, "7").await.outcome, Outcome::Waiting);
    assert_eq!(
        call_refund(&start(&engine, STOP_SCENARIO).await, "8").await.outcome,
        Outcome::Waiting
    );
    let changed_run =
        start(&engine, &format!("{STOP_SCENARIO}\nexternal_systems: Refunds are down.")).await;
    assert_eq!(call_refund(&changed_run, "7").await.outcome, Outcome::Waiting);
}

#[tokio::test]
async fn a_remembered_answer_is_skipped_with_ask_again_or_after_a_schema_change() {
    let project = TestProject::shop();
    let engine = project.open_engine();
    let stop = call_refund(&start(&engine, STOP_SCENARIO).await, "7").await.stop.unwrap();
    engine
        .decide_stop(&stop, "Ada", parse_response(json!({"json": build_refund_result("R1")})), true)
        .await
        .unwrap();
    let call = ["call", "refund_order", r#"{"order_id": "7"}"#, "--stop-on", "refund_order"];

    assert_eq!(project.run_cli(&call).await.code, 0);
    assert_eq!(project.run_cli(&[&call[..], &["--ask-again"]].concat()).await.code, 3);
    project.write(
        "tools/shop.yaml",
        project.read("tools/shop.yaml").replace("refund_id", "reference"),
    );
    assert_eq!(project.run_cli(&call).await.code, 3);
}

#[tokio::test]
async fn an_answer_after_the_deadline_is_rejected_even_without_a_watcher() {
    let project = TestProject::shop();
    let engine = project.open_engine();
    let run =
        start(&engine, "stop_on: {tool: refund_order, deadline: 0s, on_deadline: service_down}")
            .await;
    let stop = call_refund(&run, "7").await.stop.unwrap();

    engine.answer_stop(&stop, "Ada", None).await.err().unwrap();

    assert_eq!(run.wait_for_answer(1).await.unwrap().status, 503);
}

#[tokio::test]
async fn a_deadline_in_months_uses_calendar_months() {
    let project = TestProject::shop();
    let engine = project.open_engine();

    call_refund(&start(&engine, "stop_on: {tool: refund_order, deadline: 1 month}").await, "7")
        .await;

    let stop = engine.list_stops().unwrap().remove(0);
    let days = (stop.deadline.unwrap().as_second() - stop.stopped_at.as_second()) / 86_400;
    assert!((28..=31).contains(&days), "{days}");
}
