//! Templates for a scenario or a call, rendered per row. Row values are never parsed as templates.

use std::collections::HashSet;

use serde_json::Value;

use crate::{
    eval::numeral::parse_decimal_comma,
    file::Document,
    json,
    project::ValidationError,
    schema::{JsonType, Shape},
    template::{TemplateError, TemplateScope, ValueTemplate},
    world::is_allowed_by_shape,
};

/// A JSON value in which any string, whether key or value, can be a template.
#[derive(Debug)]
pub enum JsonTemplate {
    Template(ValueTemplate),
    Literal(Value),
    List(Vec<JsonTemplate>),
    Map(Vec<(JsonTemplate, JsonTemplate)>),
}

impl JsonTemplate {
    /// Compiles `value`, whose JSON Pointer in the scenario is `pointer`.
    pub fn new(value: &Value, pointer: &str) -> Result<Self, ValidationError> {
        let field = |(key, value): (&String, &Value)| {
            let pointer = json::join_pointer(pointer, key);
            Ok((Self::from_scalar(&key.as_str().into(), &pointer)?, Self::new(value, &pointer)?))
        };
        match value {
            _ if is_rendered_by_run(pointer) => Ok(Self::Literal(value.clone())),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(i, item)| Self::new(item, &format!("{pointer}/{i}")))
                .collect::<Result<_, _>>()
                .map(Self::List),
            Value::Object(fields) => {
                fields.iter().map(field).collect::<Result<_, _>>().map(Self::Map)
            }
            _ => Self::from_scalar(value, pointer),
        }
    }

    fn from_scalar(value: &Value, pointer: &str) -> Result<Self, ValidationError> {
        let template =
            ValueTemplate::new(value).map_err(|error| ValidationError::new(pointer, error))?;
        Ok(if template.as_literal().is_some() {
            Self::Literal(value.clone())
        } else {
            Self::Template(template)
        })
    }

    /// Returns the variables that the templates reference, such as `row.amount`.
    pub fn list_variables(&self) -> HashSet<String> {
        match self {
            Self::Template(template) => template.list_variables(),
            Self::Literal(_) => HashSet::new(),
            Self::List(items) => items.iter().flat_map(Self::list_variables).collect(),
            Self::Map(fields) => fields
                .iter()
                .flat_map(|(key, value)| [key, value])
                .flat_map(Self::list_variables)
                .collect(),
        }
    }

    /// Renders the template, coercing each value to the type in `shape`. A key whose cell is empty
    /// is omitted.
    pub fn render_value(
        &self,
        scope: &TemplateScope,
        shape: Option<&Shape>,
    ) -> Result<Value, TemplateError> {
        let should_keep = |child: &Self, value: &Value, shape: Option<&Shape>| {
            let empty =
                value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty());
            !(empty && matches!(child, Self::Template(_)) && shape.is_some())
        };
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Template(template) => {
                template.render_value(scope).map(|value| coerce_to_shape(value, shape))
            }
            Self::List(children) => {
                let (mut items, inner) =
                    (Vec::new(), shape.and_then(|shape| shape.items.as_deref()));
                for child in children {
                    items.extend(
                        Some(child.render_value(scope, inner)?)
                            .filter(|value| should_keep(child, value, inner)),
                    );
                }
                Ok(items.into())
            }
            Self::Map(children) => {
                let mut fields = json::Object::new();
                for (key, child) in children {
                    let key = json::to_text(&key.render_value(scope, None)?);
                    let inner = shape.and_then(|shape| shape.fields.get(&key));
                    fields.extend(
                        Some(child.render_value(scope, inner)?)
                            .filter(|value| should_keep(child, value, inner))
                            .map(|value| (key, value)),
                    );
                }
                Ok(fields.into())
            }
        }
    }
}

/// Whether the value at `pointer` is a template or code that the run evaluates, with access to
/// `row`.
fn is_rendered_by_run(pointer: &str) -> bool {
    let segments: Vec<_> = pointer.split('/').skip(1).collect();
    match segments[..] {
        ["agent", _] | ["tools", _, _] | [.., "expect", _, "check"] => true,
        [.., "respond" | "otherwise" | "on_deadline"] => {
            segments.iter().any(|segment| ["mocks", "stop_on"].contains(segment))
        }
        _ => false,
    }
}

/// Converts `value` to the type in `shape`, since a CSV cell is always a string.
fn coerce_to_shape(value: Value, shape: Option<&Shape>) -> Value {
    let Some(expected) = shape.filter(|_| !is_allowed_by_shape(shape, &value)) else {
        return value;
    };
    let Some(text) = value.as_str().filter(|text| !text.trim().is_empty()) else {
        return if value.is_number() || value.is_boolean() {
            json::to_text(&value).into()
        } else {
            value
        };
    };
    let text = parse_decimal_comma(text).unwrap_or_else(|| text.to_owned());
    let parsed = Document::new("cell", text)
        .parse::<Value>()
        .ok()
        .filter(|parsed| is_allowed_by_shape(shape, parsed));
    parsed.unwrap_or_else(|| {
        if expected.allows_type(JsonType::Array) {
            vec![value.clone()].into()
        } else {
            value.clone()
        }
    })
}
