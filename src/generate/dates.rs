//! Computes exact dates from the offsets that a model returns, such as "47 days ago".

use jiff::ZonedDateTime;
use serde_json::Value;

use super::{
    pointers::{expand_pattern, strip_result_prefix},
    reply::ModelReply,
};
use crate::{
    clock::{self, CalendarDuration, ClockTime},
    json,
};

/// Replaces the model's estimate of each date in `offsets`, which maps pointers to periods from
/// `now`. An entry that is malformed, or that points to no date, is ignored.
pub fn resolve_dates(reply: &mut ModelReply, offsets: &Value, now: &ZonedDateTime) {
    for (pattern, offset) in json::iter_entries(offsets) {
        let Some(Ok(period)) = offset.as_str().map(str::parse::<CalendarDuration>) else {
            continue;
        };
        let Ok(time) = now.checked_add(period.0) else { continue };
        for pointer in expand_pattern(&strip_result_prefix(pattern, &reply.result), &reply.result) {
            let Some(estimate) = reply.result.pointer(&pointer).cloned() else { continue };
            let Some(exact) = format_date_like_estimate(&estimate, &time, period) else { continue };
            let copies =
                json::collect_leaves(&reply.changes).into_iter().filter(|(_, it)| **it == estimate);
            for copy in copies.map(|(pointer, _)| pointer).collect::<Vec<_>>() {
                json::set_value(&mut reply.changes, &copy, exact.clone());
            }
            json::set_value(&mut reply.result, &pointer, exact);
            reply.derived.push(pointer);
        }
    }
}

/// Formats `time` in the format of `estimate`. Returns `None` if `estimate` is not a date or time.
fn format_date_like_estimate(
    estimate: &Value,
    time: &ZonedDateTime,
    period: CalendarDuration,
) -> Option<Value> {
    if let Some(number) = estimate.as_i64() {
        let is_near = |exact: &i64| (exact - number).abs() < exact.abs() / 10;
        return [time.timestamp().as_second(), time.timestamp().as_millisecond()]
            .into_iter()
            .find(is_near)
            .map(Into::into);
    }
    let text = estimate.as_str()?;
    let whole_days =
        period.0.get_hours() == 0 && period.0.get_minutes() == 0 && period.0.get_seconds() == 0;
    let exact = match text.parse().ok()? {
        ClockTime::Now => return None,
        // An offset of whole days preserves the time of day in `estimate`.
        ClockTime::At(_) | ClockTime::Local(_) if whole_days && !period.0.is_zero() => {
            format!("{}{}", time.date(), text.get(10..)?)
        }
        ClockTime::Day(_) => time.date().to_string(),
        ClockTime::At(_) => clock::format_rfc3339(time),
        ClockTime::Local(_) => time.datetime().to_string(),
    };
    Some(exact.into())
}
