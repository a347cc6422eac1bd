//! Jobs: a table or a set of scenarios, queued in the store and run row by row. A job can be
//! killed at any point and resumed, or split into shards and merged.

mod cells;
mod create;
mod handle;
mod merge;
mod queue;
mod rerun;
mod result;
mod runner;
mod spec;

pub use handle::{Job, JobStatus};
pub use rerun::RerunSource;
pub use result::{CellResult, RowResult};
pub(crate) use runner::UsageTracker;
pub use runner::{HaltReason, RunOptions};
pub use spec::{JobOptions, JobSpec, RowOrigin, Shard};
