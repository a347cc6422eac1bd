//! The model check (`check --model`).

use serde_json::json;

use super::*;
use crate::support::project::CommandOutput;

#[tokio::test]
async fn a_model_that_always_returns_errors_fails_the_check_and_writes_no_files() {
    let server =
        start_model(|_| Reply::json(json!({"why": "", "status": 404, "error": "Not found"}))).await;
    let project = TestProject::empty();

    let check = CommandOutput::from_command(
        project.build_command_with_model(&server, &["check", "--json", "--model"]),
    )
    .await;

    let scenarios = check.parse_json()["scenarios"].as_array().unwrap().clone();
    let passed: Vec<_> =
        scenarios.iter().filter(|scenario| scenario["misses"] == json!([])).collect();
    assert_eq!((check.code, scenarios.len(), passed.len()), (100, 12, 0));
    assert_eq!(project.list_files("").len(), 0);
}
