//! Validation errors in tool files report a line number and a hint.

use mockwright::{file::Document, tool};

#[track_caller]
fn assert_validation_error(text: &str, expected_line: usize, fragment: &str) {
    let error = tool::parse_tools(&Document::new("tools", text)).unwrap_err();
    assert_eq!(
        error.position.as_ref().map(|position| position.line),
        Some(expected_line),
        "{error}"
    );
    assert!(error.to_string().contains(fragment), "{error}");
}

#[test]
fn a_misspelled_key_suggests_the_correct_one() {
    assert_validation_error("name: a\nresponse_shema: {}", 2, "did you mean `response_schema`?");
    assert_validation_error("name: a\nhiddenOutputs: [x]", 2, "did you mean `hidden_outputs`?");
    assert_validation_error("name: a\nparamters: {}", 2, "did you mean `parameters`?");
    assert_validation_error("# Mine\ntols: []", 2, "did you mean `tools`?");
    assert_validation_error("name: a\neffect: reed", 2, "expected one of `read`, `write`");
}

#[test]
fn a_duplicate_tool_name_is_rejected() {
    assert_validation_error(
        "{\"name\": \"a\"}\n{\"name\": \"b\"}\n{\"name\": \"a\"}\n",
        3,
        "duplicate tool name `a`",
    );
}

#[test]
fn a_malformed_schema_is_found_at_load() {
    let build_tool_yaml =
        |schema: &str| format!("name: a\nparameters:\n  properties:\n    id:\n      {schema}");
    assert_validation_error(&build_tool_yaml("type: strng"), 5, "did you mean `string`?");
    assert_validation_error(&build_tool_yaml("minLength: -1"), 5, "must be a non-negative integer");
    assert_validation_error(&build_tool_yaml("pattern: '(a'"), 5, "not a regular expression");
    assert_validation_error(&build_tool_yaml("$ref: '#/$defs/Id'"), 5, "cannot be resolved");
    assert_validation_error(
        &build_tool_yaml("$ref: common.yaml#/Id"),
        5,
        "is external, which is not supported",
    );
    assert_validation_error(&build_tool_yaml("string"), 4, "a schema must be a map");
    assert_validation_error(
        "name: a\nparameters: {type: string}",
        2,
        "`parameters` must be an object schema",
    );
}

#[test]
fn fields_outside_properties_are_not_silently_ignored() {
    assert_validation_error("name: a\nparameters:\n  id: {type: string}", 3, "under `properties`");
    assert_validation_error("name: a\nresponse_schema:\n  total: number", 3, "under `properties`");
    let typo = "name: a\nparameters:\n  type: object\n  propertes:\n    id: {type: string}";
    assert_validation_error(typo, 4, "under `properties`");
}

#[test]
fn malformed_json_is_reported_with_its_line_number() {
    assert_validation_error("{\"name\": \"a\"}\n{\"name\" \"b\"}\n", 2, "expected `:`");
}

#[test]
fn an_error_in_a_shared_openapi_schema_reports_that_schemas_line() {
    let text = "openapi: 3.0.3
paths:
  /a:
    get:
      responses:
        200: {content: {application/json: {schema: {$ref: '#/components/schemas/A'}}}}
components:
  schemas:
    A: {type: objct}";
    assert_validation_error(text, 9, "did you mean `object`?");
}
