//! Sandbox limits: a handler that exceeds one fails only its own call.

use mockwright::{Call, Outcome};
use serde_json::json;

use super::{
    assert_unanswered, build_bank_scenario, evaluate_expression, run_handler, start_without_model,
};
use crate::support::project::{TestProject, call};

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn infinite_loops_time_out_without_blocking_other_runs() {
    let project = TestProject::empty();
    let engine = project.open_engine();
    let mut infinite_loops = Vec::new();
    for body in [
        "for (;;) try { for (;;); } catch {}",
        "for (;;) try { db.list('accounts') } catch {}",
        "/(a+)+$/.test('a'.repeat(64) + '!')",
    ] {
        let run = engine
            .start(build_bank_scenario(&format!("function act(args, db) {{ {body} }}")))
            .await
            .unwrap();
        infinite_loops.push(run);
    }
    let other_run = engine.start(build_bank_scenario("function act() { return 1 }")).await.unwrap();
    let spawn_call = |run: mockwright::Run| {
        tokio::spawn(async move { run.call(Call::new("act", json!({}))).await.unwrap() })
    };
    let infinite_loops: Vec<_> = infinite_loops.into_iter().map(spawn_call).collect();
    assert_eq!(spawn_call(other_run).await.unwrap().outcome, Outcome::Mocked);
    assert!(infinite_loops.iter().all(|call| !call.is_finished()));
    for call in infinite_loops {
        assert_unanswered(&call.await.unwrap(), &["ran for over"]);
    }
}

#[tokio::test]
async fn recursion_and_allocation_are_limited() {
    for (body, fragment) in [
        ("return act()", "stack"),
        ("return JSON.parse('['.repeat(1e6))", "stack"),
        ("const all = []; for (;;) all.push('x'.repeat(1 << 24) + all.length)", "MiB of memory"),
        ("let a = [1]; for (let i = 0; i < 50; i++) a = [a, a]; return a", "at most 32 MiB"),
        ("return new Array(4e9)", "at most 32 MiB"),
    ] {
        assert_unanswered(&run_handler(body).await, &[fragment]);
    }
}

#[tokio::test]
async fn globals_and_prototypes_are_reset_between_calls() {
    let project = TestProject::empty();
    let handlers = "let calls = 0;
        function act() {
          const seen = [++calls, globalThis.left ?? null, {}.left ?? null, [].map.name];
          globalThis.left = Object.prototype.left = 1;
          Array.prototype.map = function spoiled() {};
          return seen;
        }";
    let run = start_without_model(&project, build_bank_scenario(handlers)).await;
    for _ in 0..2 {
        assert_eq!(call(&run, "act", json!({})).await.result, json!([1, null, null, "map"]));
    }
}

#[tokio::test]
async fn file_network_and_timer_apis_are_unavailable() {
    let names = "['require', 'fetch', 'process', 'std', 'os', 'setTimeout', 'performance']";
    assert_eq!(
        evaluate_expression(&format!("{names}.filter(name => name in globalThis)")).await,
        json!([])
    );
}
