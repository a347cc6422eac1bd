//! Format-1 recordings are migrated when they are first opened.

use mockwright::{Outcome, generate::RecordingMode};
use serde_json::json;

use super::*;
use crate::support::project::{call, start};

fn write_format_1_recording(project: &TestProject, name: &str, call: Value, reply: Value) {
    let key = json!({"arguments": build_order_args("1"), "external_systems": "Text.", "clock": "2027-03-10T09:00:00Z"});
    let replies = json!({"openai/old": {"ability": "interprets", "reply": reply}});
    let file = json!({"format": 1, "call": merge_fields(key, call), "replies": replies});
    project.write(&format!("recordings/refund/{name}.json"), file.to_string());
}

#[tokio::test]
async fn every_answer_is_migrated_and_an_unmappable_one_is_a_replay_miss() {
    let project = TestProject::shop();
    let locator = json!({"kind": "order", "id": [{"argument": "order_id"}], "at": "/"});
    let binding = json!({"format": 1, "tool": "get_order", "binding": {"effect": "read", "records": [locator]}});
    project.write("recordings/_bindings/get-order.1.json", binding.to_string());
    let writes = json!({"writes": [{"tool": "refund_order", "arguments": build_order_args("1"), "times": 1}]});
    let unmappable_call =
        json!({"tool": "get_order", "arguments": build_order_args("2"), "world": {"repeat": 2}});
    write_format_1_recording(
        &project,
        "a",
        json!({"tool": "refund_order", "world": writes}),
        json!({"status": 409, "error": "Twice"}),
    );
    write_format_1_recording(
        &project,
        "b",
        json!({"tool": "refund_order"}),
        build_refund_reply("1"),
    );
    write_format_1_recording(
        &project,
        "c",
        json!({"tool": "get_order"}),
        build_ok_reply(build_order("1")),
    );
    write_format_1_recording(
        &project,
        "d",
        unmappable_call,
        build_ok_reply(merge_fields(build_order("2"), json!({"item": "sofa"}))),
    );
    let engine = project.create_builder().recordings(RecordingMode::Replay).open().unwrap();
    let scenario = "{name: refund, external_systems: Text.}";
    let run = start(&engine, scenario).await;

    assert_eq!(call(&run, "get_order", build_order_args("1")).await.result, build_order("1"));
    assert_eq!(call(&run, "refund_order", build_order_args("1")).await.result["refund_id"], "R-1");
    assert_eq!(call(&run, "get_order", build_order_args("1")).await.result["status"], "refunded");
    assert_eq!(call(&run, "refund_order", build_order_args("1")).await.status, 409);
    let miss = call(&start(&engine, scenario).await, "get_order", build_order_args("2")).await;

    assert!(miss.outcome == Outcome::Unanswered && miss.reason.unwrap().contains("re-record it"));
    assert!(project.read("recordings/refund.jsonl").contains("sofa"));
    assert!(!project.resolve_path("recordings/refund").exists());
    let findings = project.run_cli(&["check", "--json"]).await.parse_json()["findings"].take();
    assert_eq!(findings[0]["code"], "unused_binding_file");
}
