//! The sampling loop: each round resamples the parts that failed validation with a new seed.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde_json::Value;

use super::sampler::ValueSampler;
use crate::schema::{Schema, SchemaError, failures::ROOT};

const MAX_ROUNDS: u32 = 60;
/// The failure count after which an optional field is omitted and its parent is resampled.
pub(super) const MAX_FIELD_FAILURES: u32 = 6;
/// The default `now`, 2027-01-15T12:00:00Z, for callers that have no clock.
const DEFAULT_NOW: Timestamp = Timestamp::constant(1_800_014_400, 0);

impl Schema {
    /// Samples a valid value, or returns the sampling error. Deterministic for a given `seed`.
    pub fn sample_value_with_seed(&self, seed: u64) -> Result<Value, SchemaError> {
        self.sample_value_at(seed, DEFAULT_NOW)
    }

    /// Like [`Schema::sample_value_with_seed`], with dates near `now`.
    pub fn sample_value_at(&self, seed: u64, now: Timestamp) -> Result<Value, SchemaError> {
        self.check_validity()?;
        let mut sampler = ValueSampler::new(self, now);
        let mut invalid_value = None;
        for _ in 0..MAX_ROUNDS {
            let Some(value) = sampler.sample_root(seed) else {
                increment_failure_counts(&mut sampler.failures, BTreeSet::new());
                continue;
            };
            if self.accepts(&value) {
                return Ok(value);
            }
            let failures =
                self.get_subschema_validator()?.find_failures(ROOT, &value, "", usize::MAX);
            increment_failure_counts(
                &mut sampler.failures,
                failures.into_iter().map(|it| it.pointer).collect(),
            );
            invalid_value = Some(value);
        }
        let violation =
            invalid_value.and_then(|value| self.find_violations(&value).into_iter().next());
        let reason = violation.map_or(sampler.last_error, |violation| violation.to_string());
        Err(SchemaError(format!("cannot sample a valid value for the schema: {reason}")))
    }
}

/// Increments the failure count of each of `pointers`, or of the root if there are none, and of
/// the parent of any pointer whose count exceeds `MAX_FIELD_FAILURES`.
fn increment_failure_counts(failures: &mut HashMap<String, u32>, mut pointers: BTreeSet<String>) {
    if pointers.is_empty() {
        pointers.insert(String::new());
    }
    while let Some(pointer) = pointers.pop_last() {
        let count = failures.entry(pointer.clone()).or_default();
        *count += 1;
        if *count > MAX_FIELD_FAILURES {
            pointers.extend(pointer.rsplit_once('/').map(|(parent, _)| parent.to_owned()));
        }
    }
}
