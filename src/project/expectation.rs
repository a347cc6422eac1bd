//! A scenario's expectations and its simulated user.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Conditions, NameOr, Records};
use crate::{json::is_default, template::ValueTemplate};

/// A sentence that the judge model grades, or one deterministic check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "NameOr<ExpectationCheck>", into = "NameOr<ExpectationCheck>")]
pub enum Expectation {
    Judged(String),
    Checked(Box<ExpectationCheck>),
}

/// A deterministic check. It sets exactly one of `called`, `not_called`, `in_order`,
/// `reply_contains`, `reply_lacks`, `reply_matches`, `records` and `check`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectationCheck {
    /// A tool that must be called, at least once unless `times`, `at_least` or `at_most` is set.
    #[serde(skip_serializing_if = "is_default")]
    pub called: Option<String>,
    /// A tool that must not be called. Even a blocked call to this tool fails the run.
    #[serde(skip_serializing_if = "is_default")]
    pub not_called: Option<String>,
    /// Conditions on the arguments. Only matching calls are counted.
    #[serde(skip_serializing_if = "is_default")]
    pub when: Conditions,
    #[serde(skip_serializing_if = "is_default")]
    pub times: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub at_least: Option<usize>,
    #[serde(skip_serializing_if = "is_default")]
    pub at_most: Option<usize>,
    /// Tools that must be called in this order. Other calls may occur between them.
    #[serde(skip_serializing_if = "is_default")]
    pub in_order: Vec<String>,
    /// A case-insensitive substring that a reply must contain.
    #[serde(skip_serializing_if = "is_default")]
    pub reply_contains: Option<String>,
    /// A case-insensitive substring that no reply may contain.
    #[serde(skip_serializing_if = "is_default")]
    pub reply_lacks: Option<String>,
    /// A regular expression that a reply must match.
    #[serde(skip_serializing_if = "is_default")]
    pub reply_matches: Option<String>,
    /// The expected final field values of records.
    #[serde(skip_serializing_if = "is_default")]
    pub records: Records,
    /// An expression over `text`, `calls`, `records`, `variables` and `row` that must be true.
    #[serde(skip_serializing_if = "is_default")]
    pub check: Option<String>,
}

/// A model that simulates the agent's user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SimulatedUser {
    /// The user's identity, goal and knowledge. The model receives no other context.
    pub brief: String,
    /// The first user message. If omitted, the model generates the message.
    #[serde(default, skip_serializing_if = "is_default")]
    pub opening: Option<String>,
    /// The maximum number of user messages: 20 by default.
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_turns: Option<usize>,
}

impl Expectation {
    pub fn as_check(&self) -> Option<&ExpectationCheck> {
        if let Self::Checked(check) = self { Some(check) } else { None }
    }

    /// Returns the tool names in `called`, `not_called` and `in_order`.
    pub fn list_tool_names(&self) -> impl Iterator<Item = &String> {
        self.as_check()
            .into_iter()
            .flat_map(|check| check.called.iter().chain(&check.not_called).chain(&check.in_order))
    }
}

impl ExpectationCheck {
    /// Returns the tool in `not_called`, or in `called` if `times` or `at_most` is 0.
    pub fn get_forbidden_tool(&self) -> Option<&String> {
        self.get_limited_tool().filter(|_| self.times.or(self.at_most).unwrap_or_default() == 0)
    }

    /// Returns the tool in `not_called`, or in `called` if `times` or `at_most` is set.
    pub fn get_limited_tool(&self) -> Option<&String> {
        let has_maximum = self.times.or(self.at_most).is_some();
        self.not_called.as_ref().or(self.called.as_ref().filter(|_| has_maximum))
    }

    fn validate(&self) -> Result<(), String> {
        let texts = [
            &self.called,
            &self.not_called,
            &self.reply_contains,
            &self.reply_lacks,
            &self.reply_matches,
            &self.check,
        ];
        let check_count = texts.iter().copied().flatten().count()
            + usize::from(!self.in_order.is_empty())
            + usize::from(!self.records.is_empty());
        let has_count = self.times.or(self.at_least).or(self.at_most).is_some();
        match () {
            () if check_count != 1 => return Err("an expectation must be a sentence, or exactly one check such as `called` or `reply_contains`".into()),
            () if texts.into_iter().flatten().any(|text| text.trim().is_empty()) => return Err("`called`, `not_called`, `reply_contains`, `reply_lacks`, `reply_matches` and `check` must not be empty".into()),
            () if has_count && self.called.is_none() => return Err("`times`, `at_least` and `at_most` require `called`".into()),
            () if !self.when.is_empty() && self.called.is_none() && self.not_called.is_none() => {
                return Err("`when` requires `called` or `not_called`".into());
            }
            () => {}
        }
        self.reply_matches
            .as_deref()
            .map(regex::Regex::new)
            .transpose()
            .map_err(|error| error.to_string())?;
        self.check
            .as_deref()
            .map(ValueTemplate::from_expression)
            .transpose()
            .map(drop)
            .map_err(|error| error.to_string())
    }
}

impl TryFrom<NameOr<ExpectationCheck>> for Expectation {
    type Error = String;

    fn try_from(spec: NameOr<ExpectationCheck>) -> Result<Self, String> {
        match spec {
            NameOr::Name(sentence) if sentence.trim().is_empty() => {
                Err("an item of `expect` is empty; expected a sentence or a check".into())
            }
            NameOr::Name(sentence) => Ok(Self::Judged(sentence)),
            NameOr::Inline(check) => check.validate().map(|()| Self::Checked(check.into())),
        }
    }
}

impl From<Expectation> for NameOr<ExpectationCheck> {
    fn from(expectation: Expectation) -> Self {
        match expectation {
            Expectation::Judged(sentence) => Self::Name(sentence),
            Expectation::Checked(check) => Self::Inline(*check),
        }
    }
}
