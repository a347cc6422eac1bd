//! Creating, reading, saving and deleting the project's files.

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_problem, edit_definition, send_json};
use crate::support::project::TestProject;

#[tokio::test]
async fn each_kind_is_created_saved_listed_and_deleted_as_a_file() {
    let project = TestProject::empty();
    let server = project.start_server().await;

    for (kind, directory) in [
        ("tools", "tools"),
        ("agents", "agents"),
        ("mock-sets", "mocks"),
        ("scenarios", "scenarios"),
    ] {
        let (collection_url, item_url) = (format!("/api/{kind}"), format!("/api/{kind}/first"));
        let body = json!({"name": "first", "text": "# Ask Ada.\ndescription: old # why\n"});
        assert_eq!(server.post(&collection_url, body.clone()).await.0, 201, "{kind}");
        assert_problem(server.post(&collection_url, body).await, 409, "already");

        assert_eq!(edit_definition(&server, &item_url, "/description", json!("new")).await.0, 200);

        let text = project.read(&format!("{directory}/first.yaml"));
        assert!(text.contains("# Ask Ada.") && text.contains("description: new # why"), "{text}");
        let listed = &server.get(&collection_url).await.1[kind.replace('-', "_")][0];
        assert_eq!((&listed["name"], &listed["description"]), (&json!("first"), &json!("new")));
        assert_eq!(send_json(&server, Method::DELETE, &item_url, Value::Null).await.0, 204);
        assert_eq!((server.get(&item_url).await.0, project.list_files(directory).len()), (404, 0));
    }
}

#[tokio::test]
async fn exactly_one_concurrent_save_of_the_same_version_succeeds() {
    let project = TestProject::empty().with("agents/help.yaml", "prompt: Help.\n");
    let server = project.start_server().await;
    let version = server.get("/api/agents/help").await.1["version"].take();
    let save_draft = |number: usize| {
        let body = json!({"version": version, "value": {"prompt": format!("Draft {number}.")}});
        send_json(&server, Method::PUT, "/api/agents/help", body)
    };

    let statuses: Vec<_> =
        join_all((0..8).map(save_draft)).await.into_iter().map(|r| r.0).collect();

    let winner = statuses.iter().position(|status| *status == 200).unwrap();
    assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 7);
    assert_eq!(project.read("agents/help.yaml"), format!("prompt: Draft {winner}.\n"));
    let stale_url = format!("/api/agents/help?version={}", version.as_str().unwrap());
    assert_problem(
        send_json(&server, Method::DELETE, &stale_url, Value::Null).await,
        409,
        "has changed",
    );
}

#[tokio::test]
async fn an_invalid_save_reports_the_error_and_changes_nothing() {
    let project = TestProject::empty().with("agents/help.yaml", "prompt: Help.\n");
    let server = project.start_server().await;

    let mistyped = edit_definition(&server, "/api/agents/help", "/max_turns", json!("many")).await;
    let local_model =
        edit_definition(&server, "/api/agents/help", "/model", json!("local/some/folder")).await;
    let unversioned = json!({"value": {"prompt": "Mine."}});

    assert_eq!((mistyped.0, &mistyped.1["pointer"]), (422, &json!("/value/max_turns")));
    assert_problem(local_model, 422, "only answer tool calls");
    assert_problem(
        send_json(&server, Method::PUT, "/api/agents/help", unversioned).await,
        422,
        "version",
    );
    assert_eq!(project.read("agents/help.yaml"), "prompt: Help.\n");
}

#[tokio::test]
async fn a_name_cannot_traverse_directories() {
    let project = TestProject::shop();
    let server = project.start_server().await;

    let (_, created) = server.post("/api/scenarios", json!({"name": "../up", "value": {}})).await;

    assert_eq!(created["file"], "scenarios/up.yaml");
    assert_eq!(server.get("/api/scenarios/..%2Fup").await.0, 200);
    assert_eq!(server.get("/api/scenarios/..%2Fmockwright").await.0, 404);
}

#[tokio::test]
async fn an_invalid_file_is_listed_and_can_be_fixed() {
    let project = TestProject::shop().with("scenarios/fine.yaml", "");
    let server = project.start_server().await;
    project.write("scenarios/typo.yaml", "strikt: true\n");
    project.write("agents/help.yaml", "promt: Help.\n");

    let listed = server.get("/api/scenarios").await.1;
    assert!(listed["scenarios"][0]["mistake"].is_null());
    assert!(listed["scenarios"][1]["mistake"].as_str().unwrap().contains("strikt"));
    assert_problem(server.post("/api/runs", json!({})).await, 422, "promt");
    let version = server.get("/api/agents/help").await.1["version"].take();
    let fixed = json!({"version": version, "text": "prompt: Help.\n"});

    assert_eq!(send_json(&server, Method::PUT, "/api/agents/help", fixed).await.0, 200);
    server.start_run(json!({})).await;
}
