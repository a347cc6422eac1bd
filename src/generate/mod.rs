//! Generates answers: builds prompts, validates model replies and records them.

mod answer;
pub mod compile;
mod context;
mod dates;
mod error_body;
mod generated;
mod generator;
mod handler_outcome;
mod log;
mod origin;
mod pins;
mod pointers;
mod recordings;
mod reply;
mod request;
mod small_model;
mod strict;
mod summary;

pub use answer::GeneratedAnswer;
pub use context::{CallContext, RunContext, RunInputs};
pub use error_body::{build_error_body, build_error_reply};
pub use generated::{AnswerProvenance, GenerationOutcome, GenerationTrace};
pub use generator::AnswerGenerator;
pub use handler_outcome::{HandlerOutcome, ToolHandler};
pub use log::{CallLog, LoggedCall};
pub use origin::{ValueOrigin, ValueOrigins};
pub use recordings::{
    PrunedRecording, RECORDINGS_DIRECTORY, RecordedAnswer, RecordingFile, RecordingLine,
    RecordingMode, RecordingScope, RecordingStore, ScenarioKey, find_binding_files,
};
pub use reply::ModelReply;
pub use request::{AnswerRequests, MAX_BATCH_SIZE};
pub use small_model::simulate_success;
pub use summary::SummaryRequest;
