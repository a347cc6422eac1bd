//! `mockwright check`: validates the project and reports how each tool would be answered.

use std::path::PathBuf;

use super::{
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags},
    output::{self, BOLD, RED, YELLOW, apply_style, format_count},
    show::format_variant,
};
use crate::{
    check::{CheckReport, Severity, ToolRoute, check_project},
    engine::GateStage,
    project::Action,
};

#[derive(clap::Args)]
#[command(mut_arg("model", |model| model
    .num_args(0..=1)
    .default_missing_value("")
    .help("Check this model, or the configured one, on a dozen built-in scenarios")))]
pub struct CheckArgs {
    /// The project directory.
    path: Option<PathBuf>,
    /// List every tool for each scenario, not only those whose routing differs from the default.
    #[arg(short, long)]
    verbose: bool,
    /// Use the judge model to find `external_systems` text that contradicts a brief or the
    /// variables.
    #[arg(long)]
    contradictions: bool,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: CheckArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let project = globals.load_project_containing(&args.path.unwrap_or_default())?;
    if args.engine.model.is_some() && !args.contradictions {
        return super::model_check::execute_command(args.engine, project, globals).await;
    }
    let engine = args.engine.open_engine(project)?;
    let mut report = check_project(&engine)?;
    if args.contradictions {
        report.add_contradictions(&engine).await?;
    }
    if globals.json {
        output::print_json(&report);
    } else {
        print_report(&report, args.verbose);
    }
    Ok(if report.count_findings(Severity::Error) == 0 { Exit::Success } else { Exit::InvalidInput })
}

fn print_report(report: &CheckReport, verbose: bool) {
    output::print_line(apply_style(BOLD, "by default"));
    print_routes(report.tools.iter().collect());
    for scenario in &report.scenarios {
        let is_listed = |route: &&ToolRoute| verbose || !report.tools.contains(route);
        let routes: Vec<_> = scenario.tools.iter().filter(is_listed).collect();
        if !routes.is_empty() {
            output::print_line(apply_style(BOLD, &scenario.name));
            print_routes(routes);
        }
    }
    for finding in &report.findings {
        let label = match finding.severity {
            Severity::Error => apply_style(RED, "error:"),
            Severity::Warning => apply_style(YELLOW, "warning:"),
        };
        output::print_note(format_args!("{label} {}", output::sanitize_text(&finding.shown)));
    }
    let scenarios = format_count(report.scenarios.len(), "scenario");
    let warnings = format_count(report.count_findings(Severity::Warning), "warning");
    output::print_note(match report.count_findings(Severity::Error) {
        0 => format!("No errors in {scenarios}; {warnings}."),
        errors => format!("{} and {warnings}.", format_count(errors, "error")),
    });
}

fn print_routes(routes: Vec<&ToolRoute>) {
    let format_row = |route: &ToolRoute| {
        [route.tool.clone(), list_stages(route).join(", then "), route.why.clone()]
    };
    output::print_table(["TOOL", "ANSWERED BY", "WHY"], routes.into_iter().map(format_row));
    output::print_line("");
}

fn list_stages(route: &ToolRoute) -> Vec<String> {
    let sets = route.mock_sets.iter().map(|set| match set.step {
        Some(step) => format!("`{}` at step {step}", set.name),
        None => format!("`{}`", set.name),
    });
    let last = match route.action {
        Some(Action::Live) => Some("LIVE".into()),
        None if route.line == GateStage::Rules => return vec!["block".into()],
        action => action.as_ref().map(format_variant),
    };
    let first = [route.needs_approval.then_some("approval"), route.stops.then_some("stop")];
    first.into_iter().flatten().map(String::from).chain(sets).chain(last).collect()
}
