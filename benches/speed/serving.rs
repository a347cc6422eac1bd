//! Benchmarks each HTTP interface with wrk, with validation, the durable trace and body checks.

use std::{process::Command, time::Instant};

use serde_json::{Value, json};

use crate::{
    BenchResult, peers,
    shop::{ServerProcess, ShopFixture, compute_median, read_peak_memory},
};

/// The number of measurement rounds, equal to that of the peers' benchmarks.
const ROUND_COUNT: usize = 2;
const DURATION_SECONDS: u32 = 10;
/// The soak test's duration, long enough to detect memory growth.
const SOAK_DURATION_SECONDS: u32 = 120;
const API_CALL_BODY: &str = r#"{"tool":"get_order","arguments":{"order_id":"A100"}}"#;
const MCP_CALL_BODY: &str = r#"{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"get_order","arguments":{"order_id":"A100"}}}"#;
const CHAT_BODY: &str = r#"{"model":"instant","messages":[{"role":"user","content":"Order %d?"}],"tools":[{"type":"function","function":{"name":"get_order"}}]}"#;

/// `(interface_name, is_scripted, url_path, request_body)`. `%d` in the body is a counter.
type InterfaceSpec = (&'static str, bool, &'static str, Option<&'static str>);

const INTERFACES: [InterfaceSpec; 5] = [
    ("API, scripted", true, "/api/runs/RUN/calls", Some(API_CALL_BODY)),
    ("API, generated once and then known", false, "/api/runs/RUN/calls", Some(API_CALL_BODY)),
    ("REST, scripted", true, "/runs/RUN/http/orders/A100", None),
    ("MCP, scripted", true, "/runs/RUN/mcp", Some(MCP_CALL_BODY)),
    ("proxy, two model turns and a call", true, "/runs/RUN/v1/chat/completions", Some(CHAT_BODY)),
];

pub fn run_benchmark() -> BenchResult {
    tokio::runtime::Runtime::new()?.block_on(async {
        let client = reqwest::Client::new();
        for size in [1, 10] {
            measure_startup(&client, size).await?;
            for interface in INTERFACES.iter().flat_map(|interface| [interface; ROUND_COUNT]) {
                measure_interface(&client, interface, size, DURATION_SECONDS).await?;
            }
        }
        peers::run_driver("tools", &["servers.py", "wiremock-nojournal", "aimock"])?;
        measure_interface(&client, &INTERFACES[0], 1, SOAK_DURATION_SECONDS).await
    })
}

async fn measure_interface(
    client: &reqwest::Client,
    &(name, scripted, path, body): &InterfaceSpec,
    size: usize,
    seconds: u32,
) -> BenchResult {
    let shop = ShopFixture::new(size)?;
    let server = shop.start_server(&shop.start_model_server().await?)?;
    let scenario = if scripted { json!({"mocks": ["orders"]}) } else { json!({}) };
    let run = server.start_run(client, scenario).await?;
    let url = format!("{}{}", server.url, path.replace("RUN", &run));
    let session = if path.ends_with("mcp") { open_mcp_session(client, &url).await? } else { None };
    let metrics = run_load_test(&shop, &url, body, session, seconds)?;
    let memory = read_peak_memory(&server.child).unwrap_or_default();
    println!("{name}, size {size}, {seconds} s: {metrics}, {memory} MB");
    Ok(())
}

async fn measure_startup(client: &reqwest::Client, size: usize) -> BenchResult {
    let mut durations = Vec::new();
    for _ in 0..9 {
        let (shop, started) = (ShopFixture::new(size)?, Instant::now());
        let server: ServerProcess = shop.start_server("http://127.0.0.1:1/v1")?;
        let run = server.start_run(client, json!({"mocks": ["orders"]})).await?;
        let answer = server
            .post(client, &format!("/api/runs/{run}/calls"), serde_json::from_str(API_CALL_BODY)?)
            .await?;
        durations.push(started.elapsed());
        if answer["result"] != shop.order {
            return Err(format!("expected the order as `result`, actual answer: {answer}").into());
        }
    }
    println!(
        "launch to first answer, in a new project, size {size}: {:.1?}",
        compute_median(durations)
    );
    Ok(())
}

async fn open_mcp_session(client: &reqwest::Client, url: &str) -> BenchResult<Option<String>> {
    let post = |body: Value| {
        client.post(url).header("accept", "application/json, text/event-stream").json(&body)
    };
    let initialize_params = json!({"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
    let reply = post(
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": initialize_params}),
    )
    .send()
    .await?;
    let session = reply
        .headers()
        .get("mcp-session-id")
        .map(|id| id.to_str().map(str::to_owned))
        .transpose()?;
    let ready = post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    session.iter().fold(ready, |request, id| request.header("mcp-session-id", id)).send().await?;
    Ok(session)
}

/// Runs wrk against `url` with one thread and 16 connections, as in the peers' benchmarks.
fn run_load_test(
    shop: &ShopFixture,
    url: &str,
    body: Option<&str>,
    session: Option<String>,
    seconds: u32,
) -> BenchResult<String> {
    let session =
        session.map(|id| format!(r#"wrk.headers["mcp-session-id"] = "{id}""#)).unwrap_or_default();
    let request = match body {
        None => String::new(),
        Some(body) if body.contains("%d") => format!(
            r#"n = 0 function request() n = n + 1 return wrk.format("POST", nil, nil, string.format([=[{body}]=], n)) end"#
        ),
        Some(body) => format!(r#"wrk.method = "POST" wrk.body = [=[{body}]=]"#),
    };
    let script = format!(
        r#"wrk.headers["content-type"] = "application/json" wrk.headers["accept"] = "application/json, text/event-stream"
        {session} {request} wrong = 0
        function setup(own) thread = own end
        function response(status, _, body) if status ~= 200 or not body:find("placed_on", 1, true) then wrong = wrong + 1 end end
        function done(all, latency)
          local e = all.errors
          print(string.format("|%d|%.0f/s, p99 %.2f ms", thread:get("wrong") + e.connect + e.read + e.write + e.timeout, all.requests / all.duration * 1e6, latency:percentile(99) / 1e3))
        end"#
    );
    shop.write_file("load.lua", &script)?;
    let output = Command::new("wrk")
        .args(["-t1", "-c16", &format!("-d{seconds}"), "-s", "load.lua", url])
        .current_dir(shop.get_path())
        .output();
    let output = output.map_err(|error| format!("wrk could not be run: {error}"))?;
    match String::from_utf8_lossy(&output.stdout).split('|').collect::<Vec<_>>()[..] {
        [_, "0", metrics] => Ok(metrics.trim().to_owned()),
        _ => Err(format!("wrk reported errors or unexpected responses: {output:?}").into()),
    }
}
