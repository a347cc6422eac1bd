//! Compiles a scenario's `external_systems` into records and handlers with a model.
//!
//! One request generates a draft. Its handlers run on probe calls, it is searched for the values
//! in `external_systems`, and a second request independently predicts the probes' results.
//! Failures are sent back to the model for repair.

mod compiled;
mod compiler;
mod coverage;
mod draft;
mod files;
mod input;
mod prediction;
mod probe_runner;
mod probes;
mod report;
mod review;

pub use compiled::CompiledScenario;
pub use compiler::CompilationResult;
pub use files::{CompiledDirectory, SavedCompilation};
pub use input::{CompileInput, SourceFingerprint};
pub use report::{CompileReport, PredictionMismatch, ToolAnswerSource, ToolReport, UnusedPassage};
