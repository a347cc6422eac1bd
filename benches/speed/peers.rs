//! Runs comparable tools (peers) as baselines. Requires `PEERS` to name their install directory,
//! and their driver scripts in `../shared/peers`.

use std::{
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use crate::{BenchResult, shop::ServerProcess};

const STUB_MODEL_PORT: &str = "18701";

fn find_directories() -> Option<(PathBuf, PathBuf)> {
    let drivers = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/peers");
    Some((std::env::var_os("PEERS")?.into(), drivers)).filter(|(_, drivers)| drivers.exists())
}

/// Runs a driver script in the Python virtual environment `environment`.
pub fn run_driver(environment: &str, arguments: &[&str]) -> BenchResult {
    run_isolated_program(
        |install_directory| install_directory.join(environment).join("bin/python"),
        arguments,
    )
}

/// Runs a program with loopback as its only network.
pub fn run_isolated_program(
    program: impl FnOnce(&Path) -> PathBuf,
    arguments: &[&str],
) -> BenchResult {
    let Some((install_directory, drivers)) = find_directories() else {
        println!("peers: skipped, since PEERS is not set or their drivers are missing");
        return Ok(());
    };
    let mut driver = Command::new("sh");
    driver.arg("iso.sh").arg(program(&install_directory)).args(arguments).current_dir(drivers);
    if driver.status()?.success() { Ok(()) } else { Err(format!("{driver:?} failed").into()) }
}

/// Builds the promptfoo command. Run it only under [`run_isolated_program`], since promptfoo sends
/// a telemetry event even with telemetry disabled.
pub fn build_promptfoo_command() -> Option<Command> {
    let mut command = Command::new("node");
    command
        .arg(find_directories()?.0.join("promptfoo/node_modules/.bin/promptfoo"))
        .stdout(Stdio::null());
    Some(command)
}

/// Starts the stub model server that the peers' drivers use.
pub fn start_stub_model() -> BenchResult<Option<ServerProcess>> {
    let Some((_, drivers)) = find_directories() else { return Ok(None) };
    let child =
        Command::new("node").arg(drivers.join("standin.mjs")).arg(STUB_MODEL_PORT).spawn()?;
    let address = format!("127.0.0.1:{STUB_MODEL_PORT}");
    let is_listening = (0..200).any(|_| {
        TcpStream::connect(&address)
            .inspect_err(|_| std::thread::sleep(Duration::from_millis(25)))
            .is_ok()
    });
    let server = ServerProcess { child, url: format!("http://{address}/v1") };
    if is_listening {
        Ok(Some(server))
    } else {
        Err(format!("the stub model server is not listening on {address}").into())
    }
}
