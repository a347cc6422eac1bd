//! `mockwright mocks`: lists, creates and moves mock sets.

use serde_json::Value;

use super::{
    call::parse_arguments,
    exit::{CliError, Exit},
    flags::{EngineFlags, GlobalFlags},
    output,
};
use crate::{
    authoring::{self, MockSetRef, MockSetSummary, SetUsage},
    engine::Engine,
    json,
    project::{
        Case,
        edit::{StoredDefinition, render_yaml},
    },
};

#[derive(clap::Args)]
pub struct MocksArgs {
    #[command(subcommand)]
    action: Option<MocksCommand>,
}

#[derive(clap::Subcommand)]
enum MocksCommand {
    /// List the library and private mock sets. This is the default.
    List {
        /// List only the mock sets with this tag.
        #[arg(long)]
        tag: Option<String>,
    },
    /// Create a case from a call in a trace.
    Save {
        /// A run id, an id prefix, or `latest`.
        run: String,
        /// The call's number in the trace.
        call: u64,
        /// Allow the case to contain values from a live response.
        #[arg(long)]
        keep_live: bool,
        #[command(flatten)]
        into: CaseDestination,
    },
    /// Use the model to suggest a case.
    Suggest {
        tool: String,
        /// The call's arguments, as a JSON object. If omitted, the case matches any call.
        #[arg(value_parser = parse_arguments)]
        arguments: Option<Value>,
        /// A natural-language description of the response.
        #[arg(long, value_name = "TEXT", default_value = "")]
        wish: String,
        #[command(flatten)]
        into: CaseDestination,
        #[command(flatten)]
        engine: EngineFlags,
    },
    /// Create a placeholder case from the tool's response schema.
    Skeleton {
        tool: String,
        #[command(flatten)]
        into: CaseDestination,
    },
    /// Call a read-only tool live, once, and create a case from its response.
    Copy {
        tool: String,
        /// The call's arguments, as a JSON object.
        #[arg(default_value = "{}", value_parser = parse_arguments)]
        arguments: Value,
        #[command(flatten)]
        into: CaseDestination,
    },
    /// Copy a set into the library under a new name.
    Duplicate {
        set: String,
        new_name: String,
        /// The scenario that the set is private to.
        #[arg(long)]
        scenario: Option<String>,
    },
    /// Copy a library set into a scenario as a private set.
    MakePrivate { set: String, scenario: String },
    /// Move a scenario's private set to the library.
    MoveToLibrary {
        set: String,
        scenario: String,
        /// The set's name in the library. Defaults to its current name.
        #[arg(long)]
        name: Option<String>,
    },
    /// List the scenarios and tables that use a library set.
    UsedIn { set: String },
    /// Move a renamed tool's cases to its new name.
    Rebind {
        old_tool: String,
        new_tool: String,
        /// Move the cases in this mock set only.
        #[arg(long)]
        set: Option<String>,
        /// The scenario that the set is private to.
        #[arg(long, requires = "set")]
        scenario: Option<String>,
    },
    /// Delete a library set that no scenario or table uses.
    Delete { set: String },
}

#[derive(clap::Args)]
struct CaseDestination {
    /// The set to add the case to, which is created if missing. If omitted, the case is printed.
    #[arg(long)]
    set: Option<String>,
    /// The scenario that the set is private to.
    #[arg(long, requires = "set")]
    scenario: Option<String>,
    /// The case's name in traces.
    #[arg(long)]
    label: Option<String>,
}

