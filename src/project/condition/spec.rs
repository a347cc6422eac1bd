//! The serialised form of the predicates on one argument.

use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, value::MapAccessDeserializer},
};
use serde_json::Value;

use crate::{clock::ClockTime, json::is_default, project::forms::deserialize_nullable};

/// Predicates on one argument, all of which must be true.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Predicates {
    #[serde(deserialize_with = "deserialize_nullable", skip_serializing_if = "is_default")]
    pub is: Option<Value>,
    #[serde(deserialize_with = "deserialize_nullable", skip_serializing_if = "is_default")]
    pub is_not: Option<Value>,
    /// A substring of a string, or an item of a list.
    #[serde(skip_serializing_if = "is_default")]
    pub contains: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub starts_with: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub ends_with: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub one_of: Option<Vec<Value>>,
    /// An inclusive range of two numbers or two dates.
    #[serde(skip_serializing_if = "is_default")]
    pub between: Option<[Value; 2]>,
    #[serde(alias = "greater_than", skip_serializing_if = "is_default")]
    pub greater: Option<f64>,
    #[serde(alias = "less_than", skip_serializing_if = "is_default")]
    pub less: Option<f64>,
    /// An exclusive upper bound on the argument's time. `now` is the run's clock time.
    #[serde(skip_serializing_if = "is_default")]
    pub before: Option<ClockTime>,
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<ClockTime>,
    /// A regular expression, which matches anywhere in the string unless anchored.
    #[serde(skip_serializing_if = "is_default")]
    pub matches: Option<String>,
    /// Whether the argument is absent, null, or an empty string, list or object.
    #[serde(skip_serializing_if = "is_default")]
    pub empty: Option<bool>,
    /// Whether the argument is present and not null.
    #[serde(skip_serializing_if = "is_default")]
    pub present: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub match_case: bool,
}

/// [`Predicates`], or a scalar as shorthand for `is`.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ConditionSpec(pub Predicates);

impl<'de> Deserialize<'de> for ConditionSpec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(PredicatesVisitor).map(Self)
    }
}

struct PredicatesVisitor;

fn build_equality<E>(value: impl Into<Value>) -> Result<Predicates, E> {
    Ok(Predicates { is: Some(value.into()), ..Predicates::default() })
}

impl<'de> de::Visitor<'de> for PredicatesVisitor {
    type Value = Predicates;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value, or predicates such as {one_of: [a, b]}")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Predicates, E> {
        build_equality(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Predicates, E> {
        build_equality(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Predicates, E> {
        build_equality(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Predicates, E> {
        build_equality(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Predicates, E> {
        build_equality(value)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Predicates, A::Error> {
        Predicates::deserialize(MapAccessDeserializer::new(map))
    }
}

impl JsonSchema for ConditionSpec {
    fn schema_name() -> Cow<'static, str> {
        "Condition".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({"anyOf": [{"type": ["string", "number", "boolean"]}, generator.subschema_for::<Predicates>()]})
    }
}
