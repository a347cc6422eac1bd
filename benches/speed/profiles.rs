//! Benchmarks the throughput and peak memory of `profile build` on JSON Lines.

use std::{
    fs,
    io::{BufWriter, Write},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::{BenchResult, shop::read_peak_memory};

const LOG_BYTES: usize = 1_000_000_000;
/// The number of distinct calls in the log, far above the capacity of any frequency table.
const DISTINCT_CALL_COUNT: usize = 100_000;
const TOOLS: [&str; 4] = ["get_order", "cancel_order", "update_order", "refund_order"];

pub fn run_benchmark() -> BenchResult {
    let directory = tempfile::tempdir()?;
    let (bytes, line_count) = write_log(&directory.path().join("calls.jsonl"))?;
    for _ in 0..3 {
        let (seconds, peak) = measure_build(directory.path(), line_count)?;
        let peak = peak.map_or("unavailable".to_owned(), |megabytes| format!("{megabytes} MB"));
        let speed = bytes as f64 / 1e6 / seconds;
        println!(
            "profile build: {line_count} lines, {} MB, {speed:.0} MB/s, peak memory {peak}",
            bytes / 1_000_000
        );
    }
    Ok(())
}

/// Runs `profile build` in `directory`. Returns its duration in seconds and peak memory in MB.
fn measure_build(directory: &Path, line_count: usize) -> BenchResult<(f64, Option<u64>)> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mockwright"));
    command.args(["profile", "build", "calls.jsonl", "--json"]).current_dir(directory);
    let (started, mut peak) = (Instant::now(), None);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        peak = read_peak_memory(&child).or(peak);
        thread::sleep(Duration::from_millis(10));
    }
    let seconds = started.elapsed().as_secs_f64();
    let report: Value = serde_json::from_slice(&child.wait_with_output()?.stdout)?;
    let profiles = report["profiles"].as_array().into_iter().flatten();
    let calls: u64 = profiles.filter_map(|profile| profile["calls"].as_u64()).sum();
    if calls == line_count as u64 {
        Ok((seconds, peak))
    } else {
        Err(format!("`profile build` counted {calls} calls, expected {line_count}").into())
    }
}

fn write_log(path: &Path) -> BenchResult<(usize, usize)> {
    let mut random = StdRng::seed_from_u64(1);
    let calls: Vec<_> =
        (0..DISTINCT_CALL_COUNT).map(|_| format!("{}\n", generate_call(&mut random))).collect();
    let (mut log, mut bytes, mut line_count) = (BufWriter::new(fs::File::create(path)?), 0, 0);
    while bytes < LOG_BYTES {
        let line = &calls[line_count % calls.len()];
        log.write_all(line.as_bytes())?;
        (bytes, line_count) = (bytes + line.len(), line_count + 1);
    }
    log.into_inner()?.sync_all()?;
    Ok((bytes, line_count))
}

/// Generates a call with ids, categories and a map keyed by id. Long text would inflate MB/s.
fn generate_call(random: &mut StdRng) -> Value {
    let mut n = |upper_bound: usize| random.random_range(0..upper_bound);
    let (id, now) = (format!("#W{:07}", n(10_000_000)), Timestamp::now());
    let items: Vec<_> = (0..=n(4))
        .map(|_| json!({"name": format!("Desk lamp {}", n(900)), "item_id": n(1 << 33).to_string(), "price": n(90_000) as f64 / 100.0, "quantity": 1 + n(3)}))
        .collect();
    let order = json!({
        "order_id": id,
        "email": format!("buyer{}@example.com", n(1_000_000)),
        "address": {"street": format!("{} Elm Street", n(999)), "city": "Ashby", "zip": n(99_999).to_string()},
        "items": items,
        "status": (["pending", "shipped", "delivered", "cancelled"][n(4)]),
        "payments": {format!("credit_card_{}", n(10_000_000)): {"source": "credit_card", "amount": n(900)}},
        "created_at": now,
        "gift": n(9) == 0,
    });
    let missing =
        json!({"error": {"code": "not_found", "message": format!("No order {id} was found")}});
    let (status, result) = if n(20) == 0 { (404, missing) } else { (200, order) };
    json!({"timestamp": now, "tool": TOOLS[n(4)], "arguments": {"order_id": id}, "status": status, "latency_ms": 20 + n(900), "result": result})
}
