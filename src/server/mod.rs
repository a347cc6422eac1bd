//! The HTTP interface: a thin adapter over the engine.
//!
//! Each module declares its [`Route`]s, and `routes.rs` concatenates them. The router, the OpenAPI
//! document and the role test are all generated from that list.

mod access;
mod app;
mod background;
mod calls;
mod compile;
mod confirmed_routes;
pub mod definitions;
mod driven;
mod events;
mod extract;
mod fast_json;
mod forms;
mod headers;
mod jobs;
mod listen;
mod live;
mod mcp;
mod messages;
mod openapi;
mod pages;
mod problem;
mod proxy;
mod prune;
mod rest;
mod resume_worker;
mod route;
mod routes;
mod run_server;
mod runs;
mod session;
mod stops;
mod tokens;

pub use access::{AllowedHosts, Caller, Invitation, Role, revoke_tokens};
pub use app::{App, ServerSettings};
pub use background::start_background_tasks;
pub use extract::{Body, Path, Query};
use fast_json::FastJson;
pub use listen::serve_router;
pub use mcp::{McpError, serve_stdio};
pub use problem::Problem;
pub use route::{NO_AUTH, Route};
pub use routes::{build_router, build_routes, router};
pub use run_server::{RunUrls, ServerHandle};
