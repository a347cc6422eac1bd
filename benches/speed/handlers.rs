//! Benchmarks a handler call in a new interpreter, and run start-up, by record count.

use std::time::{Duration, Instant};

use jiff::{Timestamp, tz::TimeZone};
use mockwright::{
    Engine, Project, Scenario,
    world::handler::{ArgumentCounter, HandlerInvocation},
};
use serde_json::{Value, json};

use crate::BenchResult;

const CALL_COUNT: usize = 5000;
const HANDLERS: &str = r#"
    function pay(args, db) {
      const account = db.get("accounts", args.id) ?? fail("No such account", 404);
      if (args.amount > account.balance) fail("Too little money", 409);
      account.balance = money(account.balance - args.amount);
      return db.put("accounts", args.id, account);
    }"#;

pub fn run_benchmark() -> BenchResult {
    let (runtime, directory) = (tokio::runtime::Runtime::new()?, tempfile::tempdir()?);
    let _runtime_guard = runtime.enter();
    let engine = Engine::builder(Project::load(directory.path())?).model("none").open()?;
    for record_count in [10, 1000, 100_000] {
        let scenario = build_scenario(record_count)?;
        let (median, p99) = measure_calls(&scenario, record_count)?;
        let started = Instant::now();
        runtime.block_on(engine.start(scenario))?;
        let start = started.elapsed();
        println!(
            "handler by id, {record_count} records: median {median:.0?}, 99th percentile {p99:.0?}; \
             the run starts in {start:.1?}"
        );
    }
    Ok(())
}

fn build_scenario(record_count: usize) -> serde_json::Result<Scenario> {
    let account = |n| (format!("A{n}"), json!({"owner": format!("Owner {n}"), "balance": 100.5}));
    serde_json::from_value(json!({
        "tools": [{"name": "pay", "parameters": {"type": "object"}}],
        "records": {"accounts": (0..record_count).map(account).collect::<Value>()},
        "handlers": HANDLERS,
    }))
}

/// Returns the median and p99 call latency, including interpreter creation, script loading and
/// teardown.
fn measure_calls(scenario: &Scenario, record_count: usize) -> BenchResult<(Duration, Duration)> {
    let handler =
        scenario.handlers.find_handler("pay").ok_or("the script defines no `pay` handler")?;
    let (mut record_store, mut argument_counter, mut durations) =
        (scenario.build_record_store(), ArgumentCounter::default(), Vec::new());
    for call in 0..CALL_COUNT {
        let invocation = HandlerInvocation {
            tool: "pay".into(),
            arguments: json!({"id": format!("A{}", call * 7919 % record_count), "amount": 0.25}),
            ordinal: call as u64 + 1,
            now: Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC),
            seed: 0,
            variables: Default::default(),
        };
        let started = Instant::now();
        handler
            .call(invocation, &mut record_store, &mut argument_counter)
            .map_err(|error| format!("{error:?}"))?;
        durations.push(started.elapsed());
    }
    durations.sort();
    Ok((durations[CALL_COUNT / 2], durations[CALL_COUNT * 99 / 100]))
}
