//! Validates a proxied request, and imports the functions that it declares.

use indexmap::IndexMap;
use serde_json::Value;

use super::{error::ProxyError, frameworks};
use crate::{
    agent::wire::ToolDeclaration,
    engine::{ConversationMessage, State},
    json,
    project::FRAMEWORK_SOURCE,
    tool::{self, Tool},
};

/// The source of tools declared in an agent's request, for `sources:` in a policy.
const AGENT_SOURCE: &str = "agent";

/// Imports function `declarations`. For a duplicate name, the last declaration is used.
pub fn import_functions(declarations: &[ToolDeclaration]) -> Result<Vec<Tool>, ProxyError> {
    let mut by_name = IndexMap::new();
    for declaration in declarations {
        let definition = declaration.definition;
        let name = definition.get("function").unwrap_or(definition)["name"].as_str();
        let replaced = by_name.insert(name, declaration);
        if replaced.is_some_and(|earlier| earlier.namespace != declaration.namespace) {
            return Err(ProxyError::BadRequest(format!(
                "the function `{}` is declared in two namespaces, and mocks match by name alone",
                name.unwrap_or_default()
            )));
        }
    }
    let tools = tool::import_tools(&by_name.values().map(|tool| tool.definition.clone()).collect())
        .map_err(|error| ProxyError::BadRequest(format!("in the request's functions, {error}")))?;
    // Keep only provider fields, so that a request cannot set approvers or a live source.
    let sanitize_tool = |tool: Tool| {
        let source =
            if frameworks::is_framework_tool(&tool) { FRAMEWORK_SOURCE } else { AGENT_SOURCE };
        let Tool { name, description, parameters, response_schema, .. } = tool;
        let source = Some(source.to_owned());
        Tool { description, parameters, response_schema, source, ..Tool::from_name(name) }
    };
    Ok(tools.into_iter().map(sanitize_tool).collect())
}

/// Rejects `n` above 1 if there are `tools`, since only the first choice's calls are intercepted.
pub fn check_choice_count(body: &Value, tools: &[Tool]) -> Result<(), ProxyError> {
    if !tools.is_empty() && body["n"].as_u64().is_some_and(|choices| choices > 1) {
        let message = "`n` must be 1 if `tools` is set: choices would share one run's records";
        return Err(ProxyError::BadRequest(message.into()));
    }
    Ok(())
}

/// Rejects references to provider-side state from outside the run, which can declare tools.
pub fn check_references(body: &Value, state: &State) -> Result<(), ProxyError> {
    let relayed = &state.conversation.proxied_requests;
    let response_id = body["previous_response_id"].as_str();
    let foreign_response = response_id.filter(|id| relayed.find_request_by_reply_id(id).is_none());
    let item_ids = json::as_list(&body["input"]).iter().filter_map(get_referenced_id);
    let mut foreign_items = item_ids.filter(|id| !is_output_item(id, state));
    match foreign_response.or_else(|| foreign_items.next()) {
        Some(id) => Err(ProxyError::BadRequest(format!(
            "`{id}` is not a response or an output item of this run, so it may declare tools that \
             the request does not list; send the history in `input`"
        ))),
        None => Ok(()),
    }
}

/// Returns the `id` of `item` if it is an `item_reference`, which may omit its `type`.
fn get_referenced_id(item: &Value) -> Option<&str> {
    let is_reference =
        item["type"] == "item_reference" || item["type"].is_null() && item["role"].is_null();
    item["id"].as_str().filter(|_| is_reference)
}

fn is_output_item(id: &str, state: &State) -> bool {
    state.conversation.messages.iter().any(|message| {
        let ConversationMessage::Agent(turn) = message else { return false };
        // The items of an empty turn are stored in its envelope.
        let in_envelope =
            turn.relay.iter().flat_map(|relay| json::as_list(&relay.envelope["output"]));
        turn.items.iter().chain(in_envelope).any(|item| item["id"] == id)
    })
}
