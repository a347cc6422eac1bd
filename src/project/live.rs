//! Configures the targets of live calls. Configuring a target does not enable live calls.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OneOrMany, forms::deserialize_or_default};
use crate::{clock::CalendarDuration, json::is_default, tool::Tool};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);
const DEFAULT_MAX_BYTES: usize = 8 << 20;

/// The `live` section of `mockwright.yaml`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LiveTargets {
    /// Targets by tool name. They take precedence over `sources`.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub tools: IndexMap<String, LiveTarget>,
    /// Targets by source, for all of the project's tools from that source.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub sources: IndexMap<String, LiveTarget>,
}

/// A live target, which sets exactly one of `http`, `mcp`, `command` and `agent`. `${NAME}` expands
/// to an environment variable.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LiveTargetSpec {
    /// For an OpenAPI operation, the base URL. For any other tool, the full URL, whose path can
    /// contain `{argument}` and `{@tool}`.
    #[serde(skip_serializing_if = "is_default")]
    pub http: Option<String>,
    /// An MCP server: its URL, or a program and its arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp: OneOrMany<String>,
    /// A program and its arguments. The program reads the call's arguments as JSON on stdin.
    #[serde(skip_serializing_if = "is_default")]
    pub command: OneOrMany<String>,
    /// The name of a project agent, whose text reply is the result.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    /// The HTTP method for `http` with no OpenAPI operation: POST by default.
    #[serde(skip_serializing_if = "is_default")]
    pub method: Option<String>,
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    /// Query parameters added to every `http` request.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub query: IndexMap<String, String>,
    /// Environment variables for the program, in addition to defaults such as `PATH`.
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub env: IndexMap<String, String>,
    /// The tool's name on the target, if different from its name in the project.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// The timeout of a call: 60s by default.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<CalendarDuration>,
    /// The maximum response size: 8 MiB by default.
    #[serde(skip_serializing_if = "is_default")]
    pub max_bytes: Option<std::num::NonZeroUsize>,
}

/// A validated live target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "LiveTargetSpec")]
pub struct LiveTarget(LiveTargetSpec);

impl LiveTargets {
    pub fn find_target(&self, tool: &Tool) -> Option<&LiveTarget> {
        self.tools.get(&tool.name).or_else(|| self.sources.get(tool.source.as_ref()?))
    }
}

impl LiveTarget {
    pub fn as_spec(&self) -> &LiveTargetSpec {
        &self.0
    }

    pub fn timeout(&self) -> Duration {
        self.0.timeout.map_or(DEFAULT_TIMEOUT, CalendarDuration::to_duration)
    }

    pub fn max_bytes(&self) -> usize {
        self.0.max_bytes.map_or(DEFAULT_MAX_BYTES, Into::into)
    }

    /// Returns the HTTP method for `tool`, or `None` unless the target is `http`.
    pub fn get_http_method(&self, tool: &Tool) -> Option<String> {
        let operation_method = tool.http.as_ref().map(|operation| &operation.method);
        let method = operation_method.or(self.0.method.as_ref()).map_or("POST", String::as_str);
        self.0.http.as_ref().map(|_| method.to_uppercase())
    }
}

impl TryFrom<LiveTargetSpec> for LiveTarget {
    type Error = String;

    fn try_from(spec: LiveTargetSpec) -> Result<Self, String> {
        let (http, mcp) = (spec.http.is_some(), !spec.mcp.is_empty());
        let command = !spec.command.is_empty();
        if [http, mcp, command, spec.agent.is_some()].iter().filter(|set| **set).count() != 1 {
            return Err(
                "a live target must set exactly one of `http`, `mcp`, `command` and `agent`".into(),
            );
        }
        let rules = [
            (spec.method.is_some() && !http, "`method` requires `http`"),
            (!spec.query.is_empty() && !http, "`query` requires `http`"),
            (!(spec.headers.is_empty() || http || mcp), "`headers` requires `http` or `mcp`"),
            (!(spec.env.is_empty() || command || mcp), "`env` requires `command` or `mcp`"),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(is_violated, _)| *is_violated) {
            return Err(rule.into());
        }
        let target = Self(spec);
        if target.timeout().is_zero() || target.timeout() > MAX_TIMEOUT {
            return Err("`timeout` must be greater than zero and at most 1 hour".into());
        }
        Ok(target)
    }
}
