//! `mockwright exec`: runs a user-supplied command with its tools mocked.

mod command;
mod once;
mod saved_tools;

pub use command::{ExecArgs, execute_command};
