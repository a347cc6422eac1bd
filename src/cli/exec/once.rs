//! Runs the command once, attached to the current terminal and without a timeout.

use std::{
    io::{self, ErrorKind, Write},
    process::{ExitStatus, Stdio},
};

use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStdout, Command},
};

use crate::{
    agent::external::{self, MAX_REPLY_BYTES, NO_REQUEST_MESSAGE},
    cli::{exit::CliError, output},
    engine::{CallRecord, Run},
    eval,
    server::ServerHandle,
};

/// Plays the scenario's steps, runs the command, and grades the run. If `redirect_stdout` is true,
/// the command's stdout is redirected to stderr.
pub async fn run_command_once(
    run: &Run,
    command_line: &[String],
    keep_env: &[String],
    redirect_stdout: bool,
) -> Result<(), CliError> {
    let failure = tokio::select! {
        failure = run_process(run, command_line, keep_env, redirect_stdout) => failure,
        never = external::watch_stops(run, print_stop_notice) => match never {},
    };
    match &failure {
        Ok(None) => eval::finalize_run(run).await?,
        Ok(Some(reason)) => eval::finalize_run_with_error(run, reason).await?,
        Err(error) => eval::finalize_run_with_error(run, error).await?,
    };
    failure.map(drop)
}

/// Returns the reason that the run cannot be graded, if the trace does not record one.
async fn run_process(
    run: &Run,
    command_line: &[String],
    keep_env: &[String],
    redirect_stdout: bool,
) -> Result<Option<String>, CliError> {
    let [program, arguments @ ..] = command_line else {
        return Ok(Some(NO_REQUEST_MESSAGE.into()));
    };
    external::check_bypass(&run.lock_state().await.run_config)?;
    if !eval::play_setup_steps(run).await? {
        return Ok(None);
    }
    let to_spawn_error = |error: io::Error| {
        let kind =
            if error.kind() == ErrorKind::NotFound { CliError::Usage } else { CliError::Failed };
        kind(format!("`{program}` could not be started: {error}"))
    };
    let server = ServerHandle::serve_all_routes(run).await.map_err(to_spawn_error)?;
    let mut command = Command::new(program);
    command.args(arguments).kill_on_drop(true);
    if has_expectations(run).await {
        command.stdout(Stdio::piped());
    } else if redirect_stdout {
        command.stdout(io::stderr());
    }
    external::configure_environment(&mut command, run, &server, keep_env).await;
    let mut child = command.spawn().map_err(to_spawn_error)?;
    let (stdout, status) =
        tokio::join!(tee_output(child.stdout.take(), redirect_stdout), wait_for_exit(&mut child));
    let is_truncated = record_stdout(run, &stdout).await?;
    Ok(match status.map_err(to_spawn_error)? {
        status if !status.success() => Some(format!("`{program}` exited with {status}")),
        _ if is_truncated => Some(format!(
            "`{program}` exceeded the stdout limit of {} MiB, so its reply cannot be checked",
            MAX_REPLY_BYTES >> 20
        )),
        _ => (!server.has_served_request()).then(|| NO_REQUEST_MESSAGE.to_owned()),
    })
}

async fn has_expectations(run: &Run) -> bool {
    let scenario = &run.lock_state().await.run_config.scenario;
    !scenario.expect.is_empty() || scenario.steps.iter().any(|step| !step.expect.is_empty())
}

/// Copies `pipe` to stdout or stderr, and returns its first `MAX_REPLY_BYTES + 1` bytes.
async fn tee_output(mut pipe: Option<ChildStdout>, to_stderr: bool) -> Vec<u8> {
    let (mut captured, mut chunk) = (Vec::new(), [0; 8192]);
    while let Some(pipe) = &mut pipe
        && let Ok(length @ 1..) = pipe.read(&mut chunk).await
    {
        let mut writer: Box<dyn Write> =
            if to_stderr { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        writer.write_all(&chunk[..length]).and_then(|()| writer.flush()).ok();
        captured.extend(chunk[..length].iter().take(MAX_REPLY_BYTES + 1 - captured.len()));
    }
    captured
}

/// Logs `stdout` as the agent's reply if `run` proxied no request to the agent's model. Returns
/// whether that reply is truncated.
async fn record_stdout(run: &Run, stdout: &[u8]) -> Result<bool, CliError> {
    let is_reply =
        !stdout.trim_ascii().is_empty() && run.lock_state().await.conversation.messages.is_empty();
    if is_reply {
        external::record_reply(run, &String::from_utf8_lossy(stdout)).await?;
    }
    Ok(is_reply && stdout.len() > MAX_REPLY_BYTES)
}

/// Waits for `child` to exit. The first Ctrl-C is handled only by `child`, so that the trace is
/// still printed. The second Ctrl-C kills `child`.
async fn wait_for_exit(child: &mut Child) -> io::Result<ExitStatus> {
    for _ in 0..2 {
        tokio::select! {
            status = child.wait() => return status,
            _ = tokio::signal::ctrl_c() => {}
        }
    }
    child.kill().await?;
    child.wait().await
}

fn print_stop_notice(record: &CallRecord) {
    let call = output::sanitize_text(format_args!("{} {}", record.tool, record.arguments));
    output::print_note(format_args!(
        "Waiting for a reviewer: {call}\n`mockwright review` answers it."
    ));
}
