//! `mockwright tools`: lists the tools in definition files or in the project.

use std::{path::PathBuf, sync::Arc};

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output,
};
use crate::{
    json,
    project::list_definition_files,
    tool::{self, Tool},
};

#[derive(clap::Args)]
pub struct ToolsArgs {
    /// OpenAI, Anthropic, MCP, BFCL or OpenAPI definitions, as JSON or YAML.
    files: Vec<PathBuf>,
}

pub fn execute_command(
    ToolsArgs { files }: ToolsArgs,
    globals: &GlobalFlags,
) -> Result<Exit, CliError> {
    let mut tools: Vec<Arc<Tool>> = Vec::new();
    if files.is_empty() {
        tools.extend(globals.load_project()?.definitions.tools.values().cloned());
    }
    for path in files
        .iter()
        .map(|path| list_definition_files(path))
        .collect::<Result<Vec<_>, _>>()?
        .concat()
    {
        tools.extend(tool::load_tools(&path)?.into_iter().map(Arc::new));
    }
    if globals.json {
        output::print_json(&tools);
    } else {
        output::print_table(
            ["TOOL", "EFFECT", "RESPONSE", "DESCRIPTION"],
            tools.iter().map(|tool| format_row(tool)),
        );
        output::print_note(output::format_count(tools.len(), "tool"));
    }
    Ok(Exit::Success)
}

fn format_row(tool: &Tool) -> [String; 4] {
    let response = if tool.response_schema.is_some() { "schema" } else { "free-form" };
    let description =
        tool.description.trim().lines().next().unwrap_or_default().chars().take(70).collect();
    [tool.name.clone(), json::to_variant_name(&tool.effect), response.into(), description]
}
