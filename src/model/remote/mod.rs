//! Models behind an OpenAI-compatible server.

mod endpoint;
mod failure;
mod format;
mod model;
mod provider;
mod reply;
mod throttle;
mod transport;

pub use endpoint::is_run_url;
pub use model::RemoteModel;
pub use provider::PROVIDERS;