pub async fn execute_command(
    MocksArgs { action }: MocksArgs,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let action = action.unwrap_or(MocksCommand::List { tag: None });
    let engine = &match &action {
        MocksCommand::Suggest { engine, .. } => engine.open_engine(globals.load_project()?)?,
        _ => globals.open_engine()?,
    };
    match action {
        MocksCommand::List { tag } => print_sets(authoring::list_sets(engine)?, tag, globals),
        MocksCommand::Save { run, call, keep_live, into } => {
            let trace = engine.read_trace(&engine.resolve_run_id(&run)?).await?;
            let (tool, case) = authoring::build_case_from_call(&trace, call, keep_live)?;
            into.write_case(engine, &tool, case, globals)?;
        }
        MocksCommand::Suggest { tool, arguments, wish, into, .. } => {
            let response =
                authoring::suggest_response(engine, &tool, arguments.as_ref(), &wish).await?;
            into.write_case(
                engine,
                &tool,
                authoring::build_case(&arguments.unwrap_or_default(), response)?,
                globals,
            )?;
        }
        MocksCommand::Skeleton { tool, into } => {
            let case = authoring::build_case(
                &Value::Null,
                authoring::build_sample_response(engine, &tool)?,
            )?;
            into.write_case(engine, &tool, case, globals)?;
        }
        MocksCommand::Copy { tool, arguments, into } => {
            let response = authoring::copy_live_response(engine, &tool, &arguments).await?;
            into.write_case(engine, &tool, authoring::build_case(&arguments, response)?, globals)?;
            output::print_warning(format_args!(
                "the case contains a live response from `{tool}`; review it before you commit it"
            ));
        }
        MocksCommand::Duplicate { set: name, new_name, scenario } => {
            print_saved_files(
                &[authoring::duplicate_set(engine, &MockSetRef { name, scenario }, &new_name)?],
                globals,
            );
        }
        MocksCommand::MakePrivate { set, scenario } => {
            print_saved_files(&[authoring::make_set_private(engine, &set, &scenario)?], globals);
        }
        MocksCommand::MoveToLibrary { set, scenario, name } => {
            let set = MockSetRef { name: set, scenario: Some(scenario) };
            print_saved_files(
                &[authoring::move_to_library(engine, &set, name.as_deref())?],
                globals,
            );
        }
        MocksCommand::UsedIn { set } => {
            print_set_usages(&authoring::list_set_usages(engine, &set)?, globals)
        }
        MocksCommand::Rebind { old_tool, new_tool, set, scenario } => {
            let only = set.map(|name| MockSetRef { name, scenario });
            print_saved_files(
                &authoring::rebind_tool(engine, &old_tool, &new_tool, only.as_ref())?,
                globals,
            );
        }
        MocksCommand::Delete { set } => authoring::delete_set(engine, &set, None)?,
    }
    Ok(Exit::Success)
}

impl CaseDestination {
    fn write_case(
        self,
        engine: &Engine,
        tool: &str,
        case: Case,
        globals: &GlobalFlags,
    ) -> Result<(), CliError> {
        let case = Case { label: self.label, ..case };
        match self.set.map(|name| MockSetRef { name, scenario: self.scenario }) {
            Some(set) => {
                print_saved_files(&[authoring::add_case(engine, &set, tool, &case)?], globals)
            }
            None if globals.json => output::print_json(&case),
            None => output::print_line(output::sanitize_text(
                render_yaml(&json::to_value(&[case])).trim_end(),
            )),
        }
        Ok(())
    }
}

fn print_saved_files(saved: &[StoredDefinition], globals: &GlobalFlags) {
    if globals.json {
        return output::print_json(&saved);
    }
    saved.iter().for_each(|stored| {
        output::print_note(output::sanitize_text(format_args!("saved {}", stored.file.display())))
    });
}

fn print_sets(mut sets: Vec<MockSetSummary>, tag: Option<String>, globals: &GlobalFlags) {
    sets.retain(|set| tag.iter().all(|tag| set.tags.contains(tag)));
    if globals.json {
        return output::print_json(&sets);
    }
    let format_row = |set: &MockSetSummary| {
        let used = set.scenario.as_ref().map(|scenario| format!("private to {scenario}"));
        let used = used.unwrap_or_else(|| output::format_count(set.used_in.len(), "place"));
        [set.name.clone(), set.tools.join(", "), set.cases.to_string(), used, set.tags.join(", ")]
    };
    output::print_table(["SET", "TOOLS", "CASES", "USED IN", "TAGS"], sets.iter().map(format_row));
    output::print_note(output::format_count(sets.len(), "mock set"));
}

fn print_set_usages(usages: &[SetUsage], globals: &GlobalFlags) {
    if globals.json {
        return output::print_json(&usages);
    }
    let format_row = |usage: &SetUsage| {
        let step = usage.step.map_or("all".into(), |step| step.to_string());
        [usage.scenario.clone(), step, usage.file.display().to_string()]
    };
    output::print_table(["SCENARIO", "STEP", "FILE"], usages.iter().map(format_row));
}
