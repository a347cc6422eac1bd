//! Defines the result types of a row and its cells.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    engine::{NotGradedCause, Verdict},
    json::{self, Object, is_default},
};

/// The result of one repeat of one row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RowResult {
    pub id: String,
    /// Whether `id` is a field of the row or a scenario's name, and not the row's number.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_id: bool,
    /// The worst verdict among the row's cells. Null until the row has run.
    pub verdict: Option<Verdict>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: Option<NotGradedCause>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The row's 1-based index in the table.
    pub number: u64,
    /// The 1-based repeat number.
    pub repeat: u32,
    pub input: Object,
    pub cells: IndexMap<String, CellResult>,
}

/// The result of one column for one row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CellResult {
    /// The cell's value: an agent's reply, a call's result, an extracted value, a check's boolean,
    /// or a judge's quote.
    pub value: Value,
    /// The cell's verdict. Absent for a successful `extract`.
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "is_default")]
    pub cause: Option<NotGradedCause>,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// The id of the run that produced the cell.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model_requests: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: u64,
}

impl RowResult {
    /// Formats the row's id, followed by the repeat number if it is above 1.
    pub fn format_label(&self) -> String {
        if self.repeat > 1 { format!("{} #{}", self.id, self.repeat) } else { self.id.clone() }
    }

    /// Returns `id`, unless it is the row's number. Results of release 0.1.0 lack `has_id`.
    pub fn get_explicit_id(&self) -> Option<&str> {
        (self.has_id || self.id != self.number.to_string()).then_some(&self.id)
    }

    /// Returns a hash of `input` that identifies the row across jobs and positions. A scenario has
    /// no input, so its id is hashed.
    pub fn hash_content(&self) -> u64 {
        json::derive_seed(&(self.get_explicit_id().filter(|_| self.input.is_empty()), &self.input))
    }

    pub fn get_verdict_name(&self) -> &'static str {
        self.verdict.map_or("pending", Verdict::as_str)
    }

    /// Copies the verdict and reason of the worst cell. The row is `waiting` if any cell is
    /// `waiting`.
    pub(super) fn update_verdict(&mut self) {
        let rank = |cell: &CellResult| (cell.verdict == Some(Verdict::Waiting), cell.verdict);
        let worst = self
            .cells
            .iter()
            .rev()
            .max_by_key(|(_, cell)| rank(cell))
            .filter(|(_, cell)| cell.verdict > Some(Verdict::Passed));
        let prefix_reason = |name: &str, reason: &String| {
            if self.cells.len() > 1 { format!("{name}: {reason}") } else { reason.clone() }
        };
        (self.verdict, self.cause, self.reason) = match worst {
            Some((name, cell)) => (
                cell.verdict,
                cell.cause,
                cell.reason.as_ref().map(|reason| prefix_reason(name, reason)),
            ),
            None => (Some(Verdict::Passed), None, None),
        };
    }
}

impl CellResult {
    pub(super) fn not_graded(cause: NotGradedCause, reason: impl ToString) -> Self {
        Self {
            verdict: Some(Verdict::NotGraded),
            cause: Some(cause),
            reason: Some(reason.to_string()),
            ..Self::default()
        }
    }

    /// Formats the cell for a report: the value of a run or an `extract`, and otherwise the
    /// verdict.
    pub fn to_text(&self) -> String {
        match self.verdict {
            Some(verdict) if self.run.is_none() || self.value.is_null() => {
                verdict.as_str().to_owned()
            }
            _ => json::to_text(&self.value),
        }
    }
}
