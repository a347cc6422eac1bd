//! Histograms with coarse buckets, so that no bound reveals one person's value.

use std::collections::BTreeMap;

use serde_json::Number;

use super::{CallSubject, SubjectSet};
use crate::profile::LatencyPercentiles;

/// The smallest exponent of a step. Steps are 0 and ±1, ±2 and ±5 times each power of ten.
const SMALLEST_POWER: i32 = -2;
/// The minimum number of subjects whose values reach or exceed a reported bound.
const MIN_SUBJECTS_PER_BOUND: usize = 3;
/// The smallest number that is treated as a possible phone, card or account number.
const MIN_IDENTIFIER_VALUE: f64 = 1e6;
/// The ratio between consecutive latency buckets.
const LATENCY_GROWTH: f64 = 1.04;

/// The distinct subjects in each numeric bucket.
#[derive(Default)]
pub struct SubjectHistogram {
    /// The subjects by bucket key. An even key is twice a step index; an odd key is between two
    /// steps.
    buckets: BTreeMap<i16, SubjectSet>,
    has_fractions: bool,
}

/// The call count in each latency bucket.
#[derive(Default)]
pub struct LatencyHistogram(BTreeMap<i16, u64>);

impl SubjectHistogram {
    pub fn add(&mut self, number: f64, subject: CallSubject) {
        self.has_fractions |= number.fract() != 0.0;
        self.buckets.entry(find_bucket(number)).or_default().add(subject);
    }

    pub fn merge(&mut self, other: Self) {
        self.has_fractions |= other.has_fractions;
        for (bucket, subjects) in other.buckets {
            self.buckets.entry(bucket).or_default().merge(&subjects);
        }
    }

    pub fn get_range_or_digits(&self) -> (Option<[Number; 2]>, Option<[u32; 2]>) {
        let Some([low, high]) = self.find_end_buckets() else { return (None, None) };
        let inner = [low, high].map(|bucket| get_step(bucket / 2).abs());
        if inner[0] >= MIN_IDENTIFIER_VALUE && (low > 0 || high < 0) && !self.has_fractions {
            let [a, b] = inner.map(|size| size.log10().max(0.0) as u32 + 1);
            return (None, Some([a.min(b), a.max(b)]));
        }
        let [low, high] = self.round_bounds([low, high]);
        let number = |n: f64| match n.fract() == 0.0 && n.abs() < 1e15 {
            true => Some(Number::from(n as i64)),
            false => Number::from_f64(n),
        };
        let is_short =
            self.has_fractions || low.abs().max(high.abs()) <= MIN_IDENTIFIER_VALUE * 100.0;
        (number(low).zip(number(high)).map(Into::into).filter(|_| is_short), None)
    }

    pub fn get_length_bounds(&self) -> Option<[u64; 2]> {
        Some(self.round_bounds(self.find_end_buckets()?).map(|length| length as u64))
    }

    /// Returns the lowest and highest bucket after trimming the outlier subjects on each side.
    fn find_end_buckets(&self) -> Option<[i16; 2]> {
        find_threshold_bucket(self.buckets.iter(), SubjectSet::has_enough_subjects)?;
        let is_sufficient = |subjects: &SubjectSet| subjects.count() >= MIN_SUBJECTS_PER_BOUND;
        let low = find_threshold_bucket(self.buckets.iter(), is_sufficient)?;
        let high = find_threshold_bucket(self.buckets.iter().rev(), is_sufficient)?;
        Some([low.min(high), low.max(high)])
    }

    /// Returns the steps that enclose the buckets `low` and `high`. Above 10, a value equal to a
    /// step is widened to the next step.
    fn round_bounds(&self, [low, high]: [i16; 2]) -> [f64; 2] {
        let margin = |bucket: i16| i16::from(bucket % 2 == 0 && get_step(bucket / 2).abs() > 10.0);
        [
            get_step(low.div_euclid(2) - margin(low)),
            get_step((high + 1).div_euclid(2) + margin(high)),
        ]
    }
}

fn find_threshold_bucket<'b>(
    mut buckets: impl Iterator<Item = (&'b i16, &'b SubjectSet)>,
    is_sufficient: impl Fn(&SubjectSet) -> bool,
) -> Option<i16> {
    let mut cumulative = SubjectSet::default();
    let found = buckets.find(|(_, subjects)| {
        cumulative.merge(subjects);
        is_sufficient(&cumulative)
    });
    found.map(|(bucket, _)| *bucket)
}

/// The non-negative steps, from 0 to 10^30.
static STEPS: std::sync::LazyLock<Vec<f64>> = std::sync::LazyLock::new(|| {
    let steps = (SMALLEST_POWER..=30).flat_map(|power| [1, 2, 5].map(|n| format!("{n}e{power}")));
    [0.0].into_iter().chain(steps.filter_map(|step| step.parse().ok())).collect()
});

fn get_step(index: i16) -> f64 {
    let size = STEPS[usize::from(index.unsigned_abs()).min(STEPS.len() - 1)];
    if index < 0 { -size } else { size }
}

fn find_bucket(number: f64) -> i16 {
    let below = STEPS.partition_point(|step| *step <= number.abs()).saturating_sub(1);
    let bucket = below as i16 * 2 + i16::from(STEPS[below] != number.abs());
    if number < 0.0 { -bucket } else { bucket }
}

impl LatencyHistogram {
    pub fn add(&mut self, milliseconds: f64) {
        *self.0.entry(milliseconds.max(0.1).log(LATENCY_GROWTH).round() as i16).or_default() += 1;
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(bucket, calls)| *self.0.entry(bucket).or_default() += calls);
    }

    pub fn compute_percentiles(&self) -> Option<LatencyPercentiles> {
        Some(LatencyPercentiles {
            p50: self.compute_percentile(50)?,
            p90: self.compute_percentile(90)?,
            p99: self.compute_percentile(99)?,
        })
    }

    /// Returns the latency at `percent`, rounded to two significant digits.
    fn compute_percentile(&self, percent: u64) -> Option<u64> {
        let (target_rank, mut cumulative) =
            ((self.0.values().sum::<u64>() * percent).div_ceil(100), 0);
        let (bucket, _) = self.0.iter().find(|(_, calls)| {
            cumulative += **calls;
            cumulative >= target_rank
        })?;
        let milliseconds = LATENCY_GROWTH.powi((*bucket).into());
        let unit = 10_f64.powf((milliseconds.log10().floor() - 1.0).max(0.0));
        Some(((milliseconds / unit).round() * unit) as u64)
    }
}
