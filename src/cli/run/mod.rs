//! `mockwright run`: runs scenarios and tables, and reports their verdicts.

mod command;
mod selection;
mod watch;

pub use command::{RunArgs, execute_command};
