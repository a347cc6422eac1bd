//! Bindings: which records a tool reads or writes, and how its fields map to record fields.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ToolEffect;
use crate::json::is_default;

/// How a tool's arguments and result map to records.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Binding {
    #[serde(default)]
    pub effect: ToolEffect,
    /// The records that the arguments identify or the result contains.
    #[serde(default)]
    pub records: Vec<RecordLocator>,
    /// Other record kinds that the result depends on, or that the write may change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub also: Vec<String>,
}

/// Where the records of one kind appear in a call's arguments and result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecordLocator {
    pub kind: String,
    /// The components of the record's id. Most ids have one.
    pub id: Vec<IdPart>,
    /// The record's path in the result: `/` for the whole result, `/orders/*` for each item of a
    /// list, `/**` for any object with the id field. Omit it if the result has no record.
    #[serde(default, skip_serializing_if = "is_default")]
    pub at: Option<String>,
    /// Maps result fields to record fields. If omitted, every field is bound under its own name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fields: Option<IndexMap<String, String>>,
    /// Result fields to exclude when all other fields are bound.
    #[serde(default, skip_serializing_if = "is_default")]
    pub except: Vec<String>,
}

/// The source of one component of an id: an argument, a result field, or both.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IdPart {
    #[serde(default, skip_serializing_if = "is_default")]
    pub argument: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub field: Option<String>,
}
