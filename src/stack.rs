//! Provides a large stack for libraries that recurse once per nesting level of their input.

use std::thread;

const STACK_BYTES: usize = 64 << 20;

/// Runs `task` on a new thread. Returns `None` if the thread fails to spawn or panics.
pub fn run_on_large_stack<T: Send>(task: impl FnOnce() -> T + Send) -> Option<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, task);
        thread.ok()?.join().ok()
    })
}
