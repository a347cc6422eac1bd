//! The JSON Schemas in `schemas/` match the Rust types of the project files.

use std::path::Path;

#[test]
fn published_schemas_match_the_types() {
    for (name, schema) in mockwright::project::build_file_schemas() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("schemas/{name}.json"));
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            mockwright::file::write_json(&path, &schema).unwrap();
        }
        let published: serde_json::Value =
            serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        assert!(
            published == schema.to_value(),
            "schemas/{name}.json is out of date; run the tests with UPDATE_SCHEMAS=1"
        );
    }
}
