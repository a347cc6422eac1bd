//! `mockwright init --mcp`: imports the servers in an MCP client's config as tools and targets.

use std::{path::Path, sync::Arc};

use serde_json::{Value, json};

use super::{
    exit::{CliError, Exit},
    flags, output,
};
use crate::{
    engine::live::ConnectionPool,
    file::{Document, save_document, write_json_durably},
    json,
    project::{
        CONFIG_FILE, ClientServer, LiveTargetSpec, Project, ValidationError, edit,
        parse_client_servers,
    },
    tool::Tool,
};

/// Returns the servers in `file` that `names` lists, or all of them if `names` is empty.
pub fn read_servers(file: &Path, names: &[String]) -> Result<Vec<ClientServer>, CliError> {
    let mut servers = parse_client_servers(&Document::read(file)?)?;
    let known_names = || servers.iter().map(|server| &server.name);
    if let Some(name) =
        names.iter().find(|name| !known_names().any(|known_name| known_name == *name))
    {
        return Err(ValidationError::from_unknown_name("", "server", name, known_names()).into());
    }
    servers.retain(|server| names.is_empty() || names.contains(&server.name));
    if servers.is_empty() {
        return Err(CliError::Usage(format!(
            "MCP config file {} defines no server to import",
            file.display()
        )));
    }
    Ok(servers)
}

/// Starts each server and lists its tools. If one server fails, the others are still imported.
pub async fn import_servers(root: &Path, servers: Vec<ClientServer>) -> Result<Exit, CliError> {
    let mut exit = Exit::Success;
    for server in servers {
        let path = root.join(format!("tools/{}.json", server.name));
        if path.exists() {
            output::print_note(format_args!("kept    {}", path.display()));
            continue;
        }
        let (server_variables, project_environment) =
            (server.variables.clone(), flags::load_environment(root)?);
        let environment = Arc::new(move |name: &str| {
            server_variables.get(name).cloned().or_else(|| project_environment(name))
        });
        match ConnectionPool::new(root, environment)
            .list_mcp_tools(&server.name, &server.target)
            .await
        {
            Ok(tools) => save_server_tools(root, &path, &server, tools)?,
            Err(error) => {
                output::print_warning(format_args!(
                    "MCP server `{}` was not imported: {error}",
                    server.name
                ));
                exit = Exit::ExecutionFailed;
            }
        }
    }
    Ok(exit)
}

fn save_server_tools(
    root: &Path,
    path: &Path,
    server: &ClientServer,
    mut tools: Vec<Tool>,
) -> Result<(), CliError> {
    let (project, raw_target) = (Project::load(root)?, server.target.as_spec());
    let document = Document::read(&root.join(CONFIG_FILE))?;
    let mut config = document.parse::<Option<Value>>()?.unwrap_or_else(|| json!({}));
    let mut add_target = |section: &str, name: &str, target: &LiveTargetSpec| {
        let slot = &mut config["live"][section][name];
        *slot = if slot.is_null() { json::to_value(target) } else { slot.take() };
    };
    add_target("sources", &server.name, raw_target);
    for tool in tools.iter_mut().filter(|tool| project.definitions.tools.contains_key(&tool.name)) {
        let original_name = tool.name.clone();
        tool.name = format!("{}_{original_name}", server.name);
        output::print_warning(format_args!(
            "tool `{original_name}` already exists in the project, so the imported tool is renamed to `{}`",
            tool.name
        ));
        add_target(
            "tools",
            &tool.name,
            &LiveTargetSpec { name: Some(original_name), ..raw_target.clone() },
        );
    }
    save_document(&Document::new(&document.path, edit::rewrite_document(&document, 0, &config)?))?;
    write_json_durably(path, &tools)?;
    output::print_note(format_args!(
        "created {}, with {}",
        path.display(),
        output::format_count(tools.len(), "tool")
    ));
    if !server.variables.is_empty() {
        let names = server.variables.keys().cloned().collect::<Vec<_>>().join(", ");
        output::print_note(format_args!(
            "        No secret was copied. Live calls to this server require {names}."
        ));
    }
    Ok(())
}
