//! Benchmarks the agent loop and stops, with an in-process model that has no latency.

use std::{error::Error, sync::Arc, time::Instant};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use mockwright::{
    Engine, EngineError, Project, Scenario,
    agent::{self, ReplyOptions, TurnOutcome},
    model::{Api, Completion, Model, ModelCapability, ModelError, Request},
};
use serde_json::{Value, json};

const RUN_COUNT: usize = 5000;
const CONCURRENCY: usize = 32;

/// A stub model that calls one tool and then replies.
struct StubModel;

#[async_trait]
impl Model for StubModel {
    fn name(&self) -> &str {
        "bench"
    }

    fn ability(&self) -> ModelCapability {
        ModelCapability::Interprets
    }

    async fn complete(&self, _: &Request) -> Result<Completion, ModelError> {
        Err(ModelError::Setup("unexpected `complete` call: all mocks are scripted".into()))
    }

    async fn forward(&self, _: Api, body: Value) -> Result<Value, ModelError> {
        let call = json!({"id": "a", "function": {"name": "refund", "arguments": "{}"}});
        let message = match body["messages"][2] {
            Value::Null => json!({"content": null, "tool_calls": [call]}),
            _ => json!({"content": "Done."}),
        };
        Ok(json!({"choices": [{"message": message}]}))
    }
}

pub fn run_benchmark() -> Result<(), Box<dyn Error>> {
    let runtime = tokio::runtime::Runtime::new()?;
    for (name, stop_on) in [("one call", ""), ("one stop, answered", "refund")] {
        let directory = tempfile::tempdir()?;
        let engine = Engine::builder(Project::load(directory.path())?)
            .own_model(Arc::new(StubModel))
            .open()?;
        let scenario: Scenario = serde_json::from_value(json!({
            "agent": {"prompt": "Help the customer.", "model": "bench"},
            "tools": [{"name": "refund", "parameters": {"type": "object"}}],
            "mocks": [{"tools": {"refund": {"otherwise": {"json": {"ok": true}}}}}],
            "stop_on": stop_on,
        }))?;
        let started = Instant::now();
        let turns = stream::iter(0..RUN_COUNT).map(|_| run_conversation(&engine, &scenario));
        let endings: Vec<_> =
            runtime.block_on(turns.buffer_unordered(CONCURRENCY).try_collect())?;
        let rate = RUN_COUNT as f64 / started.elapsed().as_secs_f64();
        if endings.iter().any(|ending| *ending != TurnOutcome::Replied) {
            return Err("a turn's `ending` was not `Replied`".into());
        }
        println!(
            "agents: a run of one turn with {name}: {rate:.0} a second, {CONCURRENCY} at once"
        );
    }
    Ok(())
}

async fn run_conversation(
    engine: &Engine,
    scenario: &Scenario,
) -> Result<TurnOutcome, EngineError> {
    let run = engine.start(scenario.clone()).await?;
    let turn = agent::reply(&run, "Refund my order.", ReplyOptions::default()).await?;
    let Some(stop) = turn.stops.first() else { return Ok(turn.ending) };
    engine.answer_stop(stop, "bench", None).await?;
    Ok(agent::resume_turn(&run).await?.ending)
}
