//! Inferred and explicit bindings. An explicit binding pins values for any model.

use mockwright::{engine::Snapshot, project::ProjectDefinitions, tool};
use serde_json::json;

use super::*;
use crate::support::{
    get_public_data_path,
    project::{call, start},
};

const TOOLS: &str = "
- name: get_laptop
  parameters: {type: object, properties: {tag: {type: string}}}
  response_schema: {type: object, properties: {tag: {type: string}, covered_until: {type: string}}}
- name: cover
  parameters: {type: object, properties: {device: {type: string}}}
  response_schema: {type: object, properties: {ends: {type: string}}}
  binding: {effect: read, records: [{kind: laptop, id: [{argument: device}], at: /, fields: {ends: covered_until}}]}";

#[tokio::test]
async fn an_explicit_binding_pins_a_value_under_another_field_name() {
    let server = start_scripted_model([
        build_read_reply(json!({"tag": "L1", "covered_until": "May"})),
        build_ok_reply(json!({"ends": "June"})),
    ])
    .await;
    let project = TestProject::empty().with("tools/it.yaml", TOOLS);
    let run = start(&project.create_builder_with_model(&server).open().unwrap(), "").await;
    call(&run, "get_laptop", json!({"tag": "L1"})).await;

    assert_eq!(call(&run, "cover", json!({"device": "L1"})).await.result, json!({"ends": "May"}));
}

#[tokio::test]
async fn check_reports_an_unknown_field_in_an_explicit_binding() {
    let project = TestProject::empty().with("tools/it.yaml", TOOLS.replace("{ends: c", "{end: c"));

    let findings = project.run_cli(&["check", "--json"]).await.parse_json()["findings"].take();

    assert!(
        findings[0]["message"].to_string().contains("the response schema has no field /end"),
        "{findings}"
    );
}

#[test]
#[ignore = "reads ../shared/data"]
fn public_data_every_inferred_binding_is_valid() {
    let directories = ["tools", "openapi"].into_iter().map(get_public_data_path);
    for path in directories
        .flat_map(|directory| mockwright::project::list_definition_files(&directory).unwrap())
    {
        let tools = tool::load_tools(&path)
            .unwrap()
            .into_iter()
            .map(|tool| (tool.name.clone(), tool.into()))
            .collect();
        let registry =
            Snapshot::new(ProjectDefinitions { tools, ..ProjectDefinitions::default() }.into())
                .tool_registry;
        for (name, tool) in &registry.tools {
            assert_eq!(
                registry.proposed_bindings().get_binding(name).find_problems(tool),
                [""; 0],
                "{name} in {}",
                path.display()
            );
        }
    }
}
