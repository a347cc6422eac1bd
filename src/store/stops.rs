//! Stores the queue of stops. Only the first decision on a stop is stored.

use std::collections::HashMap;

use indexmap::IndexMap;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Params, named_params, params};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};

use super::{Commit, Store, StoreError};

const MAX_LISTED_STOPS: u32 = 5000;
const WAITING: &str = "NOT applied AND decision IS NULL";

/// A stop of type `S`, and its decision of type `D` if the stop is decided.
#[derive(Debug, Clone)]
pub struct StoredStop<S, D> {
    pub stop: S,
    pub decision: Option<D>,
    /// Whether the decision was applied to the run, or the run has ended.
    pub applied: bool,
    /// Whether a caller disconnected while waiting for the answer.
    pub caller_left: bool,
}

/// The filter for listing waiting stops, which are sorted oldest first.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StopFilter {
    /// The id of the run whose stops are returned.
    pub run: Option<String>,
    /// The pagination cursor, a stop id. Only newer stops are returned.
    pub after: Option<String>,
    /// The maximum number of stops to return. The default and the upper limit are 5,000.
    pub limit: Option<u32>,
}

/// The connection status of a stopped call's caller.
#[derive(Debug, Clone, Copy)]
pub enum CallerStatus {
    Waiting,
    Polling,
    Disconnected,
}

type StopListResult<S, D> = Result<Vec<StoredStop<S, D>>, StoreError>;

impl Store {
    /// Returns the undecided stops, oldest first.
    pub fn list_waiting_stops<S: DeserializeOwned, D: DeserializeOwned>(
        &self,
        StopFilter { run, after, limit }: &StopFilter,
    ) -> StopListResult<S, D> {
        let condition = format!(
            "{WAITING} AND (:run IS NULL OR run = :run)
            AND number > coalesce((SELECT number FROM stops WHERE id = :after), 0)"
        );
        let limit = limit.unwrap_or(MAX_LISTED_STOPS).min(MAX_LISTED_STOPS);
        self.query_stops(&condition, named_params! {":run": run, ":after": after}, limit)
    }

    pub fn count_waiting_stops(&self, run: Option<&str>) -> Result<u64, StoreError> {
        let sql =
            format!("SELECT count(*) FROM stops WHERE {WAITING} AND (?1 IS NULL OR run = ?1)");
        self.with_reader(|db| Ok(db.query_row(&sql, [run], |row| row.get(0))?))
    }

    /// Returns the unapplied stops that have a decision, or a deadline at or before `now`.
    pub fn list_due_stops<S: DeserializeOwned, D: DeserializeOwned>(
        &self,
        now: Timestamp,
    ) -> StopListResult<S, D> {
        let condition = "NOT applied AND (decision IS NOT NULL OR deadline <= ?)";
        self.query_stops(condition, [now.as_microsecond()], u32::MAX)
    }

    pub fn list_unnotified_stops<S: DeserializeOwned, D: DeserializeOwned>(
        &self,
    ) -> StopListResult<S, D> {
        self.query_stops(&format!("{WAITING} AND NOT announced"), [], MAX_LISTED_STOPS)
    }

    pub fn get_stop<S: DeserializeOwned, D: DeserializeOwned>(
        &self,
        id: &str,
    ) -> Result<Option<StoredStop<S, D>>, StoreError> {
        Ok(self.query_stops("id = ?", [id], 1)?.pop())
    }

    /// Stores `decision` for stop `id`. Resolves to false if the stop was already decided.
    pub fn decide_stop(&self, id: &str, decision: String) -> Commit<bool> {
        let values = [decision, id.to_owned()];
        let sql = format!("UPDATE stops SET decision = ? WHERE id = ? AND {WAITING}");
        self.writer.enqueue_synced_write(move |db| Ok(db.execute(&sql, values)? == 1))
    }

    /// Stores `decision` for future stops with this `likeness` fingerprint, and sets `decision` on
    /// the matching waiting stops that are not live.
    pub fn remember_decision(&self, likeness: &str, decision: String) -> Commit {
        let values = [decision, likeness.to_owned()];
        self.writer.enqueue_synced_write(move |db| {
            let sql = "INSERT OR REPLACE INTO remembered (decision, likeness) VALUES (?, ?)";
            db.execute(sql, values.clone())?;
            let condition =
                format!("{WAITING} AND body ->> 'likeness' = ? AND NOT body ->> 'live'");
            db.execute(&format!("UPDATE stops SET decision = ? WHERE {condition}"), values)
                .map(drop)
        })
    }

