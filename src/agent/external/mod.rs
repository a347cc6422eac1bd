//! External agents: a user's command or HTTP endpoint. The agent receives the conversation and the
//! run's URLs, and sends its tool calls to those URLs.

mod bypass;
mod command;
mod endpoint;
mod environment;
mod reply;
mod turn;

pub use bypass::{check_bypass, describe_bypass};
pub use environment::configure_environment;
pub use reply::record_reply;
pub(super) use turn::run_turn;
pub use turn::{MAX_REPLY_BYTES, NO_REQUEST_MESSAGE, watch_stops};
