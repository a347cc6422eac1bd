//! Drafts a response for a case from the tool's schema, the model or a live call.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{cases::build_literal_response, session};
use crate::{
    check::find_most_complete_sample,
    engine::{
        Call, Engine, EngineError, Outcome, Snapshot, StartOptions, Verdict,
        live::find_write_reason,
    },
    project::{ProjectDefinitions, Response, Scenario, ValidationError},
    tool::Tool,
    world::Reply,
};

/// Builds a valid response with sampled placeholder values, without calling a model.
pub fn build_sample_response(engine: &Engine, tool: &str) -> Result<Response, EngineError> {
    let tool = session::find_tool(engine, tool)?;
    let result = match &tool.response_schema {
        Some(schema) => {
            find_most_complete_sample(schema, get_current_time(engine)).ok_or_else(|| {
                ValidationError::new(
                    "",
                    format!("could not sample a value for the response schema of `{}`", tool.name),
                )
            })?
        }
        None => json!({}),
    };
    Ok(build_literal_response(Reply { status: tool.get_success_status(), result })?)
}

/// Generates a response with the model, following the natural-language `description`.
/// If `arguments` is `None`, they are sampled.
pub async fn suggest_response(
    engine: &Engine,
    tool: &str,
    arguments: Option<&Value>,
    description: &str,
) -> Result<Response, EngineError> {
    let tool = session::find_tool(engine, tool)?;
    let sampled = || {
        tool.parameters.sample_value_at(0, get_current_time(engine)).unwrap_or_else(|_| json!({}))
    };
    let scenario =
        Scenario { external_systems: description.to_owned(), no_live: true, ..Scenario::default() };
    let isolated_tool =
        Tool { approvers: Vec::new(), hidden_outputs: Vec::new(), ..Tool::clone(&tool) };
    call_in_isolation(engine, isolated_tool, arguments.cloned().unwrap_or_else(sampled), scenario)
        .await
}

/// Makes one live call to a read-only tool, and returns the response without hidden outputs or the
/// live target's secrets.
pub async fn copy_live_response(
    engine: &Engine,
    tool: &str,
    arguments: &Value,
) -> Result<Response, EngineError> {
    let tool = session::find_tool(engine, tool)?;
    if engine.is_live_disabled() {
        let message = format!("cannot call `{}`: live calls are disabled", tool.name);
        return Err(ValidationError::new("", message).into());
    }
    if let Some(reason) = find_write_reason(&tool, &engine.project().config.live) {
        let message = format!(
            "copying a response requires a read-only tool, and {} may write: {reason}",
            tool.name
        );
        return Err(ValidationError::new("", message).into());
    }
    let scenario = Scenario { allow_live: vec![tool.name.clone()], ..Scenario::default() };
    call_in_isolation(engine, Tool::clone(&tool), arguments.clone(), scenario).await
}

/// Calls `tool` with `arguments` in a new run that has no other tools and no policy.
async fn call_in_isolation(
    engine: &Engine,
    tool: Tool,
    arguments: Value,
    scenario: Scenario,
) -> Result<Response, EngineError> {
    let call = Call::new(&tool.name, arguments);
    let definitions = ProjectDefinitions {
        tools: [(tool.name.clone(), Arc::new(tool))].into(),
        policy: Default::default(),
        ..engine.snapshot().definitions.as_ref().clone()
    };
    let snapshot = Some(Arc::new(Snapshot::new(definitions.into())));
    let run = engine
        .start_run_with_options(scenario, StartOptions { snapshot, ..Default::default() })
        .await?;
    let answer = run.call(call).await?;
    run.end_run(Verdict::Passed, None).await?;
    let reason = answer.reason.unwrap_or_default();
    match answer.outcome {
        Outcome::Mocked | Outcome::Live => {
            Ok(build_literal_response(Reply { status: answer.status, result: answer.result })?)
        }
        Outcome::Unanswered => {
            Err(EngineError::Conflict(format!("call {} is unanswered: {reason}", answer.call)))
        }
        _ => Err(ValidationError::new("", reason).into()),
    }
}

fn get_current_time(engine: &Engine) -> Timestamp {
    let system_time = engine.clock_and_ids().now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    engine
        .project()
        .config
        .clock
        .map_or(system_time.timestamp(), |clock| clock.resolve_time(&system_time).timestamp())
}
