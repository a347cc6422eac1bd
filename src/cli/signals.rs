//! Handles Ctrl-C and SIGTERM.

use std::io;

use tokio_util::sync::CancellationToken;

use super::output;

/// Cancels `shutdown` on the first signal, and exits the process on the second signal.
pub fn cancel_on_signals(shutdown: CancellationToken) -> io::Result<()> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_close()?);
    tokio::spawn(async move {
        loop {
            tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
            if shutdown.is_cancelled() {
                std::process::exit(1);
            }
            output::print_note("Stopping.");
            shutdown.cancel();
        }
    });
    Ok(())
}
