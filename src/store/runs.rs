//! Lists, finds and deletes runs.

use jiff::Timestamp;
use rusqlite::named_params;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Commit, Store, StoreError, log::parse_timestamp};

const DEFAULT_LIMIT: u32 = 50;

/// One entry in the list of runs.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunSummary {
    pub id: String,
    pub name: Option<String>,
    #[schemars(with = "String")]
    pub started_at: Timestamp,
    pub calls: u64,
    /// The run's verdict: `passed`, `failed`, `not_graded` or `waiting`. Null while the run is open
    /// and no call is unanswered or waiting.
    pub verdict: Option<String>,
}

/// The filter for listing runs, which are sorted newest first.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RunFilter {
    /// A substring of a run's name, or a prefix of a run id.
    pub search: Option<String>,
    pub verdict: Option<String>,
    /// The pagination cursor, a run id. Only older runs are returned.
    pub before: Option<String>,
    /// The maximum number of runs to return. The default is 50.
    pub limit: Option<u32>,
}

impl Store {
    pub fn list_runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError> {
        let sql = "SELECT id, name, started_at, calls, verdict FROM runs
            CROSS JOIN events ON run = id AND seq = (SELECT max(seq) FROM events WHERE run = id)
            WHERE (:search IS NULL OR instr(lower(name), lower(:search)) OR instr(id, :search) = 1)
              AND (:verdict IS NULL OR verdict = :verdict)
              AND number < iif(:before IS NULL, 1e18, (SELECT number FROM runs WHERE id = :before))
            ORDER BY number DESC LIMIT :limit";
        let RunFilter { search, verdict, before, limit } = filter;
        let limit = limit.unwrap_or(DEFAULT_LIMIT);
        let values = named_params! {":search": search, ":verdict": verdict, ":before": before, ":limit": limit};
        self.with_reader(|db| {
            let mut query = db.prepare_cached(sql)?;
            let rows = query.query_map(values, |row| {
                let started_at = parse_timestamp(row.get(2)?);
                Ok(RunSummary {
                    id: row.get(0)?,
                    name: row.get(1)?,
                    started_at,
                    calls: row.get(3)?,
                    verdict: row.get(4)?,
                })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    /// Returns up to two run ids that start with `prefix`, which is enough to detect ambiguity.
    pub fn find_run_ids(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        self.with_reader(|db| {
            let mut query =
                db.prepare_cached("SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2")?;
            Ok(query.query_map([prefix], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }

    /// Deletes `run` with its log and stops. Also deletes the run's snapshot if no other run or job
    /// references the snapshot.
    pub fn delete_run(&self, run: &str) -> Commit {
        let run = run.to_owned();
        self.writer.enqueue_write(move |db| {
            db.execute("DELETE FROM events WHERE run = ?", [&run])?;
            db.execute("DELETE FROM stops WHERE run = ?", [&run])?;
            let sql = "DELETE FROM snapshots WHERE hash = (SELECT snapshot FROM runs WHERE id = ?1)
                AND NOT EXISTS (SELECT 1 FROM runs WHERE snapshot = hash AND id != ?1)
                AND NOT EXISTS (SELECT 1 FROM jobs WHERE snapshot = hash)";
            db.execute(sql, [&run])?;
            db.execute("DELETE FROM runs WHERE id = ?", [&run]).map(drop)
        })
    }
}
