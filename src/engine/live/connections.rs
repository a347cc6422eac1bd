//! Prepares live calls from targets, and reuses HTTP clients and MCP sessions between calls.

use std::{collections::HashSet, path::PathBuf};

use futures_util::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::timeout;

use super::{LiveError, agent, command, http, mcp, request, secrets::TargetSecrets};
use crate::{
    engine::{Engine, Run},
    json,
    model::EnvironmentLookup,
    project::{LiveTarget, LiveTargetSpec},
    tool::{self, Tool},
    world::Reply,
};

/// A future that sends a live call when awaited.
pub type PreparedCall = BoxFuture<'static, Result<LiveReply, LiveError>>;
/// Like [`PreparedCall`], but its reply is not yet redacted.
pub(super) type PendingReply = BoxFuture<'static, Result<Reply, LiveError>>;

/// A real tool's reply, with the target's credentials redacted.
pub struct LiveReply {
    pub reply: Reply,
    /// The names and JSON Pointers of the redacted credentials, for the trace.
    pub redaction_note: Option<String>,
}

/// The HTTP clients and MCP sessions of one project.
pub struct ConnectionPool {
    root: PathBuf,
    environment: EnvironmentLookup,
    clients: http::HttpClientCache,
    sessions: mcp::McpSessionCache,
    warned: Mutex<HashSet<String>>,
}

impl ConnectionPool {
    /// Creates an empty pool. `root` is the working directory for child processes, and
    /// `environment` supplies secrets.
    pub fn new(root: impl Into<PathBuf>, environment: EnvironmentLookup) -> Self {
        let (clients, sessions, warned) = Default::default();
        Self { root: root.into().join("."), environment, clients, sessions, warned }
    }

    /// Lists the tools of the MCP server at `target`, and sets `source` on each tool.
    pub async fn list_mcp_tools(
        &self,
        source: &str,
        target: &LiveTarget,
    ) -> Result<Vec<Tool>, LiveError> {
        let (substituted, secrets) =
            TargetSecrets::substitute_variables(target.as_spec(), &self.environment)?;
        let list = async { mcp::list_tools(&*self.get_session(target, &substituted).await?).await };
        let mut listed =
            with_target_timeout(target, list).await.map_err(|error| secrets.redact_error(error))?;
        if let Some(note) = secrets.redact_result(&mut listed) {
            self.log_warning_once(format!("in the tool list of `{source}`, {note}"));
        }
        let tools = tool::import_tools(&listed);
        let tools = tools
            .map_err(|error| LiveError::NoResponse(format!("invalid MCP tool list: {error}")))?;
        Ok(tools.into_iter().map(|tool| Tool { source: Some(source.to_owned()), ..tool }).collect())
    }

    /// Validates `target` for `tool`, without connecting to it.
    pub fn validate_target(&self, target: &LiveTarget, tool: &Tool) -> Result<(), LiveError> {
        let (substituted, secrets) =
            TargetSecrets::substitute_variables(target.as_spec(), &self.environment)?;
        let checked = http::build_headers(&substituted).and_then(|_| match &substituted.http {
            Some(address) => request::validate_url(address, tool).map(drop),
            None => Ok(()),
        });
        checked.map_err(|error| secrets.redact_error(error))
    }

    /// Logs `warning`, unless it was already logged.
    pub(in crate::engine) fn log_warning_once(&self, warning: String) {
        if self.warned.lock().insert(warning.clone()) {
            tracing::warn!("{warning}");
        }
    }

    /// Performs all fallible setup for `call`, and returns a future that sends it.
    pub(in crate::engine) async fn prepare_call(
        &self,
        call: LiveCall<'_>,
    ) -> Result<PreparedCall, LiveError> {
        let target = call.target.clone();
        let (substituted, secrets) =
            TargetSecrets::substitute_variables(target.as_spec(), &self.environment)?;
        let prepared =
            with_target_timeout(&target, self.prepare_substituted_call(&call, &substituted)).await;
        let prepared = prepared.map_err(|error| secrets.redact_error(error))?;
        Ok(Box::pin(async move {
            let reply = with_target_timeout(&target, prepared).await;
            let mut reply = reply.map_err(|error| secrets.redact_error(error))?;
            let redaction_note = secrets.redact_result(&mut reply.result);
            Ok(LiveReply { reply, redaction_note })
        }))
    }

    async fn prepare_substituted_call(
        &self,
        call: &LiveCall<'_>,
        substituted: &LiveTargetSpec,
    ) -> Result<PendingReply, LiveError> {
        let LiveCall { target, tool, arguments, .. } = *call;
        let name = substituted.name.as_ref().unwrap_or(&tool.name).clone();
        let (limit, status) = (target.max_bytes(), tool.get_success_status());
        Ok(if let Some(agent) = &substituted.agent {
            agent::prepare_turn(call, &*call.run.lock_state().await, agent)?
        } else if let Some(method) = target.get_http_method(tool) {
            let request = request::build_request(substituted, &method, tool, arguments)?;
            http::send_request(self.clients.get_client(request.url())?, request, limit).boxed()
        } else if substituted.command.is_empty() {
            mcp::call_tool(
                self.get_session(target, substituted).await?,
                name,
                arguments.clone(),
                status,
            )
            .boxed()
        } else {
            let mut program =
                command::build_command(&substituted.command, &substituted.env, &self.root)?;
            program.env("MOCKWRIGHT_TOOL", name);
            command::run_command(program, arguments.to_string(), status, limit).boxed()
        })
    }

    async fn get_session(
        &self,
        target: &LiveTarget,
        substituted: &LiveTargetSpec,
    ) -> Result<mcp::McpSession, LiveError> {
        let connect = async {
            let limit = target.max_bytes();
            match &*substituted.mcp {
                [] => Err(LiveError::Setup("the target has no `mcp` server".into())),
                [address] if address.contains("://") => {
                    let client = self.clients.get_client(&http::parse_url(address)?)?;
                    mcp::connect_http(client, address, &http::build_headers(substituted)?, limit)
                        .await
                }
                argv => {
                    mcp::connect_stdio(
                        command::build_command(argv, &substituted.env, &self.root)?,
                        limit,
                    )
                    .await
                }
            }
        };
        // Tools with the same server configuration share one session.
        let server = json::hash_value(&(
            &substituted.mcp,
            &substituted.headers,
            &substituted.env,
            substituted.max_bytes,
        ));
        self.sessions.get_session(server, connect).await
    }
}

/// The inputs of a live call.
#[derive(Clone, Copy)]
pub struct LiveCall<'a> {
    pub engine: &'a Engine,
    pub run: &'a Run,
    pub now: &'a jiff::ZonedDateTime,
    pub target: &'a LiveTarget,
    pub tool: &'a Tool,
    pub arguments: &'a Value,
}

async fn with_target_timeout<T>(
    target: &LiveTarget,
    work: impl Future<Output = Result<T, LiveError>>,
) -> Result<T, LiveError> {
    let limit = target.timeout();
    timeout(limit, work).await.unwrap_or_else(|_| Err(LiveError::from_timeout(limit)))
}
