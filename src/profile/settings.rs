//! The `profiles:` section of a project's config.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};

use super::RebuildSchedule;

/// The log sources, rebuild schedule and privacy lists of traffic profiles.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ProfileSettings {
    /// Log files, directories or globs, relative to the project directory.
    pub sources: Vec<PathBuf>,
    /// The rebuild schedule of `serve`: `weekly`, `daily`, `off`, or a cron expression in UTC.
    #[serde(deserialize_with = "deserialize_schedule")]
    pub schedule: String,
    /// The number of days of calls that a build reads.
    pub window_days: u32,
    /// The log's custom key for each field of a call.
    pub fields: FieldMapping,
    pub keep: KeepList,
    pub drop: DropList,
}

/// The key, or dot-separated key path, of each field of a call in a log record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FieldMapping {
    pub tool: Option<String>,
    pub arguments: Option<String>,
    pub result: Option<String>,
    pub timestamp: Option<String>,
    pub status: Option<String>,
    pub is_error: Option<String>,
    pub latency_ms: Option<String>,
    /// The key that identifies the person a call concerns, such as a customer id.
    pub subject: Option<String>,
}

/// An allowlist of fields, messages and words that contain no personal data.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct KeepList {
    /// Fields whose values are kept, as in `carrier` or `get_order.items.name`.
    pub fields: Vec<String>,
    /// Error message templates, with `{}` as the placeholder for each variable part.
    pub messages: Vec<String>,
    /// Additional words that are allowed in keys, paths, tool names and category values.
    pub words: Vec<String>,
}

/// A denylist of fields, messages and words, which overrides every other privacy rule.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct DropList {
    /// Fields of which only the type is kept.
    pub fields: Vec<String>,
    /// Error message templates, with `{}` as the placeholder for each variable part.
    pub messages: Vec<String>,
    /// Words to remove from the built-in vocabulary.
    pub words: Vec<String>,
}

impl Default for ProfileSettings {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            schedule: "weekly".to_owned(),
            window_days: 30,
            fields: FieldMapping::default(),
            keep: KeepList::default(),
            drop: DropList::default(),
        }
    }
}

fn deserialize_schedule<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    text.parse::<RebuildSchedule>().map(|_| text).map_err(D::Error::custom)
}

/// A behaviour that a scenario can replay from profiles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReplayedBehavior {
    /// Calls fail at the profile's error rates, with its statuses and shapes.
    Errors,
    /// Calls are delayed according to the profile's latency percentiles.
    Latency,
}
