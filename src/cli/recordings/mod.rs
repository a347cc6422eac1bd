//! `mockwright recordings`: commands for reviewing recorded answers.

mod command;
mod diff;

pub use command::{RecordingsCommand, execute_command};
