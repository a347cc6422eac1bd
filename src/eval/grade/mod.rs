//! Grades a run. The verdict is `failed` for an agent error, and `not_graded` for any other error.

mod checks;
mod harness_error;
mod judge;
mod model_failures;
mod stale_fields;
mod transcript;
mod unmocked_calls;
mod unused_mocks;
mod vacuous;
mod verdict;
mod view;

pub(super) use harness_error::HarnessError;
pub(super) use judge::judge_expectations;
pub(super) use stale_fields::StaleRecords;
pub(super) use transcript::format_entry;
pub use vacuous::NOTHING_CHECKED;
pub(super) use verdict::grade_run;
pub use verdict::{finalize_run, finalize_run_with_error};
pub(super) use view::RunView;
