//! Traffic profiles: statistics of a tool's responses, with no personal data.
//!
//! `read` parses calls from logs, `stats` aggregates their responses, and `privacy` decides which
//! of those values a [`Profile`] may contain. [`ProfileBuilder`] runs the three stages.

mod build;
mod collect;
mod diff;
mod directory;
mod format;
mod guidance;
mod privacy;
mod read;
mod review;
mod sampling;
mod schedule;
mod schema;
mod settings;
mod shape;
mod stats;

pub use build::{BuildOutput, LiveCall, ProfileBuilder, SkipSummary, TimeFilter};
pub use diff::{DriftKind, ProfileDrift, diff_profiles};
pub use directory::{PROFILES_DIRECTORY, load_profiles, save_profiles};
pub use format::{DateWindow, FORMAT_VERSION, LatencyPercentiles, Profile, ResponseProfile};
pub use privacy::{KeepCandidate, KeepCandidateKind};
pub use read::{LogSkipReason, parse_time};
pub use review::PathLiterals;
pub use schedule::{RebuildSchedule, RebuildTask, ScheduleError};
pub use settings::{DropList, FieldMapping, KeepList, ProfileSettings, ReplayedBehavior};
pub use shape::{Frequencies, Shape, ShapeType, StringFormat};
