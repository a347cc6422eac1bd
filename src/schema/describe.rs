//! Formats a schema compactly for prompts: `{id: string, total: number(>=0), note?: string}`.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde_json::Value;

use super::{
    keywords::{collect_references, get_enum_values, resolve_definition},
    legacy::to_value_slice,
    truncate::{strip_links, truncate_line, truncate_sentences},
};
use crate::json::{self, as_list, iter_entries};

/// The maximum description size. Above it, comments and then the deepest levels are omitted.
const MAX_BYTES: usize = 6_000;
const MAX_CHOICES: usize = 40;
/// The maximum JSON size of a shared definition that is inlined. A larger one is referenced by
/// name.
const MAX_INLINE_BYTES: usize = 60;
/// `(max_comment_length, max_object_depth)`, from most to least detailed.
const DETAIL_LEVELS: [(usize, usize); 8] =
    [(120, 16), (60, 16), (30, 16), (0, 16), (0, 4), (0, 3), (0, 2), (0, 1)];

pub(super) fn describe_schema(root: &Value) -> String {
    let mut use_counts = HashMap::new();
    let schemas =
        std::iter::once(root).chain(iter_entries(&root["$defs"]).map(|(_, schema)| schema));
    schemas.flat_map(collect_references).for_each(|name| *use_counts.entry(name).or_insert(0) += 1);
    // Every reference cycle has a definition that is used twice, so inlining the other definitions
    // terminates.
    use_counts.retain(|name, count| {
        let definition = &root["$defs"][name];
        let is_long =
            || definition.to_string().len() > MAX_INLINE_BYTES && !is_single_type_name(definition);
        *count > 1 && (!collect_references(definition).is_empty() || is_long())
    });
    let mut text = String::new();
    for (max_comment_chars, max_depth) in DETAIL_LEVELS {
        let named = IndexSet::new();
        text = SchemaFormatter { root, shared: &use_counts, named, max_comment_chars, nesting: 0 }
            .format_document(max_depth);
        if text.len() <= MAX_BYTES {
            return text;
        }
    }
    format!("{}…", &text[..text.floor_char_boundary(MAX_BYTES - '…'.len_utf8())])
}

/// Whether `schema` is formatted as a single type name.
fn is_single_type_name(schema: &Value) -> bool {
    iter_entries(schema).all(|(keyword, _)| matches!(keyword, "type" | "format" | "title"))
}

struct SchemaFormatter<'s> {
    root: &'s Value,
    shared: &'s HashMap<&'s str, usize>,
    /// The shared definitions that have been referenced so far.
    named: IndexSet<&'s str>,
    max_comment_chars: usize,
    nesting: usize,
}

impl<'s> SchemaFormatter<'s> {
    fn format_document(&mut self, max_depth: usize) -> String {
        let mut lines = vec![self.format_expression(self.root, max_depth)];
        let mut bytes = lines[0].len();
        while let Some(&name) = self.named.get_index(lines.len() - 1).filter(|_| bytes <= MAX_BYTES)
        {
            let definition = &self.root["$defs"][name];
            let body = self.format_expression(definition, max_depth.saturating_sub(2).max(1));
            let line = format!("type {name} = {body}{}", self.format_comment(name, definition));
            bytes += line.len() + 1;
            lines.push(line);
        }
        lines.join("\n")
    }

    fn format_expression(&mut self, schema: &'s Value, max_depth: usize) -> String {
        match schema {
            Value::Bool(false) => return "never".to_owned(),
            _ if self.nesting > 48 => return "…".to_owned(),
            _ => self.nesting += 1,
        }
        let mut parts = self.format_combinations(schema, max_depth);
        let own_type = self.format_own_type(schema, max_depth);
        // `any` and `object` are redundant next to more specific combined schemas.
        if parts.is_empty() || !["any", "object"].contains(&own_type.as_str()) {
            parts.insert(0, own_type);
        }
        self.nesting -= 1;
        match parts.len() {
            1 => parts.concat(),
            _ => parts.iter().map(|part| parenthesize_union(part)).collect::<Vec<_>>().join(" & "),
        }
    }

    fn format_combinations(&mut self, schema: &'s Value, max_depth: usize) -> Vec<String> {
        let mut parts = Vec::new();
        match resolve_definition(self.root, schema) {
            Some((name, _)) if self.shared.contains_key(name) && max_depth > 0 => {
                self.named.insert(name);
                parts.push(name.to_owned());
            }
            Some((name, target)) if self.shared.contains_key(name) => {
                parts.push(self.get_own_types(target).join("|"));
            }
            Some((_, target)) => parts.push(self.format_expression(target, max_depth)),
            None => {}
        }
        parts.extend(
            as_list(&schema["allOf"])
                .iter()
                .map(|member| self.format_expression(member, max_depth)),
        );
        for choices in [&schema["anyOf"], &schema["oneOf"]].map(as_list) {
            let all: IndexSet<_> =
                choices.iter().map(|c| self.format_expression(c, max_depth)).collect();
            parts.push(Vec::from_iter(all).join("|"));
        }
        parts.retain(|part| !part.is_empty() && part != "any");
        parts
    }

    fn format_own_type(&mut self, schema: &'s Value, max_depth: usize) -> String {
        let choices = get_enum_values(schema).unwrap_or_default();
        if !choices.is_empty() {
            let shown = choices.iter().take(MAX_CHOICES).map(Value::to_string);
            let more = (choices.len() > MAX_CHOICES).then(|| "…".to_owned());
            return shown.chain(more).collect::<Vec<_>>().join("|");
        }
        let formatted = self.get_own_types(schema).into_iter().map(|name| match name {
            "object" if max_depth > 0 => self.format_object(schema, max_depth - 1),
            "array" => self.format_array(schema, max_depth) + &format_bounds(schema, name),
            "string" => {
                schema["format"].as_str().unwrap_or(name).to_owned() + &format_bounds(schema, name)
            }
            _ => name.to_owned() + &format_bounds(schema, name),
        });
        formatted.collect::<Vec<_>>().join("|")
    }

