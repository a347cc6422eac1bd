//! Converts a run to a scenario that reproduces the run's answers.

mod recorded_answers;
mod run_capture;
mod steps;
mod stop_answers;

pub use run_capture::RunCapture;
