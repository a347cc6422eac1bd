//! The scenario clock, and parsing of dates, time zones and durations.

use std::{borrow::Cow, fmt, str::FromStr};

use jiff::{
    Span, Timestamp, ZonedDateTime, civil,
    tz::{Offset, TimeZone},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A point in time, in the format that the user wrote it in.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum ClockTime {
    /// The system clock.
    Now,
    At(Timestamp),
    /// A date and time with no offset, interpreted in the run's time zone.
    Local(civil::DateTime),
    /// The start of a day in the run's time zone.
    Day(civil::Date),
}

impl ClockTime {
    /// Converts this to a zoned date and time, using `now` as the current time and time zone.
    pub fn resolve_time(self, now: &ZonedDateTime) -> ZonedDateTime {
        let zone = now.time_zone().clone();
        let resolved = match self {
            Self::Now => return now.clone(),
            Self::At(timestamp) => return timestamp.to_zoned_datetime(zone),
            Self::Local(time) => time.to_zoned_datetime(zone),
            Self::Day(day) => day.to_zoned_datetime(zone),
        };
        resolved.unwrap_or_else(|_| now.clone())
    }
}

impl FromStr for ClockTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let parsed = match text {
            "now" => Ok(Self::Now),
            _ if text.len() == "2027-03-10".len() => text.parse().map(Self::Day),
            _ => text.parse().map(Self::At).or_else(|_| text.parse().map(Self::Local)),
        };
        parsed.map_err(|_| {
            format!("`{text}` is not a valid date or timestamp; use 2027-03-10, 2027-03-10T09:00:00Z or now")
        })
    }
}

impl fmt::Display for ClockTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Now => f.write_str("now"),
            Self::At(timestamp) => timestamp.fmt(f),
            Self::Local(time) => time.fmt(f),
            Self::Day(day) => day.fmt(f),
        }
    }
}

/// An IANA time zone, such as `Europe/Berlin`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct IanaTimeZone(pub TimeZone);

impl Default for IanaTimeZone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl FromStr for IanaTimeZone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let to_error =
            |_| format!("`{name}` is not an IANA time zone; use a name such as Europe/Berlin");
        TimeZone::get(name).map(Self).map_err(to_error)
    }
}

impl fmt::Display for IanaTimeZone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.iana_name().unwrap_or("UTC"))
    }
}

/// A duration, such as `250ms`, `2 hours` or `47 days ago`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct CalendarDuration(pub Span);

impl CalendarDuration {
    /// Returns `start` plus this period, or `None` on overflow.
    pub fn add_to_timestamp(self, start: Timestamp) -> Option<Timestamp> {
        Some(start.to_zoned_datetime(TimeZone::UTC).checked_add(self.0).ok()?.timestamp())
    }

    /// Converts with 24-hour days. Returns zero for a negative period, and for months and years,
    /// which have no fixed length.
    pub fn to_duration(self) -> std::time::Duration {
        let signed = self.0.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
        signed.ok().and_then(|signed| signed.try_into().ok()).unwrap_or_default()
    }
}

impl PartialEq for CalendarDuration {
    fn eq(&self, other: &Self) -> bool {
        self.0.fieldwise() == other.0.fieldwise()
    }
}

impl FromStr for CalendarDuration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let to_error = |_| {
            format!("`{text}` is not a valid duration; include a unit, as in 250ms, 30s or 2 days")
        };
        text.trim().parse().map(Self).map_err(to_error)
    }
}

impl fmt::Display for CalendarDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

/// Implements `String` conversions and `JsonSchema` for types that serialize as strings.
macro_rules! impl_string_conversions {
    ($($name:ident: $description:literal),*) => {$(
        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "description": $description})
            }
        }
    )*};
}

impl_string_conversions! {
    ClockTime: "A date, a date and time, or `now` for real time.",
    IanaTimeZone: "An IANA time zone, such as Europe/Berlin.",
    CalendarDuration: "A duration, such as 250ms or 2 days."
}

/// Formats `time` as RFC 3339 with second precision and the zone's offset.
pub fn format_rfc3339(time: &ZonedDateTime) -> String {
    match time.offset() {
        Offset::UTC => format!("{:.0}Z", time.datetime()),
        _ => time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string(),
    }
}

pub fn get_zone_name(time: &ZonedDateTime) -> &str {
    time.time_zone().iana_name().unwrap_or("UTC")
}

/// Adds `period` to the date or timestamp `time`, preserving its format.
pub fn shift_time(time: &str, period: &str) -> Result<String, String> {
    let CalendarDuration(span) = period.parse()?;
    let shifted = match time.parse()? {
        ClockTime::Now => {
            return Err("`shift` cannot take the string \"now\"; use `now` without quotes".into());
        }
        ClockTime::Day(day) => day.checked_add(span).map(|day| day.to_string()),
        ClockTime::Local(time) => time.checked_add(span).map(|time| time.to_string()),
        ClockTime::At(timestamp) => {
            let pieces = jiff::fmt::temporal::Pieces::parse(time).ok();
            let offset =
                pieces.and_then(|pieces| pieces.to_numeric_offset()).unwrap_or(Offset::UTC);
            timestamp
                .to_zoned_datetime(offset.to_time_zone())
                .checked_add(span)
                .map(|time| format_rfc3339(&time))
        }
    };
    shifted.map_err(|error| error.to_string())
}
