//! Evaluates a boolean expression over a row and its runs.
//!
//! A CSV cell is a string, and a template compares a string with a number incorrectly and without
//! an error. So a comparison is also evaluated with the row's numerals as numbers, and its `true`
//! and `false` as booleans. A cell such as `21,5` is also evaluated as `21.5`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::numeral::{has_decimal_comma, parse_comma_numeral};
use crate::template::{self, ValueTemplate};

/// Matches a cell reference in an expression, such as `row.amount` or `row["net amount"]`.
static CELL_REFERENCE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"\brow(?:\.(\w+)|\[["']([^"']+)["']\])"#).ok());

/// Evaluates `expression`. `values` contains `row` and the other variables that it can reference.
pub fn evaluate_condition(expression: &ValueTemplate, values: &Value) -> Result<bool, String> {
    let (source, raw_result) = (expression.get_source(), evaluate_with_types(expression, values));
    if let Some(name) = find_empty_substring(source, &values["row"]) {
        return Err(format!(
            "`{source}` searches for {name}, which is empty and so matches every string"
        ));
    }
    let cells = find_comma_numerals(source, &values["row"]);
    let Some((name, cell)) = cells.first() else { return raw_result };
    // A numeral has at most two interpretations: the comma is a decimal mark or a thousands
    // separator.
    let results = [<[String]>::first, <[String]>::last].map(|choose| {
        let mut normalized = values.clone();
        for (name, cell) in &cells {
            normalized["row"][*name] = choose(&parse_comma_numeral(cell)).cloned().into();
        }
        evaluate_with_types(expression, &normalized)
    });
    let is_certain = cells.iter().all(|(_, cell)| has_decimal_comma(cell));
    let is_positive_match = !is_negated(source) && !source.contains(['<', '>']);
    match (raw_result, results) {
        (Err(_), [normalized, _]) if is_certain => normalized,
        (Err(error), _) => Err(error),
        (Ok(true), _) if is_positive_match => Ok(true),
        (Ok(_), [Ok(true), _]) if is_certain && is_positive_match => Ok(true),
        (Ok(result), results) if results.iter().flatten().all(|other| *other == result) => {
            Ok(result)
        }
        _ => Err(format!(
            "`{source}` depends on how the comma in {name} (`{cell}`) is parsed; format the cell like \
             1234.5, or apply `| string` to the cell"
        )),
    }
}

/// One occurrence of a text cell in an expression, with the source on either side of it.
struct CellUse<'v> {
    name: &'v str,
    cell: &'v str,
    before: &'v str,
    after: &'v str,
}

fn list_cell_uses<'v>(source: &'v str, row: &'v Value) -> Vec<CellUse<'v>> {
    let pattern = source.contains("row").then(|| CELL_REFERENCE.as_ref()).flatten();
    let uses = pattern.into_iter().flat_map(|it| it.captures_iter(source)).filter_map(|found| {
        let (whole, name) = (found.get(0)?, found.get(1).or(found.get(2))?.as_str());
        let (before, after) =
            (source[..whole.start()].trim_end(), source[whole.end()..].trim_start());
        Some(CellUse { name, cell: row[name].as_str()?, before, after })
    });
    uses.collect()
}

/// Whether `name` occurs once in `uses`. A cell that is referenced twice may have a guard against
/// the empty string.
fn is_only_use(uses: &[CellUse], name: &str) -> bool {
    uses.iter().filter(|other| other.name == name).count() == 1
}

/// Returns the name of an empty cell on the left of `in`, unless the right operand is a list.
fn find_empty_substring<'v>(source: &'v str, row: &'v Value) -> Option<&'v str> {
    let uses = list_cell_uses(source, row);
    let is_searched = |it: &&CellUse| {
        let operand = it.after.trim_start_matches("not ").strip_prefix("in ");
        operand.is_some_and(|operand| !operand.trim_start().starts_with('['))
    };
    let mut searched = uses.iter().filter(is_searched);
    searched.find(|it| it.cell.is_empty() && is_only_use(&uses, it.name)).map(|it| it.name)
}

/// Returns the name and value of each cell of `row` that is a numeral with a comma, unless
/// `source` uses it as a string.
fn find_comma_numerals<'v>(source: &'v str, row: &'v Value) -> Vec<(&'v str, &'v str)> {
    let uses = list_cell_uses(source, row);
    let is_text_use = |CellUse { before, after, .. }: &CellUse| {
        let is_converted = after.trim_start_matches(['|', ' ']).starts_with("float");
        before.ends_with(" in") || after.starts_with(['|', '.', '[']) && !is_converted
    };
    let is_text = |name: &str| uses.iter().any(|it| it.name == name && is_text_use(it));
    let numerals = uses.iter().filter(|it| !parse_comma_numeral(it.cell).is_empty());
    numerals.filter(|it| !is_text(it.name)).map(|it| (it.name, it.cell)).collect()
}

