//! Live tool calls, in two phases: prepare the call without sending it, then send it at most once.

mod agent;
mod command;
mod connections;
mod credentials;
mod dangling;
mod encoding;
mod error;
mod http;
mod mcp;
mod reply;
mod request;
mod secrets;
mod warning;

pub use connections::ConnectionPool;
pub(super) use connections::{LiveCall, LiveReply, PreparedCall};
pub(super) use dangling::find_dangling_safeguard;
pub use error::LiveError;
pub use warning::{find_write_reason, format_write_warning};
