//! Parses and formats the W3C Trace Context `traceparent` value.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json;

/// A trace id and a span id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
#[schemars(with = "String")]
pub struct TraceParent {
    pub trace: u128,
    pub span: u64,
}

impl TraceParent {
    /// Parses `text`. Returns `None` for a malformed value, which the W3C specification ignores.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim().split('-');
        let mut field = |digits: usize| {
            let is_hex = |part: &&str| part.bytes().all(|byte| byte.is_ascii_hexdigit());
            let part = parts.next().filter(|part| part.len() == digits).filter(is_hex)?;
            u128::from_str_radix(part, 16).ok()
        };
        let (version, trace, span, _flags) = (field(2)?, field(32)?, field(16)?, field(2)?);
        (version != 0xff && trace != 0 && span != 0).then_some(Self { trace, span: span as u64 })
    }

    /// Returns the span context of `run`. The ids are derived from `run`, so are stable across
    /// exports.
    pub fn for_run(run: &str, parent: Option<Self>) -> Self {
        let half = |which: u8| u128::from(json::derive_seed(&(run, which)));
        let trace = parent.map_or_else(|| half(0) << 64 | half(1), |parent| parent.trace);
        Self { trace, span: json::derive_seed(&run) }
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-01", self.trace, self.span)
    }
}

impl From<TraceParent> for String {
    fn from(parent: TraceParent) -> Self {
        parent.to_string()
    }
}

impl TryFrom<String> for TraceParent {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("invalid W3C `traceparent` value")
    }
}
