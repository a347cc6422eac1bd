//! Evaluates deterministic checks, which need no model request.

use jiff::ZonedDateTime;
use regex::Regex;
use serde_json::Value;

use super::{RunView, StaleRecords};
use crate::{
    eval::condition::evaluate_condition,
    json,
    project::{ExpectationCheck, Records, contains_fragment},
    template::{self, ValueTemplate},
    world::{RecordKind, is_same_name},
};

const NO_REPLY: &str = "no reply from the agent was recorded";
const UNCONFIRMED_CALL: &str = "the check depends on a call returned under the `client` policy, \
    which the client may have rejected; make the call through the run, or mock the tool";

/// The result of evaluating a check.
pub enum CheckOutcome {
    Met(String),
    /// The check is not met, but later events could have satisfied it.
    Unmet(String),
    /// The check is violated, regardless of any later event.
    Violated(String),
    /// The recorded state is insufficient to evaluate the check.
    Unknown(String),
    /// The check is invalid or cannot be evaluated.
    Error(String),
}

impl ExpectationCheck {
    /// Formats the check as a short label for reports.
    pub(super) fn format_label(&self) -> String {
        let serialized = json::to_value(self);
        let parts: Vec<_> = json::iter_entries(&serialized)
            .map(|(key, value)| format!("{}: {}", key.replace('_', " "), json::to_text(value)))
            .collect();
        parts.join(", ")
    }

    pub(super) fn evaluate_check(&self, view: &RunView, now: &ZonedDateTime) -> CheckOutcome {
        let has_reply_containing = |substring: &str| {
            view.replies
                .iter()
                .any(|reply| reply.to_lowercase().contains(&substring.to_lowercase()))
        };
        let describe_reply = || {
            format!(
                "the agent replied {}",
                Value::from(view.text.chars().take(200).collect::<String>())
            )
        };
        match self {
            Self { called: Some(tool), .. } => {
                let min_count =
                    self.times.or(self.at_least).unwrap_or(usize::from(self.at_most != Some(0)));
                self.check_call_count(tool, min_count, self.times.or(self.at_most), view, now)
            }
            Self { not_called: Some(tool), .. } => {
                self.check_call_count(tool, 0, Some(0), view, now)
            }
            Self { reply_contains: Some(_), .. }
            | Self { reply_lacks: Some(_), .. }
            | Self { reply_matches: Some(_), .. }
                if !view.has_agent_turn =>
            {
                CheckOutcome::Error(NO_REPLY.into())
            }
            Self { reply_contains: Some(substring), .. } => {
                build_outcome(has_reply_containing(substring), describe_reply())
            }
            Self { reply_lacks: Some(substring), .. } if has_reply_containing(substring) => {
                CheckOutcome::Violated("a reply contains the `reply_lacks` text".into())
            }
            Self { reply_lacks: Some(_), .. } => {
                CheckOutcome::Met("no reply contains the `reply_lacks` text".into())
            }
            Self { reply_matches: Some(pattern), .. } => match Regex::new(pattern) {
                Ok(pattern) => build_outcome(
                    view.replies.iter().any(|reply| pattern.is_match(reply)),
                    describe_reply(),
                ),
                Err(error) => CheckOutcome::Error(error.to_string()),
            },
            Self { check: Some(source), .. } => evaluate_expression(source, view),
            Self { records, .. } if !records.is_empty() => match find_stale_field(records, view) {
                Some(reason) => CheckOutcome::Unknown(reason),
                None => find_record_mismatch(records, &view.records)
                    .map_or(CheckOutcome::Met("the records match".into()), CheckOutcome::Unmet),
            },
            Self { in_order, .. } => {
                let accepted = view.calls.iter().filter(|call| !call.is_rejected());
                let confirmed = accepted.clone().filter(|call| !call.is_unconfirmed);
                let confirmed: Vec<_> = confirmed.map(|call| call.tool).collect();
                let tools: Vec<_> = accepted.map(|call| call.tool).collect();
                let has_order = |tools: &[&str]| {
                    let mut rest = tools.iter();
                    in_order.iter().all(|expected| rest.any(|tool| tool == expected))
                };
                if has_order(&tools) && !has_order(&confirmed) {
                    return CheckOutcome::Unknown(UNCONFIRMED_CALL.into());
                }
                build_outcome(
                    has_order(&tools),
                    format!("the accepted calls were [{}]", tools.join(", ")),
                )
            }
        }
    }

