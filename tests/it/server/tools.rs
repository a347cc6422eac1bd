//! The tool definition API and its version history.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_problem, send_json};
use crate::support::project::{ServerProcess, TestProject};

async fn patch_tool(server: &ServerProcess, tool: &str, fields: Value) -> (u16, Value) {
    let path = format!("/api/tools/{tool}");
    let version = server.get(&path).await.1["version"].take();
    send_json(server, Method::PATCH, &path, json!({"version": version, "set": fields})).await
}

async fn list_field_values(
    server: &ServerProcess,
    path: &str,
    list_key: &str,
    pointer: &str,
) -> Value {
    let (_, reply) = server.get(path).await;
    reply[list_key].as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
}

#[tokio::test]
async fn the_tool_list_includes_each_tools_policy_action() {
    let project = TestProject::empty()
        .with("tools/crm.yaml", "[{name: find, effect: read}, {name: merge}]")
        .with("tools/mail.yaml", "{name: send, description: Sends a Letter.}")
        .with("policy.yaml", "sources: {crm: block}\ntools: {merge: succeed}");
    let server = project.start_server().await;
    let list_names = async |query| {
        list_field_values(&server, &format!("/api/tools?{query}"), "tools", "/name").await
    };

    let actions = list_field_values(&server, "/api/tools", "tools", "/action").await;

    assert_eq!(actions, json!(["block", "succeed", "generate"]));
    assert_eq!(list_names("reviewed=false").await, json!(["send"]));
    assert_eq!(list_names("search=letter").await, json!(["send"]));
    assert_eq!(list_names("source=crm&effect=read").await, json!(["find"]));
    assert_problem(server.get("/api/tools?effect=reads").await, 400, "reads");
}

#[tokio::test]
async fn a_response_schema_is_set_in_any_form_and_the_next_run_follows_it() {
    let api = "openapi: 3.1.0\npaths:\n  /pets:\n    get: {operationId: rest, responses: {}}\n";
    let project = TestProject::empty()
        .with("tools/api.yaml", api)
        .with("tools/chat.json", r#"[{"type": "function", "function": {"name": "chat"}}]"#)
        .with("tools/mcp.yaml", "name: mcp\noutputSchema: {const: old}\n");
    let server = project.start_server().await;

    for tool in ["rest", "chat", "mcp"] {
        let (status, saved) =
            patch_tool(&server, tool, json!({"response_schema": {"const": "new"}})).await;
        assert_eq!(status, 200, "{saved}");
        let calls_url = format!("/api/runs/{}/calls", server.start_run(json!({})).await);
        assert_eq!(
            server.post(&calls_url, json!({"tool": tool})).await.1["result"],
            "new",
            "{tool}"
        );
    }

    assert_eq!(project.read("tools/mcp.yaml"), "name: mcp\noutputSchema: {const: new}\n");
    assert_problem(patch_tool(&server, "mcp", json!({"colour": 1})).await, 422, "colour");
    assert_eq!(
        patch_tool(&server, "mcp", json!({"response_schema": {"type": "txt"}})).await.0,
        422
    );
}

#[tokio::test]
async fn version_history_persists_across_manual_edits_renames_and_deletion() {
    let project = TestProject::empty().with("tools/crm.yaml", "{name: find, description: one}");
    let server = project.start_server().await;
    patch_tool(&server, "find", json!({"description": "two"})).await;
    project.write("tools/crm.yaml", "{name: find, description: three}");
    patch_tool(&server, "find", json!({"name": "search"})).await;
    send_json(&server, Method::DELETE, "/api/tools/search", Value::Null).await;
    let list_version_values = async |pointer| {
        list_field_values(&server, "/api/tools/search/versions", "versions", pointer).await
    };

    assert_eq!(
        list_version_values("/tool/description").await,
        json!(["one", "two", "three", "three"])
    );
    assert_eq!(list_version_values("/by").await, json!([null, "someone", null, "someone"]));
    for (number, description) in [(2, "two"), (1, "one")] {
        let restore_url = format!("/api/tools/search/versions/{number}/restore");
        assert_eq!(server.post(&restore_url, json!({})).await.0, 200);
        let tool = &server.get("/api/tools/search").await.1["tool"];
        assert_eq!((&tool["description"], &tool["source"]), (&json!(description), &json!("crm")));
    }
    assert_eq!(server.post("/api/tools/search/versions/9/restore", json!({})).await.0, 404);
}
