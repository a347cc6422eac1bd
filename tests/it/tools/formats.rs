//! Import of tool definitions from provider formats.

use mockwright::{
    file::Document,
    tool::{self, Tool, ToolEffect},
};
use serde_json::{Value, json};

use crate::support::get_public_data_path;

fn build_parameters() -> Value {
    json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]})
}

#[test]
fn every_provider_format_imports_as_the_same_tool() {
    let build_tool =
        |key: &str, schema| json!({"name": "get", "description": "Gets.", key: schema});
    let plain = build_tool("parameters", build_parameters());
    let mut responses = plain.clone();
    responses["type"] = "function".into();
    let definitions = [
        json!([{"type": "function", "function": plain}]),
        json!({"model": "m", "input": "Hi", "tools": [{"type": "web_search"}, responses]}),
        json!({"messages": [], "tools": [{"type": "web_search_20250305", "name": "web_search"}, build_tool("input_schema", build_parameters())]}),
        json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [build_tool("inputSchema", build_parameters())]}}),
        json!({"contents": [], "tools": [{"googleSearch": {}}, {"functionDeclarations": [plain]}]}),
        json!({"toolConfig": {"tools": [{"toolSpec": build_tool("inputSchema", json!({"json": build_parameters()}))}]}}),
        json!({"messages": [], "functions": [plain]}),
        plain,
    ];
    let expected = Tool {
        description: "Gets.".into(),
        parameters: build_parameters().into(),
        ..Tool::from_name("get")
    };
    for definition in definitions {
        assert_eq!(
            tool::import_tools(&definition).unwrap(),
            std::slice::from_ref(&expected),
            "{definition}"
        );
    }
}

#[test]
fn a_request_with_no_tools_has_none() {
    assert_eq!(
        tool::import_tools(&json!({"model": "m", "messages": [], "tools": null})).unwrap(),
        []
    );
}

#[test]
fn bfcl_lines_become_standard_schemas() {
    let text = r#"{"name": "a", "parameters": {"type": "dict"}, "response": {"type": "float"}}

{"name": "b", "parameters": {"type": "dict", "properties": {"x": {"type": "any"}}}}"#;
    let tools = tool::parse_tools(&Document::new("tools/math.jsonl", text)).unwrap();
    assert_eq!(tools[0].response_schema, Some(json!({"type": "number"}).into()));
    assert_eq!(*tools[1].parameters.json(), json!({"type": "object", "properties": {"x": {}}}));
    assert_eq!(tools[1].source.as_deref(), Some("math"));
}

#[test]
fn mockwright_keys_are_read_beside_and_inside_a_provider_definition() {
    let text = "
- type: function
  approvers: [finance]
  function: {name: refund, effect: write, hidden_outputs: [token], response_schema: {type: array}}
- {name: look, annotations: {readOnlyHint: true}, source: crm}
- {name: purge, annotations: {readOnlyHint: true}, effect: write}
- {name: ping}";
    let tools = tool::parse_tools(&Document::new("shop.yaml", text)).unwrap();
    let effects: Vec<_> = tools.iter().map(|tool| tool.effect).collect();
    assert_eq!(
        effects,
        [ToolEffect::Write, ToolEffect::Read, ToolEffect::Write, ToolEffect::Unknown]
    );
    assert_eq!(tools[0].approvers, ["finance"]);
    assert_eq!(tools[0].hidden_outputs, ["token"]);
    assert_eq!(tools[0].response_schema, Some(json!({"type": "array"}).into()));
    assert_eq!(tools[1].source.as_deref(), Some("crm"));
}

/// Counts definitions without the importer: OpenAPI operations, or else list entries.
fn count_definitions(document: &Document) -> usize {
    if document.path.extension().is_some_and(|extension| extension == "jsonl") {
        return document.text.lines().count();
    }
    let value: Value = document.parse().unwrap();
    match value["paths"].as_object() {
        None => value.get("tools").unwrap_or(&value).as_array().unwrap().len(),
        Some(paths) => (paths.values().flat_map(|item| item.as_object().unwrap().values()))
            .filter(|operation| operation.get("responses").is_some())
            .count(),
    }
}

#[test]
#[ignore = "reads ../shared/data"]
fn public_data_every_file_loads_completely_and_round_trips() {
    let directories = ["tools", "openapi"].into_iter().map(get_public_data_path);
    for entry in directories.flat_map(|directory| directory.read_dir().unwrap()) {
        let document = Document::read(&entry.unwrap().path()).unwrap();
        let tools = tool::parse_tools(&document).unwrap();
        println!("{}: {} tools", document.path.display(), tools.len());
        assert_eq!(tools.len(), count_definitions(&document));
        assert_eq!(tool::import_tools(&json!(tools)).unwrap(), tools);
        for tool in &tools {
            for schema in [&tool.parameters].into_iter().chain(&tool.response_schema) {
                schema
                    .sample_value_with_seed(0)
                    .unwrap_or_else(|error| panic!("{}: {error}", tool.name));
            }
        }
    }
}