    pub fn forget_decision(&self, likeness: &str) -> Commit {
        let values = [likeness.to_owned()];
        let sql = "DELETE FROM remembered WHERE likeness = ?";
        self.writer.enqueue_synced_write(move |db| db.execute(sql, values).map(drop))
    }

    pub fn find_remembered_decision<D: DeserializeOwned>(
        &self,
        likeness: &str,
    ) -> Result<Option<D>, StoreError> {
        self.with_reader(|db| {
            let mut query =
                db.prepare_cached("SELECT decision FROM remembered WHERE likeness = ?")?;
            let found = query.query_row([likeness], |row| row.get::<_, String>(0)).optional()?;
            Ok(found.as_deref().map(serde_json::from_str).transpose()?)
        })
    }

    pub fn set_caller_status(&self, stop: &str, caller_status: CallerStatus) -> Commit {
        let waiter = match caller_status {
            CallerStatus::Waiting => Some(self.lease.token.clone()),
            CallerStatus::Polling => None,
            CallerStatus::Disconnected => Some(String::new()),
        };
        let (sql, stop) = ("UPDATE stops SET waiter = ? WHERE id = ?", stop.to_owned());
        self.writer.enqueue_write(move |db| db.execute(sql, params![waiter, stop]).map(drop))
    }

    pub fn mark_stop_notified(&self, stop: &str) -> Commit {
        self.update_stops("UPDATE stops SET announced = 1 WHERE id = ?", vec![stop.to_owned()])
    }

    pub fn mark_stops_resumed(&self, stops: Vec<String>) -> Commit {
        self.update_stops("UPDATE stops SET followed_up = 1 WHERE id = ?", stops)
    }

    /// Returns the ids of applied stops whose run has not resumed, by run id. Excludes runs that
    /// are leased by another process.
    pub fn list_stops_to_resume(&self) -> Result<IndexMap<String, Vec<String>>, StoreError> {
        let sql = "SELECT run, stops.id, holder FROM stops JOIN runs ON runs.id = run
            WHERE applied AND NOT followed_up ORDER BY stops.number";
        let (mut by_run, mut held_by_other) = (IndexMap::<_, Vec<_>>::new(), HashMap::new());
        self.with_reader(|db| {
            let mut query = db.prepare_cached(sql)?;
            for row in query.query_map([], |row| <(String, String, String)>::try_from(row))? {
                let (run, stop, holder) = row?;
                let is_held = |holder: &String| self.lease.is_other_process_alive(holder);
                if !*held_by_other.entry(holder).or_insert_with_key(is_held) {
                    by_run.entry(run).or_default().push(stop);
                }
            }
            Ok(by_run)
        })
    }

    fn update_stops(&self, sql: &'static str, stops: Vec<String>) -> Commit {
        self.writer.enqueue_write(move |db| {
            stops.iter().try_for_each(|id| db.execute(sql, [id]).map(drop))
        })
    }

    fn query_stops<S: DeserializeOwned, D: DeserializeOwned>(
        &self,
        condition: &str,
        values: impl Params,
        limit: u32,
    ) -> StopListResult<S, D> {
        let sql = format!(
            "SELECT body, decision, applied, waiter FROM stops WHERE {condition}
            ORDER BY number LIMIT {limit}"
        );
        self.with_reader(|db| {
            let mut query = db.prepare_cached(&sql)?;
            let rows = query.query_and_then(values, |row| {
                let (body, decision, applied, waiter): (String, Option<String>, _, Option<String>) =
                    row.try_into()?;
                Ok(StoredStop {
                    stop: serde_json::from_str(&body)?,
                    decision: decision.as_deref().map(serde_json::from_str).transpose()?,
                    applied,
                    caller_left: waiter.is_some_and(|waiter| !self.lease.is_process_alive(&waiter)),
                })
            })?;
            rows.collect()
        })
    }
}
