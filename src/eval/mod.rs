//! Plays and grades scenarios, and runs tables of them as jobs.

mod caller_driven;
mod condition;
mod grade;
mod job;
mod numeral;
mod play;
pub mod report;
mod resume;
mod rows;
mod simulated_user;
mod suggestions;
mod table;

pub use caller_driven::{ActiveStep, advance_to_step, begin_first_step, end_run};
pub use grade::{NOTHING_CHECKED, finalize_run, finalize_run_with_error};
pub(crate) use job::UsageTracker;
pub use job::{
    CellResult, HaltReason, Job, JobOptions, JobSpec, JobStatus, RerunSource, RowOrigin, RowResult,
    RunOptions, Shard,
};
pub use play::{play, play_setup_steps};
pub use resume::{resume_run, wait_and_resume_run};
pub use rows::{RowIterator, RowSource};
pub use suggestions::{find_contradictions, find_undisclosed_ids, suggest_expectations};
pub use table::check_table;
