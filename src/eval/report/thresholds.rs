//! Checks a job's results against the CI thresholds.

use std::str::FromStr;

use super::{BaselineComparison, PassRate};
use crate::engine::Verdict;

/// The limits that decide whether a job passes. By default, every row must pass.
#[derive(Debug, Clone, Copy, Default)]
pub struct PassThresholds {
    pub min_pass_rate: Option<Fraction>,
    pub max_not_graded: Option<RowLimit>,
}

/// A fraction, written as `0.9` or `90%`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fraction(pub f64);

/// A number of rows, or a fraction of all rows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum RowLimit {
    Rows(u64),
    Fraction(Fraction),
}

impl PassThresholds {
    /// Returns the overall verdict. If `comparison` is set, rows that also failed in the baseline
    /// are ignored.
    pub fn decide_verdict(
        self,
        rate: &PassRate,
        comparison: Option<&BaselineComparison>,
    ) -> Verdict {
        let is_below_minimum = self
            .min_pass_rate
            .map(|Fraction(minimum)| rate.pass_rate.is_some_and(|rate| rate < minimum - 1e-12));
        let has_regressed = comparison.map(|changes| {
            !changes.broke.is_empty()
                || is_below_minimum.is_none() && !changes.new_failures.is_empty()
        });
        let allowed = match self.max_not_graded {
            None => 0,
            Some(RowLimit::Rows(rows)) => rows,
            Some(RowLimit::Fraction(Fraction(fraction))) => {
                (fraction * rate.count_rows() as f64 + 1e-9) as u64
            }
        };
        match is_below_minimum.max(has_regressed) {
            Some(true) => Verdict::Failed,
            None if rate.failed > 0 => Verdict::Failed,
            _ if rate.not_graded > allowed || rate.pending > 0 => Verdict::NotGraded,
            _ if rate.waiting > 0 => Verdict::Waiting,
            _ if rate.not_graded > 0 && rate.pass_rate.is_none() => Verdict::NotGraded,
            _ => Verdict::Passed,
        }
    }
}

impl FromStr for Fraction {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, divisor) =
            text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
        let fraction = number
            .trim()
            .parse::<f64>()
            .ok()
            .map(|number| number / divisor)
            .filter(|fraction| (0.0..=1.0).contains(fraction));
        fraction.map(Self).ok_or_else(|| {
            "expected a fraction from 0 to 1 or a percentage, as in 0.9 or 90%".into()
        })
    }
}

impl FromStr for RowLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parsed = text.parse().map(Self::Rows).or_else(|_| text.parse().map(Self::Fraction));
        parsed.map_err(|_| "expected a number of rows, or a percentage such as 5%".into())
    }
}
