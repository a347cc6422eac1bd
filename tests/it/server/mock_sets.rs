//! API actions on mock sets: rename, delete, duplicate, share and add cases.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_problem, edit_definition, send_json};
use crate::support::project::{ServerProcess, TestProject};

fn create_project() -> TestProject {
    TestProject::empty()
        .with("tools/crm.yaml", "[{name: find}, {name: count, response_schema: {enum: [3]}}]")
        .with("mocks/down.yaml", "# For outages.\ntools: {find: {otherwise: service_down}}\n")
        .with("scenarios/outage.yaml", "mocks: [down] # first\n")
}

async fn call_find_tool(server: &ServerProcess, mock_set: &str) -> Value {
    let calls_url =
        format!("/api/runs/{}/calls", server.start_run(json!({"mocks": [mock_set]})).await);
    server.post(&calls_url, json!({"tool": "find", "arguments": {"id": 1}})).await.1
}

#[tokio::test]
async fn a_set_in_use_cannot_be_deleted_and_a_rename_updates_its_references() {
    let project = create_project();
    let server = project.start_server().await;

    let deleted = send_json(&server, Method::DELETE, "/api/mock-sets/down", Value::Null).await;
    assert_problem(deleted, 409, "outage");
    assert_eq!(edit_definition(&server, "/api/mock-sets/down", "/name", json!("off")).await.0, 200);

    assert_eq!(project.read("scenarios/outage.yaml").replace('"', ""), "mocks: [off] # first\n");
    assert_eq!(server.get("/api/mock-sets/off/uses").await.1["used_in"][0]["scenario"], "outage");
}

#[tokio::test]
async fn a_set_is_duplicated_made_private_and_shared_again() {
    let project = create_project();
    let server = project.start_server().await;
    let post_action =
        async |action, body| server.post(&format!("/api/mock-sets/down/{action}"), body).await;

    let (_, copy) = post_action("duplicate", json!({"name": "copy"})).await;
    let (_, scenario) = post_action("private", json!({"scenario": "outage"})).await;
    let (status, _) = post_action("share", json!({"scenario": "outage", "name": "shared"})).await;

    assert!(copy["text"].as_str().unwrap().contains("# For outages."));
    assert!(scenario["value"]["mocks"][0]["tools"].is_object());
    assert_eq!((status, &call_find_tool(&server, "shared").await["status"]), (201, &json!(503)));
}

#[tokio::test]
async fn cases_are_added_saved_from_a_call_and_moved_to_another_tool() {
    let project = create_project();
    let server = project.start_server().await;
    let case = json!({"tool": "find", "case": {"respond": {"json": {"name": "Ada"}}}});
    assert_eq!(server.post("/api/mock-sets/people/cases", case).await.0, 201);
    let run = server.start_run(json!({"mocks": ["people"]})).await;
    let call = json!({"tool": "find", "arguments": {"id": 1}});
    server.post(&format!("/api/runs/{run}/calls"), call).await;

    let traced = json!({"call": 1, "set": {"name": "seen"}, "label": "Ada"});
    assert_eq!(server.post(&format!("/api/runs/{run}/case"), traced).await.0, 201);

    assert_eq!(call_find_tool(&server, "seen").await["result"], json!({"name": "Ada"}));
    let rebind = json!({"from": "find", "set": {"name": "down"}});
    let (_, rebound) = server.post("/api/tools/count/rebind", rebind).await;
    assert!(rebound["changed"][0]["value"]["tools"]["count"].is_object(), "{rebound}");
}

#[tokio::test]
async fn a_first_response_comes_from_the_schema_or_the_model() {
    let project = create_project();
    let server = project.start_server().await;

    for endpoint in ["skeleton", "suggestion"] {
        let response = server.post(&format!("/api/tools/count/{endpoint}"), json!({})).await;
        assert_eq!(response, (200, json!({"json": 3})));
    }
}

#[tokio::test]
async fn renaming_a_set_updates_references_in_tables() {
    let table = "rows: [{a: 1}]\ncolumns: [{name: c, agent: a, scenario: {mocks: [outage]}}]";
    let project =
        TestProject::shop().with("mocks/outage.yaml", "tools: {}").with("tables/t.yaml", table);
    let server = project.start_server().await;
    let (_, mock_set) = server.get("/api/mock-sets/outage").await;

    let renamed = json!({"version": mock_set["version"], "value": {"name": "down", "tools": {}}});
    let (status, saved) = send_json(&server, Method::PUT, "/api/mock-sets/outage", renamed).await;

    assert_eq!(status, 200, "{saved}");
    assert_eq!(project.read("tables/t.yaml"), table.replace("outage", "down"));
}

#[tokio::test]
async fn row_files_beside_a_table_are_not_read_as_tables() {
    let project = create_project().with("tables/rows.jsonl", "{\"id\": 1}\n{\"id\": 2}\n");
    let server = project.start_server().await;

    let (status, listed) = server.get("/api/mock-sets").await;

    assert_eq!((status, &listed["mock_sets"][0]["name"]), (200, &json!("down")), "{listed}");
}
