//! Benchmarks a mock set with 50 tools, 50 cases per tool and 20 conditions per case.

use std::error::Error;

use mockwright::{Call, Engine, Project, Scenario, file::write_json, project::MockSet};
use serde_json::{Value, json};

const SIZE: usize = 50;
const CONDITION_COUNT: usize = 20;
const ROUND_COUNT: usize = 2000;
const LIMIT_MICROSECONDS: u64 = 100;

/// A label, and a function from a case's index to the index of its distinguishing condition.
type CaseLayout = (&'static str, fn(usize) -> usize);

const LAYOUTS: [CaseLayout; 2] = [
    ("cases differ in their last condition", |_| CONDITION_COUNT - 1),
    ("each case differs in another condition", |case| case * 7 % CONDITION_COUNT),
];

pub fn run_benchmark() -> Result<(), Box<dyn Error>> {
    for (layout, distinguishing_index) in LAYOUTS {
        let set = build_mock_set(distinguishing_index);
        for (call, id) in [("the last case", SIZE - 1), ("no case", SIZE)] {
            let (median, p99) =
                tokio::runtime::Runtime::new()?.block_on(measure_calls(&set, id))?;
            let verdict = if median < LIMIT_MICROSECONDS { "under" } else { "OVER" };
            println!(
                "mock set, {layout}, {call} matches: median {median} µs, p99 {p99} µs ({verdict} {LIMIT_MICROSECONDS} µs)"
            );
        }
    }
    Ok(())
}

/// Returns the median and p99 time per call in µs, from argument validation to the answer.
async fn measure_calls(set: &Value, id: usize) -> Result<(u64, u64), Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let tools: Value = (0..SIZE).map(|tool| json!({"name": format!("tool_{tool}")})).collect();
    write_json(&directory.path().join("tools/all.json"), &tools)?;
    let engine = Engine::builder(Project::load(directory.path())?).model("none").open()?;
    let set: MockSet = serde_json::from_value(set.clone())?;
    let mocks = vec![mockwright::project::NameOr::Inline(set.into())];
    let run = engine.start(Scenario { mocks, ..Scenario::default() }).await?;
    let mut arguments: Value =
        (0..CONDITION_COUNT).map(|n| (format!("field_{n}"), build_condition(n).1)).collect();
    arguments["id"] = format!("order-{id}").into();
    let expected = if id < SIZE { json!({ "case": id }) } else { json!({"error": "Not found"}) };
    for round in 0..ROUND_COUNT {
        let answer =
            run.call(Call::new(format!("tool_{}", round % SIZE), arguments.clone())).await?;
        if answer.result != expected {
            return Err(format!("expected {expected}, actual answer: {answer:?}").into());
        }
    }
    let mut durations: Vec<_> =
        run.trace().await?.calls.iter().map(|call| call.record.duration_us).collect();
    durations.sort_unstable();
    Ok((durations[ROUND_COUNT / 2], durations[ROUND_COUNT * 99 / 100]))
}

/// Builds a set in which only the distinguishing condition fails, so matching cannot exit early.
fn build_mock_set(distinguishing_index: fn(usize) -> usize) -> Value {
    let case = |case: usize| {
        let condition = |n: usize| match n == distinguishing_index(case) {
            true => ("id".to_owned(), json!({"is": format!("order-{case}")})),
            false => (format!("field_{n}"), build_condition(n).0),
        };
        let when: Value = (0..CONDITION_COUNT).map(condition).collect();
        json!({"when": when, "respond": {"json": {"case": case}}})
    };
    let mocks = json!({"cases": (0..SIZE).map(case).collect::<Value>(), "otherwise": "not_found"});
    json!({"tools": (0..SIZE).map(|tool| (format!("tool_{tool}"), mocks.clone())).collect::<Value>()})
}

/// Returns the condition for index `number`, and a value that satisfies it.
fn build_condition(number: usize) -> (Value, Value) {
    match number % 10 {
        0 => (json!({"is": "Express"}), json!("express")),
        1 => (json!({"is_not": "cancelled"}), json!("open")),
        2 => (json!({"contains": "kettle"}), json!("A blue Kettle")),
        3 => (json!({"starts_with": "P-"}), json!("P-1704")),
        4 => (json!({"one_of": ["EUR", "USD", "NOK"]}), json!("NOK")),
        5 => (json!({"between": [10, 100]}), json!(61.4)),
        6 => (json!({"greater": 1}), json!(3)),
        7 => (json!({"after": "2027-01-01"}), json!("2027-03-10")),
        8 => (json!({"matches": "^[a-z]+@"}), json!("kim@example.com")),
        _ => (json!({"present": true}), json!(false)),
    }
}
