//! Access control: allowed hosts, tokens, sessions and roles.

mod caller;
mod guard;
mod hosts;
mod invitation;
mod session;
mod token;

pub use caller::{Caller, Role};
pub(super) use guard::{AccessRules, GuardedHandler};
pub use hosts::AllowedHosts;
pub use invitation::{Invitation, revoke_tokens};
pub(super) use session::{end_sessions, start_session};
