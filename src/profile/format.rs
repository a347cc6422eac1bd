//! The serialized format of a profile.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Frequencies, Shape};
use crate::json::{self, is_default};

/// The version of the file format that this release writes and reads.
pub const FORMAT_VERSION: u32 = 1;

/// Aggregate statistics of one tool's responses, with no individual records.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The version of this file format.
    pub format: u32,
    pub tool: String,
    pub window: DateWindow,
    /// The number of calls that the profile was built from.
    pub calls: u64,
    /// The fraction of calls with each status. `ok` and `error` count calls logged with no status.
    #[serde(default)]
    pub statuses: Frequencies,
    #[serde(default, skip_serializing_if = "is_default")]
    pub latency_ms: Option<LatencyPercentiles>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub success: Option<ResponseProfile>,
    /// The error statistics, one entry per status, in descending order of frequency.
    #[serde(default, skip_serializing_if = "is_default")]
    pub errors: Vec<ResponseProfile>,
}

/// The requested date range, in UTC. The date of a real call is never stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DateWindow {
    /// The start date. Omitted if the build had no lower time bound.
    #[serde(default, skip_serializing_if = "is_default")]
    pub from: Option<String>,
    /// The end date, which is the date of the build.
    pub to: String,
}

/// Percentiles of call latency, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LatencyPercentiles {
    pub p50: u64,
    pub p90: u64,
    pub p99: u64,
}

/// Statistics of the successful responses, or of the errors with one status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResponseProfile {
    /// The HTTP status of the errors. Omitted for successes, and if no status was logged.
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    pub calls: u64,
    /// The messages listed in `keep.messages`, with their frequencies. `{}` is a placeholder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub messages: Frequencies,
    /// The shape of the response bodies. Omitted if no response had a body.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shape: Option<Shape>,
}

impl Profile {
    /// Formats the label that identifies this profile in a trace, ending with a content hash.
    pub fn format_label(&self) -> String {
        let fingerprint = json::hash_value(self);
        format!("{} ({} calls to {}, {})", self.tool, self.calls, self.window.to, &fingerprint[..8])
    }

    /// Returns the errors with `status`, falling back to those logged without a status.
    pub fn find_error(&self, status: u16) -> Option<&ResponseProfile> {
        let with = |status| self.errors.iter().find(|error| error.status == status);
        with(Some(status)).or_else(|| with(None))
    }

    /// Returns the response groups keyed by report name: `success`, `error` or `error 404`.
    pub fn list_responses(&self) -> IndexMap<String, &ResponseProfile> {
        let success = self.success.iter().map(|success| ("success".to_owned(), success));
        success
            .chain(self.errors.iter().map(|error| (format_error_name(error.status), error)))
            .collect()
    }
}

fn format_error_name(status: Option<u16>) -> String {
    status.map_or_else(|| "error".to_owned(), |status| format!("error {status}"))
}
