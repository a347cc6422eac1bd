//! Summarises a job's results, checks them against CI thresholds, and writes them in each format.

mod baseline;
mod format;
mod junit;
mod markdown;
mod sheets;
mod summary;
mod thresholds;

pub use baseline::{Baseline, BaselineComparison};
pub use format::{ResultFormat, ResultLine, ResultReport};
pub use summary::{JobSummary, PassRate, SummaryBuilder};
pub use thresholds::{Fraction, PassThresholds, RowLimit};
