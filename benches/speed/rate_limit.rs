//! Measures a 500-row job's rate limit utilisation, and the mock requests of its second run.

use std::{
    process::Command,
    sync::mpsc::{self, Receiver},
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::{
    BenchResult,
    model_server::{ModelServer, Reply},
    peers,
    shop::{ShopFixture, time_command},
    tables::write_table,
};

const ROW_COUNT: usize = 500;
const LATENCY: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy)]
enum RateLimit {
    /// A token bucket that refills at `per_second`, up to `burst`.
    TokenBucket { per_second: f64, burst: f64 },
    /// A fixed window that allows `requests` every `seconds`.
    FixedWindow { requests: f64, seconds: f64 },
}

impl RateLimit {
    /// Returns the maximum number of requests admitted by `now`, and the maximum burst size.
    fn compute_allowance(self, now: f64) -> (f64, f64) {
        match self {
            Self::TokenBucket { per_second, burst } => (burst + per_second * now, burst),
            Self::FixedWindow { requests, seconds } => {
                ((now / seconds + 1.0).floor() * requests, requests)
            }
        }
    }

    fn compute_retry_after(self, now: f64) -> f64 {
        match self {
            Self::TokenBucket { .. } => 1.0,
            Self::FixedWindow { seconds, .. } => (seconds - now % seconds).ceil(),
        }
    }

    /// Returns the minimum time in seconds to answer `requests` requests.
    fn compute_min_seconds(self, requests: usize) -> f64 {
        let mut timestamps = (0..).map(|hundredths| f64::from(hundredths) / 100.0);
        timestamps.find(|now| self.compute_allowance(*now).0 >= requests as f64).unwrap_or_default()
            + LATENCY.as_secs_f64()
    }
}

const LIMITS: [RateLimit; 4] = [
    RateLimit::TokenBucket { per_second: 50.0, burst: 50.0 },
    RateLimit::TokenBucket { per_second: 50.0, burst: 5.0 },
    RateLimit::FixedWindow { requests: 50.0, seconds: 1.0 },
    RateLimit::FixedWindow { requests: 300.0, seconds: 10.0 },
];

/// The command-line argument with which the benchmark re-executes itself to measure the peer.
pub const PEER_ARGUMENT: &str = "rate_limit_of_peer";

pub fn run_benchmark() -> BenchResult {
    tokio::runtime::Runtime::new()?.block_on(try_join_all(LIMITS.map(measure_job)))?;
    // The peer must share the model server's network namespace, with no other network access.
    peers::run_isolated_program(|_| std::env::current_exe().unwrap_or_default(), &[PEER_ARGUMENT])
}

pub fn run_peer() -> BenchResult {
    let runtime = tokio::runtime::Runtime::new()?;
    LIMITS.into_iter().try_for_each(|limit| runtime.block_on(measure_promptfoo(limit)))
}

/// Starts a rate-limited model server. The channel receives one boolean per admitted request:
/// whether the request generates a mock response.
async fn start_limited_model(limit: RateLimit, order: Value) -> (ModelServer, Receiver<bool>) {
    let (mut start, mut spent) = (None, 0.0_f64);
    let (sender, admitted) = mpsc::channel();
    let server = ModelServer::start(move |request| {
        let now = start.get_or_insert_with(Instant::now).elapsed().as_secs_f64();
        let (allowed, burst_size) = limit.compute_allowance(now);
        spent = spent.max(allowed - burst_size);
        if spent + 1.0 > allowed {
            return Reply::raw(
                429,
                &[("retry-after", &limit.compute_retry_after(now).to_string())],
                "",
            );
        }
        spent += 1.0;
        sender.send(request.get("response_format").is_some()).ok();
        build_reply(request, &order).with_delay(LATENCY)
    });
    (server.await, admitted)
}

async fn measure_seconds(command: Command) -> BenchResult<f64> {
    let time = spawn_blocking(|| time_command(command).map_err(|error| error.to_string()));
    Ok(time.await??.0.as_secs_f64())
}

fn format_utilization(limit: RateLimit, requests: usize, seconds: f64) -> String {
    let used = 100.0 * limit.compute_min_seconds(requests) / seconds;
    format!("{limit:?}: {requests} requests in {seconds:.1} s, {used:.0}% of the limit")
}

async fn measure_job(limit: RateLimit) -> BenchResult {
    let shop = ShopFixture::new(1)?;
    write_table(&shop, ROW_COUNT, "[get_order]", "{external_systems: Every order is delivered.}")?;
    let (server, admitted) = start_limited_model(limit, shop.order.clone()).await;
    let job =
        || shop.build_command(&server.format_base_url(), &["run", "tables/t.yaml", "-j", "64"]);
    let seconds = measure_seconds(job()).await?;
    let used = format_utilization(limit, admitted.try_iter().count(), seconds);
    measure_seconds(job()).await?;
    let for_mocks = admitted.try_iter().filter(|for_mock| *for_mock).count();
    println!("{used}; {for_mocks} for mocks on the second run");
    Ok(())
}

/// Measures promptfoo under `limit`. promptfoo calls no tools, so each row is one request.
async fn measure_promptfoo(limit: RateLimit) -> BenchResult {
    let shop = ShopFixture::new(1)?;
    write_table(&shop, ROW_COUNT, "[]", "{}")?;
    let (server, admitted) = start_limited_model(limit, Value::Null).await;
    let provider = json!({"id": "openai:chat:gpt-4o-mini", "config": {"apiBaseUrl": server.format_base_url()}});
    let check = json!({"assert": [{"type": "contains", "value": "{{target}}"}]});
    let config = json!({"prompts": ["{{input}}"], "tests": "file://tables/rows.csv", "defaultTest": check, "providers": [provider]});
    shop.write_file("promptfooconfig.json", &config.to_string())?;
    let mut job = peers::build_promptfoo_command().ok_or("promptfoo is not installed")?;
    job.args(["eval", "-j", "64", "--no-cache", "--no-share", "--no-table"])
        .current_dir(shop.get_path());
    match measure_seconds(job).await {
        Ok(seconds) => {
            println!(
                "promptfoo, {}",
                format_utilization(limit, admitted.try_iter().count(), seconds)
            )
        }
        Err(_) => println!(
            "promptfoo, {limit:?}: failed with {} rows answered",
            admitted.try_iter().count()
        ),
    }
    Ok(())
}

fn build_reply(request: &Value, order: &Value) -> Reply {
    match (request["response_format"]["json_schema"]["name"].as_str(), &request["messages"][2]) {
        (Some(_), _) => Reply::json(json!({"why": "", "status": 200, "result": order})),
        (None, Value::Null) if request["tools"].is_array() => {
            Reply::tool_calls([("get_order", json!({"order_id": "A100"}))])
        }
        (None, _) => Reply::text("It was delivered."),
    }
}
