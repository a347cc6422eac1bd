//! The gate, which resolves every tool call. The first stage that applies produces the answer.

mod approval;
mod built_in;
mod generated;
mod handler;
mod live;
mod reply;
mod route;
mod rules;
mod scripted;
mod scripts;
mod serve;
mod stages;
mod traffic;

pub use approval::APPROVAL_TOOL;
pub(super) use approval::ApprovalGrants;
pub use built_in::CLOCK_TOOL;
pub(super) use built_in::list_built_in_tools;
pub use live::resolve_live_target;
pub use reply::{render_response, validate_reply, with_hidden_outputs};
pub use route::Route;
pub(super) use stages::Gate;
