//! The lines of a recording file.
//!
//! The lines form a tree. A scenario line is a root; a user message, a clock change or a mutation
//! leads from the context `after` to the context `id`; an answer belongs to the context `after`.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    generate::{log::CallKey, reply::ModelReply},
    json::{self, Object, is_default},
    model::ModelCapability,
};

/// The recording format version. A change to lines or keys requires an increment and a migration.
pub const FORMAT: u64 = 2;

/// A scenario, step or answer line of a recording file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RecordingLine {
    #[serde(flatten)]
    pub body: Object,
    #[serde(default, with = "hex_id", skip_serializing_if = "is_default")]
    pub after: Option<u64>,
    #[serde(default, with = "hex_id", skip_serializing_if = "is_default")]
    pub id: Option<u64>,
}

/// The inputs of a scenario that its generated answers depend on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScenarioKey {
    #[serde(skip_serializing_if = "is_default")]
    pub external_systems: String,
    #[serde(skip_serializing_if = "is_default")]
    pub strict: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub seed: u64,
    pub clock: String,
    /// A fingerprint of the declared records.
    #[serde(skip_serializing_if = "is_default")]
    pub records: String,
    /// A fingerprint of the mocks and handlers for reads, whose results are not part of any key.
    #[serde(skip_serializing_if = "is_default")]
    pub scripted_reads: String,
}

/// A call and one model's reply to it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordedAnswer {
    #[serde(flatten)]
    pub call: CallKey,
    #[serde(flatten)]
    pub reply: ModelReply,
    pub model: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ability: ModelCapability,
    /// Whether an API client made the run's calls. If true, `mockwright run` cannot determine
    /// whether the answer is still used.
    #[serde(default, skip_serializing_if = "is_default")]
    pub driven: bool,
    /// Whether the answer was migrated from format 1, whose key omitted some mutations.
    #[serde(default, skip_serializing_if = "is_default")]
    pub migrated: bool,
}

impl ScenarioKey {
    /// Returns the id of a run's initial context. A later context's id is this XOR a history hash.
    pub fn root_id(&self) -> u64 {
        json::derive_seed(self)
    }

    /// Hashes the key without `clock`, `records` and `scripted_reads`, since compiled records
    /// depend on the clock.
    pub(super) fn hash_without_clock(&self) -> u64 {
        json::derive_seed(&(&self.external_systems, self.strict, self.seed))
    }
}

impl RecordingLine {
    pub fn new(body: &impl Serialize, after: Option<u64>, id: Option<u64>) -> Self {
        let Value::Object(body) = json::to_value(body) else { return Self::default() };
        Self { body, after, id }
    }

    pub fn from_scenario(key: &ScenarioKey) -> Self {
        Self::new(&json!({"scenario": key}), None, Some(key.root_id()))
    }

    pub fn to_scenario(&self) -> Option<ScenarioKey> {
        ScenarioKey::deserialize(self.body.get("scenario")?).ok()
    }

    /// Parses the line as an answer. Returns `None` if `body` has no `model` key.
    pub fn to_answer(&self) -> serde_json::Result<Option<RecordedAnswer>> {
        self.body.contains_key("model").then(|| RecordedAnswer::deserialize(&self.body)).transpose()
    }
}

mod hex_id {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(id: &Option<u64>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{:016x}", id.unwrap_or_default()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
        u64::from_str_radix(&String::deserialize(source)?, 16).map(Some).map_err(Error::custom)
    }
}
