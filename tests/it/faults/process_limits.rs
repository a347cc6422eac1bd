//! Builds commands that run `mockwright` under Linux resource and capability limits.

use std::{os::unix::fs::MetadataExt, process::Stdio};

use tokio::process::{Child, Command};

use crate::support::project::TestProject;

/// Builds a shell command that consists of `prefix`, the binary's path and `arguments`.
fn build_shell_command(project: &TestProject, prefix: &str, arguments: &[&str]) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{prefix} \"$@\""), "sh", env!("CARGO_BIN_EXE_mockwright")]);
    command.args(arguments).current_dir(project.root()).stdin(Stdio::null()).kill_on_drop(true);
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// Limits the process to 600 MB of data memory and 60 s of CPU time.
pub fn build_resource_limited_command(project: &TestProject, arguments: &[&str]) -> Command {
    build_shell_command(
        project,
        "TOKIO_WORKER_THREADS=2 exec prlimit --data=600000000 --cpu=60",
        arguments,
    )
}

/// Drops `CAP_DAC_OVERRIDE` when run as root, so that file permissions apply to the process.
pub fn build_unprivileged_command(project: &TestProject, arguments: &[&str]) -> Command {
    let is_root = project.root().metadata().unwrap().uid() == 0;
    let prefix = if is_root { "exec setpriv --bounding-set=-dac_override" } else { "exec" };
    build_shell_command(project, prefix, arguments)
}

/// Simulates a full disk: a write beyond `max_bytes` of any file fails.
pub fn build_file_size_limited_command(
    project: &TestProject,
    max_bytes: &str,
    arguments: &[&str],
) -> Command {
    build_shell_command(
        project,
        &format!("trap '' XFSZ; exec prlimit --fsize={max_bytes}:"),
        arguments,
    )
}

/// Sets the file size limit of a `child` spawned from [`build_file_size_limited_command`].
pub async fn set_file_size_limit(child: &Child, max_bytes: &str) {
    let limit = [format!("--pid={}", child.id().unwrap()), format!("--fsize={max_bytes}:")];
    assert!(Command::new("prlimit").args(limit).status().await.unwrap().success());
}
