//! Rewrites templates so that a row's cell is parsed as a boolean where it is used as a condition.
//! CSV and spreadsheet cells are strings, and a non-empty string is truthy, even `false`.

use std::{borrow::Cow, sync::LazyLock};

use minijinja::Value;
use regex::{Captures, Regex};

use super::limits;

/// Matches a string literal, which is skipped, or a cell reference in capture group 1.
static CELL_REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let text = r#""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"#;
    Regex::new(&format!(r"(?s){text}|\b(row(?:\.\w+|\[(?:{text})\]))")).ok()
});

/// Parses `true` or `false`, case-insensitively.
pub fn parse_flag(text: &str) -> Option<bool> {
    [true, false].into_iter().find(|flag| text.eq_ignore_ascii_case(&flag.to_string()))
}

/// The `flag` filter, which also parses `yes`, `no`, `on`, `off` and numbers as booleans. Any
/// other value is returned unchanged.
pub(super) fn apply_flag_filter(value: Value) -> Value {
    let parse_cell = |text: &str| match text.trim().to_ascii_lowercase().as_str() {
        "yes" | "y" | "on" => Some(true),
        "no" | "n" | "off" | "" => Some(false),
        text => parse_flag(text).or_else(|| Some(text.parse::<f64>().ok()? != 0.0)),
    };
    value.as_str().and_then(parse_cell).map_or(value, Value::from)
}

/// Appends `|flag` to each cell reference that `code` uses as a boolean. With `is_condition`, the
/// entire expression is a boolean context.
pub(super) fn rewrite_expression(code: &str, is_condition: bool) -> Cow<'_, str> {
    // Return early, since compiling the regex would increase startup time.
    if !code.contains("row") {
        return code.into();
    }
    let Some(cells) = CELL_REFERENCE.as_ref() else { return code.into() };
    cells.replace_all(code, |captures: &Captures| match captures.get(1) {
        Some(cell)
            if is_boolean_context(&code[..cell.start()], &code[cell.end()..], is_condition) =>
        {
            format!("{}|flag", cell.as_str())
        }
        _ => captures[0].to_owned(),
    })
}

/// Applies [`rewrite_expression`] to each tag in `text`.
pub(super) fn rewrite_template(mut text: &str) -> String {
    let mut output = String::new();
    while let Some(tag) = limits::find_next_tag(text) {
        output += &text[..tag.start];
        output += &rewrite_expression(&text[tag.clone()], false);
        text = &text[tag.end..];
    }
    output + text
}

fn is_boolean_context(before: &str, after: &str, is_condition: bool) -> bool {
    let is_word_boundary = |c: char| !c.is_alphanumeric() && c != '_';
    let (before, after) = (before.trim_end(), after.trim_start());
    let (last, next) =
        (before.rsplit(is_word_boundary).next(), after.split(is_word_boundary).next());
    // `row.note or "none"` selects a value, unless it is the condition of an `if`.
    let branch = before.rsplit(is_word_boundary).find(|word| ["if", "elif", "else"].contains(word));
    let in_test = is_condition || last == Some("not") || branch.is_some_and(|word| word != "else");
    let precedes_operator = matches!(next, Some("and" | "or" | "else"));
    let is_last = after.starts_with(')') || after.trim_matches(['-', '+', '%', '}']).is_empty();
    let starts_operand =
        matches!(last, Some("if" | "elif" | "not" | "and" | "or")) || before.is_empty();
    in_test
        && (starts_operand && (precedes_operator || is_last)
            || before.ends_with('(') && precedes_operator)
}
