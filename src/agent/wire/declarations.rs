//! Finds every tool that a request declares, so that none can bypass the policy.

use serde_json::Value;

use crate::json;

/// Responses input item types that declare no tool. Other types may declare tools, and are
/// rejected.
const TOOL_FREE_ITEM_TYPES: [&str; 31] = [
    "message",
    "reasoning",
    "reasoning_deadline",
    "current_time_reminder",
    "compaction",
    "compaction_trigger",
    "item_reference",
    "program",
    "program_output",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "computer_call",
    "computer_call_output",
    "shell_call",
    "shell_call_output",
    "local_shell_call",
    "local_shell_call_output",
    "apply_patch_call",
    "apply_patch_call_output",
    "clock_call",
    "clock_call_output",
    "tool_search_call",
    "file_search_call",
    "web_search_call",
    "image_generation_call",
    "code_interpreter_call",
    "mcp_call",
    "mcp_approval_request",
    "mcp_approval_response",
];
/// Keys whose values are caller data or a JSON Schema, in which a `tools` key is not a declaration.
const OPAQUE_KEYS: [&str; 8] = [
    "arguments",
    "metadata",
    "response_format",
    "text",
    "tool_choice",
    "guided_json",
    "structured_outputs",
    "json_schema",
];

/// One tool definition in a request.
pub struct ToolDeclaration<'a> {
    pub namespace: Option<&'a str>,
    pub definition: &'a Value,
}

/// A part of a request that may declare tools in a form that cannot be checked.
#[derive(Debug, thiserror::Error)]
pub enum DeclarationError {
    #[error("`{0}` must be a list of tools")]
    NotAList(String),
    #[error("`{0}` declares tools in a form that Mockwright cannot check; move them to `tools`")]
    UnknownToolField(String),
    #[error("`{pointer}` has the unknown type `{kind}`, which may declare tools")]
    UnknownItemType { pointer: String, kind: String },
}

type DeclarationsResult<'a> = Result<Vec<ToolDeclaration<'a>>, DeclarationError>;

impl ToolDeclaration<'_> {
    pub fn is_function(&self) -> bool {
        let tool = self.definition;
        tool["type"] == "function" || tool["type"].is_null() && tool["function"].is_object()
    }
}

/// Returns the tools of a Chat Completions or Responses request, with namespaces flattened.
pub fn find_tool_declarations(body: &Value) -> DeclarationsResult<'_> {
    let mut declarations = read_tool_list(&body["tools"], "/tools", None)?;
    for (key, value) in json::iter_entries(body) {
        match (key, value) {
            ("tools", _) => {}
            ("input", Value::Array(items)) => {
                for (index, item) in items.iter().enumerate() {
                    declarations.extend(read_input_item(item, &format!("/input/{index}"))?);
                }
            }
            _ => reject_tool_field(find_tool_field_in_entry(key, value), "")?,
        }
    }
    Ok(declarations)
}

fn read_input_item<'a>(item: &'a Value, pointer: &str) -> DeclarationsResult<'a> {
    let (tools, tools_pointer) = (&item["tools"], format!("{pointer}/tools"));
    match item["type"].as_str().unwrap_or("message") {
        "additional_tools" | "tool_search_output" => read_tool_list(tools, &tools_pointer, None),
        "configuration_update" if tools.is_object() || tools.is_null() => {
            let additions =
                json::iter_entries(tools).filter(|(operation, _)| *operation != "remove");
            let lists = additions.map(|(operation, list)| {
                read_tool_list(list, &json::join_pointer(&tools_pointer, operation), None)
            });
            Ok(lists.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
        }
        // This item lists an MCP server's tools, which are callable only through an `mcp` tool.
        "mcp_list_tools" => Ok(Vec::new()),
        kind if TOOL_FREE_ITEM_TYPES.contains(&kind) => {
            reject_tool_field(find_tool_field(item), pointer).map(|()| Vec::new())
        }
        kind => {
            Err(DeclarationError::UnknownItemType { pointer: pointer.into(), kind: kind.into() })
        }
    }
}

fn read_tool_list<'a>(
    list: &'a Value,
    pointer: &str,
    namespace: Option<&'a str>,
) -> DeclarationsResult<'a> {
    if !list.is_array() && !list.is_null() {
        return Err(DeclarationError::NotAList(pointer.into()));
    }
    let mut declarations = Vec::new();
    for (index, definition) in json::as_list(list).iter().enumerate() {
        if definition["type"] == "namespace" {
            let (pointer, name) = (format!("{pointer}/{index}/tools"), definition["name"].as_str());
            declarations.extend(read_tool_list(&definition["tools"], &pointer, name)?);
        } else {
            declarations.push(ToolDeclaration { namespace, definition });
        }
    }
    Ok(declarations)
}

fn reject_tool_field(field_pointer: Option<String>, parent: &str) -> Result<(), DeclarationError> {
    field_pointer
        .map_or(Ok(()), |path| Err(DeclarationError::UnknownToolField(format!("{parent}{path}"))))
}

/// Returns a JSON Pointer to the first non-empty `tools` or `*_tools` field in `value`.
fn find_tool_field(value: &Value) -> Option<String> {
    let mut items = json::as_list(value).iter().enumerate();
    json::iter_entries(value).find_map(|(key, child)| find_tool_field_in_entry(key, child)).or_else(
        || items.find_map(|(index, item)| Some(format!("/{index}{}", find_tool_field(item)?))),
    )
}

fn find_tool_field_in_entry(key: &str, value: &Value) -> Option<String> {
    let has_children =
        !json::as_list(value).is_empty() || json::iter_entries(value).next().is_some();
    if !has_children || OPAQUE_KEYS.contains(&key) {
        return None;
    }
    let is_tool_field = key == "tools" || key.ends_with("_tools");
    let suffix = if is_tool_field { String::new() } else { find_tool_field(value)? };
    Some(json::join_pointer("", key) + &suffix)
}
