//! Serves a run as an MCP server over stdio or HTTP, with or without the `initialize` handshake.
//!
//! rmcp implements the protocol, except that `direct` handles `tools/call` over HTTP for protocol
//! versions with a handshake.

mod direct;
mod handler;
mod http;
mod listing;
mod retries;
mod tool_call;
mod visible_schema;

pub use handler::{McpError, serve_stdio};
pub(super) use http::build_routes;
