//! Tests of rerunning the failed rows of a job.

use reqwest::Method;

use super::{jobs_api::wait_for_job, *};
use crate::support::project::{ServerProcess, send_request};

const TABLE: &str = "{rows: [{word: own}], columns: [{name: ok, check: row.word != 'bad'}]}";
const SCENARIO: &str = "steps: [{call: {tool: get_order, arguments: {order_id: '7'}}}]";

fn build_scenario(expected_tool: &str) -> String {
    format!("{SCENARIO}\nexpect: [{{called: {expected_tool}}}]")
}

async fn upload_rows(server: &ServerProcess) -> String {
    let request =
        server.build_request(Method::POST, "/api/tables/t/uploads?file=rows.csv&repeat=2");
    wait_for_job(server, send_request(request.body("word\ngood\nbad\n")).await).await
}

async fn get_rows(server: &ServerProcess, job_path: &str) -> Vec<Value> {
    server.get(&format!("{job_path}/rows")).await.1["rows"].as_array().unwrap().clone()
}

async fn rerun_job(server: &ServerProcess, job_path: &str) -> Vec<Value> {
    let job_path =
        wait_for_job(server, server.post(&format!("{job_path}/rerun"), json!({})).await).await;
    get_rows(server, &job_path).await
}

async fn get_latest_job_path(server: &ServerProcess) -> String {
    format!("/api/jobs/{}", server.get("/api/jobs").await.1["jobs"][0]["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_rerun_of_an_upload_has_its_rows_and_repeats() {
    let project = create_project().with("tables/t.yaml", TABLE).with("tables/other.yaml", TABLE);
    let server = project.start_server().await;
    let uploaded = upload_rows(&server).await;
    let body = json!({"rerun_failed": uploaded.rsplit('/').next()});

    let rerun = wait_for_job(&server, server.post("/api/tables/t/jobs", body.clone()).await).await;

    let rows = get_rows(&server, &rerun).await;
    assert_eq!(list_verdicts(&rows), ["passed", "passed", "failed", "failed"]);
    assert_eq!(rows, get_rows(&server, &uploaded).await);
    assert_eq!(rerun_job(&server, &rerun).await, rows);
    assert_eq!(server.post("/api/tables/other/jobs", body).await.0, 422);
}

#[tokio::test]
async fn resume_does_not_report_an_upload_as_the_tables_own_rows() {
    let project = create_project().with("tables/t.yaml", TABLE);
    upload_rows(&project.start_server().await).await;

    let resumed = project.run_cli(&["run", "tables/t.yaml", "--resume", "--json"]).await;

    assert_eq!(resumed.parse_json()[0]["input"], json!({"word": "own"}));
}

#[tokio::test]
async fn a_rerun_of_scenarios_reads_their_files_and_keeps_the_passes() {
    let project = create_project()
        .with("scenarios/orders/same.yaml", build_scenario("get_order"))
        .with("scenarios/refunds/same.yaml", build_scenario("refund_order"));
    assert_eq!(project.run_cli(&["run"]).await.code, 100);
    project.write("scenarios/refunds/same.yaml", build_scenario("get_order"));
    let server = project.start_server().await;
    let job_path = get_latest_job_path(&server).await;

    let rows = rerun_job(&server, &job_path).await;

    assert_eq!(list_verdicts(&rows), ["passed", "passed"]);
    assert_eq!(rows[0], get_rows(&server, &job_path).await[0]);
    assert_eq!(rows[1]["id"], "scenarios/refunds/same.yaml");
}

#[tokio::test]
async fn a_pass_is_not_kept_after_its_definition_changes() {
    let project = create_project()
        .with("tables/t.yaml", TABLE)
        .with("scenarios/a.yaml", build_scenario("get_order"));
    assert_eq!(project.run_cli(&["run", "scenarios", "tables"]).await.code, 0);
    project.write("tables/t.yaml", TABLE.replace("!=", "=="));
    project.write("scenarios/a.yaml", build_scenario("refund_order"));

    for path in ["scenarios", "tables"] {
        assert_eq!(project.run_cli(&["run", path, "--rerun-failed"]).await.code, 100, "{path}");
    }
}

#[tokio::test]
async fn a_rerun_inherits_repeat_variables_and_no_live() {
    let project = create_project().with("tables/t.yaml", TABLE.replace("own", "bad"));
    project.run_cli(&["run", "tables/t.yaml", "--repeat", "3", "--no-live", "--var", "a=b"]).await;

    project.run_cli(&["run", "tables/t.yaml", "--rerun-failed"]).await;

    let jobs = mockwright::eval::Job::list_jobs(&project.open_engine(), None, 1).unwrap();
    let spec = jobs[0].spec();
    assert_eq!((spec.all_rows, spec.no_live, json!(spec.variables)), (3, true, json!({"a": "b"})));
}

#[tokio::test]
async fn a_rerun_needs_permission_for_live_tools() {
    let project = create_project().with("scenarios/a.yaml", build_scenario("refund_order"));
    project.run_cli(&["run"]).await;
    project.write("scenarios/a.yaml", format!("{SCENARIO}\nallow_live: [get_order]"));
    let server = project.start_server().await;

    let refused =
        server.post(&format!("{}/rerun", get_latest_job_path(&server).await), json!({})).await;

    assert_eq!(refused.0, 403);
}

#[tokio::test]
async fn a_merged_job_can_be_run_again() {
    let project = create_project()
        .with("tables/t.yaml", TABLE.replace("own", "bad"))
        .with("scenarios/a.yaml", build_scenario("refund_order"));
    let server = project.start_server().await;
    for path in ["scenarios", "tables"] {
        project.run_cli(&["run", path, "--shard", "1/1", "-o", "shard.jsonl"]).await;
        project.run_cli(&["merge", "shard.jsonl"]).await;

        let rows = rerun_job(&server, &get_latest_job_path(&server).await).await;

        assert_eq!(list_verdicts(&rows), ["failed"], "{path}");
    }
}
