//! `mockwright compile`, and runs that use its files.

use serde_json::{Value, json};

use super::fixtures::{self, SCENARIO, TOOLS, WITHDRAW, build_draft};
use crate::support::project::{CommandOutput, TestProject, parse_scenario};

const HANDLERS_PATH: &str = "compiled/bank/handlers.js";

/// Runs `mockwright compile`. Returns its output and the number of model requests.
async fn run_compile(
    project: &TestProject,
    flags: &[&str],
    withdraw_code: &str,
) -> (CommandOutput, usize) {
    let server = fixtures::start_model([build_draft(withdraw_code)]).await;
    let command =
        project.build_command_with_model(&server, &[&["compile", "bank"], flags].concat());
    (CommandOutput::from_command(command).await, server.list_request_bodies().len())
}

async fn create_compiled_project() -> TestProject {
    let project = fixtures::create_project();
    let (output, _) = run_compile(&project, &[], WITHDRAW).await;
    assert_eq!(output.code, 0, "{output:?}");
    project
}

async fn run_replay(project: &TestProject) -> CommandOutput {
    project.run_cli(&["run", "--replay", "--json"]).await
}

fn get_last_result(run: &CommandOutput) -> Value {
    run.parse_json()[0]["calls"][1]["result"].take()
}

#[tokio::test]
async fn a_compiled_scenario_replays_with_no_model_and_is_not_compiled_twice() {
    let project = create_compiled_project().await;
    let run = run_replay(&project).await;
    assert_eq!(get_last_result(&run), json!({"balance": 1200.25, "opened_on": "2027-03-07"}));
    assert!(project.read(HANDLERS_PATH).contains("Written by the model openai/test"));
    assert_eq!(run_compile(&project, &[], WITHDRAW).await.1, 0);
    assert_eq!(run_compile(&project, &["--fresh"], WITHDRAW).await.1, 2);
}

#[tokio::test]
async fn stale_files_are_ignored_and_run_and_check_report_the_reason() {
    for (file, content, reason) in [
        ("scenarios/bank.yaml", SCENARIO.replace("3 days", "4 days"), "the text has changed"),
        (
            "tools/bank.yaml",
            TOOLS.replace("amount: {type: number", "amount: {minimum: 1"),
            "`withdraw`",
        ),
        ("mockwright.yaml", "clock: 2028-01-01".to_owned(), "the clock has changed"),
    ] {
        let project = create_compiled_project().await.with(file, content);
        let (run, check_output) = (run_replay(&project).await, project.run_cli(&["check"]).await);
        assert_eq!(run.parse_json()[0]["verdict"], "not_graded");
        assert!(
            run.stderr.contains(reason) && check_output.stderr.contains(reason),
            "{run:?} {check_output:?}"
        );
    }
}

#[tokio::test]
async fn description_whitespace_and_line_ending_changes_do_not_make_files_stale() {
    let project = create_compiled_project()
        .await
        .with("tools/bank.yaml", TOOLS.replace("{type: string}", "{type: string, description: It}"))
        .with("scenarios/bank.yaml", SCENARIO.replace(" and was", "\n  and was"));
    for file in [HANDLERS_PATH, "compiled/bank/records.json"] {
        project.write(file, format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(run_replay(&project).await.code, 0);
    assert_eq!(run_compile(&project, &["--fresh"], WITHDRAW).await.0.code, 0);
}

#[tokio::test]
async fn manual_edits_are_used_and_overwritten_only_with_force() {
    let project = create_compiled_project().await;
    let edited = project.read(HANDLERS_PATH).replace("- args.amount", "- args.amount - 1");
    project.write(HANDLERS_PATH, &edited);
    project.write("scenarios/bank.yaml", SCENARIO.replace("No others", "It has a fee. No others"));

    let (rejected, request_count) = run_compile(&project, &[], WITHDRAW).await;
    assert!(rejected.code != 0 && rejected.stderr.contains("--force"), "{rejected:?}");
    assert_eq!((request_count, project.read(HANDLERS_PATH)), (0, edited));

    assert_eq!(project.run_cli(&["compile", "--keep"]).await.code, 0);
    assert_eq!(get_last_result(&run_replay(&project).await)["balance"], 1199.25);
    assert_ne!(run_compile(&project, &["--fresh"], WITHDRAW).await.0.code, 0);

    run_compile(&project, &["--force"], WITHDRAW).await;
    assert_eq!(get_last_result(&run_replay(&project).await)["balance"], 1200.25);
}

#[tokio::test]
async fn a_tool_that_fails_its_checks_fails_the_command_and_the_rest_is_kept() {
    let project = fixtures::create_project();
    let (output, _) = run_compile(&project, &[], "function withdraw() {}").await;
    assert_eq!(output.code, 100, "{output:?}");
    assert!(output.stdout.contains("each call will be generated"), "{output:?}");
    let arguments = ["call", "get_account", r#"{"id": "A-17"}"#, "--scenario", "bank", "--json"];
    assert_eq!(project.run_cli(&arguments).await.parse_json()["source"], "handler");
}

#[tokio::test]
async fn compiling_without_a_capable_model_is_a_usage_error() {
    for flags in [&[][..], &["--model", "none"]] {
        let output =
            fixtures::create_project().run_cli(&[&["compile", "bank"], flags].concat()).await;
        assert_eq!(output.code, 2, "{output:?}");
        assert!(output.stderr.contains("a model that can write code"), "{output:?}");
    }
}

#[tokio::test]
async fn a_table_compiles_once_for_rows_with_the_same_external_systems() {
    let external_systems = parse_scenario(SCENARIO).external_systems;
    let call = json!({"tool": "get_account", "arguments": {"id": "A-17"}});
    let columns = json!([{"name": "got", "call": call}, {"name": "by_code", "check": "got.source == 'handler'"}]);
    let table = json!({"rows": [{"n": 1}, {"n": 2}, {"n": 3}], "compile": true, "scenario": {"external_systems": external_systems}, "columns": columns});
    let (project, server) = (
        fixtures::create_project().with("tables/t.json", table.to_string()),
        fixtures::start_model([build_draft(WITHDRAW)]).await,
    );

    let run = CommandOutput::from_command(
        project.build_command_with_model(&server, &["run", "tables/t.json"]),
    )
    .await;

    assert_eq!((run.code, server.list_request_bodies().len()), (0, 2), "{run:?}");
}
