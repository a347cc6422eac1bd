//! The `Schema` type: the source JSON, with its lazily computed validator and derived forms.

use std::{
    borrow::Cow,
    fmt,
    sync::{Arc, LazyLock, OnceLock},
};

use jsonschema::{Draft, PatternOptions, Validator};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::{
    LocatedError, SchemaViolation, Shape, describe,
    failures::SubschemaValidator,
    normalize::{NormalizedSchema, normalize_schema},
    pattern::PatternCache,
    stack::run_with_enough_stack,
    violations,
};

/// The backtracking limit per string for a pattern with lookaround or backreferences.
const MAX_BACKTRACKS: usize = 100_000;

/// A self-contained JSON Schema. Clones share the cached validator and derived forms.
#[derive(Clone, Deserialize)]
#[serde(from = "Value")]
pub struct Schema(Arc<SchemaCache>);

struct SchemaCache {
    json: LazyLock<Value, Box<dyn FnOnce() -> Value + Send>>,
    normalized: OnceLock<Result<NormalizedSchema, LocatedError>>,
    validator: OnceLock<Result<Validator, SchemaError>>,
    parts: OnceLock<Result<SubschemaValidator, SchemaError>>,
    description: OnceLock<String>,
    shape: OnceLock<Shape>,
    patterns: PatternCache,
}

/// The reason that a schema is invalid or cannot be sampled.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(pub String);

impl Schema {
    /// Generates the schema of the Rust type `T`.
    pub fn from_type<T: JsonSchema>() -> Self {
        schemars::schema_for!(T).to_value().into()
    }

    /// Creates a schema that calls `json` on first use, since most schemas of a large API are
    /// unused.
    pub(super) fn from_lazy(json: impl FnOnce() -> Value + Send + 'static) -> Self {
        Self(Arc::new(SchemaCache {
            json: LazyLock::new(Box::new(json)),
            normalized: OnceLock::new(),
            validator: OnceLock::new(),
            parts: OnceLock::new(),
            description: OnceLock::new(),
            shape: OnceLock::new(),
            patterns: PatternCache::default(),
        }))
    }

    /// Checks a user's schema without compiling it. A dialect such as BFCL's, which providers and
    /// MCP clients reject, is converted to standard JSON Schema.
    pub(crate) fn import(json: Value) -> Result<Self, LocatedError> {
        let schema = Self::from(json);
        let normalized = schema.get_normal_form().map_err(Clone::clone)?;
        Ok(if normalized.is_rewritten { normalized.json.clone().into() } else { schema })
    }

    pub fn json(&self) -> &Value {
        &self.0.json
    }

    /// Returns the schema as draft 2020-12, with no unknown keywords, or `false` if it is invalid.
    /// Its only references are `#/$defs/NAME` at the root, and no name needs escaping.
    pub fn normalized(&self) -> &Value {
        self.get_normal_form().map_or(&Value::Bool(false), |normalized| &normalized.json)
    }

    /// Returns a compact description of the schema for prompts, in TypeScript-like notation.
    pub fn get_description(&self) -> &str {
        self.0.description.get_or_init(|| describe::describe_schema(self.normalized()))
    }

    /// Returns the schema's types and fields, with references and combinations merged.
    pub fn shape(&self) -> &Shape {
        self.0.shape.get_or_init(|| Shape::from_schema(self.normalized()))
    }

    /// Returns an error if the schema is malformed or has an external reference.
    pub fn check_validity(&self) -> Result<(), SchemaError> {
        self.get_validator().map(drop)
    }

    pub fn accepts(&self, value: &Value) -> bool {
        self.get_validator()
            .is_ok_and(|validator| run_with_enough_stack(value, || validator.is_valid(value)))
    }

    /// Returns at most ten violations, and none if `value` is valid. An invalid schema rejects
    /// every value.
    pub fn find_violations(&self, value: &Value) -> Vec<SchemaViolation> {
        if self.accepts(value) {
            return Vec::new();
        }
        match self.get_subschema_validator() {
            Ok(parts) => violations::collect_violations(parts, value, self.shape()),
            Err(error) => {
                vec![SchemaViolation { pointer: String::new(), message: error.to_string() }]
            }
        }
    }

    pub(super) fn get_subschema_validator(&self) -> Result<&SubschemaValidator, SchemaError> {
        self.check_validity()?;
        self.0
            .parts
            .get_or_init(|| SubschemaValidator::new(self.normalized()))
            .as_ref()
            .map_err(Clone::clone)
    }

    pub(super) fn patterns(&self) -> &PatternCache {
        &self.0.patterns
    }

    fn get_validator(&self) -> Result<&Validator, SchemaError> {
        self.0.validator.get_or_init(|| self.build_validator()).as_ref().map_err(Clone::clone)
    }

    fn get_normal_form(&self) -> Result<&NormalizedSchema, &LocatedError> {
        self.0.normalized.get_or_init(|| normalize_schema(self.json())).as_ref()
    }

    /// Compiles the validator. A schema that conforms to its declared draft uses that draft's
    /// rules. Any other schema may mix keywords of several drafts, so its normalized form is
    /// compiled.
    fn build_validator(&self) -> Result<Validator, SchemaError> {
        let normalized = self.get_normal_form().map_err(|error| SchemaError(error.to_string()))?;
        let declared = Draft::Unknown.detect(self.json()) != Draft::Unknown;
        let strict =
            (declared && !normalized.is_rewritten).then(|| compile_validator(self.json()).ok());
        strict.flatten().map_or_else(|| compile_validator(&normalized.json), Ok)
    }
}

pub(super) fn compile_validator(schema: &Value) -> Result<Validator, SchemaError> {
    jsonschema::options()
        .offline()
        .should_validate_formats(true)
        .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS))
        .build(schema)
        .map_err(|error| SchemaError(error.to_string()))
}

impl From<Value> for Schema {
    fn from(json: Value) -> Self {
        Self::from_lazy(|| json)
    }
}

impl From<Schema> for Value {
    fn from(schema: Schema) -> Self {
        schema.json().clone()
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.json().serialize(serializer)
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.json() == other.json()
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.json())
    }
}

impl JsonSchema for Schema {
    fn schema_name() -> Cow<'static, str> {
        "JsonSchema".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"description": "A JSON Schema.", "type": ["object", "boolean"]})
    }
}
