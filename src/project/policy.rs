//! The policy: each tool's action when no mock set answers a call.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::forms::deserialize_or_default;
use crate::{json::is_default, tool::Tool};

/// The source name of an agent framework's built-in tools, whose default action is `client`. The
/// name cannot collide with a source derived from a file name.
pub const FRAMEWORK_SOURCE: &str = "agent/framework";

/// The contents of `policy.yaml`, which apply to every scenario of a project.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// Actions by tool name. They take precedence over `sources`.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub tools: IndexMap<String, Action>,
    /// Actions by source, for all tools from that source.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub sources: IndexMap<String, Action>,
    /// Tools whose 5xx responses are returned to the agent as an empty result, as on some
    /// platforms.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub empty_on_server_error: Vec<String>,
}

/// The action for a call that no mock set answers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// A handler, the record store, a recording or the model produces the result.
    Generate,
    /// The real tool runs.
    Live,
    /// The call is rejected, and the tool is reported as unavailable.
    Block,
    /// The call returns a simulated success.
    Succeed,
    /// On the OpenAI-compatible endpoint, the agent executes the tool itself. On other interfaces,
    /// this action is equivalent to `generate`.
    Client,
}

impl Policy {
    pub fn get_action(&self, tool: &Tool) -> Option<Action> {
        let configured =
            self.tools.get(&tool.name).or_else(|| self.sources.get(tool.source.as_ref()?));
        let is_framework_tool = || tool.source.as_deref() == Some(FRAMEWORK_SOURCE);
        configured.copied().or_else(|| is_framework_tool().then_some(Action::Client))
    }
}
