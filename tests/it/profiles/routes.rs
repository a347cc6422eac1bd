//! Matching an HTTP method and path to a tool's OpenAPI operation.

use mockwright::{
    file::Document,
    tool::{self, find_route, find_route_below_base},
};
use serde_json::{Value, json};

const API: &str = "
openapi: 3.0.0
paths:
  /pets/{id}: {get: {operationId: get_pet}}
  /pets/mine: {get: {operationId: my_pets}}
  /pets/{id}.{format}: {get: {operationId: export_pet}}
  /{page}: {get: {operationId: get_page}}
";

fn match_routes(method: &str, path: &str) -> [Value; 2] {
    let tools = tool::parse_tools(&Document::new("api.yaml", API)).unwrap();
    [find_route(&tools, method, path), find_route_below_base(&tools, method, path)]
        .map(|route| json!(route.map(|route| (&route.tool.name, route.arguments))))
}

#[test]
fn the_most_specific_operation_matches_and_its_arguments_are_decoded() {
    assert_eq!(match_routes("get", "/pets/mine/")[0], json!(["my_pets", {}]));
    assert_eq!(match_routes("GET", "/pets/a%2Fb")[0], json!(["get_pet", {"id": "a/b"}]));
    assert_eq!(
        match_routes("GET", "/pets/7.csv")[0],
        json!(["export_pet", {"id": "7", "format": "csv"}])
    );
    assert_eq!(match_routes("POST", "/pets/7")[0], Value::Null);
}

#[test]
fn skipping_a_base_path_is_opt_in_and_never_matches_a_parameter_only_path() {
    assert_eq!(
        match_routes("GET", "/api/v2/pets/7"),
        [Value::Null, json!(["get_pet", {"id": "7"}])]
    );
    assert_eq!(match_routes("GET", "/api/v2/owners")[1], Value::Null);
}
