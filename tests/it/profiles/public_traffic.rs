//! Holdout tests on public traffic: build from half of the calls and validate the rest.

use std::{collections::BTreeSet, fs};

use mockwright::{
    json,
    profile::{BuildOutput, Profile, TimeFilter},
};
use serde_json::{Value, json};

use super::logs::{BuildConfig, list_call_counts};
use crate::support::get_public_data_path;

const LOGS: [&str; 5] = [
    "tau/retail/calls.jsonl",
    "tau/airline/calls.jsonl",
    "tau/airline/recorded_calls.jsonl",
    "traffic/datadog-cases.har",
    "traffic/easypost-address-tracker-order.har",
];
/// The names of the categorical fields in `LOGS` (labelled by a model).
const CATEGORY_FIELDS: &str = "status cabin source brand membership flight_type insurance \
    transaction_type priority type creation_source merge_status mode object currency carrier";

fn build_profiles(calls: &[Value]) -> BuildOutput {
    BuildConfig { since: TimeFilter::AllTime, ..BuildConfig::default() }.build_from_calls(calls)
}

fn load_records(log: &str) -> Vec<Value> {
    let text = fs::read_to_string(get_public_data_path(log)).unwrap();
    match serde_json::from_str::<Value>(&text) {
        Ok(har) => har["log"]["entries"].as_array().unwrap().clone(),
        Err(_) => text.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
    }
}

/// Returns the result of `record`, and its status if it is an error.
fn parse_answer(record: &Value) -> (Value, Option<u16>) {
    let Some(status) = record["response"]["status"].as_u64() else {
        return (record["result"].clone(), (record["is_error"] == true).then_some(400));
    };
    let body = record["response"]["content"]["text"].as_str().unwrap_or_default();
    (serde_json::from_str(body).unwrap_or_default(), (status >= 400).then_some(status as u16))
}

/// Whether `record` matches the profile's schema. An error status with no schema is rejected.
fn is_accepted(profile: &Profile, record: &Value) -> bool {
    let (result, status) = parse_answer(record);
    let schema =
        status.map_or_else(|| profile.build_response_schema(), |s| profile.build_error_schema(s));
    schema.is_some_and(|schema| schema.accepts(&result))
}

/// Returns four 50/50 train and test splits for each tool that has at least 20 calls.
fn split_train_test(records: &[Value]) -> Vec<(Vec<Value>, Vec<Value>)> {
    let mut by_tool = indexmap::IndexMap::<_, Vec<_>>::new();
    for record in records {
        let tool = build_profiles(std::slice::from_ref(record)).profiles.remove(0).tool;
        by_tool.entry(tool).or_default().push(record.clone());
    }
    let split_calls = |calls: &Vec<Value>| {
        let (early, late) = calls.split_at(calls.len() / 2);
        let [even, odd] =
            [0, 1].map(|n| calls.iter().skip(n).step_by(2).cloned().collect::<Vec<_>>());
        [
            (early.into(), late.into()),
            (late.into(), early.into()),
            (even.clone(), odd.clone()),
            (odd, even),
        ]
    };
    by_tool.values().filter(|calls| calls.len() >= 20).flat_map(split_calls).collect()
}

#[test]
#[ignore = "reads ../shared/data"]
fn public_data_a_profile_of_half_the_calls_accepts_98_percent_of_the_rest() {
    let (mut accepted, mut total) = (0, 0);
    for log in LOGS {
        let records = load_records(log);
        for (train_calls, test_calls) in split_train_test(&records) {
            let profile = build_profiles(&train_calls).profiles.remove(0);
            let valid_count =
                test_calls.iter().filter(|record| is_accepted(&profile, record)).count();
            if valid_count < test_calls.len() {
                println!("{log} {}: {valid_count} of {}", profile.tool, test_calls.len());
            }
            (accepted, total) = (accepted + valid_count, total + test_calls.len());
        }
    }
    println!("accepted {accepted} of {total}");
    assert!(accepted * 100 >= total * 98);
}

/// Returns each (field name, value) pair of `CATEGORY_FIELDS` in the success results.
fn collect_categories(records: &[Value]) -> BTreeSet<(String, String)> {
    let successes = records.iter().map(parse_answer).filter(|(_, status)| status.is_none());
    let parse_category = |(pointer, value): (String, &Value)| {
        let name = pointer.rsplit('/').next()?.to_owned();
        let value = value.as_str().filter(|value| !value.is_empty())?.to_owned();
        CATEGORY_FIELDS.split_whitespace().any(|listed| listed == name).then_some((name, value))
    };
    let extract_categories = |result: &Value| {
        json::collect_leaves(result).into_iter().filter_map(parse_category).collect::<Vec<_>>()
    };
    successes.flat_map(|(result, _)| extract_categories(&result)).collect()
}

#[test]
#[ignore = "reads ../shared/data"]
fn public_data_half_the_calls_keep_or_suggest_90_percent_of_real_categories() {
    let [mut kept, mut suggested, mut withheld, mut total] = [0; 4];
    for log in LOGS {
        let records = load_records(log);
        let output = build_profiles(&records.iter().step_by(2).cloned().collect::<Vec<_>>());
        let literals: Vec<_> = output.profiles.iter().flat_map(Profile::list_literals).collect();
        for (name, value) in collect_categories(&records) {
            let contains_value = |path: &str, texts: &[String]| {
                path.rsplit('.').next() == Some(&name) && texts.contains(&value)
            };
            total += 1;
            if literals.iter().any(|entry| contains_value(&entry.path, &entry.texts)) {
                kept += 1;
            } else if output
                .candidates
                .iter()
                .any(|entry| contains_value(&entry.path, &entry.shown))
            {
                suggested += 1;
            } else if output
                .candidates
                .iter()
                .any(|entry| contains_value(&entry.path, &entry.withheld))
            {
                println!("{log}: only --reveal shows {name} = {value}");
                withheld += 1;
            } else {
                println!("{log}: missed {name} = {value}");
            }
        }
    }
    println!("of {total}: kept {kept}, suggested {suggested}, and {withheld} more with --reveal");
    assert!((kept + suggested + withheld) * 10 >= total * 9);
}

#[test]
#[ignore = "reads ../shared/data"]
fn public_data_every_recording_is_read() {
    let directory = get_public_data_path("traffic");
    let build_config = BuildConfig { since: TimeFilter::AllTime, ..BuildConfig::default() };
    let logs = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    for log in logs.chain([get_public_data_path("tau/airline/recorded_messages.jsonl")]) {
        let output =
            build_config.create_builder().build_from_logs(std::slice::from_ref(&log)).unwrap();
        assert!(
            !list_call_counts(&output).is_empty(),
            "{}: {}",
            log.display(),
            json!(output.skipped)
        );
    }
}
