//! Runs a command agent, which reads the request from stdin and writes its reply to stdout.

use std::process::Stdio;

use futures_util::FutureExt;
use tokio::{
    io::{AsyncRead, AsyncReadExt},
    process::Command,
};

use super::{
    configure_environment,
    turn::{AgentRequest, ExternalAgentError, MAX_REPLY_BYTES},
};
use crate::{engine::Run, json, pipe, project::Agent, server::ServerHandle};

/// The number of trailing stderr bytes included in an error message.
const STDERR_TAIL_BYTES: usize = 2000;

pub async fn run_command(
    run: &Run,
    agent: &Agent,
    server: &ServerHandle,
    request: &AgentRequest,
) -> Result<String, ExternalAgentError> {
    let argv = agent.command.as_ref().map(|line| line.0.as_slice()).unwrap_or_default();
    let [program, arguments @ ..] = argv else {
        return Err(ExternalAgentError::Failed("`command` is empty".into()));
    };
    let mut command = Command::new(program);
    let directory = agent.folder.clone().unwrap_or_default();
    command
        .args(arguments)
        .current_dir(std::path::Path::new(".").join(&run.engine().project().root).join(directory));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    configure_environment(&mut command, run, server, agent.keep_env.as_deref().unwrap_or_default())
        .await;
    let mut child = command.spawn().map_err(|error| {
        ExternalAgentError::Failed(format!("`{program}` could not be started: {error}"))
    })?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let write = pipe::write_line(child.stdin.take(), json::to_value(request).to_string()).map(Ok);
    let read = async {
        pipe::read_text_with_limit(stdout, MAX_REPLY_BYTES)
            .await?
            .ok_or(ExternalAgentError::ReplyTooLarge)
    };
    let ((), reply, stderr_tail) = tokio::try_join!(write, read, read_tail(stderr))?;
    let status = child.wait().await?;
    if !status.success() {
        let failure = format!("`{program}` exited with {status}\n{stderr_tail}");
        return Err(ExternalAgentError::Failed(failure.trim().to_owned()));
    }
    Ok(reply)
}

async fn read_tail(mut pipe: Option<impl AsyncRead + Unpin>) -> Result<String, ExternalAgentError> {
    let mut bytes = Vec::with_capacity(4 * STDERR_TAIL_BYTES);
    while let Some(pipe) = &mut pipe
        && pipe.read_buf(&mut bytes).await? > 0
    {
        bytes.drain(..bytes.len().saturating_sub(STDERR_TAIL_BYTES));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
