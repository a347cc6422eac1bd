//! Stop rules, which select the calls that pause for a reviewer's answer.

use globset::Glob;
use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Conditions, NameOr, OneOrMany, Response, ValidationError};
use crate::{clock::CalendarDuration, json, json::is_default};

type StopRulesSpec = OneOrMany<NameOr<StopRule>>;

/// Tool names or patterns, as a list or a comma-separated string, and rules with conditions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "StopRulesSpec", into = "StopRulesSpec")]
pub struct StopRules(pub Vec<StopRule>);

/// A rule that selects calls to stop, with an optional deadline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StopRule {
    /// A tool name, or a glob pattern such as `refund_*`.
    pub tool: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub when: Conditions,
    /// JSON that the arguments must contain.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arguments_contain: Option<Value>,
    /// The maximum time that the stop waits for an answer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deadline: Option<CalendarDuration>,
    /// The response returned when `deadline` expires. If omitted, the engine produces the response.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_deadline: Option<Response>,
}

impl StopRules {
    /// Parses comma-separated tool names or patterns.
    pub fn from_names(names: &str) -> Self {
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        Self(names.map(|name| StopRule { tool: name.to_owned(), ..StopRule::default() }).collect())
    }

    /// Rejects an invalid glob pattern, which would never match.
    pub fn validate(&self) -> Result<(), ValidationError> {
        let mut patterns = self.0.iter().filter(|rule| rule.is_pattern());
        patterns
            .try_for_each(|rule| Glob::new(&rule.tool).map(drop))
            .map_err(|error| ValidationError::new("", error))
    }

    /// Returns the first rule that matches `tool` and `arguments`.
    pub fn find_matching_rule(
        &self,
        tool: &str,
        arguments: &Value,
        now: &ZonedDateTime,
    ) -> Option<&StopRule> {
        self.0.iter().find(|rule| {
            rule.matches_tool(tool)
                && rule.when.is_match(rule.arguments_contain.as_ref(), arguments, now)
        })
    }
}

impl StopRule {
    pub fn is_pattern(&self) -> bool {
        is_pattern(&self.tool)
    }

    pub fn matches_tool(&self, tool: &str) -> bool {
        matches_tool_pattern(&self.tool, tool)
    }

    /// Formats the rule's tool and conditions as the stop reason shown to the reviewer.
    pub fn format_reason(&self) -> String {
        let predicates = self.when.iter().flat_map(|(argument, predicates)| {
            let predicates = json::to_value(predicates).as_object().cloned().unwrap_or_default();
            predicates.into_iter().map(move |(operator, value)| {
                format!("{argument} {} {value}", operator.replace('_', " "))
            })
        });
        let fragment = self
            .arguments_contain
            .iter()
            .map(|fragment| format!("the arguments contain {fragment}"));
        match predicates.chain(fragment).collect::<Vec<_>>().join(" and ").as_str() {
            "" => format!("the scenario stops on {}", self.tool),
            conditions => format!("the scenario stops on {} when {conditions}", self.tool),
        }
    }
}

/// Whether `pattern`, a name or a glob such as `refund_*`, matches `tool`.
pub fn matches_tool_pattern(pattern: &str, tool: &str) -> bool {
    let matches = || Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(tool));
    pattern == tool || is_pattern(pattern) && matches()
}

pub(super) fn is_pattern(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

impl From<StopRulesSpec> for StopRules {
    fn from(spec: StopRulesSpec) -> Self {
        let rules = spec.0.into_iter().flat_map(|rule| match rule {
            NameOr::Name(names) => Self::from_names(&names).0,
            NameOr::Inline(rule) => vec![rule],
        });
        Self(rules.collect())
    }
}

impl From<StopRules> for StopRulesSpec {
    fn from(rules: StopRules) -> Self {
        let to_shortest_form = |rule: StopRule| match rule
            == (StopRule { tool: rule.tool.clone(), ..StopRule::default() })
        {
            true => NameOr::Name(rule.tool),
            false => NameOr::Inline(rule),
        };
        OneOrMany(rules.0.into_iter().map(to_shortest_form).collect())
    }
}
