//! Profile rebuilds by a running engine or server.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use mockwright::{Engine, engine::ClockAndIds, profile::load_profiles};
use parking_lot::Mutex;
use serde_json::json;

use super::logs::{build_order_calls, get_test_time, to_jsonl};
use crate::support::{
    project::{TestProject, call, start},
    wait_until,
};

struct FakeClock(Mutex<Timestamp>);

impl ClockAndIds for FakeClock {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }
}

impl FakeClock {
    fn advance_days(&self, days: i64) {
        *self.0.lock() += SignedDuration::from_hours(days * 24);
    }
}

/// Calls two tools `count` times each, then marks the `get_order` calls as live in the store.
async fn make_calls(project: &TestProject, engine: &Engine, count: usize) {
    let run = start(engine, "").await;
    for n in 0..count {
        call(&run, "get_order", json!({"order_id": n.to_string()})).await;
        call(&run, "get_store_hours", json!({"city": "live"})).await;
    }
    let sql = "UPDATE events SET body = json_set(body, '$.outcome', 'live') WHERE body ->> 'tool' = 'get_order'";
    let database =
        rusqlite::Connection::open(project.resolve_path(".mockwright/mockwright.db")).unwrap();
    database.execute(sql, []).unwrap();
}

fn rebuild_and_count_calls(engine: &Engine) -> Vec<(String, u64)> {
    engine.rebuild_profiles_if_due().unwrap();
    let profiles = &engine.snapshot().definitions.profiles;
    profiles.iter().map(|(tool, profile)| (tool.clone(), profile.calls)).collect()
}

#[tokio::test]
async fn live_calls_of_the_window_are_profiled_each_week_and_mocked_ones_never() {
    let (project, clock) = (TestProject::shop(), Arc::new(FakeClock(get_test_time().into())));
    let engine =
        project.create_builder().model("none").clock_and_ids(clock.clone()).open().unwrap();
    make_calls(&project, &engine, 3).await;
    assert_eq!(rebuild_and_count_calls(&engine), [("get_order".into(), 3)]);
    clock.advance_days(2);
    make_calls(&project, &engine, 4).await;
    assert_eq!(rebuild_and_count_calls(&engine), [("get_order".into(), 3)]);
    clock.advance_days(5);
    assert_eq!(rebuild_and_count_calls(&engine), [("get_order".into(), 7)]);
    clock.advance_days(40);
    make_calls(&project, &engine, 8).await;
    assert_eq!(rebuild_and_count_calls(&engine), [("get_order".into(), 8)]);
}

#[tokio::test]
async fn a_few_live_calls_do_not_replace_a_profile_built_from_a_log() {
    let project =
        TestProject::shop().with("calls.jsonl", to_jsonl(&build_order_calls(50, |_| json!({}))));
    project.run_cli(&["profile", "build", "calls.jsonl"]).await;
    let engine = project.open_engine();
    make_calls(&project, &engine, 2).await;
    assert_eq!(rebuild_and_count_calls(&engine), [("get_order".into(), 50)]);
}

#[tokio::test]
async fn serve_runs_an_overdue_rebuild_at_startup() {
    let project = TestProject::empty()
        .with("mockwright.yaml", "profiles: {sources: [logs]}")
        .with("logs/calls.jsonl", to_jsonl(&build_order_calls(5, |_| json!({}))));
    let _server = project.start_server().await;
    wait_until(async || {
        !load_profiles(&project.resolve_path("traffic_profiles")).unwrap().is_empty()
    })
    .await;
}
