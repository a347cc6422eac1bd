//! JavaScript handlers, and compilation of a scenario into handlers.

mod answers;
mod compiled_files;
mod compiling;
mod fixtures;
mod helpers;
mod limits;
mod validation;

use mockwright::{Answer, Outcome, Run, Scenario, Source};
use serde_json::{Value, json};

use crate::support::project::{TestProject, call, parse_scenario};

/// Builds a scenario with `handlers`, two accounts, and two tools with unconstrained schemas.
fn build_bank_scenario(handlers: &str) -> Scenario {
    let yaml = "
        clock: 2027-03-10T09:00:00Z
        tools: [{name: act, parameters: {type: object}}, {name: look, parameters: {type: object}}]
        records: {accounts: {A: {owner: Ada, balance: 10}, B: {owner: Bo, balance: 5}}}";
    Scenario { handlers: handlers.to_owned().into(), ..parse_scenario(yaml) }
}

/// Starts a run of `scenario` on an engine that has no model.
async fn start_without_model(project: &TestProject, scenario: Scenario) -> Run {
    project.create_builder().open().unwrap().start(scenario).await.unwrap()
}

/// Calls a handler whose function body is `body`, and returns its answer.
async fn run_handler(body: &str) -> Answer {
    let project = TestProject::empty();
    let run = start_without_model(
        &project,
        build_bank_scenario(&format!("function act(args, db, call) {{\n{body}\n}}")),
    )
    .await;
    call(&run, "act", json!({})).await
}

async fn evaluate_expression(expression: &str) -> Value {
    let answer = run_handler(&format!("return {expression}")).await;
    assert_eq!(answer.outcome, Outcome::Mocked, "{answer:?}");
    answer.result
}

#[track_caller]
fn assert_unanswered(answer: &Answer, fragments: &[&str]) {
    let actual = (answer.outcome, answer.source, answer.is_error);
    assert_eq!(actual, (Outcome::Unanswered, Source::Handler, false), "{answer:?}");
    let reason = answer.reason.as_deref().unwrap();
    assert!(fragments.iter().all(|fragment| reason.contains(fragment)), "{reason}");
}
