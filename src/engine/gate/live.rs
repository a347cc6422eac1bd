//! Executes live tool calls, each at most once.

use super::{Gate, reply::validate_depth, rules::CallRejection, validate_reply};
use crate::{
    engine::{
        EngineError, Event, GateStage, Outcome, RunConfig, Source,
        live::{
            LiveCall, LiveError, LiveReply, PreparedCall, find_dangling_safeguard,
            format_write_warning,
        },
    },
    json,
    project::{LiveTarget, LiveTargets, Project},
    tool::Tool,
};

impl Gate<'_, '_> {
    /// Logs `Sending`, then sends the call. Every call is treated as a write, since a tool's
    /// declared `effect: read` can be incorrect.
    pub(super) async fn execute_live_call(&mut self) -> Result<(), EngineError> {
        let reply = match self.prepare_live_call().await {
            Ok(prepared) => {
                let sending = Event::Sending {
                    call: self.record.answer.call,
                    tool: self.tool.name.clone(),
                    arguments: self.record.arguments.clone(),
                    key: self.record.key.clone(),
                };
                let commit = self.run.append_event(self.state, sending);
                self.state.run_future_unlocked(commit).await?;
                self.state.run_future_unlocked(prepared).await
            }
            Err(error) => Err(error),
        };
        self.serve_live_reply(reply);
        Ok(())
    }

    async fn prepare_live_call(&mut self) -> Result<PreparedCall, LiveError> {
        let (engine, project) = (&self.run.engine, self.run.engine.project());
        if let Some(reason) =
            self.find_duplicate_send().or_else(|| self.find_block_reason(&project))
        {
            return Err(LiveError::Setup(reason));
        }
        let (tool, target) =
            &resolve_live_target(&self.state.run_config, &project.config.live, &self.tool)?;
        let (run, now, arguments) = (self.run, &self.now, &self.record.arguments);
        let call = LiveCall { engine, run, now, target, tool, arguments };
        let prepared =
            self.state.run_future_unlocked(engine.connections().prepare_call(call)).await?;
        if let Some(warning) = format_write_warning(tool, &project.config.live) {
            engine.connections().log_warning_once(warning);
        }
        Ok(prepared)
    }

    fn find_duplicate_send(&self) -> Option<String> {
        let identity = json::derive_seed(&(&self.tool.name, &self.record.arguments));
        let mut unconfirmed = self.state.unconfirmed.values();
        unconfirmed.any(|(earlier, key)| *earlier == identity && *key == self.record.key).then(
            || {
                format!(
                    "an identical call to `{}` received no response, so it is not sent again",
                    self.tool.name
                )
            },
        )
    }

    fn find_block_reason(&self, project: &Project) -> Option<String> {
        let is_by_policy = self.record.line == GateStage::Policy;
        is_by_policy
            .then(|| find_dangling_safeguard(&self.state.run_config, project, &self.tool.name))?
    }

    fn serve_live_reply(&mut self, reply: Result<LiveReply, LiveError>) {
        let to_depth_error =
            |reason| LiveError::NoResponse(format!("invalid live response: {reason}"));
        match reply
            .and_then(|live| validate_depth(&live.reply).map(|()| live).map_err(to_depth_error))
        {
            Ok(LiveReply { reply, redaction_note }) => {
                // A live reply is served even if it violates the response schema, to match
                // production behaviour.
                let drift = validate_reply(&self.tool, &reply).err();
                self.serve_authoritative_reply(Outcome::Live, Source::Live, None, reply);
                let drift = drift
                    .map(|_| format!("the response violates the schema of `{}`", self.tool.name));
                self.record.answer.reason =
                    redaction_note.into_iter().chain(drift).reduce(|a, b| format!("{a}; {b}"));
            }
            Err(LiveError::Arguments(message)) => {
                self.reject_call(CallRejection { outcome: Outcome::Invalid, status: 400, message });
            }
            Err(error) => self.mark_call_unanswered(Source::Live, None, error.to_string()),
        }
    }
}

/// Returns the definition and target for a live call. Only a project definition may set the
/// source, HTTP method and path, so that a request cannot redirect the project's credentials.
pub fn resolve_live_target<'t>(
    run_config: &RunConfig,
    targets: &'t LiveTargets,
    tool: &Tool,
) -> Result<(Tool, &'t LiveTarget), LiveError> {
    let build_request_tool = || Tool { source: None, http: None, ..tool.clone() };
    let project_tool = run_config
        .snapshot
        .definitions
        .tools
        .get(&tool.name)
        .map(|project_tool| Tool::clone(project_tool));
    let tool = project_tool.unwrap_or_else(build_request_tool);
    let target = targets.find_target(&tool).ok_or_else(|| {
        let name = &tool.name;
        LiveError::Setup(format!(
            "{name} has no target; configure one under `live` in mockwright.yaml"
        ))
    })?;
    Ok((tool, target))
}
