//! The statistics in a profile, the schemas derived from them, sampling and persistence.

use mockwright::{
    profile::{LatencyPercentiles, ShapeType, StringFormat, load_profiles, save_profiles},
    schema::Schema,
};
use serde_json::{Value, json};

use super::logs::{
    build_order_calls, build_profile, get_shape, get_test_time, list_values, merge_fields,
};

fn build_order(n: usize) -> Value {
    let mut order = json!({
        "id": format!("ORD-{}", 48_000 + n * 7),
        "status": if n.is_multiple_of(4) { "pending" } else { "shipped" },
        "total": 21.5 + n as f64,
        "quantity": 1 + n % 2,
        "created_at": format!("2027-01-{:02}T10:00:00Z", 1 + n % 28),
        "items": vec![json!({"sku": format!("W{}", 1000 + n)}); 1 + n % 2],
        "note": if n.is_multiple_of(2) { Value::Null } else { json!("leave it at the door") },
        "payments": {format!("card_{}", 7_000 + n): {"source": "card"}},
    });
    if n.is_multiple_of(5) {
        order["coupon"] = json!(true);
    }
    order
}

fn build_traffic() -> Vec<Value> {
    let not_found_calls = build_order_calls(
        25,
        |_| json!({"error": {"code": "not_found", "message": "No such order"}}),
    );
    [
        merge_fields(build_order_calls(100, build_order), json!({"status": 200})),
        merge_fields(not_found_calls, json!({"status": 404})),
    ]
    .concat()
}

#[test]
fn a_profile_records_types_presence_formats_patterns_lengths_ranges_and_values() {
    let profile = build_profile(&build_traffic());
    assert_eq!(json!(profile.statuses), json!({"200": 0.8, "404": 0.2}));
    assert_eq!(
        json!(get_shape(&profile, "status").values),
        json!({"shipped": 0.75, "pending": 0.25})
    );
    assert_eq!(json!(get_shape(&profile, "id").patterns), json!({"^ORD-[0-9]{5}$": 1.0}));
    assert_eq!(json!(get_shape(&profile, "items[].sku").patterns), json!({"^W[0-9]{4}$": 1.0}));
    assert_eq!(
        json!(get_shape(&profile, "payments.(key)").patterns),
        json!({"^card_[0-9]{4}$": 1.0})
    );
    assert_eq!(list_values(&profile, "payments.*.source"), ["card"]);
    assert_eq!(json!(get_shape(&profile, "total").range), json!([20, 200]));
    assert_eq!(get_shape(&profile, "created_at").format, Some(StringFormat::DateTime));
    assert_eq!(get_shape(&profile, "items").length, Some([1, 2]));
    assert_eq!(get_shape(&profile, "note").types[&ShapeType::Null], 0.5);
    assert_eq!(get_shape(&profile, "coupon").present, Some(0.2));
}

#[test]
fn fields_and_types_are_enforced_and_values_are_only_hints() {
    let profile = build_profile(&build_traffic());
    let (schema, mut answer) = (profile.build_response_schema().unwrap(), build_order(1));
    (answer["status"], answer["total"], answer["id"]) = (json!("lost"), json!(9e9), json!("x"));
    assert!(schema.accepts(&answer));
    answer["quantity"] = json!("two");
    assert!(!schema.accepts(&answer));
    assert!(!schema.accepts(&json!({"id": "ORD-1"})));
    assert!(profile.format_guidance().contains("- status: often `shipped` 75%, `pending` 25%"));
}

#[test]
fn each_kind_of_error_has_its_own_shape() {
    let profile = build_profile(&build_traffic());
    let schema = profile.build_error_schema(404).unwrap();
    assert!(schema.accepts(&json!({"error": {"code": "gone", "message": "Gone"}})));
    assert!(!schema.accepts(&json!({"error": "Gone"})));
    assert_eq!(profile.build_error_schema(500), None);
    assert!(profile.format_guidance().contains("Error 404 (20% of real calls)"));
}

#[test]
fn a_price_observed_only_as_an_integer_accepts_decimals() {
    let schema = build_profile(&build_order_calls(20, |n| json!({"price": n, "count": n})))
        .build_response_schema()
        .unwrap();
    assert!(schema.accepts(&json!({"price": 61.4, "count": 1})));
    assert!(!schema.accepts(&json!({"price": 61, "count": 1.5})));
}

