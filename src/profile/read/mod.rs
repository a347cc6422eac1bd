//! Parses calls from logs in every supported format. Errors never quote log content.

mod call;
mod dispatch;
mod document;
mod flat;
mod http;
mod lines;
mod logins;
mod otel;
mod record;
mod source;
mod subject;
mod table;
mod time;
mod transcript;

pub use call::LogSkipReason;
pub(super) use call::{CallTarget, LoggedBody, ParsedCall};
pub(super) use dispatch::LogReader;
pub(super) use record::{BorrowedKey, is_json_container};
pub(super) use source::{find_log_files, read_log};
pub(super) use time::CallTime;
pub use time::parse_time;
