//! Parses call timestamps.

use jiff::{Timestamp, civil::DateTime, fmt::rfc2822, tz::TimeZone};

use super::record::RawJson;

/// The start of 1990 in Unix seconds. A smaller number is not treated as a timestamp.
const EARLIEST_SECOND: f64 = 631_152_000.0;

/// The timestamp of a logged call, which may be missing or unparsable.
#[derive(Clone, Copy)]
pub enum CallTime {
    At(Timestamp),
    Unknown,
    Unreadable,
}

impl CallTime {
    pub fn from_json(logged: Option<RawJson>) -> Self {
        match logged.map(RawJson::to_text).as_deref().map(str::trim) {
            None | Some("") => Self::Unknown,
            Some(text) => parse_time(text).map_or(Self::Unreadable, Self::At),
        }
    }
}

/// Parses ISO 8601 (in UTC if it has no offset), an HTTP date, or a Unix time in any unit. An
/// ambiguous date such as `01/02/2027` returns `None`.
pub fn parse_time(text: &str) -> Option<Timestamp> {
    let in_utc = || {
        let local: DateTime = text.trim_end_matches(" UTC").replace('/', "-").parse().ok()?;
        local.to_zoned_datetime(TimeZone::UTC).ok().map(|time| time.timestamp())
    };
    let in_http = || rfc2822::parse(text).ok().map(|time| time.timestamp());
    text.parse().ok().or_else(|| parse_unix_time(text)).or_else(in_utc).or_else(in_http)
}

fn parse_unix_time(text: &str) -> Option<Timestamp> {
    let number: f64 = text.parse().ok()?;
    let mut seconds = [1.0, 1e3, 1e6, 1e9].into_iter().map(|per_second| number / per_second);
    let second = seconds.find(|second| (EARLIEST_SECOND..1e10).contains(second))?;
    Timestamp::from_microsecond((second * 1e6) as i64).ok()
}
