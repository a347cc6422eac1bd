//! Opens and migrates the database, and pools read connections.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};

use super::{
    StoreError,
    checkpoints::{CheckpointThread, WAL_AUTOCHECKPOINT_PAGES},
    lease::ProcessLease,
    sync::SyncThread,
    writer::WriterThread,
};
use crate::file::{FileError, lock_file, write_gitignore};

/// The schema migrations. Append-only, since existing databases may be at any schema version.
const MIGRATIONS: &[M<'static>] = &[
    M::up(include_str!("migrations/01-runs.sql")),
    M::up(include_str!("migrations/02-tokens.sql")),
    M::up(include_str!("migrations/03-tool-versions.sql")),
    M::up(include_str!("migrations/04-stops.sql")),
    M::up(include_str!("migrations/05-jobs.sql")),
    M::up(include_str!("migrations/06-sessions.sql")),
    M::up(include_str!("migrations/07-job-activity.sql")),
];

/// A project's database, shared safely between processes.
pub struct Store {
    path: PathBuf,
    readers: Mutex<Vec<Connection>>,
    // Declared before `lease`, so that queued writes commit before the lease is released.
    pub(super) writer: WriterThread,
    pub(super) lease: ProcessLease,
}

impl Store {
    /// Opens the database in `directory`, creating the directory and the database if needed.
    pub fn open(directory: &Path) -> Result<Self, StoreError> {
        write_gitignore(directory)?;
        let path = directory.join("mockwright.db");
        let db = open_and_migrate_database(&path, &directory.join("migration.lock"))?;
        let writer = CheckpointThread::spawn_thread(path.clone())
            .and_then(|checkpoints| {
                WriterThread::spawn_thread(db, checkpoints, SyncThread::spawn_thread(path.clone())?)
            })
            .map_err(|e| FileError::from_io(&path, "open", &e))?;
        Ok(Self {
            path,
            readers: Mutex::default(),
            writer,
            lease: ProcessLease::acquire_lease(directory)?,
        })
    }

    pub(super) fn get_directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub(super) fn with_reader<T>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let idle = self.readers.lock().pop();
        let connection = idle.map_or_else(|| open_connection(&self.path), Ok)?;
        let result = query(&connection);
        self.readers.lock().push(connection);
        result
    }
}

fn open_connection(path: &Path) -> Result<Connection, StoreError> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    Ok(connection)
}

fn open_and_migrate_database(path: &Path, lock_path: &Path) -> Result<Connection, StoreError> {
    // The lock prevents two processes from running the migrations concurrently.
    let _lock = lock_file(lock_path)?;
    // With WAL, `NORMAL` preserves commits after a process crash. A new file has no data to sync.
    let while_migrating = if path.exists() { "NORMAL" } else { "OFF" };
    let mut connection = open_connection(path)?;
    connection.pragma_update(None, "synchronous", while_migrating)?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "wal_autocheckpoint", WAL_AUTOCHECKPOINT_PAGES)?;
    // Without `secure_delete`, pruned runs and jobs remain readable in the file's free pages.
    connection.pragma_update(None, "secure_delete", "ON")?;
    apply_migrations(&mut connection, path)?;
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(connection)
}

fn apply_migrations(connection: &mut Connection, path: &Path) -> Result<(), StoreError> {
    Migrations::from_slice(MIGRATIONS).to_latest(connection).map_err(|error| match error {
        rusqlite_migration::Error::MigrationDefinition(
            MigrationDefinitionError::DatabaseTooFarAhead,
        ) => StoreError::NewerVersion(path.to_owned()),
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        other => StoreError::Corrupt(other.to_string()),
    })
}
