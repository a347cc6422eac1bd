//! Queries the stored answers of live calls.

use jiff::Timestamp;
use rusqlite::params;
use serde::de::DeserializeOwned;

use super::{Store, StoreError, StoredEvent, log::parse_timestamp};

const PAGE_SIZE: u32 = 200;

impl Store {
    /// Returns the next page of live answers from all runs, and advances `cursor`. Pass 0 as
    /// `cursor` for the first page.
    pub fn list_live_answers<E: DeserializeOwned>(
        &self,
        since: Timestamp,
        cursor: &mut i64,
    ) -> Result<Vec<StoredEvent<E>>, StoreError> {
        let sql = "SELECT rowid, seq, at, body FROM events
            WHERE rowid > ? AND at >= ? AND instr(body, '\"live\"') AND body ->> 'outcome' = 'live'
            ORDER BY rowid LIMIT ?";
        self.with_reader(|db| {
            let (mut query, mut found) = (db.prepare_cached(sql)?, Vec::new());
            let mut rows = query.query(params![*cursor, since.as_microsecond(), PAGE_SIZE])?;
            while let Some(row) = rows.next()? {
                // The parser's error is discarded, since it could quote live data.
                let event = serde_json::from_str(&row.get::<_, String>(3)?).map_err(|_| {
                    StoreError::Corrupt("invalid JSON in a live call's `answered` event".to_owned())
                })?;
                found.push(StoredEvent {
                    seq: row.get(1)?,
                    at: parse_timestamp(row.get(2)?),
                    event,
                });
                *cursor = row.get(0)?;
            }
            Ok(found)
        })
    }
}
