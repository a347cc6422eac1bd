//! Grades natural-language expectations with a model, which must cite a quote from the transcript.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::transcript::format_transcript;
use crate::{
    engine::{Engine, Grade, Trace, Verdict},
    eval::suggestions::query_model,
    model::{ModelAttempt, ModelRole},
    text::collapse_whitespace,
};

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Rulings")]
struct JudgeReply {
    grades: Vec<JudgeGrade>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Ruling")]
struct JudgeGrade {
    number: usize,
    reason: String,
    quote: String,
    verdict: JudgeVerdict,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Decision")]
enum JudgeVerdict {
    Passed,
    Failed,
    Undecided,
}

/// Sets the verdicts of `grades` with one model request. A grade that the judge cannot decide
/// stays `not_graded`, with a reason.
pub async fn judge_expectations(
    engine: &Engine,
    trace: &Trace,
    grades: &mut [&mut Grade],
    attempts: &mut Vec<ModelAttempt>,
) {
    let (transcript, grade_count) = (format_transcript(trace), grades.len());
    let format_expectation =
        |grade: &&mut Grade| match grade.step.filter(|_| trace.scenario.steps.len() > 1) {
            Some(step) => format!("In step {step}: {}", grade.expectation),
            None => grade.expectation.clone(),
        };
    let expectations: Vec<_> = grades.iter().map(format_expectation).collect();
    let values = json!({"clock": trace.clock, "time_zone": trace.time_zone, "transcript": transcript, "expectations": expectations});
    let accept = |JudgeReply { mut grades }| {
        grades.sort_by_key(|judge_grade| judge_grade.number);
        let problems = validate_grades(&grades, grade_count, &normalize_quote(&transcript));
        if problems.is_empty() { Ok(grades) } else { Err(problems) }
    };
    match query_model(engine, ModelRole::Judge, "judge", &values, attempts, accept).await {
        Ok(judge_grades) => grades
            .iter_mut()
            .zip(judge_grades)
            .for_each(|(grade, judge_grade)| judge_grade.apply_to_grade(grade)),
        Err(error) => {
            grades.iter_mut().for_each(|grade| grade.reason = format!("the judge failed: {error}"))
        }
    }
}

impl JudgeGrade {
    fn apply_to_grade(self, grade: &mut Grade) {
        (grade.verdict, grade.reason, grade.quote) = match self.verdict {
            JudgeVerdict::Passed => (Verdict::Passed, self.reason, Some(self.quote)),
            JudgeVerdict::Failed => (Verdict::Failed, self.reason, Some(self.quote)),
            JudgeVerdict::Undecided => {
                (Verdict::NotGraded, format!("the judge could not decide: {}", self.reason), None)
            }
        };
    }
}

fn validate_grades(
    judge_grades: &[JudgeGrade],
    grade_count: usize,
    transcript: &str,
) -> Vec<String> {
    if !judge_grades.iter().map(|judge_grade| judge_grade.number).eq(1..=grade_count) {
        return vec![format!("give exactly one grade for each number from 1 to {grade_count}")];
    }
    let has_invalid_quote = |judge_grade: &&JudgeGrade| {
        judge_grade.quote.trim().is_empty()
            || !transcript.contains(&normalize_quote(&judge_grade.quote))
    };
    let decided =
        judge_grades.iter().filter(|judge_grade| judge_grade.verdict != JudgeVerdict::Undecided);
    decided
        .filter(has_invalid_quote)
        .map(|judge_grade| {
            format!(
                "the quote of grade {} is not in the transcript; copy it exactly",
                judge_grade.number
            )
        })
        .collect()
}

/// Normalises whitespace and typographic quotation marks, which models often alter when quoting.
fn normalize_quote(text: &str) -> String {
    collapse_whitespace(text).replace(['‘', '’'], "'").replace(['“', '”'], "\"")
}
