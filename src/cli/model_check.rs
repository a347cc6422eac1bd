//! `mockwright check --model`: tests whether a model answers mocked calls accurately.

use serde_json::json;

use super::{
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags},
    output::{self, DIM, GREEN, RED, apply_style},
};
use crate::{
    exam::{self, ScenarioResult},
    file::FileError,
    model::ModelRole,
    project::Project,
};

pub async fn execute_command(
    mut flags: EngineFlags,
    project: Project,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    // `--model` without a value selects the model from the environment or the config.
    flags.model.take_if(|name| name.is_empty());
    let connector = flags.build_connector(&project)?;
    let temp_directory = tempfile::tempdir()
        .map_err(|error| FileError::from_io(std::env::temp_dir(), "write", &error))?;
    let mut empty_project = Project::load(temp_directory.path())?;
    (empty_project.config, empty_project.prompts) = (project.config, project.prompts);
    let engine = flags.create_builder(empty_project)?.connector(connector).open()?;
    let Some(model) = engine.model_registry().get_model_name(ModelRole::Mock) else {
        return Err(CliError::Usage(
            "no model is configured; pass the model to check, as in --model openai/NAME".into(),
        ));
    };
    engine.model_registry().get_model(model).map_err(crate::EngineError::from)?;
    let results = exam::run_model_check(&engine).await?;
    let failed: Vec<_> = results.iter().filter(|result| !result.misses.is_empty()).collect();
    if globals.json {
        output::print_json(&json!({"model": model, "scenarios": results}));
    } else {
        results.iter().for_each(print_result);
    }
    output::print_note(format_args!(
        "{} got {} of {} right.",
        output::sanitize_text(model),
        results.len() - failed.len(),
        results.len()
    ));
    let exits = failed
        .iter()
        .map(|result| if result.unanswered { Exit::ExecutionFailed } else { Exit::CheckFailed });
    Ok(exits.max().unwrap_or(Exit::Success))
}

fn print_result(ScenarioResult { skill, misses, .. }: &ScenarioResult) {
    let label =
        if misses.is_empty() { apply_style(GREEN, "right") } else { apply_style(RED, "wrong") };
    output::print_line(format_args!("{label}  {skill}"));
    misses
        .iter()
        .for_each(|miss| output::print_line(format_args!("       {}", apply_style(DIM, miss))));
}
