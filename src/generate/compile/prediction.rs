//! Compares the probes' results with a model's predictions from `external_systems` alone.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{PredictionMismatch, draft::build_array_schema, probes::ProbeSequence};
use crate::{
    generate::HandlerOutcome,
    json::{self, Object},
    model::parse_reply,
    schema::{Schema, build_closed_object},
};

const MAX_CALLS: usize = 60;

/// The probes that fit in [`MAX_CALLS`], and the expected result of each call, numbered from 1.
#[derive(Debug)]
pub struct PredictionSet {
    probes: Vec<ProbeSequence>,
    expected: Vec<CallPrediction>,
}

#[derive(Debug, Deserialize)]
struct PredictionReply {
    calls: Vec<CallPrediction>,
}

#[derive(Debug, Deserialize)]
struct CallPrediction {
    call: usize,
    why: Option<String>,
    outcome: PredictedOutcome,
    values: Option<Object>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PredictedOutcome {
    Success,
    Error,
    Undescribed,
    Unsure,
}

impl PredictionSet {
    /// Selects the probes. `expected` is empty until a reply is parsed.
    pub fn from_probes(probes: &[ProbeSequence]) -> Self {
        let mut calls = 0;
        let chosen = probes.iter().take_while(|probe| {
            calls += probe.len();
            calls <= MAX_CALLS
        });
        Self { probes: chosen.cloned().collect(), expected: Vec::new() }
    }

    pub fn build_schema() -> Schema {
        let call = json!({
            "call": {"type": "integer"},
            "why": {"type": "string"},
            "outcome": {"enum": ["success", "error", "undescribed", "unsure"]},
            "values": {"type": "object"},
        });
        let call = build_closed_object(call, &["call", "why", "outcome", "values"]);
        build_closed_object(json!({"calls": build_array_schema(&call)}), &["calls"]).into()
    }

    /// Returns the numbered calls as a prompt value.
    pub fn format_sequences(&self) -> Value {
        let sequence = |(first, probe): (usize, &ProbeSequence)| {
            let calls = (first..).zip(probe);
            calls
                .map(|(n, call)| json!({"number": n, "tool": call.tool, "arguments": call.arguments}))
                .collect::<Value>()
        };
        self.enumerate_probes().map(sequence).collect()
    }

    /// Parses the model's `reply`, which must have an entry for every call.
    pub fn parse_predictions(&mut self, reply: Value) -> Result<(), Vec<String>> {
        self.expected = parse_reply::<PredictionReply>(reply)?.calls;
        let numbers = 1..=self.probes.iter().map(Vec::len).sum();
        let skipped: Vec<_> =
            numbers.filter(|number| self.find_prediction(*number).is_none()).collect();
        if skipped.is_empty() {
            Ok(())
        } else {
            Err(vec![format!("`calls` has no entry for call numbers {skipped:?}")])
        }
    }

    /// Counts the predictions whose outcome is not `unsure`.
    pub fn count_confident_predictions(&self) -> usize {
        self.expected.iter().filter(|expected| expected.outcome != PredictedOutcome::Unsure).count()
    }

    /// Returns the first mismatch of each probe. Later mismatches may be consequences of the first.
    pub fn find_mismatches(
        &self,
        mut run_probe: impl FnMut(&ProbeSequence) -> Vec<HandlerOutcome>,
    ) -> Vec<PredictionMismatch> {
        let find_first_mismatch = |(first, probe): (usize, &ProbeSequence)| {
            run_probe(probe).iter().enumerate().find_map(|(index, outcome)| {
                let prediction = self.find_prediction(first + index)?;
                let (expected, actual) = prediction.find_difference(outcome)?;
                Some(PredictionMismatch {
                    call: first + index,
                    tool: probe[index].tool.clone(),
                    arguments: probe[index].arguments.clone(),
                    after: probe[..index].to_vec(),
                    expected,
                    why: prediction.why.clone().unwrap_or_default(),
                    got: actual,
                    upheld: None,
                })
            })
        };
        self.enumerate_probes().filter_map(find_first_mismatch).collect()
    }

    fn find_prediction(&self, number: usize) -> Option<&CallPrediction> {
        self.expected.iter().find(|expected| expected.call == number)
    }

    /// Returns each probe with the 1-based number of its first call.
    fn enumerate_probes(&self) -> impl Iterator<Item = (usize, &ProbeSequence)> {
        self.probes
            .iter()
            .scan(1, |next, probe| Some((std::mem::replace(next, *next + probe.len()), probe)))
    }
}

impl CallPrediction {
    /// Returns the expected and actual results as text, if they differ.
    fn find_difference(&self, handler_outcome: &HandlerOutcome) -> Option<(String, String)> {
        let (outcome, actual) = match handler_outcome {
            HandlerOutcome::Passed | HandlerOutcome::Faulted(_) => return None,
            HandlerOutcome::Declined(reason) => {
                (PredictedOutcome::Undescribed, format!("no answer: {reason}"))
            }
            HandlerOutcome::Answered(reply, _) if reply.is_error() => {
                (PredictedOutcome::Error, format!("the error {} {}", reply.status, reply.result))
            }
            HandlerOutcome::Answered(reply, _) if self.outcome == PredictedOutcome::Success => {
                return self.find_value_mismatches(&reply.result);
            }
            HandlerOutcome::Answered(reply, _) => {
                (PredictedOutcome::Success, reply.result.to_string())
            }
        };
        let expected = match self.outcome {
            PredictedOutcome::Unsure => return None,
            PredictedOutcome::Success => "a success",
            PredictedOutcome::Error => "an error",
            PredictedOutcome::Undescribed => "no answer",
        };
        (outcome != self.outcome).then(|| (expected.to_owned(), format!("{actual:.600}")))
    }

    fn find_value_mismatches(&self, result: &Value) -> Option<(String, String)> {
        let found = self
            .values
            .iter()
            .flatten()
            .map(|(pointer, it)| (pointer, it, get_value_at_pointer(result, pointer)));
        let (expected, actual): (Object, Object) = found
            .filter(|(_, expected, actual)| !is_equivalent(expected, actual))
            .map(|(pointer, expected, actual)| {
                ((pointer.clone(), expected.clone()), (pointer.clone(), actual))
            })
            .unzip();
        let format_values = |values: Object| format!("{:.600}", Value::from(values).to_string());
        (!expected.is_empty()).then(|| (format_values(expected), format_values(actual)))
    }
}

fn get_value_at_pointer(result: &Value, pointer: &str) -> Value {
    let length =
        || Some(result.pointer(pointer.strip_suffix("/length")?)?.as_array()?.len().into());
    result.pointer(pointer).cloned().or_else(length).unwrap_or_default()
}

/// Compares `actual` with `expected`, ignoring letter case, timestamp format and extra words
/// around an expected string.
fn is_equivalent(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64().zip(b.as_f64()).is_some_and(|(a, b)| (a - b).abs() < 1e-6)
        }
        (Value::String(a), Value::String(b)) => {
            let instant = |text: &str| text.parse::<jiff::Timestamp>().ok();
            let pad_with_spaces = |text: &str| format!(" {} ", text.trim().to_lowercase());
            pad_with_spaces(b).contains(&pad_with_spaces(a))
                || instant(a).is_some_and(|a| instant(b) == Some(a))
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equivalent(a, b))
        }
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(name, field)| is_equivalent(field, &actual[name]))
        }
        _ => json::is_equal(expected, actual),
    }
}
