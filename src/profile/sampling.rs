//! Seeded sampling from a profile: field values, errors and latencies.

use std::time::Duration;

use jiff::Timestamp;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};
use serde_json::{Value, json};

use super::{
    Frequencies, LatencyPercentiles, Profile, ResponseProfile, Shape, ShapeType, StringFormat,
};
use crate::{
    json::{self, Object},
    schema::Schema,
};

/// A random number generator that, unlike `StdRng`, is reproducible across platforms and releases.
type SeededRng = Xoshiro256PlusPlus;

impl Profile {
    /// Samples an error for `seed` at the profile's error rates. `None` means success.
    pub fn sample_error(&self, seed: u64) -> Option<&ResponseProfile> {
        let mut call = SeededRng::seed_from_u64(seed).random_range(0..self.calls.max(1));
        self.errors.iter().find(|error| {
            let is_hit = call < error.calls;
            call = call.saturating_sub(error.calls);
            is_hit
        })
    }

    /// Samples a latency for `seed` by interpolating between the profile's percentiles.
    pub fn sample_latency(&self, seed: u64) -> Option<Duration> {
        let LatencyPercentiles { p50, p90, p99 } = self.latency_ms?;
        let quantiles = [(0.0, p50 / 2), (0.5, p50), (0.9, p90), (0.99, p99), (1.0, p99)];
        let quantile: f64 = SeededRng::seed_from_u64(!seed).random();
        let [(from, low), (to, high)] =
            *quantiles.array_windows().find(|[_, (to, _)]| quantile < *to)?;
        let between = (high as f64 - low as f64) * (quantile - from) / (to - from);
        Some(Duration::from_millis((low as f64 + between) as u64))
    }
}

impl ResponseProfile {
    /// Applies this profile's values, patterns and ranges to `sampled`, where `schema` allows.
    pub fn apply_to_sample(
        &self,
        sampled: Value,
        schema: &Schema,
        seed: u64,
        now: Timestamp,
    ) -> Value {
        let Some(shape) = &self.shape else { return sampled };
        let mut sampler = ValueSampler { random: SeededRng::seed_from_u64(seed), now };
        let generated = sampler.sample_value("", shape, &sampled);
        if schema.accepts(&generated) {
            generated
        } else {
            merge_valid_values(sampled, &generated, schema)
        }
    }

    /// Samples one of `messages` for `seed`, weighted by frequency.
    pub fn sample_message(&self, seed: u64) -> Option<String> {
        choose_weighted_key(&self.messages, &mut SeededRng::seed_from_u64(seed))
            .map(|text| text.replace("{}", "…"))
    }
}

fn choose_weighted_key<'s>(
    frequencies: &'s Frequencies,
    random: &mut SeededRng,
) -> Option<&'s str> {
    let frequencies: Vec<_> = frequencies.iter().collect();
    let (chosen, _) = frequencies.choose_weighted(random, |(_, frequency)| **frequency).ok()?;
    Some(chosen.as_str())
}

/// Copies into `valid` each leaf of `generated` that keeps it valid under `schema`.
fn merge_valid_values(mut valid: Value, generated: &Value, schema: &Schema) -> Value {
    for (pointer, value) in json::collect_leaves(generated) {
        let mut candidate = valid.clone();
        candidate.pointer_mut(&pointer).into_iter().for_each(|target| *target = value.clone());
        if schema.accepts(&candidate) {
            valid = candidate;
        }
    }
    valid
}

struct ValueSampler {
    random: SeededRng,
    now: Timestamp,
}

impl ValueSampler {
    fn sample_value(&mut self, name: &str, shape: &Shape, sampled: &Value) -> Value {
        let generated = match sampled {
            Value::Object(fields) => Some(self.sample_object(shape, fields)),
            Value::Array(items) => self.sample_array(name, shape, items),
            Value::String(_) => self.sample_string(name, shape),
            Value::Number(_) => self.sample_number(shape),
            Value::Bool(_) | Value::Null => None,
        };
        generated.unwrap_or_else(|| sampled.clone())
    }

