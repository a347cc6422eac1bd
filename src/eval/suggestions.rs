//! Scenario authoring aids: suggests expectations, and finds problems that would skew grading.

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    engine::Engine,
    json,
    model::{ModelAttempt, ModelRequestError, ModelRole, Request, TracedModelClient, parse_reply},
    project::Scenario,
    schema::Schema,
};

/// Sends the template `prompt` to the model for `role`, and parses a `T` that `accept` validates.
pub(super) async fn query_model<T: DeserializeOwned + JsonSchema, U>(
    engine: &Engine,
    role: ModelRole,
    prompt: &'static str,
    values: &Value,
    attempts: &mut Vec<ModelAttempt>,
    accept: impl Fn(T) -> Result<U, Vec<String>>,
) -> Result<U, ModelRequestError> {
    let (model, prompts) =
        (engine.model_registry().get_capable_model(role)?, engine.project().prompts.clone());
    let messages = prompts.render_messages(prompt, values)?;
    let request = Request {
        purpose: prompt,
        messages,
        schema: Schema::from_type::<T>(),
        seed: 0,
        now: engine.clock_and_ids().now(),
    };
    TracedModelClient { model: &*model, prompts: &prompts, attempts }
        .request_value(request, |reply| accept(parse_reply(reply)?))
        .await
}

/// Generates expectations that any reply equivalent to `expected_reply` would meet.
pub async fn suggest_expectations(
    engine: &Engine,
    user: &str,
    expected_reply: &str,
) -> Result<Vec<String>, ModelRequestError> {
    #[derive(Deserialize, JsonSchema)]
    #[schemars(rename = "Suggested")]
    struct ExpectationsReply {
        expectations: Vec<String>,
    }
    let values = json!({"user": user, "expected_reply": expected_reply});
    let accept = |ExpectationsReply { expectations }| match expectations
        .iter()
        .any(|text| text.trim().is_empty())
        || expectations.is_empty()
    {
        true => Err(vec!["write one to five sentences".to_owned()]),
        false => Ok(expectations),
    };
    query_model(engine, ModelRole::Judge, "expectations", &values, &mut Vec::new(), accept).await
}

/// Uses the judge model to list where `external_systems` contradicts the brief or the variables.
pub async fn find_contradictions(
    engine: &Engine,
    scenario: &Scenario,
) -> Result<Vec<String>, ModelRequestError> {
    #[derive(Deserialize, JsonSchema)]
    #[schemars(rename = "Found")]
    struct ContradictionsReply {
        contradictions: Vec<String>,
    }
    let brief = scenario.simulated_user.as_ref().map(|user| &user.brief);
    if !scenario.has_external_systems() || brief.is_none() && scenario.variables.is_empty() {
        return Ok(Vec::new());
    }
    let now = engine.resolve_start_time(scenario);
    let clock = format!("{}, {}", now.strftime("%A"), crate::clock::format_rfc3339(&now));
    let values = json!({"clock": clock, "external_systems": scenario.external_systems, "brief": brief, "variables": scenario.variables});
    query_model(
        engine,
        ModelRole::Judge,
        "contradictions",
        &values,
        &mut Vec::new(),
        |reply: ContradictionsReply| Ok(reply.contradictions),
    )
    .await
}

/// Returns the ids that occur only in `external_systems`, which the simulated user cannot read.
pub fn find_undisclosed_ids(scenario: &Scenario) -> Vec<String> {
    let Some(user) = &scenario.simulated_user else { return Vec::new() };
    let steps: Vec<_> = scenario.steps.iter().map(|step| &step.user).collect();
    let disclosed_text = json::to_value(&(user, &scenario.variables, &scenario.messages, steps))
        .to_string()
        .to_lowercase();
    let words: Vec<_> = scenario
        .external_systems
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric() && c != '$'))
        .collect();
    let mut ids: Vec<String> = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let next = words.get(index + 1).copied().unwrap_or_default();
        if is_likely_id(word, next)
            && !disclosed_text.contains(&word.to_lowercase())
            && !ids.iter().any(|id| id == word)
        {
            ids.push((*word).to_owned());
        }
    }
    ids
}

/// Whether `word` is likely an id, such as `A-1042` or `8790`, rather than an amount, date, year or
/// ordinal.
fn is_likely_id(word: &str, next: &str) -> bool {
    let has_only_id_chars = word.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    let digit_count = word.chars().filter(char::is_ascii_digit).count();
    let is_year = word.parse().is_ok_and(|number: u32| (1900..2100).contains(&number));
    let is_amount = next.len() == 3 && next.chars().all(|c| c.is_ascii_uppercase());
    match word.chars().next() {
        Some(first) if has_only_id_chars && first.is_ascii_alphabetic() => {
            digit_count > 0 && word.len() > 2
        }
        _ => {
            has_only_id_chars
                && digit_count >= 4
                && !is_year
                && !is_amount
                && word.parse::<crate::clock::ClockTime>().is_err()
        }
    }
}
