//! Runs another of the project's agents as a tool, for one turn in a separate run.

use std::sync::Arc;

use serde_json::Value;

use super::{LiveCall, LiveError, connections::PendingReply};
use crate::{
    agent::{self, ReplyOptions},
    clock::ClockTime,
    engine::{Engine, EngineError, Snapshot, StartOptions, State, Turn, TurnOutcome, Verdict},
    json,
    project::{Agent, NameOr, Scenario},
    world::Reply,
};

pub(super) fn prepare_turn(
    call: &LiveCall,
    state: &State,
    name: &str,
) -> Result<PendingReply, LiveError> {
    let mut definitions = state.run_config.snapshot.definitions.as_ref().clone();
    let agent = Agent::resolve_choice(Some(&NameOr::Name(name.to_owned())), &definitions.agents);
    let agent = agent.map_err(|validation_error| LiveError::Setup(validation_error.to_string()))?;
    // Removes the called tool from the nested agent's tools, which bounds the recursion depth.
    definitions.tools.shift_remove(&call.tool.name);
    let snapshot = Some(Arc::new(Snapshot::new(definitions.into())));
    let options = StartOptions { snapshot, more_tools: true, ..StartOptions::default() };
    let (engine, scenario) = (call.engine.clone(), build_scenario(call, state, agent));
    let (text, status) = (format_user_message(call.arguments), call.tool.get_success_status());
    Ok(Box::pin(async move {
        let result = run_agent_turn(&engine, scenario, options, &text).await;
        match result.map_err(|error| LiveError::NoResponse(error.to_string()))? {
            Turn { ending: TurnOutcome::Replied | TurnOutcome::HandedOff, text, .. } => {
                Ok(Reply { status, result: text.into() })
            }
            Turn { reason, .. } => Err(LiveError::NoResponse(format!(
                "the agent returned no reply: {}",
                reason.as_deref().unwrap_or("its turn was interrupted")
            ))),
        }
    }))
}

/// Builds a scenario that inherits the caller's `external_systems`, mocks, stops and permissions.
fn build_scenario(
    LiveCall { now, tool, .. }: &LiveCall,
    state: &State,
    agent: Arc<Agent>,
) -> Scenario {
    let outer = &state.run_config.scenario;
    let step_mocks = state.get_current_step().into_iter().flat_map(|step| &step.mocks);
    let defines_caller = |definition: &Value| {
        crate::tool::import_tools(definition)
            .is_ok_and(|tools| tools.iter().any(|t| t.name == tool.name))
    };
    Scenario {
        // An unnamed run writes no recordings to version-controlled files.
        name: None,
        agent: Some(NameOr::Inline(agent)),
        clock: Some(ClockTime::At(now.timestamp())),
        variables: state.variables.clone(),
        tools: outer.tools.iter().filter(|inline| !defines_caller(inline)).cloned().collect(),
        mocks: step_mocks.chain(&outer.mocks).cloned().collect(),
        messages: Vec::new(),
        steps: Vec::new(),
        ..outer.clone()
    }
}

/// Returns a single string argument verbatim, and any other `arguments` as JSON.
fn format_user_message(arguments: &Value) -> String {
    match json::iter_entries(arguments).collect::<Vec<_>>().as_slice() {
        [(_, Value::String(text))] if !text.trim().is_empty() => text.clone(),
        _ => arguments.to_string(),
    }
}

async fn run_agent_turn(
    engine: &Engine,
    scenario: Scenario,
    options: StartOptions,
    text: &str,
) -> Result<Turn, EngineError> {
    let run = engine.start_run_with_options(scenario, options).await?;
    let mut turn = agent::reply(&run, text, ReplyOptions::default()).await?;
    while turn.ending == TurnOutcome::Waiting {
        run.wait_for_stops().await;
        turn = agent::resume_turn(&run).await?;
    }
    let replied = matches!(turn.ending, TurnOutcome::Replied | TurnOutcome::HandedOff);
    run.end_run(if replied { Verdict::Passed } else { Verdict::NotGraded }, turn.reason.clone())
        .await?;
    Ok(turn)
}
