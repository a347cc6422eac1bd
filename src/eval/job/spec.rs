//! Defines a job's specification, which is immutable once the job is queued.

use std::{collections::HashMap, num::NonZeroU32, path::PathBuf, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Job;
use crate::{
    file::SkippedLines,
    json::Object,
    project::{Scenario, Table},
};

/// A job's definitions and options, stored so that resuming the job reads no project file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct JobSpec {
    pub table: Table,
    /// In a job of scenarios, the scenario of each row.
    pub scenarios: Vec<Scenario>,
    pub variables: Object,
    pub no_live: bool,
    pub shard: Option<Shard>,
    /// The row count multiplied by the repeat count, across all shards.
    pub all_rows: u64,
    /// The paths of the table or scenario files. Paths under the project root are relative.
    pub paths: Vec<PathBuf>,
    pub row_origin: RowOrigin,
    /// The agent that overrode each scenario's `agent`.
    pub agent: Option<String>,
    pub skipped_lines: Vec<SkippedLines>,
}

impl JobSpec {
    /// Returns each scenario's row id: its name, or its path if the name is not unique.
    pub(super) fn list_scenario_ids(&self) -> Vec<String> {
        let mut counts = HashMap::new();
        self.scenarios.iter().for_each(|scenario| *counts.entry(&scenario.name).or_insert(0) += 1);
        let get_id = |(index, scenario): (usize, &Scenario)| {
            let path = self.paths.get(index).filter(|_| counts[&scenario.name] > 1);
            let path = path.map(|path| path.to_string_lossy().replace('\\', "/"));
            path.or_else(|| scenario.name.clone()).unwrap_or_default()
        };
        self.scenarios.iter().enumerate().map(get_id).collect()
    }
}

/// The source of a job's rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RowOrigin {
    /// The job was queued by release 0.1.0, which did not store the origin.
    #[default]
    Unknown,
    Files,
    Upload,
    Merge,
}

/// Options for queueing a job.
#[derive(Clone, Default)]
pub struct JobOptions {
    /// The number of times that each row runs. The agent's model is sampled on every repeat; only
    /// mock responses are replayed.
    pub repeat: Option<NonZeroU32>,
    pub shard: Option<Shard>,
    /// Variables to set in every scenario.
    pub variables: Object,
    pub no_live: bool,
    /// In a job of scenarios, the agent that overrides each scenario's `agent`.
    pub agent: Option<String>,
    /// An earlier job whose passed rows are reused, unless their definition has changed. Its
    /// options are the defaults for unset fields.
    pub keep_passes_of: Option<Job>,
}

/// Shard `index` (1-based) of `count` shards. Rows are assigned round-robin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    /// Whether the 1-based row `number` belongs to this shard.
    pub fn contains_row(self, number: u64) -> bool {
        (number - 1) % self.count + 1 == self.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard = numbers
            .map(|(index, count)| Self { index, count })
            .filter(|shard| (1..=shard.count).contains(&shard.index));
        shard.ok_or_else(|| "expected I/N with I from 1 to N, such as 2/4".into())
    }
}
