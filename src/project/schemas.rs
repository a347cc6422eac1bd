//! The JSON Schemas of the project file formats, for validation and completion in editors.

use schemars::{Schema, schema_for};

use super::{Agent, MockSet, Policy, ProjectConfig, Scenario, Table};

/// Returns each schema with the stem of its file in `schemas/`.
pub fn build_file_schemas() -> Vec<(&'static str, Schema)> {
    vec![
        ("agent", schema_for!(Agent)),
        ("config", schema_for!(ProjectConfig)),
        ("mock-set", schema_for!(MockSet)),
        ("policy", schema_for!(Policy)),
        ("profile", schema_for!(crate::profile::Profile)),
        ("scenario", schema_for!(Scenario)),
        ("table", schema_for!(Table)),
    ]
}
