//! Manages stops, which suspend a call for review. A stop is a database row, and uses no thread or
//! lock.
//!
//! Any process can decide a stop. The process that holds the run's lease applies the decision.

mod apply;
mod preview;
mod queue;
mod review;
mod stop;
mod wait;
mod webhook;
mod withdraw;

pub use preview::ResponsePreview;
pub use review::{StopReview, StopStatus};
pub use stop::{OnStop, Stop, StopDecision, StopSettings};
pub use wait::STOP_POLL_INTERVAL;
pub(super) use webhook::WebhookNotifier;
