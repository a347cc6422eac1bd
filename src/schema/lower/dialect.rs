//! The subsets of JSON Schema that providers accept.

use serde_json::Value;

use crate::json::Object;

const COMMON_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];

/// The largest length bound that is kept. Larger bounds enlarge the grammar and are rarely reached.
const MAX_LENGTH_BOUND: f64 = 200.0;

/// The subset of JSON Schema that one kind of model server accepts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct SchemaDialect {
    /// The keywords that may bound a scalar or an array.
    bounds: &'static [&'static str],
    formats: &'static [&'static str],
    /// Whether strict mode applies: every property is required, an omitted property is null, and
    /// additional properties are not allowed.
    pub(super) strict: bool,
    /// Whether free-form values are supported. If not, they are encoded as JSON in a string.
    pub(super) supports_free_form: bool,
    pub(super) needs_object_root: bool,
    limits: Option<SizeLimits>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
struct SizeLimits {
    properties: usize,
    depth: usize,
}

/// A lowered schema's size, in the units that providers limit.
#[derive(Debug, Default)]
pub(super) struct SchemaSize {
    pub properties: usize,
    pub depth: usize,
    pub values: usize,
    /// The total length of the property names and enum values.
    pub characters: usize,
    /// The total length of the longest enum that has more than 250 values.
    pub long_enum_characters: usize,
}

impl SchemaDialect {
    /// The dialect of servers that compile the schema to a grammar: llama.cpp, Ollama, vLLM.
    pub const COMPATIBLE: Self = Self {
        bounds: &[
            "pattern",
            "minLength",
            "maxLength",
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "minItems",
            "maxItems",
        ],
        formats: &["date-time", "time", "date", "uuid"],
        strict: false,
        supports_free_form: true,
        needs_object_root: false,
        limits: None,
    };

    /// The dialect of hosted models that do not enforce the schema, as for tool parameters.
    pub const ADVISORY: Self = Self { needs_object_root: true, ..Self::COMPATIBLE };

    /// OpenAI's strict mode.
    pub const OPENAI: Self = Self {
        bounds: &[
            "pattern",
            "minimum",
            "maximum",
            "exclusiveMinimum",
            "exclusiveMaximum",
            "multipleOf",
            "minItems",
            "maxItems",
        ],
        formats: COMMON_FORMATS,
        strict: true,
        supports_free_form: false,
        needs_object_root: true,
        limits: Some(SizeLimits { properties: 5000, depth: 10 }),
    };

    /// Azure's strict mode.
    pub const AZURE: Self = Self {
        bounds: &[],
        formats: &[],
        limits: Some(SizeLimits { properties: 100, depth: 5 }),
        ..Self::OPENAI
    };

    pub const GEMINI: Self = Self {
        bounds: &["minimum", "maximum", "minItems", "maxItems"],
        formats: &["date-time", "time", "date"],
        supports_free_form: false,
        ..Self::COMPATIBLE
    };

    /// Whether the request enables the server's strict mode.
    pub fn is_strict(&self) -> bool {
        self.strict
    }

    pub(super) fn accepts_size(&self, size: &SchemaSize) -> bool {
        self.limits.is_none_or(|limits| {
            size.properties <= limits.properties
                && size.depth <= limits.depth
                && size.values <= 1000
                && size.characters <= 120_000
                && size.long_enum_characters <= 15_000
        })
    }

    /// Returns the keywords of `bounds` that this dialect supports and that usefully limit a
    /// value.
    pub(super) fn filter_bounds(&self, bounds: &Object) -> Object {
        let kept = bounds.iter().filter_map(|(k, v)| Some((k.clone(), self.convert_bound(k, v)?)));
        let mut kept: Object = kept.collect();
        // Grammars apply only one of `pattern` and `format`, and some servers reject both together.
        if let Some(first) = ["pattern", "format"].into_iter().find(|k| kept.contains_key(*k)) {
            kept.retain(|keyword, _| keyword == first);
        }
        kept
    }

    fn convert_bound(&self, keyword: &str, value: &Value) -> Option<Value> {
        let size = value.as_f64().map(f64::abs);
        let useful = match keyword {
            "format" => self.formats.contains(&value.as_str()?),
            _ if !self.bounds.contains(&keyword) => false,
            "pattern" => return to_portable_pattern(value.as_str()?).map(Value::from),
            "minLength" | "minItems" => size? > 0.0,
            "maxLength" | "maxItems" => size? <= MAX_LENGTH_BOUND,
            _ => size? < f64::from(i32::MAX),
        };
        useful.then(|| value.clone())
    }
}

/// Rewrites an anchored `pattern` with no lookaround to use only escapes that llama.cpp supports.
fn to_portable_pattern(pattern: &str) -> Option<String> {
    if !pattern.starts_with('^') || !pattern.ends_with('$') {
        return None;
    }
    regex_syntax::ast::parse::Parser::new().parse(pattern).ok()?;
    let (mut portable, mut in_class, mut chars) = (String::new(), false, pattern.chars());
    while let Some(character) = chars.next() {
        if character == '\\' {
            portable += &to_portable_escape(chars.next()?, in_class)?;
        } else {
            in_class = character == '[' || in_class && character != ']';
            portable.push(character);
        }
    }
    Some(portable)
}

fn to_portable_escape(character: char, in_class: bool) -> Option<String> {
    let class = |members: &str| if in_class { members.into() } else { format!("[{members}]") };
    Some(match character {
        'd' => class("0-9"),
        'w' => class("0-9A-Za-z_"),
        's' => class(" "),
        _ if character.is_ascii_alphanumeric() => return None,
        '-' | '^' if in_class => format!("\\x{:X}", u32::from(character)),
        '\\' | '[' | ']' => format!("\\{character}"),
        _ if !in_class && "^$.()|{}*+?".contains(character) => format!("\\{character}"),
        _ => character.into(),
    })
}
