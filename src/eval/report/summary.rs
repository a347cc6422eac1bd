//! Computes pass rates and their confidence intervals.

use std::{collections::HashMap, fmt};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{engine::Verdict, eval::RowResult};

/// The z-score of a 95% confidence interval.
const Z_SCORE: f64 = 1.96;

/// A job's totals.
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct JobSummary {
    #[serde(flatten)]
    pub rows: PassRate,
    /// The pass rate of each column that produces verdicts.
    pub columns: IndexMap<String, PassRate>,
    pub model_requests: u64,
    pub tokens: u64,
}

/// Verdict counts. Only `passed` and `failed` count towards the pass rate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, JsonSchema)]
pub struct PassRate {
    pub passed: u64,
    pub failed: u64,
    pub not_graded: u64,
    pub waiting: u64,
    /// The number of rows that have not run yet.
    pub pending: u64,
    pub pass_rate: Option<f64>,
    /// The 95% Wilson interval of the pass rate, widened if a row's repeats are correlated.
    pub interval: Option<[f64; 2]>,
    /// For each k from 1, the probability that k repeats of a row all pass.
    pub pass_k: Vec<f64>,
}

/// Accumulates rows into a [`JobSummary`].
#[derive(Debug, Default)]
pub struct SummaryBuilder {
    rows: VerdictCounter,
    columns: IndexMap<String, VerdictCounter>,
    model_requests: u64,
    tokens: u64,
}

#[derive(Debug, Default)]
struct VerdictCounter {
    rate: PassRate,
    /// `(passed_count, graded_count)` of a row's repeats, keyed by `(job_index, row_number)`.
    by_row: HashMap<(usize, u64), (u32, u32)>,
}

impl SummaryBuilder {
    /// Adds `row` to the totals. `job_index` distinguishes the rows of jobs that are summarised
    /// together.
    pub fn add_row(&mut self, job_index: usize, row: &RowResult) {
        self.rows.add_verdict((job_index, row.number), row.verdict);
        for (name, cell) in &row.cells {
            self.model_requests += cell.model_requests;
            self.tokens += cell.tokens;
            if cell.verdict.is_some() {
                self.columns
                    .entry(name.clone())
                    .or_default()
                    .add_verdict((job_index, row.number), cell.verdict);
            }
        }
    }

    pub fn build(self) -> JobSummary {
        let columns =
            self.columns.into_iter().map(|(name, counter)| (name, counter.build())).collect();
        JobSummary {
            rows: self.rows.build(),
            columns,
            model_requests: self.model_requests,
            tokens: self.tokens,
        }
    }
}

impl VerdictCounter {
    fn add_verdict(&mut self, row: (usize, u64), verdict: Option<Verdict>) {
        *match verdict {
            Some(Verdict::Passed) => &mut self.rate.passed,
            Some(Verdict::Failed) => &mut self.rate.failed,
            Some(Verdict::NotGraded) => &mut self.rate.not_graded,
            Some(Verdict::Waiting) => &mut self.rate.waiting,
            None => &mut self.rate.pending,
        } += 1;
        if let Some(verdict @ (Verdict::Passed | Verdict::Failed)) = verdict {
            let (passes, trial_count) = self.by_row.entry(row).or_default();
            (*passes, *trial_count) =
                (*passes + u32::from(verdict == Verdict::Passed), *trial_count + 1);
        }
    }

    fn build(self) -> PassRate {
        let mut rows: Vec<_> = self.by_row.into_values().collect();
        // Sorted for a deterministic result, since floating-point sums depend on order.
        rows.sort_unstable();
        let trial_count = (self.rate.passed + self.rate.failed) as f64;
        let pass_rate = (trial_count > 0.0).then(|| self.rate.passed as f64 / trial_count);
        let max_trial_count =
            rows.iter().map(|(_, trial_count)| *trial_count).max().unwrap_or_default();
        PassRate {
            pass_rate,
            interval: pass_rate.map(|rate| {
                compute_wilson_interval(
                    rate,
                    compute_effective_sample_size(&rows, rate, trial_count),
                )
            }),
            pass_k: (1..=max_trial_count).map(|k| compute_pass_k(&rows, k)).collect(),
            ..self.rate
        }
    }
}

impl PassRate {
    pub fn count_rows(&self) -> u64 {
        self.passed + self.failed + self.not_graded + self.waiting + self.pending
    }
}

impl fmt::Display for PassRate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((rate, [low, high])) = self.pass_rate.zip(self.interval) else {
            return f.write_str("nothing graded");
        };
        write!(f, "{:.1}% ({:.1} to {:.1})", rate * 100.0, low * 100.0, high * 100.0)?;
        match self.pass_k[..] {
            [_, .., all] => write!(f, ", pass^{} {:.1}%", self.pass_k.len(), all * 100.0),
            _ => Ok(()),
        }
    }
}

/// Returns the effective sample size, which is at most `trial_count` because repeats of one row
/// are correlated.
fn compute_effective_sample_size(rows: &[(u32, u32)], rate: f64, trial_count: f64) -> f64 {
    let spread: f64 = rows
        .iter()
        .map(|&(passes, row_trial_count)| {
            (f64::from(passes) - rate * f64::from(row_trial_count)).powi(2)
        })
        .sum();
    match rows.len() {
        1 => trial_count,
        count if rate == 0.0 || rate == 1.0 => count as f64,
        count => {
            (rate * (1.0 - rate) * trial_count.powi(2) / spread).clamp(count as f64, trial_count)
        }
    }
}

fn compute_wilson_interval(rate: f64, trial_count: f64) -> [f64; 2] {
    let centre = rate + Z_SCORE * Z_SCORE / (2.0 * trial_count);
    let margin = Z_SCORE
        * (rate * (1.0 - rate) / trial_count
            + Z_SCORE * Z_SCORE / (4.0 * trial_count * trial_count))
            .sqrt();
    [centre - margin, centre + margin]
        .map(|bound| (bound / (1.0 + Z_SCORE * Z_SCORE / trial_count)).clamp(0.0, 1.0))
}

/// Returns the mean of C(passes, k) / C(trial_count, k) over the rows with at least `k` graded
/// repeats.
fn compute_pass_k(rows: &[(u32, u32)], k: u32) -> f64 {
    let all_pass = |&(passes, trial_count): &(u32, u32)| {
        (0..k)
            .map(|i| f64::from(passes.saturating_sub(i)) / f64::from(trial_count - i))
            .product::<f64>()
    };
    let eligible = || rows.iter().filter(|(_, trial_count)| *trial_count >= k);
    eligible().map(all_pass).sum::<f64>() / eligible().count() as f64
}
