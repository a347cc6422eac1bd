//! `mockwright compile`: compiles a scenario's `external_systems` into records and handlers.

use std::path::Path;

use serde_json::{Value, json};

use super::{
    exit::{CliError, Exit},
    flags::{self, EngineFlags, GlobalFlags},
    output::{self, GREEN, YELLOW, apply_style, format_count},
};
use crate::{
    engine::{CompileOptions, Engine},
    generate::compile::{CompileReport, ToolAnswerSource, ToolReport},
    project::Scenario,
    world::handler::TYPE_DECLARATIONS,
};

#[derive(clap::Args)]
pub struct CompileArgs {
    /// Scenario names or files. Defaults to all previously compiled scenarios.
    scenarios: Vec<String>,
    /// Compile only these tools, separated by commas.
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    only: Vec<String>,
    /// Recompile, overwriting manual edits.
    #[arg(long)]
    force: bool,
    /// Mark the compiled files as up to date for the current scenario, without a model request.
    #[arg(long, conflicts_with_all = ["force", "only", "fresh"])]
    keep: bool,
    /// Print the TypeScript declarations for handlers without compiling.
    #[arg(long, exclusive = true)]
    types: bool,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: CompileArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    if args.types {
        output::print_line(TYPE_DECLARATIONS.trim_end());
        return Ok(Exit::Success);
    }
    let first = args.scenarios.first().map_or(Path::new(""), Path::new);
    let engine = args.engine.open_engine(globals.load_project_containing(first)?)?;
    let options =
        CompileOptions { only: args.only, recompile: args.engine.fresh, force: args.force };
    let (mut exit, mut results) = (Exit::Success, Vec::new());
    for scenario in select_scenarios(&engine, &args.scenarios)? {
        let report = match args.keep {
            true => engine.mark_compiled_files_fresh(&scenario).map(|()| None)?,
            false => engine.compile_to_files(&scenario, &options).await?.map(|it| it.report),
        };
        let directory = engine.get_compiled_directory(&scenario)?.path().display().to_string();
        let name = scenario.name.unwrap_or_default();
        if report.as_ref().is_some_and(|report| !report.has_passed()) {
            exit = Exit::CheckFailed;
        }
        match &report {
            _ if globals.json => {}
            None => output::print_line(output::sanitize_text(format_args!(
                "{name}: {directory} is up to date"
            ))),
            Some(report) => print_report(&name, &directory, report),
        }
        results.push(json!({"scenario": name, "folder": directory, "report": report}));
    }
    if globals.json {
        output::print_json(&Value::from(results));
    }
    Ok(exit)
}

fn select_scenarios(engine: &Engine, names: &[String]) -> Result<Vec<Scenario>, CliError> {
    let project = engine.project();
    if !names.is_empty() {
        return names.iter().map(|name| flags::load_scenario(&project, name)).collect();
    }
    let mut scenarios: Vec<_> =
        project.load_scenarios()?.into_iter().map(|it| it.scenario).collect();
    scenarios.retain(|it| {
        engine.get_compiled_directory(it).is_ok_and(|directory| directory.path().exists())
    });
    if scenarios.is_empty() {
        return Err(CliError::Usage(
            "no scenario has compiled files; pass a scenario name, as in `mockwright compile first`"
                .into(),
        ));
    }
    Ok(scenarios)
}

fn print_report(name: &str, directory: &str, report: &CompileReport) {
    output::print_line(apply_style(output::BOLD, name));
    let width = report.tools.iter().map(|tool| tool.tool.len()).max().unwrap_or_default();
    for tool in &report.tools {
        output::print_line(format_args!(
            "  {:width$}  {}",
            output::sanitize_text(&tool.tool),
            format_tool_status(tool)
        ));
        tool.problems
            .iter()
            .for_each(|it| output::print_line(output::sanitize_text(format_args!("    {it}"))));
    }
    print_section("Values missing from the compiled files", report.missing_values.iter().cloned());
    let upheld = report.upheld.iter();
    print_section(
        "Prediction mismatches to review",
        upheld.map(|it| format!("{it}; kept: {}", it.upheld.as_deref().unwrap_or_default())),
    );
    print_section(
        "Left out",
        report.left_out.iter().map(|it| format!("\"{}\": {}", it.quote, it.why)),
    );
    print_section("Unused sentences", report.unused_sentences.iter().cloned());
    let written = if report.is_accepted() { directory } else { "nothing" };
    output::print_note(output::sanitize_text(format_args!(
        "Wrote {written}, after {} to {}, with {} and {} predicted.",
        format_count(report.requests.len(), "request"),
        report.model,
        format_count(report.repairs, "repair"),
        format_count(report.predicted_calls, "call"),
    )));
}

fn format_tool_status(tool: &ToolReport) -> String {
    let probed = format_count(tool.probe_calls, "probe call");
    let passed = match tool.passed_on {
        0 => String::new(),
        passed => format!(", {passed} delegated to the model"),
    };
    match tool.answered_by {
        ToolAnswerSource::CompiledHandler => {
            format!("{}, {probed}{passed}", apply_style(GREEN, "compiled"))
        }
        ToolAnswerSource::ProjectHandler => format!("the project's handler, {probed}{passed}"),
        ToolAnswerSource::Model => apply_style(YELLOW, "not compiled; each call will be generated"),
    }
}

fn print_section(title: &str, items: impl ExactSizeIterator<Item = String>) {
    if items.len() > 0 {
        output::print_line(format_args!("  {title}:"));
    }
    items.for_each(|item| output::print_line(output::sanitize_text(format_args!("    {item}"))));
}
