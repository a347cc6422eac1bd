//! Tests of jobs: resuming after a kill, sharding, budget limits, repeats and stops.

use std::time::Duration;

use mockwright::{
    eval::{HaltReason, Job, RunOptions},
    project::TableFile,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::*;

/// Reads the result rows at `path` and removes the run ids, which differ between jobs.
fn read_rows_without_run_ids(project: &TestProject, path: &str) -> Vec<Value> {
    let mut rows = read_json_lines(project, path);
    rows.iter_mut().for_each(|row| {
        drop(row["cells"]["reply"].as_object_mut().unwrap().remove("run").unwrap())
    });
    rows
}

async fn wait_for_request_count(server: &ModelServer, count: usize) {
    while server.list_request_bodies().len() < count {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

#[tokio::test]
async fn a_job_killed_at_random_points_or_split_into_shards_gives_the_same_results() {
    let (project, server) = (
        create_echo_project(120),
        ModelServer::start(|request| {
            build_echo_reply(request).with_delay(Duration::from_millis(5))
        })
        .await,
    );
    let run = ["run", "tables/echo.yaml", "-j", "4"];
    assert_eq!(
        run_cli(&project, &server, &[&run[..], &["-o", "whole.jsonl"]].concat()).await.code,
        100
    );
    let expected_rows = read_rows_without_run_ids(&project, "whole.jsonl");

    let (killed, mut rng, initial_request_count) =
        (create_echo_project(120), StdRng::seed_from_u64(1), server.list_request_bodies().len());
    let resume = [&run[..], &["--resume", "-o", "out.jsonl"]].concat();
    for _ in 0..5 {
        let (target, mut child) = (
            server.list_request_bodies().len() + rng.random_range(1..16),
            build_command(&killed, &server, &resume).spawn().unwrap(),
        );
        wait_for_request_count(&server, target).await;
        child.kill().await.unwrap();
    }
    run_cli(&killed, &server, &resume).await;
    assert_eq!(read_rows_without_run_ids(&killed, "out.jsonl"), expected_rows);
    // Only the requests in flight when the process is killed are sent again.
    assert!(server.list_request_bodies().len() - initial_request_count <= 120 + 5 * 4);

    let merged = project;
    for shard in 1..=4 {
        let (shard_project, name) = (create_echo_project(120), format!("{shard}.jsonl"));
        run_cli(
            &shard_project,
            &server,
            &[&run[..], &["--shard", &format!("{shard}/4"), "-o", &name]].concat(),
        )
        .await;
        merged.write(&name, shard_project.read(&name));
    }
    assert!(
        merged
            .run_cli(&["merge", "1.jsonl", "2.jsonl", "4.jsonl"])
            .await
            .stderr
            .contains("a shard is missing")
    );
    assert_eq!(
        merged
            .run_cli(&["merge", "3.jsonl", "1.jsonl", "2.jsonl", "4.jsonl", "-o", "merged.jsonl"])
            .await
            .code,
        100
    );
    assert_eq!(read_rows_without_run_ids(&merged, "merged.jsonl"), expected_rows);
    let run = read_json_lines(&merged, "merged.jsonl")[77]["cells"]["reply"]["run"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(merged.run_cli(&["show", &run]).await.stdout.contains("say 78"));
}

#[tokio::test]
async fn rerun_failed_skips_passed_rows() {
    let (project, server) = (create_echo_project(6), ModelServer::start(build_echo_reply).await);
    run_cli(&project, &server, &["run", "tables/echo.yaml"]).await;
    project.write(
        "tables/rows.csv",
        project.read("tables/rows.csv").replacen("\n", "\nnew,x,no\n", 1),
    );
    let fixed_server = ModelServer::start(|_| Reply::text("no")).await;

    let rerun =
        run_cli(&project, &fixed_server, &["run", "tables/echo.yaml", "--rerun-failed"]).await;

    assert_eq!((rerun.code, fixed_server.list_request_bodies().len()), (0, 3));
}

#[tokio::test]
async fn a_job_halted_by_a_request_limit_can_be_resumed() {
    let (project, server) = (create_echo_project(20), ModelServer::start(build_echo_reply).await);

    let limited =
        run_cli(&project, &server, &["run", "tables/echo.yaml", "--max-requests", "2"]).await;
    assert_eq!((limited.code, server.list_request_bodies().len()), (1, 2));

    assert_eq!(
        run_cli(&project, &server, &["run", "tables/echo.yaml", "--resume"]).await.code,
        100
    );
    assert_eq!(server.list_request_bodies().len(), 20);
}

#[tokio::test]
async fn rows_costlier_than_the_first_halt_at_the_budget_and_resume_without_extra_requests() {
    // Each reply reports 15 tokens of usage.
    for limit_flag in [["--max-requests", "6"], ["--max-tokens", "100"]] {
        let rows = format!("message,expected\nhi,hi\n{}", "get_order 7,7\n".repeat(9));
        let project = create_echo_project(0).with("tables/rows.csv", rows);
        let build_delayed_reply =
            |request: &Value| build_echo_reply(request).with_delay(Duration::from_millis(20));
        let server = ModelServer::start(build_delayed_reply).await;

        let limited =
            run_cli(&project, &server, &["run", "tables/echo.yaml", limit_flag[0], limit_flag[1]])
                .await;
        assert_eq!((limited.code, server.list_request_bodies().len()), (1, 6), "{limited:?}");

        let resumed = run_cli(&project, &server, &["run", "tables/echo.yaml", "--resume"]).await;
        assert_eq!((resumed.code, server.list_request_bodies().len()), (0, 19), "{resumed:?}");
    }
}

#[tokio::test]
async fn a_request_limit_counts_retries_and_spans_all_jobs_of_a_command() {
    let (run, project) = (["run", "tables", "--max-requests", "3"], create_echo_project(2));
    project.write("tables/other.yaml", ECHO_TABLE);
    let overloaded_server =
        ModelServer::start(|_| Reply::raw(503, &[("retry-after-ms", "1")], "{}")).await;
    for server in [ModelServer::start(build_echo_reply).await, overloaded_server] {
        let limited = run_cli(&project, &server, &run).await;
        assert!(limited.stderr.contains("--max-tokens limit was reached"), "{limited:?}");
        assert_eq!(server.list_request_bodies().len(), 3);
    }
}

#[tokio::test]
async fn a_call_halted_by_a_request_limit_is_answered_when_the_same_process_resumes() {
    let table = "rows: [{id: 1}]\ncolumns: [{name: a, call: {tool: get_order, arguments: {order_id: '1'}}}]";
    let project = TestProject::shop().with("tables/t.yaml", table);
    let refusal = Reply::json(json!({"why": "", "status": 404, "error": "Closed"}));
    // The first reply needs a repair, and the repair request exceeds `max_requests`.
    let server = ModelServer::with_replies([Reply::text("Sure!"), refusal]).await;
    let engine = project.create_builder_with_model(&server).open().unwrap();
    let table = TableFile::read(&project.resolve_path("tables/t.yaml")).unwrap();
    let job = Job::from_table(&engine, &table, Default::default()).await.unwrap();
    let options = RunOptions { max_requests: Some(1), ..RunOptions::default() };

    assert_eq!(job.run_rows(&options, |_| {}).await.unwrap(), HaltReason::OverBudget);
    assert_eq!(job.run_rows(&options, |_| {}).await.unwrap(), HaltReason::Finished);
    assert_eq!(
        (job.compute_summary().unwrap().rows.passed, server.list_request_bodies().len()),
        (1, 2)
    );
}

#[cfg(unix)]
#[tokio::test]
async fn a_request_limit_applies_to_an_external_agent() {
    let script = r#"for n in 1 2 3 4; do
        curl -s --noproxy '*' "$OPENAI_BASE_URL/chat/completions" -H 'content-type: application/json' \
            -d '{"model": "test", "messages": [{"role": "user", "content": "'$n'"}]}'
    done"#;
    let project = create_echo_project(1)
        .with("agents/support.yaml", "command: sh own.sh")
        .with("own.sh", script);
    let server = ModelServer::start(build_echo_reply).await;

    let limited =
        run_cli(&project, &server, &["run", "tables/echo.yaml", "--max-requests", "2"]).await;

    assert!(limited.stderr.contains("--max-tokens limit was reached"), "{limited:?}");
    assert_eq!(server.list_request_bodies().len(), 2);
}

#[tokio::test]
async fn repeats_resample_the_agent_and_report_pass_k() {
    let mut replies = ["say", "no", "say", "say"].into_iter();
    let (project, server) = (
        create_echo_project(2),
        ModelServer::start(move |_| Reply::text(replies.next().unwrap())).await,
    );

    let run =
        run_cli(&project, &server, &["run", "tables/echo.yaml", "--repeat", "2", "-j", "1"]).await;

    assert!(run.stderr.contains("Pass rate 75.0% (30.1 to 95.4), pass^2 50.0%"), "{}", run.stderr);
}

#[tokio::test]
async fn a_stopped_row_does_not_block_other_rows() {
    let table = ECHO_TABLE.replace("{steps:", "{stop_on: refund_order, steps:");
    let project = create_project()
        .with("tables/echo.yaml", table)
        .with("tables/rows.csv", "message,expected\nrefund_order 7,R-1\nhi,hi\n");
    let (server, run) = (
        ModelServer::start(build_echo_reply).await,
        ["run", "tables/echo.yaml", "-o", "out.jsonl"],
    );
    assert_eq!(run_cli(&project, &server, &run).await.code, 3);
    assert_eq!(list_verdicts(&read_json_lines(&project, "out.jsonl")), ["waiting", "passed"]);

    let waiting = tokio::spawn(CommandOutput::from_command(build_command(
        &project,
        &server,
        &[&run[..], &["--resume", "--on-stop", "wait"]].concat(),
    )));
    let reviewer = project.open_engine();
    let answer =
        serde_json::from_value(json!({"json": {"refund_id": "R-1", "order_id": "7", "amount": 1}}))
            .unwrap();
    reviewer.answer_stop(&reviewer.list_stops().unwrap()[0].id, "Ada", Some(answer)).await.unwrap();
    drop(reviewer);

    assert_eq!(waiting.await.unwrap().code, 0);
    assert_eq!(list_verdicts(&read_json_lines(&project, "out.jsonl")), ["passed", "passed"]);
}

#[tokio::test]
async fn watch_runs_again_when_the_rows_change() {
    let (project, server) = (create_echo_project(1), ModelServer::start(build_echo_reply).await);
    let mut child = build_command(&project, &server, &["run", "tables/echo.yaml", "--watch"])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut stderr_lines = BufReader::new(child.stderr.take().unwrap()).lines();
    while !stderr_lines.next_line().await.unwrap().unwrap().contains("Watching") {}

    project.write("tables/rows.csv", "message,expected\nchanged,changed\n");
    wait_for_request_count(&server, 2).await;

    assert_eq!(get_last_text(&server.list_request_bodies()[1]), "changed");
}

const GET_ORDER_STEPS: &str = "steps: [{call: {tool: get_order, arguments: {order_id: '7'}}}]";

#[tokio::test]
async fn resume_selects_the_job_of_the_named_scenarios() {
    let project = create_project()
        .with(
            "scenarios/bad.yaml",
            format!("{GET_ORDER_STEPS}\nexpect: [{{called: refund_order}}]"),
        )
        .with("scenarios/good.yaml", GET_ORDER_STEPS);
    let first = project.run_cli(&["run", "--json", "scenarios/bad.yaml"]).await;
    project.run_cli(&["run", "scenarios/good.yaml"]).await;

    let resumed = project.run_cli(&["run", "--json", "scenarios/bad.yaml", "--resume"]).await;

    assert_eq!((resumed.code, &resumed.parse_json()[0]["id"]), (100, &first.parse_json()[0]["id"]));
}

#[tokio::test]
async fn a_scenario_is_resolved_by_name_or_by_project_relative_path() {
    let project = create_project().with("scenarios/deep/one.yaml", GET_ORDER_STEPS);
    let (other_project, root) = (TestProject::empty(), project.root().to_str().unwrap());

    for path in ["one", "scenarios/deep/one.yaml"] {
        let run = other_project.run_cli(&["run", "-C", root, path]).await;
        assert_eq!(run.code, 0, "{run:?}");
    }
}

#[tokio::test]
async fn the_call_that_init_suggests_works() {
    let project = TestProject::empty().with("mine.yaml", crate::support::project::SHOP_TOOLS);
    let stderr_text = project.run_cli(&["init", "--tools", "mine.yaml"]).await.stderr;
    let (tool, arguments) =
        stderr_text.split_once("mockwright call ").unwrap().1.split_once(' ').unwrap();

    let arguments = arguments.trim().trim_matches('\'');
    let call = project.run_cli(&["call", tool, arguments, "--model", "none"]).await;

    assert_eq!(call.code, 0, "{call:?}");
}

#[tokio::test]
async fn a_declared_value_that_violates_the_schema_is_never_replaced_by_a_sample() {
    let declare =
        |fields: &str| format!("records: {{orders: {{'7': {fields}}}}}\n{GET_ORDER_STEPS}");
    let project = create_project()
        .with("scenarios/worded.yaml", declare("{total: 25 EUR}"))
        .with("scenarios/empty.yaml", declare("{note: null}"))
        .with("tools/shop.yaml", "
name: get_order
effect: read
parameters: {type: object, properties: {order_id: {type: string}}}
response_schema: {type: object, properties: {order_id: {type: string}, total: {type: number}, note: {type: string}}}");

    let text_total = project.run_cli(&["run", "worded"]).await;
    let empty = project.run_cli(&["run", "empty", "--json"]).await.parse_json();

    assert!(
        text_total.code == 1 && text_total.stdout.contains(r#"`total` of order 7 to "25 EUR""#),
        "{text_total:?}"
    );
    let result = &empty[0]["calls"][0]["result"];
    assert!(result["total"].is_number() && result.get("note").is_none(), "{result}");
}
