//! Helpers shared by all integration tests.

pub mod loopback;
pub mod model_server;
pub mod project;

use std::path::{Path, PathBuf};

/// Resolves `path` in `../shared/data`. Panics if it does not exist.
pub fn get_public_data_path(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(path);
    assert!(path.exists(), "public test data {} does not exist", path.display());
    path
}

/// Calls `poll` every 20 ms until it returns `Some`. Panics after 3000 attempts.
pub async fn poll_until_some<T>(mut poll: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..3000 {
        if let Some(value) = poll().await {
            return value;
        }
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    }
    panic!("timed out: `poll` returned `None` in all 3000 attempts");
}

/// Polls until `condition` returns true.
pub async fn wait_until(mut condition: impl AsyncFnMut() -> bool) {
    poll_until_some(async || condition().await.then_some(())).await;
}
