//! Running saved scenarios, and saving runs as scenarios.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_problem, edit_definition, send_json};
use crate::support::{project::TestProject, wait_until};

#[tokio::test]
async fn manual_calls_are_saved_as_a_scenario_that_reproduces_their_answers() {
    let project = TestProject::shop();
    let server = project.start_server().await;
    let first = server.start_run(json!({"seed": 5})).await;
    let call = json!({"tool": "get_order", "arguments": {"order_id": "7"}});
    let (_, answer) = server.post(&format!("/api/runs/{first}/calls"), call.clone()).await;
    server.post(&format!("/api/runs/{first}/calls"), json!({"tool": "get_order"})).await;

    let (_, saved) =
        server.post(&format!("/api/runs/{first}/scenario"), json!({"name": "look"})).await;
    let (status, second) = server.post("/api/scenarios/look/runs", json!({})).await;

    assert_eq!((status, &saved["value"]["steps"]), (201, &json!([{"call": call}])));
    let trace = format!("/api/runs/{}", second["id"].as_str().unwrap());
    wait_until(async || server.get(&trace).await.1["verdict"] == "passed").await;
    let (_, trace) = server.get(&trace).await;
    assert_eq!((&trace["name"], &trace["calls"][0]["result"]), (&json!("look"), &answer["result"]));
}

#[tokio::test]
async fn a_saved_scenario_can_be_opened_without_playing_it() {
    let yaml = "variables: {a: 1, b: 1}\nsteps: [{user: Hello}]";
    let project = TestProject::shop().with("scenarios/talk.yaml", yaml);
    let server = project.start_server().await;

    let options = json!({"play": false, "variables": {"b": 2}});
    let (_, run) = server.post("/api/scenarios/talk/runs", options).await;

    let (_, trace) = server.get(&format!("/api/runs/{}", run["id"].as_str().unwrap())).await;
    assert_eq!((&trace["variables"], &trace["events"]), (&json!({"a": 1, "b": 2}), &json!([])));
}

const ORDERS_FILE: &str = "scenarios/orders/happy.yaml";
const REFUNDS_FILE: &str = "scenarios/refunds/happy.yaml";

fn create_project_with_duplicate_names() -> TestProject {
    TestProject::shop()
        .with("mocks/down.yaml", "tools: {}")
        .with(ORDERS_FILE, "variables: {area: orders}\n")
        .with(REFUNDS_FILE, "variables: {area: refunds}\nmocks: [down]\n")
}

#[tokio::test]
async fn a_scenario_is_run_saved_and_deleted_by_its_path() {
    let project = create_project_with_duplicate_names();
    let server = project.start_server().await;
    let url = "/api/scenarios/refunds%2Fhappy.yaml";

    for reference in ["scenarios%2Frefunds%2Fhappy.yaml", "refunds%2Fhappy"] {
        let (_, run) = server.post(&format!("/api/scenarios/{reference}/runs"), json!({})).await;
        let (_, trace) = server.get(&format!("/api/runs/{}", run["id"].as_str().unwrap())).await;
        assert_eq!(trace["variables"]["area"], "refunds");
    }
    assert_eq!(edit_definition(&server, url, "/seed", json!(7)).await.0, 200);
    assert_eq!(
        edit_definition(&server, "/api/mock-sets/down", "/name", json!("outage")).await.0,
        200
    );
    assert_eq!(
        project.read(REFUNDS_FILE),
        "variables: {area: refunds}\nmocks: [outage]\nseed: 7\n"
    );
    assert_eq!(send_json(&server, Method::DELETE, url, Value::Null).await.0, 204);

    assert_eq!(project.list_files("scenarios"), [project.resolve_path(ORDERS_FILE)]);
    assert_eq!(project.read(ORDERS_FILE), "variables: {area: orders}\n");
}

#[tokio::test]
async fn a_name_that_two_scenarios_share_is_refused_with_both_paths() {
    let project = create_project_with_duplicate_names();
    let server = project.start_server().await;
    let paths = format!("{ORDERS_FILE}, {REFUNDS_FILE}");

    let deleted = send_json(&server, Method::DELETE, "/api/scenarios/happy", Value::Null).await;
    assert_problem(deleted, 409, &paths);
    assert_problem(server.post("/api/scenarios/happy/runs", json!({})).await, 409, &paths);
    let finished = project.run_cli(&["run", "happy", "--model", "none"]).await;
    assert!(finished.code == 2 && finished.stderr.contains(&paths), "{finished:?}");
}

#[tokio::test]
async fn a_run_is_refused_if_the_routes_changed_after_they_were_read() {
    for (read_url, start_url) in
        [("/api/scenarios/a/check", "/api/scenarios/a/runs"), ("/api/tools", "/api/runs")]
    {
        let project = TestProject::shop()
            .with("scenarios/a.yaml", "seed: 1")
            .with("policy.yaml", "tools: {refund_order: block}");
        let server = project.start_server().await;
        let build_confirmed_url = async || {
            let version = server.get(read_url).await.1["routes_version"].take();
            format!("{start_url}?routes_version={}", version.as_str().unwrap())
        };
        let stale_url = build_confirmed_url().await;
        project.write("policy.yaml", "tools: {refund_order: live}");

        assert_problem(server.post(&stale_url, json!({})).await, 409, "routes_version");
        assert_eq!(server.get("/api/runs").await.1["runs"], json!([]));
        assert_eq!(server.post(&build_confirmed_url().await, json!({})).await.0, 201);
    }
}
