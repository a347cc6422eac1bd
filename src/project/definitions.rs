//! The project definitions that a run snapshots when it is created.

use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Agents, MockSet, Policy};
use crate::{profile::Profile, tool::Tool, world::handler::Script};

/// A snapshot of a project's tools, agents, mock sets, policy and profiles.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ProjectDefinitions {
    pub tools: IndexMap<String, Arc<Tool>>,
    pub agents: Agents,
    pub mock_sets: IndexMap<String, Arc<MockSet>>,
    pub policy: Policy,
    pub profiles: IndexMap<String, Profile>,
    /// Handler scripts, by file path relative to the project's root.
    pub handlers: IndexMap<String, Script>,
}
