//! Renders users' minijinja templates and expressions. Input values are never parsed as templates.

mod flags;
mod limits;

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use minijinja::{AutoEscape, Environment, ErrorKind, Expression, UndefinedBehavior, value::Serde};
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::flags::parse_flag;
use crate::{
    clock,
    json::{self, Object},
};

const TEMPLATE_NAME: &str = "text";

static USER_ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(build_environment);
/// The environment for conditions. Undefined values are errors, so that a typo such as
/// `not reply.is_eror` fails instead of evaluating to true.
static CONDITION_ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = build_environment();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
});

/// A template's syntax error or rendering error.
#[derive(Debug, Clone, thiserror::Error)]
#[error("in `{template}`: {cause}")]
pub struct TemplateError {
    template: String,
    cause: String,
}

impl TemplateError {
    fn new(template: &str, error: &minijinja::Error) -> Self {
        let line = template.lines().nth(error.line().unwrap_or(1).saturating_sub(1));
        let detail = error.detail().map(|detail| format!(": {detail}")).unwrap_or_default();
        Self {
            template: line.unwrap_or(template).trim().chars().take(120).collect(),
            cause: format!("{}{detail}", error.kind()),
        }
    }
}

/// The variables available to a template.
pub type TemplateScope = minijinja::Value;

/// Builds a scope with one variable for each field of `values`.
pub fn build_scope(values: &impl Serialize) -> TemplateScope {
    Serde(values).into()
}

/// Builds an environment where an undefined value is an error and non-strings print as JSON.
pub(crate) fn build_environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_fuel(Some(limits::MAX_FUEL));
    environment.set_formatter(|out, _, value| {
        let result = match value.as_str() {
            Some(text) => out.write_str(text),
            None => write!(out, "{}", limits::to_json(value)?),
        };
        result.map_err(Into::into)
    });
    environment.add_filter("flag", flags::apply_flag_filter);
    environment.add_filter("shift", |time: &str, offset: &str| {
        clock::shift_time(time, offset)
            .map_err(|e| minijinja::Error::new(ErrorKind::InvalidOperation, e))
    });
    environment
}

/// Renders `template` with the variables in `scope`.
pub fn render_text(template: &str, scope: &TemplateScope) -> Result<String, TemplateError> {
    parse_template(template)?
        .render(scope.clone())
        .map_err(|error| TemplateError::new(template, &error))
}

fn parse_template(template: &str) -> Result<minijinja::Template<'_, '_>, TemplateError> {
    let parsed = limits::check_tag_limits(template)
        .and_then(|()| USER_ENVIRONMENT.template_from_str(template));
    parsed.map_err(|error| TemplateError::new(template, &error))
}

/// Returns the top-level variables that `template` references.
pub fn find_variables(template: &str) -> Result<HashSet<String>, TemplateError> {
    Ok(parse_template(template)?.undeclared_variables(false))
}

/// A JSON value whose strings are templates. A string that is one `{{ expression }}` keeps the
/// expression's type, so `"{{ arguments.amount }}"` stays a number.
#[derive(Debug, Clone)]
pub struct ValueTemplate(TemplateNode);

#[derive(Debug, Clone)]
enum TemplateNode {
    Literal(Value),
    Expression(String, Arc<Expression<'static, 'static>>),
    /// The source text, and an environment that stores the parsed template as `TEMPLATE_NAME`.
    Text(String, Arc<Environment<'static>>),
    Array(Vec<ValueTemplate>),
    /// The object with null in each templated field, and those templates by field index.
    Object(Object, Vec<(usize, ValueTemplate)>),
}

impl ValueTemplate {
    pub fn new(value: &Value) -> Result<Self, TemplateError> {
        Ok(Self(match value {
            _ if !contains_template(value) => TemplateNode::Literal(value.clone()),
            Value::Array(items) => {
                TemplateNode::Array(items.iter().map(Self::new).collect::<Result<_, _>>()?)
            }
            Value::Object(fields) => Self::build_object_node(fields.clone())?,
            _ => return Self::from_text(&json::to_text(value)),
        }))
    }

    fn build_object_node(mut fields: Object) -> Result<TemplateNode, TemplateError> {
        let templated =
            fields.values_mut().enumerate().filter(|(_, value)| contains_template(value));
        let templates = templated.map(|(index, value)| Ok((index, Self::new(&value.take())?)));
        templates.collect::<Result<_, _>>().map(|templates| TemplateNode::Object(fields, templates))
    }

    /// Compiles an expression with no `{{ }}` delimiters, such as `row.amount in reply.text`.
    pub fn from_expression(source: &str) -> Result<Self, TemplateError> {
        Self::compile_expression(&USER_ENVIRONMENT, source, false)
    }

