//! Limits on a template's execution time, memory and recursion depth.

use std::{ops::Range, sync::LazyLock};

use minijinja::{Error, ErrorKind, Value, value::ValueKind};
use regex::Regex;

use crate::json;

/// The execution budget: one unit per instruction, and one per 64 bytes allocated or printed.
pub const MAX_FUEL: u64 = 200_000;

const MAX_OPERATORS: usize = 256;
const MAX_VALUE_BYTES: usize = 32 << 20;
const MAX_VALUE_DEPTH: usize = 128;
/// The bytes counted for each value in addition to its string length.
const OVERHEAD_BYTES_PER_VALUE: usize = 32;

static TOKEN: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?s)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[[:word:]]+|."#).ok());

/// Enforces `MAX_OPERATORS`: minijinja limits bracket nesting, but recurses without limit on an
/// operator chain such as `a + b + c`.
pub fn check_tag_limits(template: &str) -> Result<(), Error> {
    let (mut rest, mut branches) = (template, 0);
    while let Some(start) = find_tag_start(rest).filter(|_| template.len() > MAX_OPERATORS) {
        let (length, operators, is_branch) = measure_tag(&rest[start..]);
        branches += usize::from(is_branch);
        if operators.max(branches) > MAX_OPERATORS {
            let detail = format!(
                "the template exceeds the limit of {MAX_OPERATORS} operators per tag or `elif` tags per template"
            );
            return Err(Error::new(ErrorKind::SyntaxError, detail));
        }
        rest = &rest[start + length..];
    }
    Ok(())
}

/// Returns the byte range of the first tag in `text`.
pub fn find_next_tag(text: &str) -> Option<Range<usize>> {
    find_tag_start(text).map(|start| start..start + measure_tag(&text[start..]).0)
}

fn find_tag_start(text: &str) -> Option<usize> {
    text.match_indices('{')
        .map(|(index, _)| index)
        .find(|index| text[index + 1..].starts_with(['{', '%']))
}

/// Returns the length and operator count of the tag that starts `text`, and whether it is `elif`.
fn measure_tag(text: &str) -> (usize, usize, bool) {
    let (mut braces, mut operators, mut is_branch) = (0, 0, false);
    for token in TOKEN.iter().flat_map(|tokens| tokens.find_iter(text)) {
        match token.as_str() {
            "}" if braces == 1 => return (token.end(), operators, is_branch),
            "}" => braces -= 1,
            "{" => braces += 1,
            "elif" => is_branch = true,
            "and" | "or" | "not" | "if" | "in" | "is" => operators += 1,
            other => operators += usize::from(other.starts_with(|c| "+-*/%~|.([<>=".contains(c))),
        }
    }
    (text.len(), operators, is_branch)
}

/// Converts `value` to JSON after checking its expanded size, since fuel is charged only once for
/// a nested value that is referenced repeatedly.
pub fn to_json(value: &Value) -> Result<serde_json::Value, Error> {
    let too_large = || {
        let size = MAX_VALUE_BYTES >> 20;
        let detail = format!(
            "template value exceeds the size limit of {size} MiB or the maximum nesting depth of {MAX_VALUE_DEPTH}"
        );
        Error::new(ErrorKind::InvalidOperation, detail)
    };
    let remaining_bytes = subtract_value_size(value, MAX_VALUE_BYTES, MAX_VALUE_DEPTH);
    remaining_bytes.map(|_| json::to_value(value)).ok_or_else(too_large)
}

fn subtract_value_size(
    value: &Value,
    remaining_bytes: usize,
    remaining_depth: usize,
) -> Option<usize> {
    let remaining_bytes = remaining_bytes
        .checked_sub(OVERHEAD_BYTES_PER_VALUE + value.as_str().map_or(0, str::len))?;
    let is_map = value.kind() == ValueKind::Map;
    let Some(mut children) = value.as_object().and_then(|object| object.try_iter()) else {
        return Some(remaining_bytes);
    };
    let remaining_depth = remaining_depth.checked_sub(1)?;
    children.try_fold(remaining_bytes, |remaining_bytes, child| {
        let remaining_bytes = subtract_value_size(&child, remaining_bytes, remaining_depth)?;
        let field = is_map.then(|| value.get_item(&child).unwrap_or_default());
        field.map_or(Some(remaining_bytes), |field| {
            subtract_value_size(&field, remaining_bytes, remaining_depth)
        })
    })
}
