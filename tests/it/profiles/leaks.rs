//! Leak tests: personal values injected into every part of a log must not reach the output.

use std::{collections::BTreeSet, fs};

use mockwright::{json, profile::TimeFilter};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::logs::{BuildConfig, serialize_output};
use crate::support::get_public_data_path;

/// Synthetic personal values that resemble vocabulary words, categories and ids.
const SYNTHETIC_VALUES: [&str; 17] = [
    "j.page",
    "Global Data Partners",
    "Sales manager",
    "Ida Voss",
    "tvoss",
    "Mark",
    "mark price",
    "Page",
    "Reading",
    "bill.gates",
    "JD",
    "Leeds",
    "admin@shop.net",
    "4155550100",
    "4111111111111111",
    "GB29NWBK60161331926819",
    "diabetes",
];
/// Exceeds the number of distinct subjects at which a value counts as common.
const SUBJECT_COUNT: usize = 6;

fn build_calls_containing(value: &str, subject: usize) -> Vec<Value> {
    let digits: String = value.chars().filter(char::is_ascii_digit).collect();
    let number = digits.parse::<u64>().unwrap_or(1);
    let (slug, id) = (value.to_lowercase().replace(' ', "_"), 3_000_000 + subject * 7919);
    let result = json!({
        "name": value, "status": value, "source": slug, "currency": value, "roles": [value],
        "state": format!("held by {value}"), "type": number, "amount": number, "code": digits,
        "id": format!("{value}-{id}"), "ref": format!("{id}_{slug}"), "number": format!("{slug}_{id}"),
        "by_person": {value: 1},
        "payload": json!({"status": value, value: [value]}).to_string(), "token": value,
        "link": format!("https://example.com/{value}?q={value}"), value: {"level": value},
    });
    let (encoded, message) =
        (utf8_percent_encode(value, NON_ALPHANUMERIC), format!("No account for {value}."));
    let url = format!("https://example.com/users/{encoded}/orders?{encoded}={encoded}&n={subject}");
    let headers = json!([{"name": value, "value": value}]);
    let mut calls = vec![
        json!({"tool": "get_user", "arguments": {value: value}, "result": result, "timestamp": value}),
        json!({"tool": "get_text", "result": value, "status": value}),
        json!({"tool": "get_user", "status": 404, "result": {"message": message, "code": value}}),
        json!({"tool": "get_user", "is_error": true, "result": format!("{value} was not found")}),
        json!({"tool": value, "result": 1}),
        json!({"tool": format!("GET /people/{encoded}"), "result": 1}),
        json!({"method": value, "url": url, "response": 1}),
        json!({
            "request": {"method": "GET", "url": url, "headers": headers, "cookies": headers},
            "response": {"status": 200, "headers": headers, "content": {"text": result.to_string()}},
        }),
        json!({"messages": [
            {"role": "user", "content": value},
            {"role": "tool", "name": value, "content": value},
        ]}),
        json!({"spanId": "1", "name": value, "attributes": {"gen_ai.tool.name": value, "gen_ai.tool.description": value, "output.value": value}}),
    ];
    calls.iter_mut().for_each(|call| call["subject"] = json!(format!("{value} {subject}")));
    calls
}

/// Adds each key, string and number in `output` to `strings`, except counts and proportions.
fn collect_strings(output: &Value, strings: &mut BTreeSet<String>) {
    match output {
        Value::Object(fields) => fields.iter().for_each(|(key, value)| {
            strings.insert(key.to_lowercase());
            if !["calls", "count", "first", "window", "digits"].contains(&key.as_str()) {
                collect_strings(value, strings);
            }
        }),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Number(number) if number.is_f64() => {}
        scalar => drop(strings.insert(json::to_text(scalar).to_lowercase())),
    }
}

fn build_output_strings(values: &[&str], subject_count: usize) -> BTreeSet<String> {
    let build_value_calls =
        |value| (0..subject_count).flat_map(move |subject| build_calls_containing(value, subject));
    let calls: Vec<_> = values.iter().copied().flat_map(build_value_calls).collect();
    let output = BuildConfig { since: TimeFilter::AllTime, ..BuildConfig::default() }
        .build_from_calls(&calls);
    assert!(output.profiles.len() >= 4);
    let mut strings = BTreeSet::new();
    collect_strings(&serialize_output(&output), &mut strings);
    strings
}

/// Returns the `values` that occur as whole words in `output`, ignoring strings in `baseline`.
fn find_leaks<'v>(
    values: &[&'v str],
    output: &BTreeSet<String>,
    baseline: &BTreeSet<String>,
) -> Vec<(&'v str, String)> {
    let normalize = |text: &str| {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        format!(" {} ", words.collect::<Vec<_>>().join(" ").to_lowercase())
    };
    // Regex quantifiers such as `{2,21}` are not values.
    let quantifiers = regex::Regex::new(r"\{\d+(,\d+)?\}").unwrap();
    let added_strings: Vec<_> =
        output.difference(baseline).map(|t| normalize(&quantifiers.replace_all(t, " "))).collect();
    let find_leak = |value: &&'v str| {
        let needle = normalize(value);
        Some((*value, added_strings.iter().find(|text| text.contains(&needle))?.clone()))
    };
    values.iter().filter_map(find_leak).collect()
}

/// Searches for leaks of each value alone and in groups of 4, with `SUBJECT_COUNT` subjects,
/// and then of all `values` together, with one subject.
fn find_all_leaks<'v>(values: &[&'v str]) -> Vec<(&'v str, String)> {
    let baseline = build_output_strings(&["Qqq"], SUBJECT_COUNT);
    let groups = values.chunks(1).chain(values.chunks(4)).map(|group| (group, SUBJECT_COUNT));
    let check_group = |(group, subject_count)| {
        find_leaks(group, &build_output_strings(group, subject_count), &baseline)
    };
    groups.chain([(values, 1)]).flat_map(check_group).collect()
}

#[test]
fn no_synthetic_personal_value_is_in_any_output() {
    assert_eq!(find_all_leaks(&SYNTHETIC_VALUES), []);
}

#[test]
fn leak_detection_finds_a_retained_value() {
    assert_eq!(find_all_leaks(&["pending"]).len(), 3);
}

fn load_public_values() -> BTreeSet<String> {
    let text = fs::read_to_string(get_public_data_path("pii.jsonl")).unwrap();
    let rows = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let spans = rows.flat_map(|row| row["spans"].as_array().unwrap().clone());
    spans.map(|span| json::to_text(&span["value"])).collect()
}

#[test]
#[ignore = "reads ../shared/data"]
fn public_data_no_personal_value_is_in_any_output() {
    let values = load_public_values();
    let values: Vec<_> = values.iter().map(String::as_str).collect();
    assert_eq!(
        find_leaks(&values, &build_output_strings(&values, 1), &build_output_strings(&["Qqq"], 1)),
        []
    );
}

#[test]
#[ignore = "builds some 1,600 logs"]
fn no_public_personal_value_is_in_any_output_however_common() {
    let values = load_public_values();
    println!("{} values", values.len());
    assert_eq!(find_all_leaks(&values.iter().map(String::as_str).collect::<Vec<_>>()), []);
}
