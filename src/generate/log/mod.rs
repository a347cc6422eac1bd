//! A run's call log: the prompt text, and the history that is part of each recording key.

mod abbreviate;
mod call_log;
mod history;
mod text;

pub use call_log::{CallLog, LoggedCall};
pub use history::{CallKey, RunHistory};
pub use text::LogText;
