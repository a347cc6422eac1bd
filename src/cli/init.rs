//! `mockwright init`: creates a starter project. Existing files are not modified, except that
//! `--mcp` adds its targets to the config.

use std::path::{Path, PathBuf};

use super::{
    exit::{CliError, Exit},
    flags::{self, GlobalFlags},
    mcp_import, output,
};
use crate::{
    file::{Document, FileError, write_file_durably, write_gitignore, write_json},
    model::suggest_hosted_model,
    project::{CONFIG_FILE, STATE_DIRECTORY, build_file_schemas},
    tool::{self, Tool},
};

const MAX_SHOWN_BYTES: usize = 120;

#[derive(clap::Args)]
pub struct InitArgs {
    /// The project directory. Defaults to the current directory.
    folder: Option<PathBuf>,
    /// An MCP client's config file. Starts each configured server and imports its tools.
    #[arg(long, value_name = "FILE")]
    mcp: Option<PathBuf>,
    /// Import only this server. Can be repeated.
    #[arg(long, value_name = "NAME", requires = "mcp")]
    server: Vec<String>,
}

pub async fn execute_command(args: InitArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let root = args.folder.or(globals.project.clone()).unwrap_or_default();
    let tool_files: Vec<_> =
        globals.tools.iter().map(|path| Document::read(path)).collect::<Result<_, _>>()?;
    let tools = tool_files.iter().map(tool::parse_tools).collect::<Result<Vec<_>, _>>()?;
    let servers = args.mcp.map(|file| mcp_import::read_servers(&file, &args.server)).transpose()?;
    create_file(&root.join(CONFIG_FILE), &build_config(&root)?)?;
    for Document { path, text } in &tool_files {
        create_file(&root.join("tools").join(path.file_name().unwrap_or_default()), text)?;
    }
    if servers.is_none() && !root.join("tools").exists() {
        create_file(&root.join("tools/orders.yaml"), include_str!("starter/tools/orders.yaml"))?;
        create_file(
            &root.join("scenarios/first.yaml"),
            include_str!("starter/scenarios/first.yaml"),
        )?;
    }
    let state_directory = root.join(STATE_DIRECTORY);
    write_gitignore(&state_directory)?;
    for (name, schema) in build_file_schemas() {
        write_json(&state_directory.join(format!("schemas/{name}.json")), &schema)?;
    }
    let exit = mcp_import::import_servers(&root, servers.unwrap_or_default()).await?;
    output::print_note(if root.join("scenarios").exists() {
        "Next: mockwright run".into()
    } else {
        let call = tools.iter().flatten().find_map(format_example_call);
        format!("Next: mockwright call {}", call.as_deref().unwrap_or("TOOL '{…}'"))
    });
    Ok(exit)
}

/// Formats the name and sample arguments of `tool`. Returns `None` if the result is too long or
/// requires shell escaping.
fn format_example_call(tool: &Tool) -> Option<String> {
    let arguments = tool.parameters.sample_value_with_seed(0).ok()?.to_string();
    let is_shell_safe = tool.name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    (is_shell_safe && arguments.len() <= MAX_SHOWN_BYTES && !arguments.contains('\''))
        .then(|| output::sanitize_text(format_args!("{} '{arguments}'", tool.name)))
}

fn build_config(root: &Path) -> Result<String, FileError> {
    let model = match suggest_hosted_model(&flags::load_environment(root)?) {
        Some(name) => format!("model: {name}"),
        None => "# To generate responses from `external_systems`, set a model: openai/NAME, or ollama/NAME (no API key).\n# model: ollama/NAME".into(),
    };
    let today = jiff::Timestamp::now().strftime("%Y-%m-%d");
    Ok(format!(
        "# yaml-language-server: $schema={STATE_DIRECTORY}/schemas/config.json\n{model}\n\n\
         # The default `clock` for scenarios.\nclock: {today}T09:00:00Z\n"
    ))
}

fn create_file(path: &Path, text: &str) -> Result<(), FileError> {
    if path.exists() {
        output::print_note(format_args!("kept    {}", path.display()));
        return Ok(());
    }
    write_file_durably(path, text)?;
    output::print_note(format_args!("created {}", path.display()));
    Ok(())
}
