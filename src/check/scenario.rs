//! Validates one scenario and reports warnings about its routes.

use super::{FindingCollector, ToolRoute, cases::ToolMockChecker, report::read_document_or_empty};
use crate::{
    engine::{
        APPROVAL_TOOL, AttachedMockSet, Engine, GateStage, RunConfig, live::format_write_warning,
        resolve_live_target,
    },
    eval::find_undisclosed_ids,
    file::Document,
    json::join_pointer,
    project::{Action, POLICY_FILE, ValidationError},
};

pub(super) fn check_scenario(
    engine: &Engine,
    run_config: &RunConfig,
    routes: &[ToolRoute],
    document: &Document,
    findings: &mut FindingCollector,
) {
    if let Err(validation_error) = run_config.validate_scenario(false) {
        let is_about_tool = validation_error.message.starts_with("there is no tool");
        findings.add_error(
            if is_about_tool { "unknown_tool" } else { "invalid_scenario" },
            document,
            validation_error,
        );
    }
    check_sets(run_config, &run_config.sets, "/mocks", document, findings);
    for (index, sets) in run_config.step_sets.iter().enumerate() {
        check_sets(run_config, sets, &format!("/steps/{index}/mocks"), document, findings);
    }
    for message in find_unused_external_systems_warnings(run_config, routes) {
        findings.add_warning(
            "unused_text",
            document,
            ValidationError::new("/external_systems", message),
        );
    }
    for id in find_undisclosed_ids(&run_config.scenario) {
        let message = format!(
            "id {id} appears only in `external_systems`, so the simulated user cannot provide it"
        );
        let fix = Some("add the id to the brief, if the simulated user should know it".to_owned());
        findings.add_warning(
            "unknowable_id",
            document,
            ValidationError { fix, ..ValidationError::new("/external_systems", message) },
        );
    }
    check_live_tools(engine, run_config, routes, Some(document), findings);
    check_compiled_files(engine, run_config, document, findings);
    check_recording(engine, run_config, document, findings);
}

fn check_recording(
    engine: &Engine,
    run_config: &RunConfig,
    document: &Document,
    findings: &mut FindingCollector,
) {
    match engine.find_recording_mismatch(run_config) {
        Ok(None) => {}
        Ok(Some((path, difference))) => {
            let message =
                format!("{} no longer matches the scenario: {difference}", path.display());
            let fix =
                Some("record the scenario again with `mockwright run --model NAME`".to_owned());
            findings.add_warning(
                "stale_recording",
                document,
                ValidationError { fix, ..ValidationError::new("", message) },
            );
        }
        Err(error) => {
            findings.add_error("invalid_scenario", document, ValidationError::new("", error))
        }
    }
}

fn check_compiled_files(
    engine: &Engine,
    run_config: &RunConfig,
    document: &Document,
    findings: &mut FindingCollector,
) {
    match engine
        .read_compiled_files(&run_config.scenario)
        .map(|files| files?.format_stale_warning())
    {
        Ok(None) => {}
        Ok(Some(stale)) => {
            findings.add_warning("stale_compile", document, ValidationError::new("", stale))
        }
        Err(error) => {
            findings.add_error("invalid_scenario", document, ValidationError::new("", error))
        }
    }
}

fn check_sets(
    run_config: &RunConfig,
    sets: &[AttachedMockSet],
    pointer: &str,
    document: &Document,
    findings: &mut FindingCollector,
) {
    for (index, attached) in sets.iter().enumerate() {
        let location = format!("{pointer}/{index}");
        for (name, mocks) in &attached.set.tools {
            let answers_all = |earlier: &&AttachedMockSet| {
                earlier.set.tools.get(name).is_some_and(|m| m.is_exhaustive())
            };
            if let Some(earlier) = sets[..index].iter().find(answers_all) {
                let (set, earlier) = (attached.name(), earlier.name());
                let message = format!(
                    "`{set}` is unreachable for {name}, since `{earlier}` matches all its calls"
                );
                findings.add_warning(
                    "hidden_case",
                    document,
                    ValidationError::new(&location, message),
                );
            }
            // A library set is checked in its own file.
            if attached.id != location {
                continue;
            }
            let pointer = join_pointer(&format!("{location}/tools"), name);
            match run_config.tool_registry.get(name) {
                Some(tool) => {
                    ToolMockChecker { tool, mocks, document, pointer }.check_mocks(findings)
                }
                None if run_config.tool_registry.tools.is_empty() => {}
                None => findings.add_error(
                    "unknown_tool",
                    document,
                    ValidationError::from_unknown_name(
                        pointer,
                        "tool",
                        name,
                        run_config.tool_registry.list_names(),
                    ),
                ),
            }
        }
    }
}

/// Warns when `external_systems` would be ignored, since only generated responses use it.
fn find_unused_external_systems_warnings(
    run_config: &RunConfig,
    routes: &[ToolRoute],
) -> Vec<String> {
    let generates =
        |route: &&ToolRoute| matches!(route.action, Some(Action::Generate | Action::Client));
    let mut project_routes = routes.iter().filter(|route| route.tool != APPROVAL_TOOL);
    if run_config.scenario.has_external_systems()
        && !routes.is_empty()
        && !project_routes.any(|route| generates(&route))
    {
        return vec!["`external_systems` is unused, since no tool is generated".into()];
    }
    let is_part_of_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
    let words = || run_config.scenario.external_systems.split(|c| !is_part_of_name(c));
    // An all-lowercase name such as `search` may be an ordinary word, so it is ignored.
    let is_named = |tool: &str| {
        tool.contains(|c: char| !c.is_lowercase())
            && words().any(|word| word.trim_matches('.') == tool)
    };
    let named = routes.iter().filter(|route| !generates(route) && is_named(&route.tool));
    named
        .map(|r| {
            format!(
                "`external_systems` names {}, whose responses are not generated: {}",
                r.tool, r.why
            )
        })
        .collect()
}

/// Checks the tools in `routes` that run live. `scenario` is `None` for a run without one.
pub(super) fn check_live_tools(
    engine: &Engine,
    run_config: &RunConfig,
    routes: &[ToolRoute],
    scenario: Option<&Document>,
    findings: &mut FindingCollector,
) {
    let project = engine.project();
    for route in routes.iter().filter(|route| route.action == Some(Action::Live)) {
        let Some(tool) = run_config.tool_registry.get(&route.tool) else { continue };
        let policy = read_document_or_empty(&project.root.join(POLICY_FILE));
        let (document, pointer) = match scenario.filter(|_| route.line == GateStage::AllowLive) {
            Some(scenario) => (scenario, "/allow_live".to_owned()),
            None if project.definitions.policy.tools.contains_key(&tool.name) => {
                (&policy, join_pointer("/tools", &tool.name))
            }
            None => (&policy, join_pointer("/sources", tool.source.as_deref().unwrap_or_default())),
        };
        if let Some(warning) = format_write_warning(tool, &project.config.live) {
            findings.add_warning("live_write", document, ValidationError::new(&pointer, warning));
        }
        let target = resolve_live_target(run_config, &project.config.live, tool);
        if let Err(error) =
            target.and_then(|(tool, target)| engine.connections().validate_target(target, &tool))
        {
            let message = format!("{} cannot run live: {error}", tool.name);
            findings.add_warning("live_target", document, ValidationError::new(pointer, message));
        }
    }
}
