//! `mockwright policy`: shows and sets each tool's action for calls that match no mock set.

use serde::{Deserialize, de::IntoDeserializer};
use serde_json::json;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output,
    show::format_variant,
};
use crate::{
    authoring::policy::{self, PolicyOverview, PolicySubject, ToolSetting},
    project::Action,
};

#[derive(clap::Args)]
pub struct PolicyArgs {
    #[command(subcommand)]
    command: Option<PolicyCommand>,
}

#[derive(clap::Subcommand)]
enum PolicyCommand {
    /// List each tool's action. This is the default.
    Show,
    /// Set the action of a tool, or of all tools of a source.
    Set {
        #[command(flatten)]
        subject: SubjectArgs,
        /// The action: generate, live, block, succeed or client.
        #[arg(value_parser = parse_action)]
        action: Action,
    },
    /// Remove the policy setting of a tool or source.
    Unset(SubjectArgs),
    /// Move the settings of a renamed tool or source to its new name.
    Move {
        #[command(flatten)]
        subject: SubjectArgs,
        new_name: String,
    },
    /// Remove the settings of tools and sources that no longer exist.
    Prune,
}

#[derive(clap::Args)]
struct SubjectArgs {
    /// A tool name, or a source name if --source is set.
    name: String,
    /// Treat the name as a source. By default, a source is named after its tool file.
    #[arg(long)]
    source: bool,
}

pub fn execute_command(
    PolicyArgs { command }: PolicyArgs,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let engine = &globals.open_engine()?;
    let warnings = match command.unwrap_or(PolicyCommand::Show) {
        PolicyCommand::Show => {
            print_overview(&policy::get_overview(engine)?, globals);
            return Ok(Exit::Success);
        }
        PolicyCommand::Set { subject, action } => {
            policy::set_action(engine, &subject.into(), Some(action))?
        }
        PolicyCommand::Unset(subject) => policy::set_action(engine, &subject.into(), None)?,
        PolicyCommand::Move { subject, new_name } => {
            policy::move_settings(engine, &subject.into(), &new_name)?
        }
        PolicyCommand::Prune => {
            let removed = policy::remove_orphaned_settings(engine)?;
            removed.iter().for_each(|subject| {
                output::print_note(output::sanitize_text(format_args!(
                    "removed {}",
                    subject.get_name()
                )))
            });
            Vec::new()
        }
    };
    warnings.iter().for_each(output::print_warning);
    if globals.json {
        output::print_json(&json!({ "warnings": warnings }));
    }
    Ok(Exit::Success)
}

fn print_overview(overview: &PolicyOverview, globals: &GlobalFlags) {
    if globals.json {
        return output::print_json(overview);
    }
    let format_row = |setting: &ToolSetting| {
        let set_by = match &setting.set_by {
            Some(PolicySubject::Tool(_)) => "its own setting".into(),
            Some(PolicySubject::Source(source)) => format!("the source {source}"),
            None => "default".into(),
        };
        [
            setting.tool.clone(),
            format_variant(&setting.effect),
            format_variant(&setting.action),
            set_by,
        ]
    };
    output::print_table(["TOOL", "EFFECT", "ACTION", "BY"], overview.tools.iter().map(format_row));
    overview.tools.iter().flat_map(|setting| &setting.warning).for_each(output::print_warning);
    for name in overview.gone.iter().map(PolicySubject::get_name) {
        output::print_warning(format_args!(
            "`{name}` has policy settings but no longer exists; use `policy move` or `policy prune`"
        ));
    }
}

impl From<SubjectArgs> for PolicySubject {
    fn from(SubjectArgs { name, source }: SubjectArgs) -> Self {
        if source { Self::Source(name) } else { Self::Tool(name) }
    }
}

fn parse_action(text: &str) -> Result<Action, serde::de::value::Error> {
    Action::deserialize(text.into_deserializer())
}
