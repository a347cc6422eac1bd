//! Stores jobs and their rows.

use std::{
    fs::{self, File},
    sync::Arc,
};

use jiff::Timestamp;
use rusqlite::{Row, named_params, params};
use serde::de::DeserializeOwned;

use super::{
    Commit, Store, StoreError,
    log::{insert_snapshot, parse_timestamp},
};
use crate::file::FileError;

/// A row of the `jobs` table. `spec` is JSON.
#[derive(Debug, Clone)]
pub struct StoredJob {
    pub id: String,
    pub name: String,
    pub created_at: Timestamp,
    pub snapshot: String,
    pub spec: String,
}

/// One repetition of one row. `state` is its verdict, or `pending`.
#[derive(Debug, Clone)]
pub struct JobRow {
    pub number: u64,
    pub repeat: u32,
    pub state: &'static str,
    pub body: String,
}

/// The filter and pagination parameters for reading a job's rows.
#[derive(Debug, Clone, Default)]
pub struct RowQuery {
    /// The row states to match: verdicts, or `pending`. An empty list matches all rows.
    pub states: Vec<String>,
    /// The pagination cursor, as `(number, repeat)` of a `JobRow`.
    pub after: (u64, u32),
    pub offset: u32,
}

impl RowQuery {
    pub fn for_unfinished_rows() -> Self {
        Self { states: vec!["pending".into(), "waiting".into()], ..Self::default() }
    }
}

impl Store {
    pub fn create_job(&self, job: StoredJob, snapshot: Arc<str>) -> Commit {
        self.writer.enqueue_write(move |db| {
            insert_snapshot(db, &job.snapshot, &snapshot)?;
            let sql =
                "INSERT INTO jobs (id, name, created_at, snapshot, spec) VALUES (?, ?, ?, ?, ?)";
            db.execute(
                sql,
                params![job.id, job.name, job.created_at.as_microsecond(), job.snapshot, job.spec],
            )
            .map(drop)
        })
    }

    pub fn save_job_rows(&self, job: &str, rows: Vec<JobRow>, now: Timestamp) -> Commit {
        let job = job.to_owned();
        self.writer.enqueue_write(move |db| {
            let sql = "INSERT INTO job_rows (job, number, repeat, state, body, updated_at)
                VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                SET state = excluded.state, body = excluded.body, updated_at = excluded.updated_at";
            let mut save = db.prepare_cached(sql)?;
            rows.iter().try_for_each(|row| {
                save.execute(params![
                    job,
                    row.number,
                    row.repeat,
                    row.state,
                    row.body,
                    now.as_microsecond()
                ])
                .map(drop)
            })
        })
    }

    /// Deletes job `id` with its rows and lock file. Also deletes the job's snapshot if no other
    /// run or job references the snapshot.
    pub fn delete_job(&self, id: &str) -> Commit {
        let (id, lock_path) = (id.to_owned(), self.get_directory().join("jobs").join(id));
        self.writer.enqueue_write(move |db| {
            // A job that never ran has no lock file.
            fs::remove_file(&lock_path).ok();
            let sql = "DELETE FROM snapshots WHERE hash = (SELECT snapshot FROM jobs WHERE id = ?1)
                AND NOT EXISTS (SELECT 1 FROM runs WHERE snapshot = hash)
                AND NOT EXISTS (SELECT 1 FROM jobs WHERE snapshot = hash AND id != ?1)";
            db.execute(sql, [&id])?;
            db.execute("DELETE FROM job_rows WHERE job = ?", [&id])?;
            db.execute("DELETE FROM jobs WHERE id = ?", [&id]).map(drop)
        })
    }

    pub fn find_job(&self, id: &str) -> Result<Option<StoredJob>, StoreError> {
        let sql = "SELECT id, name, created_at, snapshot, spec FROM jobs WHERE id = ?";
        self.with_reader(|db| {
            Ok(db.prepare_cached(sql)?.query_map([id], parse_job_row)?.next().transpose()?)
        })
    }

