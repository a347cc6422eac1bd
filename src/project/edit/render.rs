//! Renders values as YAML, with short containers in flow style.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{FlowMap, FlowSeq};

use crate::json;

const MAX_INLINE_BYTES: usize = 60;

/// Renders `value` as a YAML document.
pub fn render_yaml(value: &Value) -> String {
    let options = serde_saphyr::ser_options! { compact_list_indent: false };
    let text =
        serde_saphyr::to_string_with_options(&BlockStyle(value), options).unwrap_or_default();
    verify_round_trip(text, value).unwrap_or_else(|| render_escaped_json(value) + "\n")
}

/// Renders `value` on one line, valid inside a flow collection.
pub(super) fn render_one_line(value: &Value) -> String {
    let text = serde_saphyr::to_string(&FlowSeq([value].as_slice())).unwrap_or_default();
    let text = verify_round_trip(text, &Value::Array(vec![value.clone()])).unwrap_or_default();
    let inner = text.trim().strip_prefix('[').and_then(|text| text.strip_suffix(']'));
    inner
        .filter(|text| !text.contains('\n'))
        .map_or_else(|| render_escaped_json(value), str::to_owned)
}

/// Prefixes every non-empty line of `text` except the first with `indent`.
pub(super) fn indent_lines(text: &str, indent: &str) -> String {
    let mut lines = text.strip_suffix('\n').unwrap_or(text).split('\n');
    let first = lines.next().unwrap_or_default().to_owned();
    lines.fold(first, |output, line| {
        output + "\n" + if line.is_empty() { "" } else { indent } + line
    })
}

/// Returns `text` if it parses back to `value` at any position in a file.
fn verify_round_trip(text: String, value: &Value) -> Option<String> {
    let parsed = crate::file::Document::new("", &text).parse::<Value>().ok()?;
    (json::is_equal(&parsed, value) && !text.ends_with("\n\n")).then_some(text)
}

/// Renders `value` as JSON, escaping the characters that YAML forbids or treats as line breaks.
fn render_escaped_json(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.to_string(),
    };
    value.to_string().chars().map(escape).collect()
}

/// Serialises a container in block style, with one entry per line.
struct BlockStyle<'v>(&'v Value);

/// Serialises a container in flow style if it is short, and otherwise in block style.
struct AutoStyle<'v>(&'v Value);

impl Serialize for BlockStyle<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(AutoStyle)),
            Value::Object(fields) => {
                serializer.collect_map(fields.iter().map(|(k, v)| (k, AutoStyle(v))))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

impl Serialize for AutoStyle<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_short = || {
            !json::is_deeper_than(self.0, 2) && {
                let text = self.0.to_string();
                text.len() <= MAX_INLINE_BYTES && !text.contains("\\n")
            }
        };
        match self.0 {
            Value::Array(items) if is_short() => FlowSeq(items).serialize(serializer),
            Value::Object(fields) if is_short() => FlowMap(fields).serialize(serializer),
            other => BlockStyle(other).serialize(serializer),
        }
    }
}
