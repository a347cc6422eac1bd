//! Finds the tool definitions in a JSON value, unwrapping lists, requests and responses.

use std::fmt;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Tool, function, openapi};
use crate::{
    file::{is_typo_of, suggest_name},
    json::{iter_entries, join_pointer},
    schema::LocatedError,
};

/// The keys under which requests, responses and definitions nest tool definitions.
const WRAPPER_KEYS: [&str; 8] = [
    "tools",
    "functions",
    "function",
    "result",
    "functionDeclarations",
    "function_declarations",
    "toolConfig",
    "toolSpec",
];
/// The keys of provider-executed tools, which Gemini and Bedrock declare with no `type`.
const PROVIDER_KEYS: [&str; 6] =
    ["googlesearch", "googlemaps", "codeexecution", "urlcontext", "filesearch", "cachepoint"];

/// A validation error in a tool definition.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub struct ImportError {
    /// A JSON Pointer into the value that was imported.
    pub pointer: String,
    pub message: String,
}

/// Imports the tools in `value`: a definition, list, request, MCP reply or OpenAPI document.
pub fn import_tools(value: &Value) -> Result<Vec<Tool>, ImportError> {
    let mut importer = ToolImporter::default();
    importer.add_value(value, "")?;
    Ok(importer.into_tools())
}

/// Collects tools from one or more values, and rejects duplicate names.
#[derive(Default)]
pub(super) struct ToolImporter {
    tools: IndexMap<String, Tool>,
}

impl ToolImporter {
    pub fn into_tools(self) -> Vec<Tool> {
        self.tools.into_values().collect()
    }

    pub fn add_value(&mut self, value: &Value, pointer: &str) -> Result<(), ImportError> {
        if let Value::Array(items) = value {
            let mut items = items.iter().enumerate();
            return items
                .try_for_each(|(index, item)| self.add_value(item, &format!("{pointer}/{index}")));
        }
        if value.get("openapi").or(value.get("swagger")).is_some() {
            let tools = openapi::parse_operations(value)
                .map_err(|error| ImportError::from_located(pointer, error))?;
            return tools.into_iter().try_for_each(|tool| self.insert_tool(tool, pointer));
        }
        match WRAPPER_KEYS.iter().find(|key| value[key].is_array() || value[key].is_object()) {
            Some(&key @ ("function" | "toolSpec")) if value[key].is_object() => {
                let inner = join_pointer(pointer, key);
                self.insert_tool(
                    function::parse_tool(&[(&value[key], &inner), (value, pointer)])?,
                    &inner,
                )
            }
            Some(key) if !function::has_parameters(value) => {
                self.add_value(&value[key], &join_pointer(pointer, key))
            }
            _ if has_no_importable_tool(value) => Ok(()),
            _ if value.get("name").is_some() || function::has_parameters(value) => {
                self.insert_tool(function::parse_tool(&[(value, pointer)])?, pointer)
            }
            _ => Err(build_format_error(value, pointer)),
        }
    }

    fn insert_tool(&mut self, tool: Tool, pointer: &str) -> Result<(), ImportError> {
        let Some(existing) = self.tools.insert(tool.name.clone(), tool) else { return Ok(()) };
        let message = format!("duplicate tool name `{}`; rename one of the tools", existing.name);
        Err(ImportError::new(join_pointer(pointer, "name"), message))
    }
}

/// Whether `value` is a provider-defined tool or a request with no tools.
fn has_no_importable_tool(value: &Value) -> bool {
    let is_provider_type = |kind: &str| {
        !["function", "custom", "object"].iter().any(|tool_type| is_typo_of(kind, tool_type))
            && value.get("response_schema").is_none()
    };
    let is_provider_key =
        |key: &str| PROVIDER_KEYS.contains(&&*key.replace('_', "").to_lowercase());
    let is_request = ["messages", "input", "contents"].iter().any(|key| value.get(key).is_some());
    !function::has_parameters(value)
        && (value["type"].as_str().is_some_and(is_provider_type)
            || iter_entries(value).any(|(key, _)| is_provider_key(key))
            || is_request && value.get("name").is_none())
}

fn build_format_error(value: &Value, pointer: &str) -> ImportError {
    let known_keys = WRAPPER_KEYS.into_iter().chain(["name", "openapi"]);
    let unknown = iter_entries(value).filter(|(key, _)| !WRAPPER_KEYS.contains(key));
    let mut typos =
        unknown.filter_map(|(key, _)| Some((key, suggest_name(key, known_keys.clone())?)));
    match typos.next() {
        Some((key, fix)) => {
            ImportError::new(join_pointer(pointer, key), format!("unknown key `{key}`; {fix}"))
        }
        None => ImportError::new(
            pointer,
            "expected a tool with a `name`, a list of tools, a `tools` key or an OpenAPI document",
        ),
    }
}

impl ImportError {
    pub(super) fn new(pointer: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { pointer: pointer.into(), message: message.to_string() }
    }

    pub(super) fn from_located(parent: &str, error: LocatedError) -> Self {
        Self::new(format!("{parent}{}", error.pointer), error.message)
    }
}

impl fmt::Display for ImportError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.pointer.as_str() {
            "" => write!(f, "{}", self.message),
            pointer => write!(f, "{pointer}: {}", self.message),
        }
    }
}