#[test]
fn a_field_missing_once_in_a_thousand_is_optional() {
    let profile =
        build_profile(&build_order_calls(
            1000,
            |n| if n == 7 { json!({}) } else { json!({"id": n}) },
        ));
    assert!(profile.build_response_schema().unwrap().accepts(&json!({})));
}

#[test]
fn pattern_proportions_are_preserved_when_strings_are_sampled() {
    let format_id = |n: usize| if n < 3_000 { format!("ORD-{n:05}") } else { format!("{n:05}") };
    let profile = build_profile(&build_order_calls(6_000, |n| json!(vec![format_id(n); 10])));
    let patterns = &get_shape(&profile, "[]").patterns;
    assert!(
        patterns.len() == 2 && patterns.values().all(|proportion| (proportion - 0.5).abs() < 0.06),
        "{patterns:?}"
    );
}

#[test]
fn json_inside_a_string_is_profiled() {
    let profile =
        build_profile(&build_order_calls(9, |_| json!({"payload": r#"{"status": "paid"}"#})));
    assert_eq!(get_shape(&profile, "payload").format_type_names(), "string");
    assert_eq!(list_values(&profile, "payload(json).status"), ["paid"]);
}

#[test]
fn latency_percentiles_are_within_a_few_percent() {
    let mut calls = build_order_calls(1000, |_| json!({}));
    calls.iter_mut().zip(1..).for_each(|(call, n)| call["latency_ms"] = json!(n));
    let LatencyPercentiles { p50, p90, p99 } = build_profile(&calls).latency_ms.unwrap();
    assert!(p50.abs_diff(500) <= 20 && p90.abs_diff(900) <= 30 && p99.abs_diff(990) <= 40);
}

#[test]
fn errors_and_latency_are_sampled_at_their_observed_rates() {
    let mut profile = build_profile(&build_traffic());
    profile.latency_ms = Some(LatencyPercentiles { p50: 100, p90: 400, p99: 900 });
    let error_count = (0..2000).filter(|seed| profile.sample_error(*seed).is_some()).count();
    let slow_count =
        (0..2000).filter(|seed| profile.sample_latency(*seed).unwrap().as_millis() > 400).count();
    assert!(
        error_count.abs_diff(400) < 60 && slow_count.abs_diff(200) < 50,
        "{error_count} {slow_count}"
    );
}

#[test]
fn a_sample_takes_the_profiles_values_where_its_schema_allows() {
    let success = build_profile(&build_traffic()).success.unwrap();
    let schema = Schema::from(json!({"properties": {"total": {"maximum": 5}}}));
    let sampled = json!({"id": "x", "status": "x", "total": 3});
    let restyled = success.apply_to_sample(sampled, &schema, 1, get_test_time());
    assert!(restyled["id"].as_str().unwrap().starts_with("ORD-"));
    assert!(restyled["status"] == "shipped" || restyled["status"] == "pending");
    assert_eq!(restyled["total"], 3);
}

#[test]
fn saved_profiles_round_trip_even_if_their_file_names_collide() {
    let (directory, first) = (tempfile::tempdir().unwrap(), build_profile(&build_traffic()));
    let colliding_profiles = ["get_order", "GET_ORDER", "../get order"]
        .map(|tool| mockwright::profile::Profile { tool: tool.into(), ..first.clone() });
    save_profiles(directory.path(), &colliding_profiles[..2]).unwrap();
    save_profiles(directory.path(), &colliding_profiles[1..]).unwrap();
    let loaded = load_profiles(directory.path()).unwrap();
    assert!(
        loaded.len() == 3
            && colliding_profiles.iter().all(|profile| loaded[&profile.tool] == *profile)
    );
    assert!(load_profiles(&directory.path().join("missing")).unwrap().is_empty());
}

#[test]
fn a_profile_with_a_newer_format_version_is_rejected() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("a.json"), r#"{"format": 9, "tool": "a"}"#).unwrap();
    assert!(
        load_profiles(directory.path())
            .unwrap_err()
            .to_string()
            .contains("unsupported `format` 9: this release reads format 1")
    );
}
