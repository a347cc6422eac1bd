//! The SQLite store for runs, event logs, stops, jobs and tokens. No other module contains SQL.

mod checkpoints;
mod database;
mod error;
mod export;
mod idle;
mod jobs;
mod lease;
mod live;
mod log;
mod runs;
mod sessions;
mod stops;
mod sync;
mod tokens;
mod tool_versions;
mod writer;

pub use database::Store;
pub use error::StoreError;
pub use export::ExportedRun;
pub use jobs::{JobRow, RowQuery, StoredJob};
pub use log::{IndexUpdate, LogEntry, StoredEvent};
pub use runs::{RunFilter, RunSummary};
pub use stops::{CallerStatus, StopFilter, StoredStop};
pub use tokens::AccessToken;
pub use writer::Commit;
