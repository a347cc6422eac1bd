//! Mock sets: scripted responses, with cases matched in order.

use indexmap::IndexMap;
use jiff::ZonedDateTime;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::Value;

use super::{
    ConditionMismatch, Conditions, NameOr, OneOrMany, Response, ResponseSpec, ValidationError,
    forms::deserialize_or_default,
};
use crate::{
    file::{Document, FileError},
    json::{self, is_default, join_pointer},
};

const KEEP_LOOKING: &str = "keep_looking";
const MAX_NEAR_MISSES: usize = 3;

/// A named set of scripted responses, keyed by tool name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockSet {
    /// The mock set's name. Defaults to the file stem.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Whether a run can pass if no call reaches this set. Applies only to an inline set.
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
    #[serde(deserialize_with = "deserialize_or_default")]
    pub tools: IndexMap<String, ToolMocks>,
}

/// The mocks for one tool in a set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolMocks {
    /// Random faults, sampled before `cases` are matched.
    #[serde(skip_serializing_if = "is_default")]
    pub faults: Vec<Fault>,
    #[serde(deserialize_with = "deserialize_or_default", skip_serializing_if = "is_default")]
    pub cases: Vec<Case>,
    /// The fallback for a call that matches no case: a response, or `keep_looking`.
    #[serde(skip_serializing_if = "is_default")]
    pub otherwise: FallbackResponse,
    /// Whether a run can pass if no call reaches this tool's mocks. Applies only to an inline set.
    #[serde(skip_serializing_if = "is_default")]
    pub optional: bool,
}

/// Conditions, and the responses to calls that meet them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(default, skip_serializing_if = "is_default")]
    pub label: Option<String>,
    #[serde(
        default,
        deserialize_with = "deserialize_or_default",
        skip_serializing_if = "is_default"
    )]
    pub when: Conditions,
    /// JSON that the arguments must contain, as a mapping or as text.
    #[serde(
        default,
        deserialize_with = "deserialize_fragment",
        skip_serializing_if = "is_default"
    )]
    pub arguments_contain: Option<Value>,
    /// A response, or a list of responses for successive calls. The last response repeats.
    pub respond: OneOrMany<Response>,
    /// Whether a run can pass if no call reaches this case. Applies only to an inline set.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

/// A response for a fraction of the calls, chosen by the scenario's seed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    #[schemars(range(min = 0, max = 1))]
    pub rate: f64,
    pub respond: Response,
}

/// A fallback response, or `keep_looking` to fall through to the next answer source.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "NameOr<ResponseSpec>", into = "NameOr<ResponseSpec>")]
pub struct FallbackResponse(pub Option<Response>);

/// A case that a call almost matched, with its failed conditions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NearMiss {
    pub set: String,
    pub case: String,
    pub mismatches: Vec<ConditionMismatch>,
}

impl MockSet {
    pub(super) fn read(document: &Document) -> Result<Self, FileError> {
        let set: Self = document.parse_or_default()?;
        set.validate().map_err(|error| error.into_file_error(document))?;
        Ok(set)
    }

    /// Checks that every case has a response and that the fault rates are valid.
    pub fn validate(&self) -> Result<(), ValidationError> {
        for (name, mocks) in &self.tools {
            let pointer = join_pointer("/tools", name);
            if let Some(index) = mocks.cases.iter().position(|case| case.respond.is_empty()) {
                return Err(ValidationError::new(
                    format!("{pointer}/cases/{index}/respond"),
                    "`respond` must have at least one response",
                ));
            }
            let rates = || mocks.faults.iter().map(|fault| fault.rate);
            if rates().any(|rate| !(0.0..=1.0).contains(&rate)) || rates().sum::<f64>() > 1.0 + 1e-9
            {
                return Err(ValidationError::new(
                    format!("{pointer}/faults"),
                    "each `rate` must be from 0 to 1, and their sum at most 1",
                ));
            }
        }
        Ok(())
    }
}

impl ToolMocks {
    /// Returns the index of the first case that matches `arguments`.
    pub fn find_matching_case(&self, arguments: &Value, now: &ZonedDateTime) -> Option<usize> {
        // Cases usually differ in one condition, so the last failing condition is tested first.
        let mut start_index = 0;
        self.cases.iter().position(|case| {
            case.when.is_match_from_index(
                &mut start_index,
                case.arguments_contain.as_ref(),
                arguments,
                now,
            )
        })
    }

