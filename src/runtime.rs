//! Runs blocking code without stalling the async runtime's other tasks.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs `task` with `block_in_place` on a multi-threaded runtime, and directly otherwise.
pub fn run_blocking<T>(task: impl FnOnce() -> T) -> T {
    match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
        Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(task),
        _ => task(),
    }
}
