//! Stores browser sessions, keyed by the hashes of their secrets.

use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::{Commit, Store, StoreError};

impl Store {
    /// Inserts a session keyed by `hash`, and deletes the sessions that expired before `now`.
    pub fn create_session(
        &self,
        hash: [u8; 32],
        token_hash: [u8; 32],
        now: Timestamp,
        expires_at: Timestamp,
    ) -> Commit {
        self.writer.enqueue_write(move |db| {
            db.execute("DELETE FROM sessions WHERE expires_at <= ?", [now.as_microsecond()])?;
            let sql = "INSERT INTO sessions (hash, token_hash, expires_at) VALUES (?, ?, ?)";
            db.execute(sql, params![hash, token_hash, expires_at.as_microsecond()]).map(drop)
        })
    }

    /// Returns the token hash of the session with `hash`, unless the session has expired at `now`.
    pub fn find_session_token(
        &self,
        hash: [u8; 32],
        now: Timestamp,
    ) -> Result<Option<[u8; 32]>, StoreError> {
        let sql = "SELECT token_hash FROM sessions WHERE hash = ? AND expires_at > ?";
        self.with_reader(|db| {
            let mut query = db.prepare_cached(sql)?;
            Ok(query.query_row(params![hash, now.as_microsecond()], |row| row.get(0)).optional()?)
        })
    }

    pub fn delete_session(&self, hash: [u8; 32]) -> Commit {
        self.writer.enqueue_synced_write(move |db| {
            db.execute("DELETE FROM sessions WHERE hash = ?", [hash]).map(drop)
        })
    }
}
