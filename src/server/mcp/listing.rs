//! Converts a run's tools to the `tools/list` format.

use std::sync::Arc;

use rmcp::model::{self, ToolAnnotations};

use super::visible_schema;
use crate::{
    engine::RunConfig,
    json::Object,
    schema::{JsonType, Schema},
    tool::{Tool, ToolEffect},
};

/// Lists the tools of `run_config` without the built-in clock, to match the mocked server.
pub fn list_tools(run_config: &RunConfig) -> Vec<model::Tool> {
    run_config
        .tool_registry
        .list_advertised_tools()
        .map(|tool| to_mcp_tool(run_config, tool))
        .collect()
}

fn to_mcp_tool(run_config: &RunConfig, tool: &Tool) -> model::Tool {
    let description = (!tool.description.is_empty()).then(|| tool.description.clone().into());
    let parameters = to_schema_object(&tool.parameters, true);
    let mut mcp_tool = model::Tool::new_with_raw(tool.name.clone(), description, parameters);
    mcp_tool.output_schema = build_output_schema(run_config, tool);
    mcp_tool.annotations = (tool.effect != ToolEffect::Unknown)
        .then(|| ToolAnnotations::new().read_only(tool.effect == ToolEffect::Read));
    mcp_tool
}

/// Builds the output schema of `tool`, or returns `None` unless every successful result matches one
/// schema, since clients discard results that do not match.
fn build_output_schema(run_config: &RunConfig, tool: &Tool) -> Option<Arc<Object>> {
    let masked = run_config.snapshot.definitions.policy.empty_on_server_error.contains(&tool.name);
    let has_other_successes = tool.status_schemas.keys().any(|key| key.starts_with(['2', '3']));
    let schema =
        visible_schema::build_visible_schema(tool).filter(|_| !masked && !has_other_successes)?;
    Some(to_schema_object(&schema, schema.shape().types == [JsonType::Object]))
}

/// Converts `schema` to an object, with `type: object` if `is_object`. Clients require that keyword
/// even where `schema` implies it.
fn to_schema_object(schema: &Schema, is_object: bool) -> Arc<Object> {
    let mut keywords = schema.json().as_object().cloned().unwrap_or_default();
    if is_object {
        keywords.insert("type".into(), "object".into());
    }
    Arc::new(keywords)
}
