//! Editing operations on mock sets and the policy, shared by the command line and the API.
//!
//! Each operation reads the current project files, saves through [`Editor`], and refreshes the
//! engine.
//!
//! [`Editor`]: crate::project::edit::Editor

mod attachment;
mod cases;
mod dependents;
mod library;
mod listing;
pub mod policy;
mod references;
mod responses;
mod session;

pub use attachment::MockSetRef;
pub use cases::{add_case, build_case, build_case_from_call, rebind_tool};
pub use dependents::{update_agent_references, update_tool_references};
pub use library::{
    delete_set, duplicate_set, make_set_private, move_to_library, update_set_references,
};
pub use listing::{MockSetSummary, SetUsage, list_set_usages, list_sets};
pub use responses::{build_sample_response, copy_live_response, suggest_response};