    /// Returns up to `limit` jobs, newest first.
    pub fn list_jobs(&self, name: Option<&str>, limit: u32) -> Result<Vec<StoredJob>, StoreError> {
        let sql = "SELECT id, name, created_at, snapshot, spec FROM jobs WHERE ?1 IS NULL OR name = ?1 ORDER BY number DESC LIMIT ?2";
        self.with_reader(|db| {
            Ok(db
                .prepare_cached(sql)?
                .query_map(params![name, limit], parse_job_row)?
                .collect::<Result<_, _>>()?)
        })
    }

    pub fn count_job_rows_by_state(&self, job: &str) -> Result<Vec<(String, u64)>, StoreError> {
        let sql = "SELECT state, count(*) FROM job_rows WHERE job = ? GROUP BY state";
        self.with_reader(|db| {
            Ok(db
                .prepare_cached(sql)?
                .query_map([job], |row| Ok((row.get(0)?, row.get(1)?)))?
                .collect::<Result<_, _>>()?)
        })
    }

    /// Deletes job rows that have no job and were last updated before `before`. A crash during
    /// enqueueing leaves such rows.
    pub fn delete_orphaned_job_rows(&self, before: Timestamp) -> Commit {
        let sql = "DELETE FROM job_rows WHERE job NOT IN (SELECT id FROM jobs) AND updated_at < ?";
        self.writer.enqueue_write(move |db| db.execute(sql, [before.as_microsecond()]).map(drop))
    }

    /// Returns the number of repetitions of each row, or 0 if `job` has no rows.
    pub fn count_job_repeats(&self, job: &str) -> Result<u32, StoreError> {
        let sql = "SELECT ifnull(max(repeat), 0) FROM job_rows WHERE job = ?";
        self.with_reader(|db| Ok(db.query_row(sql, [job], |row| row.get(0))?))
    }

    pub fn list_job_rows<R: DeserializeOwned>(
        &self,
        job: &str,
        query: &RowQuery,
        limit: u32,
    ) -> Result<Vec<R>, StoreError> {
        let sql =
            "SELECT body FROM job_rows WHERE job = :job AND (number, repeat) > (:number, :repeat)
            AND (:states = '[]' OR state IN (SELECT value FROM json_each(:states)))
            ORDER BY number, repeat LIMIT :limit OFFSET :offset";
        let RowQuery { states, after: (number, repeat), offset } = query;
        let states = serde_json::to_string(states)?;
        let values = named_params! {":job": job, ":number": number, ":repeat": repeat, ":states": states, ":limit": limit, ":offset": offset};
        self.with_reader(|db| {
            db.prepare_cached(sql)?
                .query_and_then(values, |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))?
                .collect()
        })
    }

    /// Acquires the file lock of job `id`, which the OS releases on process exit. Returns `None` if
    /// the lock is already held.
    pub fn lock_job(&self, id: &str) -> Result<Option<File>, StoreError> {
        let directory = self.get_directory().join("jobs");
        let opened = fs::create_dir_all(&directory).and_then(|()| File::create(directory.join(id)));
        let file = opened.map_err(|error| FileError::from_io(&directory, "write", &error))?;
        // Retries, since `is_job_running` holds the lock briefly.
        let acquired = (0..20).any(|_| {
            file.try_lock()
                .inspect_err(|_| std::thread::sleep(std::time::Duration::from_millis(1)))
                .is_ok()
        });
        Ok(acquired.then_some(file))
    }

    pub fn is_job_running(&self, id: &str) -> bool {
        File::open(self.get_directory().join("jobs").join(id))
            .is_ok_and(|file| file.try_lock_shared().is_err())
    }
}

fn parse_job_row(row: &Row) -> rusqlite::Result<StoredJob> {
    Ok(StoredJob {
        id: row.get(0)?,
        name: row.get(1)?,
        created_at: parse_timestamp(row.get(2)?),
        snapshot: row.get(3)?,
        spec: row.get(4)?,
    })
}
