//! `--watch`: polls for changes to the files that a run depends on.

use std::{path::PathBuf, time::Duration};

use crate::project::{FileFingerprint, read_fingerprints};

const POLL_INTERVAL: Duration = Duration::from_millis(300);

/// Detects changes to the files under `paths` by comparing their fingerprints.
pub struct FileWatcher {
    paths: Vec<PathBuf>,
    /// The files that the run writes, whose changes are ignored.
    outputs: Vec<PathBuf>,
    initial_fingerprints: Vec<FileFingerprint>,
}

impl FileWatcher {
    pub fn new(paths: Vec<PathBuf>, outputs: &[PathBuf]) -> Self {
        let outputs = outputs.iter().filter_map(|path| std::path::absolute(path).ok()).collect();
        let mut watch = Self { paths, outputs, initial_fingerprints: Vec::new() };
        watch.initial_fingerprints = watch.read_current_fingerprints();
        watch
    }

    pub async fn wait_for_change(&self) {
        while self.read_current_fingerprints() == self.initial_fingerprints {
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    fn read_current_fingerprints(&self) -> Vec<FileFingerprint> {
        let is_output = |path: &PathBuf| {
            let is_recording = path.components().any(|part| part.as_os_str() == "recordings");
            is_recording || std::path::absolute(path).is_ok_and(|path| self.outputs.contains(&path))
        };
        read_fingerprints(self.paths.iter().cloned())
            .into_iter()
            .filter(|(path, ..)| !is_output(path))
            .collect()
    }
}
