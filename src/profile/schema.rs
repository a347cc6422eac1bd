//! Converts a profile's fields and types to a schema. Values and ranges are not enforced.

use heck::ToSnakeCase;
use serde_json::{Value, json};

use super::{Profile, ResponseProfile, Shape, ShapeType};
use crate::{json::Object, schema::Schema};

/// Last words of the names of fields that may be fractional, even if only integers were observed.
const DECIMAL_FIELD_WORDS: &str = "amount balance cost credit discount distance duration fare fee height \
    length price rate rating refund score subtotal tax total value weight width";

/// The minimum call count for marking a nested field `required`. Smaller samples are unreliable.
const MIN_CALLS_FOR_NESTED_REQUIRED: u64 = 20;

impl Profile {
    /// Builds the success schema, for a tool that declares none.
    pub fn build_response_schema(&self) -> Option<Schema> {
        self.build_success_schema(SchemaDetail::Required)
    }

    /// Like [`Self::build_response_schema`] with no required fields, for a response that was
    /// recorded before the real API added a field.
    pub fn build_lenient_response_schema(&self) -> Option<Schema> {
        self.build_success_schema(SchemaDetail::Types)
    }

    /// Builds the error schema for `status`, with the real API's error codes as `examples`.
    pub fn build_error_schema(&self, status: u16) -> Option<Schema> {
        self.find_error(status)?.build_schema(SchemaDetail::Examples)
    }

    fn build_success_schema(&self, detail: SchemaDetail) -> Option<Schema> {
        self.success.as_ref()?.build_schema(detail)
    }
}

/// The level of detail of a schema. Each level includes the keywords of the previous level.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum SchemaDetail {
    Types,
    Required,
    Examples,
}

impl ResponseProfile {
    fn build_schema(&self, detail: SchemaDetail) -> Option<Schema> {
        let levels = if self.calls < MIN_CALLS_FOR_NESTED_REQUIRED { 1 } else { usize::MAX };
        let schema = build_shape_schema(self.shape.as_ref()?, "", detail, levels);
        (schema != json!({})).then(|| schema.into())
    }
}

/// Builds the schema of `shape`. Only the first `levels` levels of nesting have `required` fields.
fn build_shape_schema(shape: &Shape, name: &str, detail: SchemaDetail, levels: usize) -> Value {
    // The type of a field that was always null is unknown.
    if shape.types.keys().all(|kind| *kind == ShapeType::Null) {
        return json!({});
    }
    let mut keywords = json!({"type": build_type_keyword(shape, name)});
    if let Some(most_common) =
        shape.values.keys().next().filter(|_| detail >= SchemaDetail::Examples)
    {
        keywords["examples"] = json!([most_common]);
    }
    if let Some(items) = &shape.items {
        keywords["items"] = build_shape_schema(items, name, detail, levels);
    }
    if !shape.fields.is_empty() {
        let fields = || shape.fields.iter();
        let properties: Object = fields()
            .map(|(key, f)| {
                (key.clone(), build_shape_schema(f, key, detail, levels.saturating_sub(1)))
            })
            .collect();
        keywords["properties"] = properties.into();
        let required = fields().filter(|(_, field)| {
            field.present.is_none() && detail >= SchemaDetail::Required && levels > 0
        });
        keywords["required"] = required.map(|(key, _)| key.as_str()).collect();
    } else if let Some(values) = &shape.other_fields {
        keywords["additionalProperties"] = build_shape_schema(values, name, detail, levels);
    }
    keywords
}

fn build_type_keyword(shape: &Shape, name: &str) -> Value {
    let widened = |kind: &ShapeType| match kind {
        ShapeType::Integer if is_decimal_field(name) => ShapeType::Number,
        kind => *kind,
    };
    match shape.types.keys().map(widened).collect::<indexmap::IndexSet<_>>() {
        kinds if kinds.len() == 1 => json!(kinds[0]),
        kinds => json!(kinds),
    }
}

fn is_decimal_field(name: &str) -> bool {
    let name = name.to_snake_case();
    let last = name.rsplit('_').next().unwrap_or_default();
    DECIMAL_FIELD_WORDS.split(' ').any(|word| word == last.trim_end_matches('s'))
}
