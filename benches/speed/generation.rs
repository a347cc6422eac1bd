//! Benchmarks the overhead of a generated call, and its growth with run length and store size.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use mockwright::{Call, Engine, Project, Run, Source, model::ModelConnector};
use serde_json::json;

use crate::{
    BenchResult, peers,
    shop::{ServerProcess, ShopFixture, compute_median, time_command},
};

const SAMPLE_SIZE: usize = 200;
const EXTERNAL_SYSTEMS: &str = "The shop sells small electrical goods. Every order so far has been delivered, and none is refunded.";
/// The answer source of each run. The first run creates the recordings that the second run replays.
const SOURCES: [(&str, Source); 2] =
    [("generated", Source::Model), ("recorded", Source::Recording)];

pub fn run_benchmark() -> BenchResult {
    tokio::runtime::Runtime::new()?.block_on(async {
        for size in [1, 10] {
            measure_interfaces(size).await?;
        }
        measure_growth().await?;
        peers::run_driver("langchain", &["sim.py", "langchain"])
    })
}

/// Measures call latency through the library, API and CLI for a fixture of `size`, including the
/// loopback model request, the recording and the durable trace.
async fn measure_interfaces(size: usize) -> BenchResult {
    let shop = ShopFixture::new(size)?;
    let model = shop.start_model_server().await?;
    let engine = build_engine(&shop, &model)?;
    for (name, source) in SOURCES {
        println!(
            "library, {name} call, size {size}: {:.0?}",
            measure_calls(&start_run(&engine, false).await?, 0..SAMPLE_SIZE, source).await?
        );
    }
    let server = shop.start_server(&model)?;
    for (name, source) in SOURCES {
        println!(
            "API, {name} call, size {size}: {:.0?}",
            measure_api_calls(&server, source).await?
        );
    }
    let time_call = |n| {
        time_command(shop.build_command(
            &model,
            &[
                "call",
                "get_order",
                &format!(r#"{{"order_id":"C{n}"}}"#),
                "--external-systems",
                EXTERNAL_SYSTEMS,
            ],
        ))
    };
    let durations = tokio::task::block_in_place(|| {
        (0..15).map(|n| Ok(time_call(n)?.0)).collect::<BenchResult<_>>()
    })?;
    println!("command line, generated call, size {size}: {:.1?}", compute_median(durations));
    Ok(())
}

/// Compares the latency of calls 10 to 210 in an empty store with the latency after 10,000 calls,
/// and after a million stored calls.
async fn measure_growth() -> BenchResult {
    for (name, scripted, source) in
        [("generated", false, Source::Model), ("scripted", true, Source::MockSet)]
    {
        let shop = ShopFixture::new(1)?;
        let engine = build_engine(&shop, &shop.start_model_server().await?)?;
        let run = start_run(&engine, scripted).await?;
        measure_calls(&run, 0..10, source).await?;
        let early = measure_calls(&run, 10..10 + SAMPLE_SIZE, source).await?;
        measure_calls(&run, 10 + SAMPLE_SIZE..10_000, source).await?;
        let late = measure_calls(&run, 10_000..10_000 + SAMPLE_SIZE, source).await?;
        fill_store(&engine).await?;
        let full = measure_calls(
            &start_run(&engine, scripted).await?,
            20_000..20_000 + SAMPLE_SIZE,
            source,
        )
        .await?;
        println!(
            "{name} call 10: {early:.0?}; call 10,000: {late:.0?}; after a million calls: {full:.0?}"
        );
    }
    Ok(())
}

async fn fill_store(engine: &Engine) -> BenchResult {
    let one_run = async |_| {
        let run = start_run(engine, true).await?;
        for _ in 0..1000 {
            run.call(Call::new("get_order", json!({"order_id": "A100"}))).await?;
        }
        BenchResult::Ok(())
    };
    try_join_all((0..1000).map(one_run)).await.map(drop)
}

fn build_engine(shop: &ShopFixture, model: &str) -> BenchResult<Engine> {
    let model = model.to_owned();
    let environment =
        Arc::new(move |name: &str| (name == "MOCKWRIGHT_BASE_URL").then(|| model.clone()));
    let connector = ModelConnector { environment, ..ModelConnector::new(Default::default()) };
    Ok(Engine::builder(Project::load(shop.get_path())?)
        .connector(connector)
        .model("openai/instant")
        .open()?)
}

async fn start_run(engine: &Engine, scripted: bool) -> BenchResult<Run> {
    let scenario = if scripted {
        json!({"mocks": ["orders"]})
    } else {
        json!({"external_systems": EXTERNAL_SYSTEMS})
    };
    Ok(engine.start(serde_json::from_value(scenario)?).await?)
}

/// Returns the median duration of a `get_order` call over the ids in `orders`.
async fn measure_calls(
    run: &Run,
    orders: std::ops::Range<usize>,
    source: Source,
) -> BenchResult<Duration> {
    let mut durations = Vec::new();
    for n in orders {
        let started = Instant::now();
        let answer = run.call(Call::new("get_order", json!({"order_id": format!("A{n}")}))).await?;
        durations.push(started.elapsed());
        if answer.source != source || answer.result["placed_on"].is_null() {
            return Err(
                format!("expected an order from {source:?}, actual answer: {answer:?}").into()
            );
        }
    }
    Ok(compute_median(durations))
}

/// Returns the median duration of a `get_order` call in a new run on `server`.
async fn measure_api_calls(server: &ServerProcess, source: Source) -> BenchResult<Duration> {
    let (client, mut durations) = (reqwest::Client::new(), Vec::new());
    let run = server.start_run(&client, json!({"external_systems": EXTERNAL_SYSTEMS})).await?;
    let path = format!("/api/runs/{run}/calls");
    for n in 0..SAMPLE_SIZE {
        let call = json!({"tool": "get_order", "arguments": {"order_id": format!("B{n}")}});
        let started = Instant::now();
        let answer = server.post(&client, &path, call).await?;
        durations.push(started.elapsed());
        if answer["source"] != json!(source) || answer["result"]["placed_on"].is_null() {
            return Err(
                format!("expected an order from {source:?}, actual answer: {answer}").into()
            );
        }
    }
    Ok(compute_median(durations))
}
