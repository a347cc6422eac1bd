//! The types of JSON values.

use serde_json::Value;

use super::legacy::to_value_slice;

/// A type of JSON value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum JsonType {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl JsonType {
    pub fn from_value(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(n) if n.as_f64().is_some_and(|n| n.fract() == 0.0) => Self::Integer,
            Value::Number(_) => Self::Number,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    /// Returns the name used in the `type` keyword.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
        }
    }

    /// Returns the types listed in the `type` keyword of the normalized `schema`.
    pub(crate) fn parse_declared_types(schema: &Value) -> Vec<Self> {
        let named = |name: &Value| match name.as_str()? {
            "null" => Some(Self::Null),
            "boolean" => Some(Self::Boolean),
            "integer" => Some(Self::Integer),
            "number" => Some(Self::Number),
            "string" => Some(Self::String),
            "array" => Some(Self::Array),
            _ => Some(Self::Object),
        };
        to_value_slice(&schema["type"]).iter().filter_map(named).collect()
    }

    /// Whether `types` allows `self`. An empty list allows every type, and `number` allows
    /// `integer`.
    pub(crate) fn is_allowed_by(self, types: &[Self]) -> bool {
        types.is_empty()
            || types.contains(&self)
            || (self == Self::Integer && types.contains(&Self::Number))
    }
}