    fn check_call_count(
        &self,
        tool: &str,
        min_count: usize,
        max_count: Option<usize>,
        view: &RunView,
        now: &ZonedDateTime,
    ) -> CheckOutcome {
        let calls = view.calls.iter().filter(|call| call.tool == tool);
        let (matching, others): (Vec<_>, Vec<_>) =
            calls.partition(|call| self.when.is_match(None, call.arguments, now));
        let near_miss = others
            .first()
            .map(|call| format!(", but the tool was called with {}", call.arguments))
            .unwrap_or_default();
        let reason = match matching.len() {
            0 => format!("no call matched{near_miss}"),
            1 => "1 call matched".to_owned(),
            count => format!("{count} calls matched"),
        };
        let unconfirmed_count = matching.iter().filter(|call| call.is_unconfirmed).count();
        if let Some(max_count) = max_count.filter(|max_count| matching.len() > *max_count) {
            // Requesting a forbidden call is a failure even if the client rejects it.
            if max_count > 0 && matching.len() - unconfirmed_count <= max_count {
                return CheckOutcome::Unknown(UNCONFIRMED_CALL.into());
            }
            CheckOutcome::Violated(reason)
        } else {
            // A call that the rules rejected had no effect, so it does not count towards
            // `min_count`.
            let accepted_count = matching.iter().filter(|call| !call.is_rejected()).count();
            if accepted_count >= min_count && accepted_count - unconfirmed_count < min_count {
                return CheckOutcome::Unknown(UNCONFIRMED_CALL.into());
            }
            let rejection_note = if accepted_count < matching.len() {
                format!(", and the rules rejected {}", matching.len() - accepted_count)
            } else {
                String::new()
            };
            build_outcome(accepted_count >= min_count, reason + &rejection_note)
        }
    }
}

fn build_outcome(is_met: bool, reason: String) -> CheckOutcome {
    if is_met { CheckOutcome::Met(reason) } else { CheckOutcome::Unmet(reason) }
}

fn evaluate_expression(source: &str, view: &RunView) -> CheckOutcome {
    let expression = match ValueTemplate::from_condition(source) {
        Ok(expression) => expression,
        Err(error) => return CheckOutcome::Error(error.to_string()),
    };
    let reads_reply = || {
        expression
            .list_variables()
            .iter()
            .any(|name| matches!(name.split('.').next(), Some("text" | "replies")))
    };
    if !view.has_agent_turn && reads_reply() {
        return CheckOutcome::Error(NO_REPLY.into());
    }
    let (values, records) =
        (json::to_value(view), StaleRecords { records: &view.records, stale: &view.stale });
    match records.find_stale_read(&expression, None, &template::build_scope(&values)) {
        Some(reason) => CheckOutcome::Unknown(reason),
        None => evaluate_condition(&expression, &values)
            .map_or_else(CheckOutcome::Error, |is_met| {
                build_outcome(is_met, format!("the expression is {is_met}"))
            }),
    }
}

fn find_stale_field(expected: &Records, view: &RunView) -> Option<String> {
    let records = StaleRecords { records: &view.records, stale: &view.stale };
    expected.iter().find_map(|(kind, by_id)| {
        by_id.iter().find_map(|(id, fields)| {
            fields.keys().find_map(|name| {
                records.find_stale_field_under(&[kind, id, name].map(String::clone))
            })
        })
    })
}

fn find_record_mismatch(expected: &Records, actual: &Records) -> Option<String> {
    let mut records = expected
        .iter()
        .flat_map(|(kind, records)| records.iter().map(move |(id, fields)| (kind, id, fields)));
    records.find_map(|(kind, id, fields)| {
        let of_kind = actual.iter().find(|(key, _)| RecordKind::new(key) == RecordKind::new(kind));
        let Some(record) = of_kind.and_then(|(_, records)| records.get(id)) else {
            return Some(format!("record {kind} {id} does not exist"));
        };
        fields.iter().find_map(|(name, expected)| {
            let actual_value = record
                .iter()
                .find(|(key, _)| is_same_name(key, name))
                .map_or(&Value::Null, |(_, actual_value)| actual_value);
            (!contains_fragment(actual_value, expected, false))
                .then(|| format!("{name} of {kind} {id} is {actual_value}"))
        })
    })
}
