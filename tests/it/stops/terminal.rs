//! `review`, `resume` and `--on-stop` on the command line.

use serde_json::json;

use super::build_refund_result;
use crate::{
    agents::{build_command, create_shop_project, run_with_stdin, start_tool_calling_model},
    support::{
        poll_until_some,
        project::{CommandOutput, TestProject},
    },
};

fn create_project() -> TestProject {
    let scenario = "{stop_on: refund_order, steps: [{user: refund_order 7}, {user: thanks}]}";
    create_shop_project().with("scenarios/refund.yaml", scenario)
}

#[tokio::test]
async fn run_exits_with_3_and_review_completes_the_run_with_its_original_models() {
    let (project, model) = (create_project(), start_tool_calling_model().await);
    assert_eq!(
        CommandOutput::from_command(build_command(&project, &model, &["run"])).await.code,
        3
    );
    assert_eq!(
        project.run_cli(&["review", "--json"]).await.parse_json()[0]["tool"],
        "refund_order"
    );
    let mut review = project.build_command(&["review", "--as", "Ada"]);
    review.env("MOCKWRIGHT_BASE_URL", model.format_base_url());
    let stdin_text = format!("\n{{\"amount\": -1}}\naccept\n{:#}\n", build_refund_result("R1"));

    let review = run_with_stdin(review, &stdin_text).await;

    assert_eq!(review.code, 0, "{review:?}");
    assert!(review.stdout.contains("user: refund_order 7"), "{review:?}");
    assert!(review.stderr.contains("violates the response schema"), "{review:?}");
    let trace = project.run_cli(&["show", "--json"]).await.parse_json();
    let call = &trace["calls"][0];
    assert_eq!(
        json!([trace["verdict"], call["decided_by"], call["result"]]),
        json!(["passed", "Ada", build_refund_result("R1")])
    );
    assert_eq!(model.list_request_bodies().len(), 3);
}

#[tokio::test]
async fn a_waiting_run_resumes_in_its_own_process_after_a_review() {
    let (project, model) = (create_project(), start_tool_calling_model().await);
    let reader = project.open_engine();
    let call = ["call", "refund_order", r#"{"order_id": "7"}"#, "--stop-on", "refund_order"];
    for arguments in [&["run"][..], &call] {
        let waiting_command = CommandOutput::from_command(build_command(
            &project,
            &model,
            &[arguments, &["--on-stop", "wait"]].concat(),
        ));
        let review_command = async {
            poll_until_some(async || reader.list_stops().unwrap().pop()).await;
            run_with_stdin(project.build_command_with_model(&model, &["review"]), "draft\naccept\n")
                .await
        };

        let (output, review) = tokio::join!(waiting_command, review_command);

        assert_eq!((output.code, review.code), (0, 0), "{output:?} {review:?}");
        assert!(output.stdout.contains("refund_id"), "{output:?}");
    }
}

#[tokio::test]
async fn resume_keeps_waiting_or_resolves_the_stop_according_to_on_stop() {
    let (project, model) = (create_project(), start_tool_calling_model().await);
    let get_exit_code = async |arguments: &[&str]| {
        CommandOutput::from_command(build_command(&project, &model, arguments)).await.code
    };

    for (mode, expected_code) in [("generate", 0), ("fail", 1)] {
        assert_eq!(get_exit_code(&["run", "--on-stop", mode]).await, expected_code);
        assert_eq!(get_exit_code(&["run"]).await, 3);
        assert_eq!(
            run_with_stdin(project.build_command_with_model(&model, &["review"]), "skip\n")
                .await
                .code,
            3
        );
        assert_eq!(get_exit_code(&["resume"]).await, 3);
        assert_eq!(get_exit_code(&["resume", "--on-stop", mode]).await, expected_code);
    }
}

#[tokio::test]
async fn an_answer_is_kept_when_review_cannot_reach_the_runs_model() {
    let (project, model) = (create_project(), start_tool_calling_model().await);
    CommandOutput::from_command(build_command(&project, &model, &["run"])).await;

    let review = run_with_stdin(project.build_command(&["review"]), "error 503 Down.\n").await;

    assert_eq!(review.code, 1, "{review:?}");
    assert!(review.stderr.contains("mockwright resume"), "{review:?}");
    let resumed = CommandOutput::from_command(
        project.build_command_with_model(&model, &["resume", "--json"]),
    )
    .await;
    assert_eq!((resumed.code, &resumed.parse_json()[0]["calls"][0]["status"]), (0, &json!(503)));
}
