//! Checkpoints SQLite's write-ahead log (WAL) on a separate thread, so that calls do not wait for
//! disk I/O.

use std::{
    io,
    path::PathBuf,
    ptr,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use rusqlite::{Connection, ffi};

/// The number of commits between two checks of the WAL size.
const COMMITS_PER_CHECK: u32 = 16;
/// The minimum number of 4 KiB pages per checkpoint pass. Short passes limit CPU and disk
/// contention.
const MIN_PAGES_PER_PASS: i64 = 256;
/// The page count at which the WAL is restarted. A restart blocks the writer.
const WAL_RESTART_PAGES: i64 = 16_384;
/// The page count above which SQLite checkpoints on the writer thread, for example after large
/// commits.
pub(super) const WAL_AUTOCHECKPOINT_PAGES: i64 = 2 * WAL_RESTART_PAGES;

/// The writer's handle to the checkpoint thread.
pub(super) struct CheckpointThread {
    write_lock: Arc<Mutex<()>>,
    commit_count: u32,
    check_sender: Option<mpsc::SyncSender<()>>,
    thread: Option<thread::JoinHandle<()>>,
}

impl CheckpointThread {
    pub fn spawn_thread(path: PathBuf) -> io::Result<Self> {
        let (write_lock, (check_sender, check_receiver)) =
            (Arc::<Mutex<()>>::default(), mpsc::sync_channel(1));
        let shared_write_lock = write_lock.clone();
        let thread = thread::Builder::new().name("checkpoints".into()).spawn(move || {
            // A failed checkpoint loses no data: the WAL retains its pages for the next one.
            let failed = |error| tracing::debug!(%error, "WAL checkpoint failed");
            if check_receiver.recv().is_ok()
                && let Ok(db) = open_checkpoint_connection(path).map_err(failed)
            {
                check_receiver
                    .iter()
                    .for_each(|()| checkpoint_wal(&db, &shared_write_lock).unwrap_or_else(failed));
            }
        })?;
        Ok(Self {
            write_lock,
            commit_count: 0,
            check_sender: Some(check_sender),
            thread: Some(thread),
        })
    }

    /// Runs `commit` under the lock that excludes the final pass of a checkpoint.
    pub fn run_commit<T>(&mut self, commit: impl FnOnce() -> T) -> T {
        self.commit_count = (self.commit_count + 1) % COMMITS_PER_CHECK;
        self.check_sender
            .iter()
            .filter(|_| self.commit_count == 0)
            .for_each(|check_sender| _ = check_sender.try_send(()));
        let _writing = self.write_lock.lock();
        commit()
    }
}

impl Drop for CheckpointThread {
    fn drop(&mut self) {
        self.check_sender.take();
        self.thread.take().map(thread::JoinHandle::join);
    }
}

pub(super) fn open_checkpoint_connection(path: PathBuf) -> rusqlite::Result<Connection> {
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::ZERO)?;
    db.pragma_update(None, "synchronous", "NORMAL").map(|()| db)
}

fn checkpoint_wal(db: &Connection, write_lock: &Mutex<()>) -> rusqlite::Result<()> {
    let checkpoint = |sql| -> rusqlite::Result<(i64, i64)> {
        db.prepare_cached(sql)?.query_row([], |row| Ok((row.get(1)?, row.get(2)?)))
    };
    let copy = || checkpoint("PRAGMA wal_checkpoint(PASSIVE)").map(drop);
    let (length, copied) = checkpoint("PRAGMA wal_checkpoint(NOOP)")?;
    if length - copied < MIN_PAGES_PER_PASS {
        return Ok(());
    }
    copy()?;
    sync_database(db)?;
    if length >= WAL_RESTART_PAGES {
        // The WAL restarts only after a pass with no concurrent write.
        let _paused = write_lock.lock();
        copy()?;
    }
    Ok(())
}

/// Syncs the database file early. SQLite otherwise syncs all pages in the final checkpoint pass,
/// which blocks the writer. Uses SQLite's file handle, since closing a second handle would release
/// this process's locks on the file.
#[allow(unsafe_code)]
pub(super) fn sync_database(db: &Connection) -> rusqlite::Result<()> {
    let mut file: *mut ffi::sqlite3_file = ptr::null_mut();
    // SAFETY: `db` is open and no other thread uses it, so its file handle outlives this block.
    let code = unsafe {
        let (control, found) = (ffi::SQLITE_FCNTL_FILE_POINTER, (&raw mut file).cast());
        ffi::sqlite3_file_control(db.handle(), c"main".as_ptr(), control, found);
        let sync = file.as_ref().and_then(|file| file.pMethods.as_ref()?.xSync);
        sync.map_or(ffi::SQLITE_IOERR_FSYNC, |sync| sync(file, ffi::SQLITE_SYNC_NORMAL))
    };
    match code {
        ffi::SQLITE_OK => Ok(()),
        code => Err(rusqlite::Error::SqliteFailure(ffi::Error::new(code), None)),
    }
}
