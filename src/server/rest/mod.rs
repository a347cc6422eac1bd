//! Serves a run as a REST API: the operations of its OpenAPI documents, with their statuses.

mod arguments;
mod body;
mod reply;
mod serve;
mod typed;

pub(super) use serve::build_routes;