    /// Compiles an expression in which any use of an undefined value is an error.
    pub fn from_condition(source: &str) -> Result<Self, TemplateError> {
        Self::compile_expression(&CONDITION_ENVIRONMENT, source, true)
    }

    /// Whether the rendered value is truthy, by the rules of a template's `if`.
    pub fn is_true(&self, values: &TemplateScope) -> Result<bool, TemplateError> {
        self.render_value(values).map(|value| build_scope(&value).is_true())
    }

    fn compile_expression(
        environment: &'static Environment,
        source: &str,
        is_condition: bool,
    ) -> Result<Self, TemplateError> {
        let code = flags::rewrite_expression(source, is_condition).into_owned();
        let compiled = limits::check_tag_limits(&format!("{{{{{source}}}}}"))
            .and_then(|()| environment.compile_expression_owned(code));
        let compiled = compiled.map_err(|error| TemplateError::new(source, &error))?;
        Ok(Self(TemplateNode::Expression(source.to_owned(), Arc::new(compiled))))
    }

    fn from_text(text: &str) -> Result<Self, TemplateError> {
        let inner = text.trim().strip_prefix("{{").and_then(|rest| rest.strip_suffix("}}"));
        if let Some(Ok(expression)) =
            inner.filter(|inner| !inner.contains("{{")).map(Self::from_expression)
        {
            return Ok(expression);
        }
        parse_template(text)?;
        let (text, mut environment) = (flags::rewrite_template(text), USER_ENVIRONMENT.clone());
        environment
            .add_template_owned(TEMPLATE_NAME, text.clone())
            .map_err(|e| TemplateError::new(&text, &e))?;
        Ok(Self(TemplateNode::Text(text, Arc::new(environment))))
    }

    /// Returns the variable paths that the template references, such as `row.amount`.
    pub fn list_variables(&self) -> HashSet<String> {
        match &self.0 {
            TemplateNode::Literal(_) => HashSet::new(),
            TemplateNode::Expression(_, expression) => expression.undeclared_variables(true),
            TemplateNode::Text(text, _) => parse_template(text)
                .map(|parsed| parsed.undeclared_variables(true))
                .unwrap_or_default(),
            TemplateNode::Array(items) => items.iter().flat_map(Self::list_variables).collect(),
            TemplateNode::Object(_, fields) => {
                fields.iter().flat_map(|(_, value)| value.list_variables()).collect()
            }
        }
    }

    /// Returns an expression's source text, or an empty string for any other template.
    pub fn get_source(&self) -> &str {
        if let TemplateNode::Expression(source, _) = &self.0 { source } else { "" }
    }

    /// Returns the value if it contains no template.
    pub fn as_literal(&self) -> Option<&Value> {
        match &self.0 {
            TemplateNode::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub fn render_value(&self, scope: &TemplateScope) -> Result<Value, TemplateError> {
        match &self.0 {
            TemplateNode::Literal(value) => Ok(value.clone()),
            TemplateNode::Text(text, environment) => environment
                .get_template(TEMPLATE_NAME)
                .and_then(|parsed| parsed.render(scope.clone()))
                .map(Value::String)
                .map_err(|error| TemplateError::new(text, &error)),
            TemplateNode::Array(items) => {
                items.iter().map(|item| item.render_value(scope)).collect()
            }
            TemplateNode::Object(literals, templates) => {
                let (mut fields, mut templates) = (literals.clone(), templates.iter().peekable());
                for (index, field) in fields.values_mut().enumerate() {
                    if let Some((_, template)) =
                        templates.next_if(|(field_index, _)| *field_index == index)
                    {
                        *field = template.render_value(scope)?;
                    }
                }
                Ok(fields.into())
            }
            TemplateNode::Expression(source, expression) => match expression.eval(scope.clone()) {
                Ok(value) if value.is_undefined() => Err(ErrorKind::UndefinedError.into()),
                evaluated => evaluated.and_then(|value| limits::to_json(&value)),
            }
            .map_err(|error| TemplateError::new(source, &error)),
        }
    }
}

/// Escapes template syntax in `value`, such as an agent's or a model's text, so it renders
/// unchanged.
pub fn escape_value(value: &Value) -> Value {
    match value {
        Value::String(_) if contains_template(value) => format!(
            "{{{{ {} }}}}",
            value.to_string().replace('{', "\\u007b").replace('}', "\\u007d")
        )
        .into(),
        Value::Array(items) => items.iter().map(escape_value).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), escape_value(value))).collect()
        }
        _ => value.clone(),
    }
}

fn contains_template(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{") || text.contains("{%"),
        Value::Array(items) => items.iter().any(contains_template),
        Value::Object(fields) => fields.values().any(contains_template),
        _ => false,
    }
}
