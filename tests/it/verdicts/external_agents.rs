//! Tests of verdicts for commands that run under `exec` or as an agent.

use super::*;

async fn run_with_agent(agent: &str, expectation: &str, flags: &[&str]) -> CommandOutput {
    let scenario = format!("steps: [{{user: Hi, expect: [{expectation}]}}]");
    let project =
        TestProject::shop().with("agents/own.yaml", agent).with("scenarios/test.yaml", scenario);
    project.run_cli(&[&["run", "--json", "--model", "none"], flags].concat()).await
}

#[tokio::test]
async fn exec_disables_trace_uploads_unless_the_variable_is_kept() {
    let project = TestProject::shop();
    let variable = "OPENAI_AGENTS_DISABLE_TRACING";

    let default = project.run_cli(&["exec", "--", "env"]).await;
    let kept = project.run_cli(&["exec", "--keep-env", variable, "--", "env"]).await;

    assert!(default.stdout.contains(&format!("{variable}=1")), "{default:?}");
    assert!(!kept.stdout.contains(variable) && !kept.stderr.contains("run unmocked"), "{kept:?}");
}

#[tokio::test]
async fn exec_announces_a_kept_provider_key_and_refuses_it_under_no_live() {
    let project = TestProject::shop();
    let exec = async |flags: &[&str]| {
        let command = ["--", "touch", "started"];
        project
            .run_cli(&[&["exec", "--keep-env", "ANTHROPIC_API_KEY"], flags, &command].concat())
            .await
    };

    let refused = exec(&["--no-live"]).await;
    assert!(refused.code == 2 && !project.resolve_path("started").exists(), "{refused:?}");
    let announced = exec(&[]).await;

    assert!(announced.stderr.contains("`keep_env` passes ANTHROPIC_API_KEY"), "{announced:?}");
    assert!(project.resolve_path("started").exists());
}

#[tokio::test]
async fn an_agent_file_that_keeps_a_provider_key_is_reported_in_the_verdict() {
    let (agent, expectation) =
        ("{command: echo Hi, keep_env: [GEMINI_API_KEY]}", "{reply_contains: Hi}");

    let allowed = run_with_agent(agent, expectation, &[]).await;
    let refused = run_with_agent(agent, expectation, &["--no-live"]).await;

    assert!(allowed.code == 0 && allowed.stderr.contains("run unmocked"), "{allowed:?}");
    assert!(
        allowed.parse_json()[0]["reason"]
            .as_str()
            .unwrap()
            .contains("`keep_env` passes GEMINI_API_KEY")
    );
    assert_eq!(format_verdict(&refused.parse_json()[0]), "not_graded input");
}

#[tokio::test]
async fn a_silent_or_disconnected_agent_cannot_pass_a_negative_check() {
    for (agent, expectation, expected) in [
        ("command: 'true'", "{reply_lacks: password}", "not_graded provider"),
        ("command: echo Hi", "{not_called: refund_order}", "not_graded provider"),
        ("{command: echo Hi, must_connect: false}", "{not_called: refund_order}", "passed"),
    ] {
        let output = run_with_agent(agent, expectation, &[]).await;

        assert_eq!(format_verdict(&output.parse_json()[0]), expected, "{agent}");
    }
}

#[tokio::test]
async fn exec_does_not_grade_truncated_output() {
    let project = TestProject::shop().with("scenarios/test.yaml", "expect: [{reply_lacks: key}]");
    let script = "yes filler | head -c 4200000; echo key";

    let output =
        project.run_cli(&["exec", "--json", "--scenario", "test", "--", "sh", "-c", script]).await;

    assert!(output.parse_json()["reason"].as_str().unwrap().contains("stdout limit of 4 MiB"));
}
