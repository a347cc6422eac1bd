//! Samples numbers that are plausible for a field's name and within its bounds.

use jiff::Timestamp;
use rand::{RngExt, seq::IndexedRandom};
use serde_json::Value;

use super::{constraints::SampleConstraints, context::SampleContext, sampler::get_examples, words};

/// `(field_name_words, typical_minimum, typical_maximum, is_integer)`
const TYPICAL_RANGES: [(&str, f64, f64, bool); 15] = [
    ("id iid number", 1000.0, 99999.0, true),
    ("page version", 1.0, 1.0, true),
    ("count quantity qty items pages index position rank", 1.0, 9.0, true),
    ("price amount total cost balance fee subtotal salary", 5.0, 500.0, false),
    ("lat latitude", -60.0, 60.0, false),
    ("lon lng longitude", -170.0, 170.0, false),
    ("percent percentage humidity", 5.0, 95.0, false),
    ("score ratio rate probability confidence", 0.1, 0.99, false),
    ("rating stars priority level", 1.0, 5.0, true),
    ("temperature temp", 5.0, 30.0, false),
    ("age", 18.0, 80.0, true),
    ("month day hour days hours", 1.0, 12.0, true),
    ("port", 1024.0, 9999.0, true),
    ("status code", 200.0, 200.0, true),
    ("size bytes length width height", 100.0, 2000.0, true),
];

pub(super) fn sample_number(
    constraints: &SampleConstraints,
    context: &SampleContext,
    integer: bool,
    now: Timestamp,
) -> Option<Value> {
    let mut random = context.create_rng();
    let has_expected_type =
        |example: &&&Value| if integer { example.is_i64() } else { example.is_number() };
    if let Some(example) =
        get_examples(constraints, context).choose(&mut random).filter(has_expected_type)
    {
        return Some((*example).clone());
    }
    let (low, high, is_whole) = get_typical_range(context, now);
    let steps = match constraints
        .get_values("multipleOf")
        .filter_map(Value::as_f64)
        .reduce(find_common_multiple)
    {
        Some(step) if integer => vec![find_common_multiple(step, 1.0)],
        Some(step) => vec![step],
        None if integer => vec![1.0],
        None if is_whole && context.failures == 0 => vec![1.0, 0.01, 1e-6, 1e-12],
        None => vec![0.01, 1e-6, 1e-12],
    };
    steps.into_iter().find_map(|step| {
        let (first, last) = get_multiplier_range(constraints, step)?;
        let (low, high) = ((low / step).ceil(), (high / step).ceil());
        let (low, high) = match (low.max(first), high.min(last)) {
            (low, high) if low <= high && !(context.failures > 0 && low == high) => (low, high),
            _ if first > low || last.is_infinite() => {
                let start = first.max(low.min(0.0));
                (start, last.min(start + 100_f64.max(1.0 / step)))
            }
            _ => (first.max(last - 100_f64.max(1.0 / step)), last),
        };
        let multiplier = low + ((high - low + 1.0) * random.random::<f64>()).floor();
        Some(round_number_to_json(multiplier.min(high) * step))
    })
}

fn get_typical_range(context: &SampleContext, now: Timestamp) -> (f64, f64, bool) {
    let exactly = |number: f64| (number, number, true);
    if context.failures > 3 {
        let magnitude = [5.0, 50.0, 10_000.0][context.failures as usize % 3];
        return (-magnitude, magnitude, false);
    } else if context.has_last_word("at timestamp created updated expires date") {
        return exactly(words::sample_timestamp(context, now).as_second() as f64);
    } else if context.has_last_word("year") {
        return exactly(jiff::tz::Offset::UTC.to_datetime(now).year().into());
    }
    let by_last_word = TYPICAL_RANGES.iter().find(|range| context.has_last_word(range.0));
    let matching_range =
        by_last_word.or_else(|| TYPICAL_RANGES.iter().find(|range| context.has_word(range.0)));
    matching_range.map_or((1.0, 100.0, false), |range| (range.1, range.2, range.3))
}

/// Returns the lowest and highest integer multiplier of `step` within the bounds.
fn get_multiplier_range(constraints: &SampleConstraints, step: f64) -> Option<(f64, f64)> {
    // Dividing by a decimal step leaves a floating-point error near an integer.
    let round_if_close = |n: f64| if (n - n.round()).abs() < 1e-9 { n.round() } else { n };
    let bounds = |keyword| {
        constraints.get_values(keyword).filter_map(Value::as_f64).map(|n| round_if_close(n / step))
    };
    let above = bounds("exclusiveMinimum").map(|n| n.floor() + 1.0);
    let below = bounds("exclusiveMaximum").map(|n| n.ceil() - 1.0);
    let first = bounds("minimum").map(f64::ceil).chain(above).fold(f64::NEG_INFINITY, f64::max);
    let last = bounds("maximum").map(f64::floor).chain(below).fold(f64::INFINITY, f64::min);
    (first <= last).then_some((first, last))
}

fn find_common_multiple(left: f64, right: f64) -> f64 {
    let mut multiples = (1..=1000).map(|multiplier| left * f64::from(multiplier));
    multiples.find(|n| (n / right - (n / right).round()).abs() < 1e-9).unwrap_or(left * right)
}

/// Rounds off floating-point error in `number`, and converts it to an integer if it is whole.
fn round_number_to_json(number: f64) -> Value {
    let rounded = format!("{number:.14e}").parse().unwrap_or(number);
    let number = if number.fract() == 0.0 { number } else { rounded };
    if number.fract() == 0.0 && number.abs() < i64::MAX as f64 {
        (number as i64).into()
    } else {
        number.into()
    }
}
