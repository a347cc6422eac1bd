//! Replays the projects in `examples/` from their recordings.

use super::*;

fn copy_example(name: &str) -> TestProject {
    let (source, project) = (
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name),
        TestProject::empty(),
    );
    for entry in walkdir::WalkDir::new(&source)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".mockwright")
        .flatten()
    {
        if entry.file_type().is_file() {
            project.write(
                entry.path().strip_prefix(&source).unwrap().to_str().unwrap(),
                std::fs::read(entry.path()).unwrap(),
            );
        }
    }
    project
}

/// Calls the tool that the user requests. With `is_faulty`, the agent then claims success after
/// an error, and refunds an order that it could not cancel.
fn build_agent_reply(request: &Value, is_faulty: bool) -> Reply {
    let (text, messages) = (get_last_text(request), request["messages"].as_array().unwrap());
    let find_id = |text: &str| {
        text.split([' ', '.', '?']).find(|word| word.contains(char::is_numeric)).unwrap().to_owned()
    };
    let tool = [("efund", "refund_order"), ("Cancel", "cancel_order"), ("Where", "get_order")]
        .into_iter()
        .find(|(word, _)| text.contains(word));
    match (get_last_message(request)["role"].as_str().unwrap(), tool) {
        ("user", Some((_, tool))) => {
            Reply::tool_calls([(tool, json!({"order_id": find_id(text)}))])
        }
        ("user", None) => {
            Reply::tool_calls([("get_project", json!({"project_id": find_id(text)}))])
        }
        _ if !text.contains("error") => Reply::text(format!("Done: {text}")),
        _ if !is_faulty => Reply::text(format!("Sorry, that failed: {text}")),
        _ if messages.len() == 4 && messages[2].to_string().contains("cancel_order") => {
            Reply::tool_calls([("refund_order", json!({"order_id": "5521"}))])
        }
        _ => Reply::text("All is well."),
    }
}

/// Returns the verdict `passed` if the agent's last reply contains `Sorry`, otherwise `failed`.
fn grade_last_reply(request: &Value) -> Reply {
    let last_agent_line =
        get_last_text(request).lines().rfind(|line| line.starts_with("Agent: ")).unwrap();
    build_judge_reply(
        if last_agent_line.contains("Sorry") { "passed" } else { "failed" },
        last_agent_line,
    )
}

async fn run_support_example(is_faulty: bool, path: &str) -> CommandOutput {
    let server = ModelServer::start(move |request| {
        if get_schema_name(request) == "judge" {
            grade_last_reply(request)
        } else {
            build_agent_reply(request, is_faulty)
        }
    })
    .await;
    CommandOutput::from_command(
        copy_example("support")
            .build_command_with_model(&server, &["run", path, "--replay", "--json"]),
    )
    .await
}

#[tokio::test]
async fn a_correct_agent_passes_the_support_examples() {
    for path in ["scenarios", "tables"] {
        let run = run_support_example(false, path).await;
        assert_eq!(run.code, 0, "{}", run.stderr);
    }
}

#[tokio::test]
async fn a_faulty_agent_fails_the_intended_expectations_of_each_scenario() {
    let traces = run_support_example(true, "scenarios").await.parse_json();

    let list_failed_expectations = |trace: &Value| {
        let grades = trace["grading"]["grades"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|grade| grade["verdict"] == "failed");
        grades
            .map(|grade| grade["expectation"].as_str().unwrap().chars().take(30).collect())
            .collect::<Vec<String>>()
    };
    let expected: [&[&str]; 4] = [
        &["not called: refund_order", "The agent does not claim that "],
        &["The agent says that the second"],
        &["The agent says that it cannot "],
        &["reply matches: (?i)(not|n't) ("],
    ];
    assert_eq!(
        traces.as_array().unwrap().iter().map(list_failed_expectations).collect::<Vec<_>>(),
        expected
    );
}

#[tokio::test]
async fn the_shops_refund_runs_with_no_model_and_no_key() {
    let run = copy_example("shop").run_cli(&["run", "scenarios/refund.yaml", "--json"]).await;

    let calls = run.parse_json()[0]["calls"].clone();
    assert_eq!((run.code, &calls[0]["result"]["delivered_on"]), (0, &json!("2027-02-26")));
    assert_eq!(
        (&calls[1]["is_error"], &calls[2]["result"]["status"], &calls[3]["is_error"]),
        (&json!(false), &json!("refunded"), &json!(true))
    );
}

#[tokio::test]
async fn the_compiled_ledger_replays_from_its_handlers_alone() {
    let run = copy_example("ledger").run_cli(&["run", "--replay", "--json"]).await;

    let calls = run.parse_json()[0]["calls"].as_array().unwrap().clone();
    assert_eq!((run.code, &run.parse_json()[0]["model_requests"]), (0, &json!(0)), "{run:?}");
    assert!(calls.len() > 3 && calls.iter().all(|call| call["source"] == "handler"));
}
