//! Appends events to a run's log, and reads them.

use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::oneshot;

use super::{Commit, Store, StoreError, writer::WriteJob};

/// A serialised event to append to the log.
pub struct LogEntry {
    pub run: Arc<str>,
    pub seq: u64,
    pub at: Timestamp,
    /// The run's call count after this event.
    pub calls: u64,
    /// The run's verdict after this event.
    pub verdict: Option<&'static str>,
    pub body: String,
    pub index: Option<IndexUpdate>,
    /// The first commit error, shared by a run's entries. Later entries are skipped, so that the
    /// log has no gap.
    pub poison_error: Arc<OnceLock<StoreError>>,
}

/// The update that an event makes to the other tables, in the same transaction.
pub enum IndexUpdate {
    Run {
        name: Option<String>,
        snapshot_hash: String,
        snapshot: Arc<str>,
    },
    Stop {
        id: String,
        deadline: Option<Timestamp>,
        body: String,
    },
    StopApplied {
        id: String,
    },
    /// The run has ended, so its stops are no longer waiting.
    StopsClosed,
    /// A live call follows. No table changes, but the commit is synced to disk.
    LiveCall,
}

/// An event read from the log. `seq` is its one-based sequence number.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct StoredEvent<E> {
    pub seq: u64,
    #[schemars(with = "String")]
    pub at: Timestamp,
    pub event: E,
}

struct AppendJob {
    entries: Vec<LogEntry>,
    holder: Option<String>,
    reply: oneshot::Sender<Result<(), StoreError>>,
}

impl LogEntry {
    fn insert_rows(&self, db: &Connection, holder: Option<&str>) -> rusqlite::Result<()> {
        let LogEntry { run, seq, at, calls, verdict, body, index, poison_error } = self;
        if poison_error.get().is_some() {
            return Ok(());
        }
        let at = at.as_microsecond();
        let sql =
            "INSERT INTO events (run, seq, at, calls, verdict, body) VALUES (?, ?, ?, ?, ?, ?)";
        db.prepare_cached(sql)?.execute(params![run, seq, at, calls, verdict, body])?;
        let execute = |sql, values: &[&dyn rusqlite::ToSql]| {
            db.prepare_cached(sql)?.execute(values).map(drop)
        };
        match index {
            None | Some(IndexUpdate::LiveCall) => Ok(()),
            Some(IndexUpdate::Run { name, snapshot_hash, snapshot }) => {
                insert_snapshot(db, snapshot_hash, snapshot)?;
                let sql = "INSERT INTO runs (id, name, started_at, snapshot, holder) VALUES (?, ?, ?, ?, ?)";
                execute(sql, params![run, name, at, snapshot_hash, holder])
            }
            Some(IndexUpdate::Stop { id, deadline, body }) => {
                let deadline = deadline.map(Timestamp::as_microsecond);
                execute(
                    "INSERT INTO stops (id, run, deadline, body) VALUES (?, ?, ?, ?)",
                    params![id, run, deadline, body],
                )
            }
            Some(IndexUpdate::StopApplied { id }) => {
                execute("UPDATE stops SET applied = 1 WHERE id = ?", params![id])
            }
            Some(IndexUpdate::StopsClosed) => {
                execute("UPDATE stops SET applied = 1 WHERE run = ?", params![run])
            }
        }
    }
}

impl WriteJob for AppendJob {
    fn run(&mut self, db: &Connection) -> rusqlite::Result<()> {
        self.entries.iter().try_for_each(|entry| entry.insert_rows(db, self.holder.as_deref()))
    }

    fn finish(self: Box<Self>, committed: Result<(), StoreError>) {
        let Some(LogEntry { poison_error, .. }) = self.entries.first() else {
            return drop(self.reply.send(committed));
        };
        committed.err().map(|error| poison_error.set(error));
        self.reply.send(poison_error.get().cloned().map_or(Ok(()), Err)).ok();
    }

    fn needs_sync(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.index, Some(IndexUpdate::LiveCall)))
    }
}

impl Store {
    /// Appends the `entries` of one run atomically.
    pub fn append_entries(&self, entries: Vec<LogEntry>) -> Commit {
        let starts_run =
            entries.iter().any(|entry| matches!(entry.index, Some(IndexUpdate::Run { .. })));
        let holder = starts_run.then(|| self.lease.token.clone());
        self.writer.submit_job(|reply| Box::new(AppendJob { entries, holder, reply }))
    }

    /// Returns a `Commit` that resolves once all previously queued writes are committed.
    pub fn flush_writes(&self) -> Commit {
        self.writer.enqueue_write(|_| Ok(()))
    }

    /// Passes the events of `run` with `seq` greater than `after` to `on_event`, in order, until
    /// `on_event` returns false.
    pub fn scan_events<E: DeserializeOwned>(
        &self,
        run: &str,
        after: u64,
        mut on_event: impl FnMut(StoredEvent<E>) -> bool,
    ) -> Result<(), StoreError> {
        self.with_reader(|db| {
            let mut query = db.prepare_cached(
                "SELECT seq, at, body FROM events WHERE run = ? AND seq > ? ORDER BY seq",
            )?;
            let mut rows = query.query(params![run, after])?;
            while let Some(row) = rows.next()? {
                let event = serde_json::from_str(&row.get::<_, String>(2)?)?;
                if !on_event(StoredEvent {
                    seq: row.get(0)?,
                    at: parse_timestamp(row.get(1)?),
                    event,
                }) {
                    break;
                }
            }
            Ok(())
        })
    }

    /// Returns the events of `run` with `seq` greater than `after`.
    pub fn list_events<E: DeserializeOwned>(
        &self,
        run: &str,
        after: u64,
    ) -> Result<Vec<StoredEvent<E>>, StoreError> {
        let mut events = Vec::new();
        self.scan_events(run, after, |event| {
            events.push(event);
            true
        })?;
        Ok(events)
    }

    /// Returns the definitions stored under `hash`, as JSON.
    pub fn read_snapshot(&self, hash: &str) -> Result<String, StoreError> {
        self.with_reader(|db| {
            Ok(db
                .query_row("SELECT body FROM snapshots WHERE hash = ?", [hash], |row| row.get(0))?)
        })
    }
}

pub(super) fn insert_snapshot(db: &Connection, hash: &str, body: &str) -> rusqlite::Result<()> {
    // The existence check avoids copying a large `body` for every run.
    if !db.prepare_cached("SELECT 1 FROM snapshots WHERE hash = ?")?.exists([hash])? {
        db.execute("INSERT INTO snapshots (hash, body) VALUES (?, ?)", [hash, body])?;
    }
    Ok(())
}

pub(super) fn parse_timestamp(microseconds: i64) -> Timestamp {
    Timestamp::from_microsecond(microseconds).unwrap_or_default()
}
