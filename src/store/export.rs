//! Exports and imports run logs, to merge the stores of shards.

use std::collections::HashSet;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::{Commit, Store, StoreError, log::insert_snapshot};

/// A run's rows as they are stored.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ExportedRun {
    id: String,
    name: Option<String>,
    started_at: i64,
    snapshot_hash: String,
    /// The snapshot's JSON. Set only for the first exported run with this `snapshot_hash`.
    snapshot: Option<String>,
    /// `(timestamp, call_count, verdict, body)` for each event.
    events: Vec<(i64, u64, Option<String>, String)>,
}

impl Store {
    /// Exports run `id`. Its snapshot is omitted if the hash is already in `exported_hashes`.
    pub fn export_run(
        &self,
        id: &str,
        exported_hashes: &mut HashSet<String>,
    ) -> Result<Option<ExportedRun>, StoreError> {
        let found = self.with_reader(|db| {
            let mut log = db.prepare_cached(
                "SELECT at, calls, verdict, body FROM events WHERE run = ? ORDER BY seq",
            )?;
            let events = log.query_map([id], |row| row.try_into())?.collect::<Result<_, _>>()?;
            let mut run =
                db.prepare_cached("SELECT name, started_at, snapshot FROM runs WHERE id = ?")?;
            Ok(run
                .query_row([id], |row| row.try_into())
                .optional()?
                .map(|run: (_, _, String)| (run, events)))
        })?;
        let Some(((name, started_at, snapshot_hash), events)) = found else { return Ok(None) };
        let snapshot = exported_hashes
            .insert(snapshot_hash.clone())
            .then(|| self.read_snapshot(&snapshot_hash))
            .transpose()?;
        Ok(Some(ExportedRun {
            id: id.to_owned(),
            name,
            started_at,
            snapshot_hash,
            snapshot,
            events,
        }))
    }

    /// Inserts `runs`, skipping those whose id already exists.
    pub fn import_runs(&self, runs: Vec<ExportedRun>) -> Commit {
        self.writer.enqueue_write(move |db| {
            for ExportedRun { id, name, started_at, snapshot_hash, snapshot, events } in runs {
                snapshot.iter().try_for_each(|body| insert_snapshot(db, &snapshot_hash, body))?;
                let sql = "INSERT OR IGNORE INTO runs (id, name, started_at, snapshot, holder) VALUES (?, ?, ?, ?, '')";
                let is_new = db.prepare_cached(sql)?.execute(params![id, name, started_at, snapshot_hash])? == 1;
                let mut append = db.prepare_cached("INSERT INTO events (run, seq, at, calls, verdict, body) VALUES (?, ?, ?, ?, ?, ?)")?;
                for (seq, (at, calls, verdict, body)) in (1..).zip(events).filter(|_| is_new) {
                    append.execute(params![id, seq, at, calls, verdict, body])?;
                }
            }
            Ok(())
        })
    }
}
