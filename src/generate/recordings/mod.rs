//! Stores model replies, so that a re-run gets the same answers without a model or an API key.

mod file;
mod line;
mod migration;
mod miss;
mod store;

pub use file::RecordingFile;
pub use line::{RecordedAnswer, RecordingLine, ScenarioKey};
pub use migration::find_binding_files;
pub use store::{
    PrunedRecording, RECORDINGS_DIRECTORY, RecordingMode, RecordingPosition, RecordingScope,
    RecordingStore, to_file_stem,
};
