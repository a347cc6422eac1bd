//! `mockwright resume`: resumes runs that stopped or were interrupted.

use super::{
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags},
    output, show,
};
use crate::{
    engine::{Engine, EngineError, Event, Run, Trace},
    eval,
    model::ModelRole,
    project::Project,
    store::StoredEvent,
};

#[derive(clap::Args)]
pub struct ResumeArgs {
    /// Run ids, id prefixes, or `latest`.
    #[arg(default_value = "latest")]
    runs: Vec<String>,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: ResumeArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let reader = globals.open_engine()?;
    let mut traces = Vec::new();
    for name in &args.runs {
        let id = reader.resolve_run_id(name)?;
        let mut trace = reader.read_trace(&id).await?;
        if !trace.ended {
            trace = resume_and_release_run(
                open_engine_for_run(&reader, &id, &args.engine)?.open_run(&id).await?,
            )
            .await?;
        }
        if !globals.json {
            show::print_trace(&trace, false);
        }
        traces.push(trace);
    }
    if globals.json {
        output::print_json(&traces);
    }
    Ok(traces
        .iter()
        .filter_map(|trace| trace.verdict)
        .map(Exit::from)
        .max()
        .unwrap_or(Exit::Success))
}

/// Resumes `run` until it ends or reaches a stop, then releases its lock.
pub async fn resume_and_release_run(run: Run) -> Result<Trace, EngineError> {
    run.apply_pending_decisions().await?;
    eval::resume_run(&run).await?;
    eval::wait_and_resume_run(&run).await?;
    let trace = run.trace().await?;
    run.engine().clone().release_run(run).await?;
    Ok(trace)
}

/// Opens an engine with the models that run `id` was started with, unless `flags` override them.
pub fn open_engine_for_run(
    reader: &Engine,
    id: &str,
    flags: &EngineFlags,
) -> Result<Engine, CliError> {
    let mut flags = flags.clone();
    let copy_models = |first_event: StoredEvent<Event>| {
        if let (Event::Started(started), None) = (first_event.event, &flags.model) {
            let get_model = |role: ModelRole| started.models.get(role.as_str()).cloned();
            flags.model = get_model(ModelRole::Mock);
            flags.agent_model = flags.agent_model.take().or_else(|| get_model(ModelRole::Agent));
            flags.user_model = flags.user_model.take().or_else(|| get_model(ModelRole::User));
            flags.judge_model = flags.judge_model.take().or_else(|| get_model(ModelRole::Judge));
        }
        false
    };
    reader.store().scan_events(id, 0, copy_models)?;
    flags.open_engine(Project::clone(&reader.project()))
}
