//! Leases that give one process exclusive write access to a run. Each lease is backed by a file
//! lock, which the OS releases when the process exits.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use rusqlite::OptionalExtension;

use super::{Commit, Store, StoreError};
use crate::file::FileError;

/// This process's lease token, and a locked file that signals liveness to other processes.
pub(super) struct ProcessLease {
    pub token: String,
    directory: PathBuf,
    _lock: File,
}

impl ProcessLease {
    pub fn acquire_lease(state_directory: &Path) -> Result<Self, FileError> {
        let (directory, token) =
            (state_directory.join("processes"), uuid::Uuid::new_v4().simple().to_string());
        let locked = fs::create_dir_all(&directory)
            .and_then(|()| File::create(directory.join(&token)))
            .and_then(|file| file.lock().map(|()| file));
        let lock = locked.map_err(|error| FileError::from_io(&directory, "write", &error))?;
        Ok(Self { token, directory, _lock: lock })
    }

    /// Whether the process with `token` is running. Returns false for an empty `token`.
    pub fn is_process_alive(&self, token: &str) -> bool {
        token == self.token || self.is_other_process_alive(token)
    }

    pub fn is_other_process_alive(&self, token: &str) -> bool {
        let path = self.directory.join(token);
        if token == self.token || token.is_empty() {
            return false;
        }
        let is_alive = File::open(&path).is_ok_and(|file| file.try_lock_shared().is_err());
        if !is_alive {
            // Best-effort cleanup: a remaining file is detected as unlocked again.
            fs::remove_file(path).ok();
        }
        is_alive
    }
}

impl Drop for ProcessLease {
    fn drop(&mut self) {
        fs::remove_file(self.directory.join(&self.token)).ok();
    }
}

impl Store {
    /// Releases this process's lease on `run`.
    pub fn release_run(&self, run: &str) -> Commit {
        let values = [run.to_owned(), self.lease.token.clone()];
        let sql = "UPDATE runs SET holder = '' WHERE id = ? AND holder = ?";
        self.writer.enqueue_write(move |db| db.execute(sql, values).map(drop))
    }

    /// Acquires the lease on `run`. Returns `None` if `run` does not exist, and `Some(false)` if
    /// another process holds the lease.
    pub async fn acquire_run(&self, run: &str) -> Result<Option<bool>, StoreError> {
        let sql = "SELECT holder FROM runs WHERE id = ?";
        let found = self.with_reader(|db| {
            Ok(db.query_row(sql, [run], |row| row.get::<_, String>(0)).optional()?)
        })?;
        let Some(current) = found else { return Ok(None) };
        if self.lease.is_other_process_alive(&current) {
            return Ok(Some(false));
        }
        // The writer queue orders this update after this process's pending events for the run.
        let values = [self.lease.token.clone(), run.to_owned(), current];
        let sql = "UPDATE runs SET holder = ? WHERE id = ? AND holder = ?";
        Ok(Some(self.writer.enqueue_write(move |db| db.execute(sql, values)).await? == 1))
    }
}
