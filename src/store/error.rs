//! The error type for store reads and writes.

use std::{path::PathBuf, sync::Arc};

use rusqlite::ErrorCode;

use crate::file::FileError;

/// A database error. Previously acknowledged writes remain committed.
#[derive(Debug, Clone, thiserror::Error)]
pub enum StoreError {
    #[error("the database in .mockwright/ failed: {}{}", .0, get_error_hint(.0))]
    Sqlite(Arc<rusqlite::Error>),
    #[error("{} was written by a newer Mockwright; upgrade to open it", .0.display())]
    NewerVersion(PathBuf),
    #[error("the database in .mockwright/ contains unreadable data: {0}")]
    Corrupt(String),
    #[error("a database write was aborted because an earlier event failed to commit; retry")]
    Interrupted,
    #[error(transparent)]
    File(#[from] FileError),
}

/// Returns the likely cause and remedy, which SQLite's error messages omit.
fn get_error_hint(error: &rusqlite::Error) -> &'static str {
    match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            "; if the disk is full, free some space and try again. Committed data is intact"
        }
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "; the directory and its files must be writable, even to read runs"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            "; the database is corrupt. Move .mockwright/ aside to start without past runs, stops and tokens"
        }
        Some(ErrorCode::DatabaseBusy) => "; close the process that holds the write lock, and retry",
        _ => "",
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(Arc::new(error))
    }
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Corrupt(error.to_string())
    }
}
