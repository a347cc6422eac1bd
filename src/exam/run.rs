//! Runs the built-in model check scenarios and grades the responses.

use futures_util::future::try_join_all;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    clock::ClockTime,
    engine::{Answer, Call, Engine, EngineError, Outcome},
    file::Document,
    json,
    project::Scenario,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TestSuite {
    clock: ClockTime,
    tools: Vec<Value>,
    scenarios: Vec<TestCase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TestCase {
    skill: String,
    text: String,
    #[serde(default)]
    strict: bool,
    calls: Vec<CallExpectation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallExpectation {
    tool: String,
    arguments: Value,
    #[serde(default)]
    fails: bool,
    /// The expected values in the result, keyed by JSON Pointer.
    #[serde(default)]
    gives: IndexMap<String, Value>,
}

/// A model's result on one scenario.
#[derive(Debug, Clone, Serialize)]
pub struct ScenarioResult {
    pub skill: String,
    /// One message per incorrect response.
    pub misses: Vec<String>,
    /// Whether a call was unanswered, which may be a provider failure rather than a model error.
    pub unanswered: bool,
}

/// Runs every scenario. `engine` must use an empty directory, so that no recording is replayed.
pub async fn run_model_check(engine: &Engine) -> Result<Vec<ScenarioResult>, EngineError> {
    let suite: TestSuite =
        Document::new("scenarios.yaml", include_str!("scenarios.yaml")).parse()?;
    try_join_all(suite.scenarios.iter().map(|test_case| run_test_case(engine, &suite, test_case)))
        .await
}

async fn run_test_case(
    engine: &Engine,
    suite: &TestSuite,
    test_case: &TestCase,
) -> Result<ScenarioResult, EngineError> {
    let scenario = Scenario {
        clock: Some(suite.clock),
        tools: suite.tools.clone(),
        external_systems: test_case.text.clone(),
        strict: test_case.strict,
        ..Scenario::default()
    };
    let run = engine.start(scenario).await?;
    let mut result =
        ScenarioResult { skill: test_case.skill.clone(), misses: Vec::new(), unanswered: false };
    for expected in &test_case.calls {
        let answer = run.call(Call::new(&expected.tool, expected.arguments.clone())).await?;
        result.misses.extend(
            expected
                .find_mismatch(&answer)
                .map(|mismatch| format!("{} {}: {mismatch}", expected.tool, expected.arguments)),
        );
        if answer.outcome == Outcome::Unanswered {
            result.unanswered = true;
            break;
        }
    }
    Ok(result)
}

impl CallExpectation {
    fn find_mismatch(&self, answer: &Answer) -> Option<String> {
        let compare_value = |(pointer, expected): (&String, &Value)| {
            let actual = answer.result.pointer(pointer).unwrap_or(&Value::Null);
            (!json::is_equal(actual, expected))
                .then(|| format!("{pointer} is {actual}, expected {expected}"))
        };
        match (answer.is_error, self.fails) {
            _ if answer.outcome != Outcome::Mocked => answer.reason.clone(),
            (true, false) => Some(format!("failed with {}, expected success", answer.result)),
            (false, true) => Some("succeeded, expected an error".into()),
            _ => self.gives.iter().find_map(compare_value),
        }
    }
}
