//! Runs local programs as tools, without a shell. A call's arguments go only to standard input.

use std::{path::Path, process::Stdio};

use futures_util::FutureExt;
use indexmap::IndexMap;
use tokio::{io::AsyncRead, process::Command};

use super::{
    LiveError,
    reply::{build_error_reply, parse_result},
};
use crate::{pipe, world::Reply};

/// The environment variables that a child process inherits. All other variables are cleared, since
/// they may contain credentials.
const INHERITED_ENV_VARIABLES: [&str; 16] = [
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "LC_ALL",
    "TZ",
    "TMPDIR",
    "VIRTUAL_ENV",
    "SYSTEMROOT",
    "PATHEXT",
    "COMSPEC",
    "TEMP",
    "USERPROFILE",
    "APPDATA",
    "LOCALAPPDATA",
    "PROGRAMFILES",
];

/// Builds a command with `root` as its working directory and as the base of a relative program
/// path.
pub(super) fn build_command(
    argv: &[String],
    env: &IndexMap<String, String>,
    root: &Path,
) -> Result<Command, LiveError> {
    let (name, arguments) = argv.split_first().map_or(("", &[][..]), |(n, rest)| (n, rest));
    let in_root = std::path::absolute(root.join(name)).unwrap_or_default();
    if name.contains(' ') && !in_root.exists() {
        let fix = "specify the program and its arguments as a list, as in [python3, tool.py]";
        return Err(LiveError::Setup(format!("program `{name}` was not found; {fix}")));
    }
    let mut program =
        if name.contains(['/', '\\']) { Command::new(in_root) } else { Command::new(name) };
    let inherited = INHERITED_ENV_VARIABLES
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    program.args(arguments).current_dir(root).env_clear().envs(inherited).envs(env);
    program.kill_on_drop(true);
    Ok(program)
}

pub(super) fn build_spawn_error(name: &std::ffi::OsStr, error: &std::io::Error) -> LiveError {
    LiveError::Setup(format!("cannot start `{}`: {error}", name.display()))
}

/// Runs `program`. Standard output is the result, and a non-zero exit code is a tool error.
pub(super) async fn run_command(
    mut program: Command,
    input: String,
    status: u16,
    limit: usize,
) -> Result<Reply, LiveError> {
    let spawned =
        program.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child =
        spawned.map_err(|error| build_spawn_error(program.as_std().get_program(), &error))?;
    let write = pipe::write_line(child.stdin.take(), input).map(Ok);
    let (stdout, stderr) =
        (read_output(child.stdout.take(), limit), read_output(child.stderr.take(), limit));
    let ((), stdout, stderr) = tokio::try_join!(write, stdout, stderr)?;
    match child.wait().await.map_err(|error| LiveError::from_cause(&error))?.code() {
        Some(0) => Ok(Reply { status, result: parse_result(&stdout, false) }),
        Some(_) => {
            Ok(build_error_reply(500, if stdout.trim().is_empty() { &stderr } else { &stdout }))
        }
        None => Err(LiveError::NoResponse(format!(
            "`{}` was killed by a signal",
            program.as_std().get_program().display()
        ))),
    }
}

async fn read_output(
    output: Option<impl AsyncRead + Unpin>,
    limit: usize,
) -> Result<String, LiveError> {
    let text = pipe::read_text_with_limit(output, limit)
        .await
        .map_err(|error| LiveError::from_cause(&error))?;
    text.ok_or_else(|| LiveError::from_size_limit(limit))
}
