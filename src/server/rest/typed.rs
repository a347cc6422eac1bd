//! Coerces path, query and form strings to the types in the schema. A value that matches no
//! expected type remains a string, so that the gate reports the validation error.

use indexmap::IndexMap;
use serde_json::Value;

use crate::{
    json::Object,
    schema::{JsonType, Shape},
    tool::ParameterStyle,
};

/// The maximum bracket depth of a parameter name: `a[b][c]` has depth 2. Deeper brackets remain
/// part of the name.
const MAX_NESTING: usize = 16;

/// Name-value pairs in request order.
pub type NameValuePairs = Vec<(String, String)>;

type PairRef<'a> = (&'a str, &'a str);

pub fn parse_pairs(encoded: &[u8]) -> NameValuePairs {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

/// Parses the parameter `name`, or returns `None` if it is not in `pairs`.
pub fn parse_parameter(
    pairs: &NameValuePairs,
    name: &str,
    style: ParameterStyle,
    shape: &Shape,
) -> Option<Value> {
    let entries =
        pairs.iter().filter_map(|(key, text)| Some((key.strip_prefix(name)?, text.as_str())));
    let entries: Vec<_> =
        entries.filter(|(rest, _)| rest.is_empty() || rest.starts_with('[')).collect();
    if !entries.is_empty() {
        return Some(parse_nested_value(&entries, style, shape, 0));
    }
    let exploded_fields = shape.fields.iter().filter(|_| style == ParameterStyle::Repeated);
    let present_fields =
        exploded_fields.filter(|(field, _)| pairs.iter().any(|(key, _)| key == *field));
    let fields: Object = present_fields
        .filter_map(|(field, field_shape)| {
            Some((field.clone(), parse_parameter(pairs, field, style, field_shape)?))
        })
        .collect();
    (!fields.is_empty()).then(|| fields.into())
}

/// Parses all fields of a form.
pub fn parse_form(pairs: &NameValuePairs, shape: &Shape) -> Object {
    let split = pairs.iter().map(|(key, text)| {
        let (name, rest) = key.split_at(key.find('[').unwrap_or(key.len()));
        (name, (rest, text.as_str()))
    });
    parse_fields(split, shape, 0)
}

/// Parses the one or more `texts` sent under one parameter name.
pub fn parse_value(texts: &[&str], style: ParameterStyle, shape: &Shape) -> Value {
    let items = || {
        let split = |text: &'_ &'_ str| match style.get_separator() {
            Some(separator) => text.split(separator).map(str::to_owned).collect(),
            None => vec![(*text).to_owned()],
        };
        texts.iter().flat_map(split).collect::<Vec<_>>()
    };
    let is_only = |kind| shape.types.contains(&kind) && !shape.types.contains(&JsonType::String);
    match texts {
        [text] if style == ParameterStyle::Json => {
            serde_json::from_str(text).unwrap_or((*text).into())
        }
        [text]
            if is_only(JsonType::Object)
                && style == ParameterStyle::Comma
                && !text.starts_with('{') =>
        {
            let items = items();
            let pairs = items.as_chunks().0.iter().map(|[key, value]| (&**key, ("", &**value)));
            parse_fields(pairs, shape, 0).into()
        }
        [text] if !is_only(JsonType::Array) => parse_scalar(text, shape),
        _ => items().iter().map(|item| parse_scalar(item, get_child_shape(shape, "*"))).collect(),
    }
}

/// Parses `entries`, each a key suffix (empty, `[]`, `[0]` or `[field]…`) and a value.
fn parse_nested_value(
    entries: &[PairRef],
    style: ParameterStyle,
    shape: &Shape,
    depth: usize,
) -> Value {
    let texts = || entries.iter().map(|(_, text)| *text).collect::<Vec<_>>();
    if depth == MAX_NESTING || entries.iter().all(|(rest, _)| rest.is_empty() || *rest == "[]") {
        return parse_value(&texts(), style, shape);
    }
    let split = entries.iter().map(|&(rest, text)| {
        let segment = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (name, suffix) = segment.unwrap_or((rest, ""));
        (name, (suffix, text))
    });
    let fields = parse_fields(split, shape, depth + 1);
    let is_list = shape.items.is_some() && fields.keys().all(|key| key.parse::<usize>().is_ok());
    if is_list { fields.into_values().collect() } else { fields.into() }
}

fn parse_fields<'a>(
    entries: impl Iterator<Item = (&'a str, PairRef<'a>)>,
    shape: &Shape,
    depth: usize,
) -> Object {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    entries.for_each(|(name, entry)| groups.entry(name).or_default().push(entry));
    let parse_group = |(name, group): (&str, Vec<_>)| {
        (
            name.to_owned(),
            parse_nested_value(
                &group,
                ParameterStyle::Repeated,
                get_child_shape(shape, name),
                depth,
            ),
        )
    };
    groups.into_iter().map(parse_group).collect()
}

fn get_child_shape<'s>(shape: &'s Shape, name: &str) -> &'s Shape {
    static ANY: std::sync::LazyLock<Shape> = std::sync::LazyLock::new(Shape::default);
    shape.fields.get(name).or(shape.items.as_deref()).unwrap_or(&ANY)
}

fn parse_scalar(text: &str, shape: &Shape) -> Value {
    let is_listed_text = shape.choices.is_empty() || shape.choices.iter().any(|c| c == text);
    if shape.allows_type(JsonType::String) && is_listed_text {
        return text.into();
    }
    // Booleans are case-insensitive, since Python clients send `True`.
    let flag = text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from);
    let parsed = flag.or_else(|| serde_json::from_str(text).ok());
    parsed
        .filter(|value| shape.allows_type(JsonType::from_value(value)))
        .unwrap_or_else(|| text.into())
}
