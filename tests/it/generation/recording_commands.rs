//! `run --prune`, `recordings diff`, and the findings of `check` for recordings.

use serde_json::json;

use super::*;
use crate::support::project::{CommandOutput, call, start};

fn write_scenario(project: &TestProject, external_systems: &str, order_id: &str) {
    let steps = json!([{"call": {"tool": "get_order", "arguments": build_order_args(order_id)}}]);
    project.write(
        "scenarios/a.yaml",
        json!({"external_systems": external_systems, "steps": steps}).to_string(),
    );
}

async fn run_cli_ok(
    project: &TestProject,
    server: &ModelServer,
    arguments: &[&str],
) -> CommandOutput {
    let output =
        CommandOutput::from_command(project.build_command_with_model(server, arguments)).await;
    assert_eq!(output.code, 0, "{output:?}");
    output
}

fn commit_all(project: &TestProject) {
    let identity =
        ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", "-c", "commit.gpgsign=false"];
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Record"]] {
        let mut git = std::process::Command::new("git");
        assert!(
            git.current_dir(project.root())
                .args(identity)
                .args(arguments)
                .status()
                .unwrap()
                .success()
        );
    }
}

#[tokio::test]
async fn prune_deletes_only_recordings_unused_by_a_full_run() {
    let (project, server, engine) =
        set_up_shop(["1", "2", "3", "4"].map(|id| build_read_reply(build_order(id)))).await;
    write_scenario(&project, "", "1");
    run_cli_ok(&project, &server, &["run"]).await;
    call(&start(&engine, "name: a").await, "get_order", build_order_args("2")).await;
    call(&start(&engine, "name: from pytest").await, "get_order", build_order_args("3")).await;
    write_scenario(&project, "", "4");
    let count_answers = || project.read("recordings/a.jsonl").matches("openai/test").count();

    assert_eq!(project.run_cli(&["run", "--prune", "--model", "none"]).await.code, 0);
    let dry_run = run_cli_ok(&project, &server, &["run", "--prune", "--dry-run"]).await;
    assert!(dry_run.stderr.contains(r#"get_order {"order_id":"1"}"#), "{dry_run:?}");
    assert_eq!(count_answers(), 3);
    project.write("scenarios/b.yaml", "steps: [{call: {tool: get_current_time}}]");
    assert_eq!(project.run_cli(&["run", "--prune", "scenarios/a.yaml"]).await.code, 2);
    run_cli_ok(&project, &server, &["run", "--prune"]).await;

    assert_eq!((count_answers(), project.list_files("recordings").len()), (2, 2));
    assert!(!project.read("recordings/a.jsonl").contains(r#"{"order_id":"1"}"#));
    run_cli_ok(&project, &server, &["run", "--replay"]).await;
}

#[tokio::test]
async fn check_warns_of_an_outdated_recording_and_diff_shows_the_new_answer() {
    let lamp = merge_fields(build_order("1"), json!({"item": "lamp\n```"}));
    let (project, server, _engine) =
        set_up_shop([build_read_reply(build_order("1")), build_read_reply(lamp)]).await;
    write_scenario(&project, "Order 1 is a kettle.", "1");
    run_cli_ok(&project, &server, &["run"]).await;
    commit_all(&project);
    let get_findings =
        async || project.run_cli(&["check", "--json"]).await.parse_json()["findings"].take();
    assert_eq!(get_findings().await, json!([]));
    assert_eq!(project.run_cli(&["recordings", "diff"]).await.stdout, "");

    write_scenario(&project, "Order 1 is a lamp.", "1");
    let message = get_findings().await[0]["message"].to_string();
    assert!(
        message.contains("`external_systems` changed from `Order 1 is a kettle.`"),
        "{message}"
    );
    run_cli_ok(&project, &server, &["run"]).await;

    let expected = r#"```diff
@@ recordings/a.jsonl @@
  get_order {"order_id":"1"}  (openai/test)
-   /result/item: "kettle"
+   /result/item: "lamp\n```"
```
"#;
    assert_eq!(
        project.run_cli(&["recordings", "diff", "HEAD", "--format", "markdown"]).await.stdout,
        expected
    );
    assert_eq!(project.run_cli(&["recordings", "diff", "no-such-ref"]).await.code, 2);
}
