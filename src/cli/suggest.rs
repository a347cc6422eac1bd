//! `mockwright suggest`: generates expectations from each step's `expected_reply`.

use std::path::PathBuf;

use serde_json::json;

use super::{
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags},
    output,
};
use crate::{eval::suggest_expectations, project::ScenarioFile};

#[derive(clap::Args)]
pub struct SuggestArgs {
    /// A scenario file whose steps have an `expected_reply`.
    scenario: PathBuf,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: SuggestArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = args.engine.open_engine(globals.load_project_containing(&args.scenario)?)?;
    let file = ScenarioFile::read(&args.scenario)?;
    let mut suggestions = Vec::new();
    for (step, definition) in (1..).zip(&file.scenario.steps) {
        let Some(reply) = &definition.expected_reply else { continue };
        let expect =
            suggest_expectations(&engine, definition.user.as_deref().unwrap_or_default(), reply)
                .await?;
        if !globals.json {
            output::print_line(format_args!("# step {step}\nexpect:"));
            expect
                .iter()
                .for_each(|sentence| output::print_line(format_args!("  - {}", json!(sentence))));
        }
        suggestions.push(json!({"step": step, "expect": expect}));
    }
    if suggestions.is_empty() {
        return Err(file
            .document
            .build_error_at("/steps", "no step has an `expected_reply`")
            .into());
    }
    if globals.json {
        output::print_json(&suggestions);
    }
    Ok(Exit::Success)
}
