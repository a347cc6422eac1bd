//! Drift detection between two builds of a profile.

use mockwright::profile::diff_profiles;
use serde_json::{Value, json};

use super::logs::{build_order_calls, build_profile, merge_fields};

fn compute_drift(old: &[Value], new: &[Value]) -> Vec<String> {
    let [old, new] =
        [old, new].map(|calls| [("get_order".to_owned(), build_profile(calls))].into());
    diff_profiles(&old, &new).iter().map(ToString::to_string).collect()
}

#[test]
fn new_fields_changed_types_and_new_errors_are_drift() {
    let old = build_order_calls(40, |_| json!({"total": 5, "status": "open", "note": ""}));
    let new =
        build_order_calls(40, |_| json!({"total": "5", "status": "held", "refund": {"amount": 1}}));
    let rate_limited = merge_fields(build_order_calls(2, |_| json!({})), json!({"status": 429}));
    assert_eq!(
        compute_drift(&old, &[new, rate_limited].concat()),
        [
            "get_order: changed type: success: total (integer -> string)",
            "get_order: new value: success: status (held)",
            "get_order: new field: success: refund (object)",
            "get_order: field not seen: success: note (string)",
            "get_order: new error: error 429 (5%)",
        ]
    );
}

#[test]
fn another_sample_of_the_same_traffic_is_not_drift() {
    let build_order = |n: usize| json!({"total": n, "status": (["open", "held"][n % 2])});
    assert_eq!(
        compute_drift(&build_order_calls(40, build_order), &build_order_calls(71, build_order)),
        [""; 0]
    );
}