    fn sample_object(&mut self, shape: &Shape, sampled: &Object) -> Value {
        let field =
            |(key, value): (&String, &Value)| match (shape.fields.get(key), &shape.other_fields) {
                (Some(field), _) => self
                    .sample_bool(field.present.unwrap_or(1.0))
                    .then(|| (key.clone(), self.sample_value(key, field, value))),
                (None, Some(others)) if shape.fields.is_empty() => {
                    let generated =
                        shape.other_keys.as_ref().and_then(|keys| self.sample_string("", keys));
                    Some((
                        generated.as_ref().map_or_else(|| key.clone(), json::to_text),
                        self.sample_value("", others, value),
                    ))
                }
                (None, _) => Some((key.clone(), value.clone())),
            };
        sampled.iter().filter_map(field).collect()
    }

    fn sample_array(&mut self, name: &str, shape: &Shape, sampled: &[Value]) -> Option<Value> {
        let longest = shape.length.map_or(usize::MAX, |[_, longest]| longest as usize);
        let items = shape.items.as_ref()?;
        Some(
            sampled.iter().take(longest).map(|item| self.sample_value(name, items, item)).collect(),
        )
    }

    fn sample_string(&mut self, name: &str, shape: &Shape) -> Option<Value> {
        if let Some(value) = choose_weighted_key(&shape.values, &mut self.random) {
            return Some(value.into());
        }
        if let Some(pattern) = choose_weighted_key(&shape.patterns, &mut self.random) {
            return self.sample_schema(json!({"type": "string", "pattern": pattern}));
        }
        let mut formatted =
            |format: &str| self.sample_field(name, json!({"type": "string", "format": format}));
        match shape.format? {
            StringFormat::LocalDateTime => {
                Some(formatted("date-time")?.as_str()?.get(..19)?.into())
            }
            StringFormat::LocalTime => Some(formatted("time")?.as_str()?.get(..8)?.into()),
            StringFormat::Decimal => {
                self.sample_schema(json!({"type": "string", "pattern": r"^[1-9]\d\.\d\d$"}))
            }
            format => formatted(&format.to_string()),
        }
    }

    fn sample_number(&mut self, shape: &Shape) -> Option<Value> {
        if let Some(value) = choose_weighted_key(&shape.values, &mut self.random)
            .and_then(|value| value.parse::<i64>().ok())
        {
            return Some(value.into());
        }
        let digits_to_range = |[min_digits, max_digits]: [u32; 2]| {
            [min_digits.max(1) - 1, max_digits].map(|digits| 10_f64.powi(digits.min(18) as i32))
        };
        let range =
            shape.range.as_ref().map(|ends| ends.each_ref().map(|end| end.as_f64().unwrap_or(0.0)));
        let [low, high] = range.or(shape.digits.map(digits_to_range))?;
        // Positive ranges are sampled log-uniformly, since small amounts are the most common.
        let fraction: f64 = self.random.random();
        let number = if low > 0.0 {
            low * (high / low).powf(fraction)
        } else {
            low + (high - low) * fraction
        };
        Some(match shape.types.contains_key(&ShapeType::Number) {
            true => ((number * 100.0).round() / 100.0).into(),
            false => (number.round() as i64).into(),
        })
    }

    fn sample_bool(&mut self, frequency: f64) -> bool {
        self.random.random::<f64>() < frequency
    }

    /// Samples a value for `schema`. The sampler uses the field `name` to choose past or future
    /// dates.
    fn sample_field(&mut self, name: &str, schema: Value) -> Option<Value> {
        let object = json!({"type": "object", "properties": {name: schema}, "required": [name]});
        self.sample_schema(object)?.get_mut(name).map(Value::take)
    }

    fn sample_schema(&mut self, schema: Value) -> Option<Value> {
        Schema::from(schema).sample_value_at(self.random.random(), self.now).ok()
    }
}