    fn get_own_types(&self, schema: &'s Value) -> Vec<&'s str> {
        let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
        match schema.get("type") {
            Some(types) => to_value_slice(types).iter().filter_map(Value::as_str).collect(),
            None if has(&["properties", "required", "additionalProperties"]) => vec!["object"],
            None if has(&["items", "prefixItems"]) => vec!["array"],
            None if has(&["pattern", "format", "minLength", "maxLength"]) => vec!["string"],
            None if has(&["minimum", "maximum"]) => vec!["number"],
            None => vec!["any"],
        }
    }

    fn format_object(&mut self, schema: &'s Value, max_depth: usize) -> String {
        let required: IndexSet<_> =
            as_list(&schema["required"]).iter().map(json::to_text).collect();
        let mut fields = Vec::new();
        for (name, field) in
            iter_entries(&schema["properties"]).filter(|(_, field)| **field != false)
        {
            let optional_marker = if required.contains(name) { "" } else { "?" };
            let (body, comment) =
                (self.format_expression(field, max_depth), self.format_comment(name, field));
            fields.push(format!("{}{optional_marker}: {body}{comment}", format_key(name)));
        }
        let unlisted = required.iter().filter(|name| schema["properties"].get(name).is_none());
        fields.extend(unlisted.map(|name| format!("{}: any", format_key(name))));
        for (pattern, field) in iter_entries(&schema["patternProperties"]) {
            fields.push(format!("[/{pattern}/]: {}", self.format_expression(field, max_depth)));
        }
        match &schema["additionalProperties"] {
            Value::Bool(false) => {}
            additional if iter_entries(additional).next().is_some() => {
                fields.push(format!("[key]: {}", self.format_expression(additional, max_depth)));
            }
            _ if fields.is_empty() => return "object".to_owned(),
            _ => {}
        }
        format!("{{{}}}", fields.join(", "))
    }

    fn format_array(&mut self, schema: &'s Value, max_depth: usize) -> String {
        let mut format_item = |item| self.format_expression(item, max_depth);
        let first: Vec<_> = as_list(&schema["prefixItems"]).iter().map(&mut format_item).collect();
        let rest = schema.get("items").filter(|rest| **rest != false).map(format_item);
        match (first.is_empty(), rest.map(|rest| parenthesize_union(&rest))) {
            (true, rest) => format!("{}[]", rest.as_deref().unwrap_or("any")),
            (false, None) => format!("[{}]", first.join(", ")),
            (false, Some(rest)) => format!("[{}, ...{rest}[]]", first.join(", ")),
        }
    }

    /// Formats the `description` as a comment, unless it only repeats `name`.
    fn format_comment(&self, name: &str, schema: &'s Value) -> String {
        let inlined = resolve_definition(self.root, schema)
            .filter(|(target_name, _)| !self.shared.contains_key(target_name));
        let text = schema["description"].as_str().or_else(|| inlined?.1["description"].as_str());
        let text = strip_links(text.unwrap_or(""));
        let words: Vec<_> = text.split_whitespace().collect();
        let name = name.to_lowercase();
        let is_redundant = |word: &&str| {
            let word = word.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
            name.contains(&word) || ["the", "of", "a", "an", "this"].contains(&word.as_str())
        };
        if self.max_comment_chars == 0 || words.iter().all(is_redundant) {
            return String::new();
        }
        let text = words.join(" ").replace("*/", "* /");
        let text = text.strip_prefix("The ").unwrap_or(&text).trim_end_matches('.');
        format!(" /* {} */", truncate_sentences(text, self.max_comment_chars))
    }
}

/// Formats the bounds that apply to `type_name`, as in `(>=1, <=5)`.
fn format_bounds(schema: &Value, type_name: &str) -> String {
    let bounds: &[_] = match type_name {
        "string" => &[("minLength", "length>="), ("maxLength", "length<=")],
        "array" => &[("minItems", "length>="), ("maxItems", "length<=")],
        "number" | "integer" => &[
            ("minimum", ">="),
            ("exclusiveMinimum", ">"),
            ("maximum", "<="),
            ("exclusiveMaximum", "<"),
            ("multipleOf", "multiple of "),
        ],
        _ => &[],
    };
    let stated =
        bounds.iter().filter_map(|(key, sign)| Some(format!("{sign}{}", schema.get(key)?)));
    let mut all: Vec<_> = stated.filter(|bound| bound != "length>=0").collect();
    if let [min, max] = &all[..]
        && min.replace('>', "<") == *max
        && max.contains('=')
    {
        all = vec![max.replace('<', "")];
    }
    match (type_name, schema["pattern"].as_str()) {
        ("string", Some(pattern)) => all.push(format!("/{}/", truncate_line(pattern, 200))),
        ("array", _) if schema["uniqueItems"] == true => all.push("unique".to_owned()),
        _ => {}
    }
    if all.is_empty() { String::new() } else { format!("({})", all.join(", ")) }
}

fn format_key(name: &str) -> String {
    let is_word = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word { name.to_owned() } else { Value::from(name).to_string() }
}

/// Parenthesizes `expression` if it has a top-level `|` or `&`.
fn parenthesize_union(expression: &str) -> String {
    let mut depth = 0;
    let has_top_level_operator = expression.chars().any(|c| {
        depth += i32::from("{[(".contains(c)) - i32::from("}])".contains(c));
        depth <= 0 && "|&".contains(c)
    });
    if has_top_level_operator { format!("({expression})") } else { expression.to_owned() }
}