fn is_negated(source: &str) -> bool {
    source.contains("!=") || source.split(|c: char| !c.is_alphanumeric()).any(|word| word == "not")
}

fn evaluate_with_types(expression: &ValueTemplate, values: &Value) -> Result<bool, String> {
    let evaluate = |values: &Value| expression.is_true(&template::build_scope(values));
    let (source, as_text) = (expression.get_source(), evaluate(values));
    let has_ordering = source.contains(['<', '>']);
    if let Some((name, cell)) = find_non_numeric_cell(source, &values["row"]) {
        return Err(format!(
            "`{source}` compares {name}, and `{cell}` is not a valid number; format it like 1234.5, or \
             apply `| float` or `| string` to the cell"
        ));
    }
    let Some(typed) = coerce_cell_types(values, source)
        .filter(|_| has_ordering || source.contains("==") || source.contains("!="))
    else {
        return as_text.map_err(|error| error.to_string());
    };
    match (as_text, evaluate(&typed)) {
        (Ok(text), Ok(number)) if text == number => Ok(text),
        (Ok(_), Ok(number)) if has_ordering && !source.contains("==") && !source.contains("!=") => {
            Ok(number)
        }
        // An equality is true if it is true for either the string or the typed value.
        (Ok(_), Ok(_)) if !has_ordering && !is_negated(source) => Ok(true),
        (Ok(_), Ok(_)) => Err(format!(
            "`{source}` depends on whether a cell is a string, a number or a boolean; apply `| float`, `| flag` or `| string` to the cell"
        )),
        (Ok(result), Err(_)) | (Err(_), Ok(result)) => Ok(result),
        (Err(error), Err(_)) => Err(error.to_string()),
    }
}

/// Finds a non-numeric cell, such as `$25` or `1,899.99`, that `source` compares with a number. A
/// string compares greater than every number.
fn find_non_numeric_cell<'v>(source: &'v str, row: &'v Value) -> Option<(&'v str, &'v str)> {
    let uses = list_cell_uses(source, row);
    let mut non_numeric = uses.iter().filter(|it| it.cell.parse::<serde_json::Number>().is_err());
    non_numeric.find_map(|&CellUse { name, cell, before, after }| {
        let is_ordered =
            before.trim_end_matches('=').ends_with(['<', '>']) || after.starts_with(['<', '>']);
        let other = after.trim_start_matches(['=', '!', '<', '>', ' ']);
        let is_compared_to_number =
            after.starts_with(['=', '!']) && other.starts_with(char::is_numeric);
        let is_invalid = match cell.contains(char::is_numeric) {
            true => is_compared_to_number || is_ordered && !is_sortable_as_text(cell),
            false => is_ordered && is_only_use(&uses, name) && !other.starts_with(['"', '\'']),
        };
        (is_invalid && !after.starts_with(['|', '.', '['])).then_some((name, cell))
    })
}

/// Whether `cell` is an ISO 8601 date or time, whose lexicographic order is chronological.
fn is_sortable_as_text(cell: &str) -> bool {
    matches!(cell.as_bytes(), [_, _, _, _, b'-', _, _, ..] | [_, _, b':', _, _, ..])
}

/// Converts the cells that `source` references to numbers and booleans. Returns `None` if `source`
/// references no convertible cell, or applies a filter to each such cell.
fn coerce_cell_types(values: &Value, source: &str) -> Option<Value> {
    let is_unfiltered = |name: &str| {
        source
            .split(name)
            .skip(1)
            .any(|after| !after.trim_start_matches(['"', '\'', ']', ' ']).starts_with('|'))
    };
    let cells = values["row"].as_object()?.iter().filter(|(name, _)| is_unfiltered(name));
    // `row.late != "false"` compares with a string, so booleans are not converted.
    let has_quoted_boolean =
        source.split(['"', '\'']).skip(1).any(|text| template::parse_flag(text).is_some());
    let parse_cell = |text: &str| {
        let flag = || template::parse_flag(text).filter(|_| !has_quoted_boolean).map(Value::Bool);
        text.parse().ok().map(Value::Number).or_else(flag)
    };
    let parsed_cells: Vec<_> =
        cells.filter_map(|(name, cell)| Some((name, parse_cell(cell.as_str()?)?))).collect();
    let mut typed = (!parsed_cells.is_empty()).then(|| values.clone())?;
    parsed_cells.into_iter().for_each(|(name, value)| typed["row"][name] = value);
    Some(typed)
}