    /// Whether these mocks answer every call to the tool.
    pub fn is_exhaustive(&self) -> bool {
        self.otherwise.0.is_some()
            || self.cases.iter().any(Case::is_catch_all)
            || self.faults.iter().map(|fault| fault.rate).sum::<f64>() >= 1.0
    }

    /// Selects the fault whose cumulative `rate` range contains `sample`, from 0 to 1.
    pub fn select_fault(&self, mut sample: f64) -> Option<&Fault> {
        self.faults.iter().find(|fault| {
            sample -= fault.rate;
            sample < 0.0
        })
    }

    /// Returns up to `MAX_NEAR_MISSES` cases with the fewest conditions that `arguments` fails.
    pub fn find_near_misses(
        &self,
        set: &str,
        arguments: &Value,
        now: &ZonedDateTime,
    ) -> Vec<NearMiss> {
        let mut closest: Vec<(usize, usize)> = Vec::new();
        for (index, case) in self.cases.iter().enumerate() {
            // Stop counting at `limit`, where a case can no longer enter `closest`.
            let limit = closest
                .get(MAX_NEAR_MISSES - 1)
                .map_or(usize::MAX, |(failure_count, _)| *failure_count);
            if limit == 1 {
                break;
            }
            closest.push((
                case.when.count_failures(case.arguments_contain.as_ref(), arguments, now, limit),
                index,
            ));
            closest.sort_unstable();
            closest.truncate(MAX_NEAR_MISSES);
        }
        let describe = |(_, index): (usize, usize)| {
            let case = &self.cases[index];
            let mismatches =
                case.when.find_mismatches(case.arguments_contain.as_ref(), arguments, now);
            NearMiss { set: set.to_owned(), case: case.get_display_name(index), mismatches }
        };
        closest.into_iter().map(describe).collect()
    }
}

impl Case {
    /// Returns the case's `label`, or else `case N`, where N is `index + 1`.
    pub fn get_display_name(&self, index: usize) -> String {
        self.label.clone().unwrap_or_else(|| format!("case {}", index + 1))
    }

    pub fn is_catch_all(&self) -> bool {
        self.when.is_empty()
            && self.arguments_contain.iter().all(|f| json::iter_entries(f).next().is_none())
    }

    /// Returns the response at index `match_count` of `respond`, or else the last one.
    pub fn get_response(&self, match_count: usize) -> Option<&Response> {
        self.respond.get(match_count).or(self.respond.last())
    }
}

/// Deserialises `arguments_contain`. A string is parsed as JSON, with or without outer braces.
fn deserialize_fragment<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    let fragment = match Option::deserialize(deserializer)? {
        Some(Value::String(text)) => {
            let parsed = serde_json::from_str(&text)
                .or_else(|_| serde_json::from_str(&format!("{{{text}}}")));
            Some(parsed.unwrap_or_default())
        }
        spec => spec,
    };
    match fragment {
        None | Some(Value::Object(_)) => Ok(fragment),
        Some(_) => Err(D::Error::custom(
            r#"`arguments_contain` must be a JSON object, such as {"order_id": "A100"}"#,
        )),
    }
}

impl TryFrom<NameOr<ResponseSpec>> for FallbackResponse {
    type Error = String;

    fn try_from(spec: NameOr<ResponseSpec>) -> Result<Self, String> {
        match spec {
            NameOr::Name(name) if name == KEEP_LOOKING => Ok(Self(None)),
            NameOr::Name(_) => {
                spec.try_into().map(Some).map(Self).map_err(|e| format!("{e}, `{KEEP_LOOKING}`"))
            }
            NameOr::Inline(_) => spec.try_into().map(Some).map(Self),
        }
    }
}

impl From<FallbackResponse> for NameOr<ResponseSpec> {
    fn from(otherwise: FallbackResponse) -> Self {
        otherwise.0.map_or_else(|| Self::Name(KEEP_LOOKING.into()), Into::into)
    }
}
