//! Serves a run as an OpenAI-compatible endpoint. Requests are forwarded to the agent's model, its
//! tool calls go through the gate, and the agent receives only the final reply.
//!
//! The only state between requests is the model turns in the run's log.

mod error;
mod exchange;
mod frameworks;
mod history;
mod pending_request;
mod relay;
mod reply;
mod serve;
mod stream;
mod upstream;
mod validation;

pub(super) use serve::build_routes;
