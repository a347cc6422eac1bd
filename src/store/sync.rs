//! Syncs commits to disk on a separate thread, so that a sync never blocks unsynced commits.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
};

use super::{
    StoreError,
    checkpoints::{open_checkpoint_connection, sync_database},
    writer::WriteJob,
};
use crate::file::{FileError, sync_directory};

/// The writer's handle to the sync thread.
pub(super) struct SyncThread {
    queue: Option<mpsc::Sender<Box<dyn WriteJob>>>,
    thread: Option<thread::JoinHandle<()>>,
}

impl SyncThread {
    pub fn spawn_thread(database_path: PathBuf) -> io::Result<Self> {
        let (queue, jobs) = mpsc::channel::<Box<dyn WriteJob>>();
        let thread = thread::Builder::new().name("sync".into()).spawn(move || {
            let mut is_first_sync = true;
            while let Ok(first) = jobs.recv() {
                let group: Vec<_> = [first].into_iter().chain(jobs.try_iter()).collect();
                let result = sync_commits(&database_path, is_first_sync);
                is_first_sync &= result.is_err();
                group.into_iter().for_each(|job| job.finish(result.clone()));
            }
        })?;
        Ok(Self { queue: Some(queue), thread: Some(thread) })
    }

    /// Finishes a committed `job` once its commit is on disk.
    pub fn finish_job_after_sync(&self, job: Box<dyn WriteJob>) {
        if let Some(queue) = &self.queue {
            // If the thread has exited, the job's dropped reply channel reports the failure.
            queue.send(job).ok();
        }
    }
}

impl Drop for SyncThread {
    fn drop(&mut self) {
        self.queue.take();
        self.thread.take().map(thread::JoinHandle::join);
    }
}

/// Syncs the write-ahead log (WAL). Every commit is either in the WAL or already checkpointed, and
/// SQLite syncs checkpoints.
fn sync_commits(database_path: &Path, is_first_sync: bool) -> Result<(), StoreError> {
    if is_first_sync {
        // A new database is created unsynced, and WAL recovery requires the database header.
        sync_database(&open_checkpoint_connection(database_path.to_owned())?)?;
        for directory in database_path.ancestors().skip(1).take(2) {
            sync_directory(directory)
                .map_err(|error| FileError::from_io(directory, "sync", &error))?;
        }
    }
    // SQLite holds no POSIX lock on the log file, so closing a second descriptor releases none.
    let log_path = database_path.with_extension("db-wal");
    let result = File::options().write(true).open(&log_path).and_then(|log| log.sync_data());
    Ok(result.map_err(|error| FileError::from_io(log_path, "sync", &error))?)
}
