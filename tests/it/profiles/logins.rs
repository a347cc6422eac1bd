//! Exclusion of usernames that consist only of words in the built-in vocabulary.

use serde_json::{Value, json};

use super::logs::{
    BuildConfig, build_order_calls, build_profile, get_shape, list_call_counts, list_values,
    serialize_output,
};

/// Builds calls that contain `login` in every position where vocabulary words are retained.
fn build_calls_containing(login: &str) -> Vec<Value> {
    let build_result = |n| {
        json!({
            "source": ([login, "web"][n % 2]), "status": format!("{login} declined"),
            "approvals": {login: true}, "branch": format!("{login}/{}", 1000 + n),
        })
    };
    let request = json!({"method": "GET", "url": format!("/inbox/{login}"), "response": 1});
    let error = json!({"tool": "get_lock", "status": 409, "result": format!("locked by {login}")});
    let errors = (0..9).map(|n| {
        let mut error = error.clone();
        error["subject"] = n.into();
        error
    });
    build_order_calls(20, build_result).into_iter().chain([request]).chain(errors).collect()
}

#[test]
fn a_login_is_excluded_everywhere_once_any_call_identifies_it_as_a_user() {
    for login in ["dead_letter", "platinum"] {
        let call = json!({"type": "function_call", "name": "a", "arguments": json!({"owner": login}).to_string()});
        let identifying_calls = [
            json!({"tool": "get_user", "result": {"login": login}}),
            json!({"tool": "get_user", "result": [{"reviewers": [{"name": login}]}]}),
            json!({"tool": "get_user", "result": {"closedBy": format!("@{login}")}}),
            json!({"tool": "get_user", "result": 1, "subject": login}),
            json!({"tool": "get_user", "result": 1, "arguments": {"filter": {"user_name": login}}}),
            json!({"spanId": "1", "attributes": {"user.id": login}}),
            call,
        ];
        let render_output = |calls: &[Value]| {
            serialize_output(&BuildConfig::default().build_from_calls(calls)).to_string()
        };
        assert!(render_output(&build_calls_containing(login)).contains(login));
        for identifying_call in identifying_calls {
            let output = render_output(
                &[build_calls_containing(login), vec![identifying_call.clone()]].concat(),
            );
            assert!(
                !output.contains(login) && output.contains("web"),
                "{identifying_call}: {output}"
            );
        }
    }
}

#[test]
fn a_tool_whose_name_contains_a_login_is_skipped() {
    let build_call = |tool| json!({"tool": tool, "subject": "cloud", "result": {"email": "dark.matter@example.org"}});
    let output = BuildConfig::default()
        .build_from_calls(&["get_dark_matter", "notify_cloud", "get_cloud"].map(build_call));
    assert_eq!(list_call_counts(&output), [("get_cloud", 1)]);
}

#[test]
fn some_logins_are_detected_by_position_alone() {
    let mut calls = build_order_calls(20, |n| {
        json!({
            "members": {"dark_cloud": 1, "total": 1}, "by_user": {"dark_cloud": 1},
            "status": "dark_cloud declined", "state": "Silver Street declined",
            "login": format!("silver_{}", 1900 + n),
        })
    });
    calls.push(json!({"method": "GET", "url": "/u/dark_cloud", "response": 1}));
    let output = serialize_output(&BuildConfig::default().build_from_calls(&calls))
        .to_string()
        .to_lowercase();
    assert!(!output.contains("cloud") && !output.contains("silver"), "{output}");
    assert!(output.contains("total"));
}

#[test]
fn roles_sort_keys_and_a_user_named_status_do_not_remove_fields() {
    let result = json!({"status": "open", "role": "admin", "created_at": 1});
    let mut calls = build_order_calls(20, |_| result.clone());
    calls[0]["arguments"] = json!({"user": "status", "owner": "admin", "sorted_by": "created_at"});
    let profile = build_profile(&calls);
    assert_eq!(get_shape(&profile, "").fields.len(), 3);
    assert_eq!(
        [list_values(&profile, "status"), list_values(&profile, "role")],
        [["open"], ["admin"]]
    );
}

#[test]
fn an_unmarked_login_is_suggested_and_not_kept() {
    for login in ["dark_cloud", "dead_letter", "silverTicket", "platinum"] {
        let mut calls = build_calls_containing(login);
        calls.extend(build_order_calls(20, |_| json!({"id": 1, "status": "open", login: 1})));
        calls.push(json!({"tool": format!("notify_{login}"), "result": 1}));

        let output = BuildConfig::default().build_from_calls(&calls);

        let profiles = json!(output.profiles).to_string();
        assert!(!profiles.contains(login) && profiles.contains("web"), "{profiles}");
        for path in ["get_order.approvals", "path segments"] {
            let candidate = output.candidates.iter().find(|candidate| candidate.path == path);
            assert_eq!(candidate.unwrap().shown, [login], "{path}");
        }
    }
}

#[test]
fn technical_names_and_kept_words_are_not_logins() {
    let result = json!({"lineItems": 1, "cloud_id": 1, "altitude": 1, "dark_mode": 1, "tier": "platinum", "status": "in_transit"});
    let calls = build_order_calls(20, |_| result.clone());

    let default_profile = build_profile(&calls);
    let custom_profile =
        BuildConfig::with_settings(json!({"keep": {"words": ["dark_mode"]}})).build_profile(&calls);

    let keys: Vec<_> = get_shape(&default_profile, "").fields.keys().collect();
    assert_eq!(keys, ["lineItems", "cloud_id", "altitude", "tier", "status"]);
    assert_eq!(
        [list_values(&default_profile, "tier"), list_values(&default_profile, "status")],
        [["platinum"], ["in_transit"]]
    );
    assert!(get_shape(&custom_profile, "").fields.contains_key("dark_mode"));
}
