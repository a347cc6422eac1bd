//! Tests of save validation, version conflicts and output paths.

use mockwright::{
    Project,
    project::edit::{DefinitionEditor, DefinitionKind, EditError},
};
use serde_json::json;

use crate::support::project::{SHOP_TOOLS, TestProject};

fn lock_editor(project: &TestProject) -> DefinitionEditor {
    DefinitionEditor::lock(&Project::load(project.root()).unwrap()).unwrap()
}

#[test]
fn one_tool_of_a_file_is_changed_renamed_and_deleted() {
    let project = TestProject::shop();
    let editor = lock_editor(&project);
    let other = editor.read_definition(DefinitionKind::TOOL, "get_order").unwrap();
    let mut tool = editor.read_definition(DefinitionKind::TOOL, "refund_order").unwrap();
    tool.value["name"] = "refund".into();
    let saved = editor
        .update_definition(DefinitionKind::TOOL, "refund_order", tool.value, Some(&tool.version))
        .unwrap();
    assert_eq!(project.read("tools/shop.yaml"), SHOP_TOOLS.replace("refund_order", "refund"));
    editor.delete_definition(DefinitionKind::TOOL, &saved.name, Some(&saved.version)).unwrap();
    editor.delete_definition(DefinitionKind::TOOL, "get_order", Some(&other.version)).unwrap();
    let tools = Project::load(project.root()).unwrap().definitions.tools.clone();
    assert_eq!(tools.keys().collect::<Vec<_>>(), ["list_orders", "get_store_hours"]);
}

#[test]
fn a_tool_is_found_in_any_wrapper() {
    let project = TestProject::empty()
        .with("tools/a.json", r#"{"tools": [{"type": "function", "function": {"name": "a"}}]}"#)
        .with("tools/b.jsonl", "{\"name\": \"b\"}\n{\"name\": \"c\"}\n{\"name\": \"d\"}\n")
        .with("tools/e.yaml", "openapi: 3.1.0\npaths: {/e: {get: {operationId: e}}}");
    let editor = lock_editor(&project);
    assert_eq!(editor.read_definition(DefinitionKind::TOOL, "a").unwrap().pointer, "/tools/0");
    assert_eq!(
        editor.read_definition(DefinitionKind::TOOL, "e").unwrap().value,
        json!({"operationId": "e"})
    );
    editor
        .update_definition(DefinitionKind::TOOL, "c", json!({"name": "c", "effect": "read"}), None)
        .unwrap();
    editor.delete_definition(DefinitionKind::TOOL, "b", None).unwrap();
    let expected = "{\"name\": \"c\", \"effect\": \"read\"}\n{\"name\": \"d\"}\n";
    assert_eq!(project.read("tools/b.jsonl"), expected);
}

#[test]
fn a_save_with_a_stale_version_is_rejected() {
    let project = TestProject::shop().with("scenarios/a.yaml", "strict: false\n");
    let version =
        lock_editor(&project).read_definition(DefinitionKind::SCENARIO, "a").unwrap().version;
    project.write("scenarios/a.yaml", "strict: true\n");
    let editor = lock_editor(&project);
    let saved =
        editor.update_definition(DefinitionKind::SCENARIO, "a", json!({"seed": 1}), Some(&version));
    assert!(matches!(saved, Err(EditError::Stale { .. })));
    assert!(editor.delete_definition(DefinitionKind::SCENARIO, "a", Some(&version)).is_err());
    assert_eq!(project.read("scenarios/a.yaml"), "strict: true\n");
}

#[test]
fn only_one_concurrent_save_of_the_same_version_succeeds() {
    let project = TestProject::shop();
    let version =
        lock_editor(&project).read_definition(DefinitionKind::POLICY, "policy").unwrap().version;
    let save = |tool: &str| {
        let policy = json!({"tools": {tool: "block"}});
        lock_editor(&project)
            .update_definition(DefinitionKind::POLICY, "policy", policy, Some(&version))
            .is_ok()
    };
    let saved = std::thread::scope(|scope| {
        ["a", "b", "c", "d"].map(|tool| scope.spawn(move || save(tool))).map(|t| t.join().unwrap())
    });
    assert_eq!(saved.iter().filter(|saved| **saved).count(), 1);
}

#[test]
fn an_invalid_value_or_a_duplicate_name_is_never_saved() {
    let project = TestProject::shop().with("mocks/a.yaml", "tags: [x]\n").with("mocks/b.yaml", "");
    let editor = lock_editor(&project);
    let error = editor
        .update_definition(DefinitionKind::MOCK_SET, "a", json!({"tols": {}}), None)
        .unwrap_err();
    assert!(error.to_string().contains("did you mean `tools`?"), "{error}");
    for result in [
        editor.update_definition(DefinitionKind::MOCK_SET, "a", json!({"name": "b"}), None),
        editor.create_definition(DefinitionKind::TOOL, "get_order", json!({})),
    ] {
        assert!(matches!(result, Err(EditError::AlreadyExists { .. })), "{result:?}");
    }
    assert_eq!(project.read("mocks/a.yaml"), "tags: [x]\n");
}

#[test]
fn a_name_cannot_cause_path_traversal() {
    let project = TestProject::shop();
    let editor = lock_editor(&project);
    let names = ["../policy", "policy", "a/b\\c", "..", ".hidden", "Größe 2"];
    for name in names {
        let stored =
            editor.create_definition(DefinitionKind::SCENARIO, name, json!({"seed": 1})).unwrap();
        assert_eq!(stored.file.parent().unwrap().to_str(), Some("scenarios"));
        assert_eq!(
            editor.read_definition(DefinitionKind::SCENARIO, name).unwrap().value["seed"],
            1
        );
    }
    assert_eq!(project.list_files("scenarios").len(), names.len());
    let missing = editor.delete_definition(DefinitionKind::SCENARIO, "../mockwright", None);
    assert!(matches!(missing, Err(EditError::NotFound { .. })));
}

#[test]
fn a_save_keeps_the_encoding_the_byte_order_mark_and_the_line_endings() {
    let encoders: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    let format_text = |seed| format!("# Größe\r\nseed: {seed}\r\n# LF only\nstrict: true\r\n");
    for encode in encoders {
        let project = TestProject::empty().with("scenarios/a.yaml", encode(&format_text(1)));
        let editor = lock_editor(&project);
        let read_bytes = || std::fs::read(project.resolve_path("scenarios/a.yaml")).unwrap();

        let from_text_area = format_text(2).replace('\r', "");
        let saved = editor
            .update_definition_text(DefinitionKind::SCENARIO, "a", from_text_area, None)
            .unwrap();
        assert_eq!(read_bytes(), encode(&format_text(2)));

        let value = json!({"seed": 3, "strict": true});
        editor
            .update_definition(DefinitionKind::SCENARIO, "a", value, Some(&saved.version))
            .unwrap();
        assert_eq!(read_bytes(), encode(&format_text(3)));
    }
}
