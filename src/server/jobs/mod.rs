//! Routes for tables and their jobs.

pub mod control;
pub mod results;
mod running;

pub use running::RunningJobs;
