//! The rules that decide which values, keys and tool names a profile retains.

use mockwright::{
    profile::{KeepCandidateKind, LogSkipReason, Shape},
    tool::Tool,
};
use serde_json::{Value, json};

use super::logs::{
    BuildConfig, build_order_calls, build_profile, get_shape, list_call_counts, list_skip_counts,
    list_values, merge_fields, serialize_output,
};

fn configure_tool(modify_tool: impl FnOnce(&mut Tool)) -> BuildConfig {
    let mut tool = Tool::from_name("get_order");
    modify_tool(&mut tool);
    BuildConfig { tools: vec![tool], ..BuildConfig::default() }
}

fn has_only_types(shape: &Shape) -> bool {
    *shape == Shape { types: shape.types.clone(), ..Shape::default() }
}

#[test]
fn one_customer_who_calls_500_times_is_one_subject() {
    let calls = build_order_calls(
        500,
        |n| json!({"status": "overdue", "balance": n, "id": format!("A{n}")}),
    );
    let same_arguments = merge_fields(calls.clone(), json!({"arguments": {"customer": 1}}));
    for calls in [merge_fields(calls.clone(), json!({"subject": "c1"})), same_arguments] {
        assert!(get_shape(&build_profile(&calls), "").fields.values().all(has_only_types));
    }
    assert_eq!(list_values(&build_profile(&calls), "status"), ["overdue"]);
}

#[test]
fn arguments_serialised_differently_are_one_subject() {
    let spellings = [
        r#"{"a":1,"b":2}"#,
        r#"{"b":2,"a":1}"#,
        r#"{"a": 1, "b": 2}"#,
        r#"{ "b":2,"a":1 }"#,
        r#""{\"a\":1,\"b\":2}""#,
    ];
    let format_line = |arguments| {
        format!(r#"{{"tool":"get_order","arguments":{arguments},"result":{{"status":"paid"}}}}"#)
    };
    let output = BuildConfig::default()
        .build_from_file("calls.jsonl", spellings.map(format_line).join("\n"))
        .unwrap();
    assert!(list_values(&output.profiles[0], "status").is_empty());
}

#[test]
fn a_staff_login_is_never_retained_regardless_of_frequency() {
    let calls = build_order_calls(300, |n| {
        json!({
            "assignee": "tvoss",
            "source": (["web", "phone", "tvoss"][n % 3]),
            "status": (["open", "closed", "held by tvoss", "held by mark"][n % 4]),
            "approvals": {"tvoss": true},
            "tvoss_notes": 1,
            "reference": format!("tvoss-{n:04}"),
        })
    });
    let output = BuildConfig::default().build_from_calls(&calls);
    let serialized = serialize_output(&output).to_string();
    assert!(!serialized.contains("tvoss") && !serialized.contains("mark"), "{serialized}");
    assert_eq!(list_values(&output.profiles[0], "source"), ["web", "phone"]);
    assert_eq!(
        json!(get_shape(&output.profiles[0], "reference").patterns),
        json!({"^[a-z]{5}-[0-9]{4}$": 1.0})
    );
}

#[test]
fn a_vocabulary_word_is_kept_only_in_a_category_field_and_suggested_elsewhere() {
    let calls =
        build_order_calls(50, |_| json!({"tier": "gold", "insurance": "no", "city": "center"}));
    let output = BuildConfig::default().build_from_calls(&calls);
    assert_eq!(list_values(&output.profiles[0], "tier"), ["gold"]);
    assert!(list_values(&output.profiles[0], "insurance").is_empty());
    assert_eq!(
        json!(output.candidates),
        json!([{"kind": "field", "path": "get_order.insurance", "shown": ["no"]}])
    );
}

#[test]
fn a_word_that_is_also_a_name_is_kept_only_among_categories() {
    let profile = build_profile(&build_order_calls(
        60,
        |n| json!({"priority": (["High", "Medium", "Low"][n % 3]), "source": "Low"}),
    ));
    assert_eq!(list_values(&profile, "priority"), ["High", "Medium", "Low"]);
    assert!(list_values(&profile, "source").is_empty());
}

#[test]
fn the_state_of_an_address_is_not_a_category() {
    let profile = build_profile(&build_order_calls(
        50,
        |_| json!({"address": {"city": "x", "state": "Center"}, "state": "open"}),
    ));
    assert!(list_values(&profile, "address.state").is_empty());
    assert_eq!(list_values(&profile, "state"), ["open"]);
}

#[test]
fn ranges_exclude_outliers_and_long_numbers_keep_only_their_digit_count() {
    let get_salary = |n| if n == 0 { 987_654 } else { 50_000 };
    let profile = build_profile(&build_order_calls(
        60,
        |n| json!({"salary": get_salary(n), "phone": 4_155_550_100_u64 + n as u64}),
    ));
    assert_eq!(json!(get_shape(&profile, "salary").range), json!([20_000, 100_000]));
    assert_eq!(
        (&get_shape(&profile, "phone").range, get_shape(&profile, "phone").digits),
        (&None, Some([10, 10]))
    );
}

#[test]
fn a_value_that_the_schema_lists_is_kept_after_one_call() {
    let schema = json!({
        "properties": {"depot": {"$ref": "#/$defs/depot"}, "xq": {}},
        "$defs": {"depot": {"enum": ["Leeds", "York"]}},
    });
    let build_config = configure_tool(|tool| tool.response_schema = Some(schema.into()));
    let profile = build_config
        .build_profile(&build_order_calls(1, |_| json!({"depot": "Leeds", "xq": "York"})));
    assert_eq!(
        (list_values(&profile, "depot"), list_values(&profile, "xq")),
        (vec!["Leeds"], vec![])
    );
}

#[test]
fn hidden_outputs_secrets_and_dropped_fields_keep_only_their_type() {
    let mut build_config = configure_tool(|tool| tool.hidden_outputs = vec!["risk".into()]);
    build_config.settings.keep.fields = ["risk", "access_token", "tier"].map(Into::into).into();
    build_config.settings.drop.fields = vec!["get_order.tier".into()];
    let result = json!({"risk": {"level": "high"}, "access_token": "t1", "headers": {"type": "a"}, "tier": "gold"});
    let profile = build_config.build_profile(&build_order_calls(50, |_| result.clone()));
    let fields = &get_shape(&profile, "").fields;
    assert!(fields.len() == 4 && fields.values().all(has_only_types));
}

#[test]
fn fields_and_words_listed_in_keep_are_retained() {
    let build_config = BuildConfig::with_settings(
        json!({"keep": {"fields": ["items[].name"], "words": ["Evri", "hs"]}}),
    );
    let result =
        json!({"items": [{"name": "Tea Kettle"}], "name": "Ida", "carrier": "Evri", "hs_id": 1});
    let profile = build_config.build_profile(&build_order_calls(9, |_| result.clone()));
    assert_eq!(list_values(&profile, "items[].name"), ["Tea Kettle"]);
    assert_eq!(list_values(&profile, "carrier"), ["Evri"]);
    assert!(
        list_values(&profile, "name").is_empty()
            && get_shape(&profile, "").fields.contains_key("hs_id")
    );
}

#[test]
fn an_error_message_is_suggested_as_a_template_and_kept_only_if_configured() {
    let calls =
        build_order_calls(20, |n| json!(format!("Error: card {n} of Ida Voss was declined")));
    let template = "Error: card {} of {} was declined";
    let output = BuildConfig::default().build_from_calls(&calls);
    assert!(output.profiles[0].errors[0].messages.is_empty());
    assert_eq!(
        (output.candidates[0].kind, &*output.candidates[0].shown[0]),
        (KeepCandidateKind::Message, template)
    );

    let kept =
        BuildConfig::with_settings(json!({"keep": {"messages": [template]}})).build_profile(&calls);
    assert_eq!(json!(kept.errors[0].messages), json!({template: 1.0}));
    let keep_and_drop =
        json!({"keep": {"messages": [template]}, "drop": {"messages": ["{}declined"]}});
    assert!(
        !serialize_output(&BuildConfig::with_settings(keep_and_drop).build_from_calls(&calls))
            .to_string()
            .contains("declined")
    );
}

#[test]
fn a_tool_name_is_kept_only_if_defined_or_made_of_vocabulary_words() {
    let build_call = |tool: &str| json!({"tool": tool, "result": 1});
    let calls =
        ["listOrders", "notify_tvoss", "ida@example.org", "GET /users/tvoss?q=1"].map(build_call);
    let output = BuildConfig::default().build_from_calls(&calls);
    assert_eq!(list_call_counts(&output), [("GET /users/{id}", 1), ("listOrders", 1)]);
    assert_eq!(list_skip_counts(&output), [(LogSkipReason::UnsafeToolName, 2)]);
    let defined =
        BuildConfig { tools: vec![Tool::from_name("notify_tvoss")], ..BuildConfig::default() };
    assert_eq!(defined.build_from_calls(&calls).profiles.len(), 3);
}

#[test]
fn a_vocabulary_word_among_logins_is_treated_as_a_login() {
    let logins = ["tvoss", "ikaur", "mbeck", "olund", "pnagy", "cloud"];
    let build_request =
        |login| json!({"method": "GET", "url": format!("/shifts/{login}"), "response": {}});
    assert_eq!(
        list_call_counts(&BuildConfig::default().build_from_calls(&logins.map(build_request))),
        [("GET /shifts/{id}", 6)]
    );
    let by_login = build_profile(&build_order_calls(60, |n| json!({logins[n % 6]: 1})));
    assert!(get_shape(&by_login, "").fields.is_empty());
}

#[test]
fn vocabulary_words_in_a_resource_id_segment_become_a_placeholder() {
    let paths =
        ["/orgs/open-data", "/orgs/search", "/labels/on-hold", "/user/orders", "/cases/types"];
    let output = BuildConfig::default()
        .build_from_calls(&paths.map(|url| json!({"method": "GET", "url": url, "response": 1})));
    let expected = ["/cases/types", "/labels/{id}", "/orgs/search", "/orgs/{id}", "/user/orders"];
    assert_eq!(
        list_call_counts(&output).iter().map(|(tool, _)| &tool[4..]).collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn log_parse_errors_omit_log_content() {
    let logs = [
        ("a.json", "[{\"tool\": \"a\"},\n tvoss]"),
        ("a.json", "{\n\"log\": \"tvoss\"}"),
        ("a.csv", "tvoss,ida\n1,2\n"),
        ("a.yaml", "interactions:\n- tvoss: [\n- *tvoss"),
    ];
    for (name, log) in logs {
        let error = BuildConfig::default().build_from_file(name, log).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("tvoss"), "{error}");
    }
    let output =
        BuildConfig::default().build_from_file("a.jsonl", "{\"tvoss\n\"tvoss\"\n").unwrap();
    assert_eq!(serialize_output(&output)[0], Value::Array(Vec::new()));
    assert!(!serialize_output(&output).to_string().contains("tvoss"));
}

#[test]
fn changing_request_ids_do_not_make_one_account_many_subjects() {
    let result = json!({"reason": "fraud"});
    let build_call =
        |arguments| json!({"tool": "get_order", "arguments": arguments, "result": result});
    let build_request = |url: String| json!({"method": "GET", "url": url, "response": result});
    let build_calls = |account: &str, n: usize| {
        [
            build_call(json!({"account_id": account, "request_id": format!("r{n}")})),
            build_call(json!({"filter": {"wallet": account}, "ref_id": 100 + n})),
            build_request(format!("/accounts/{account}?nonce={}", 100 + n)),
            build_request(format!("/accounts/{account}/events/{n}")),
        ]
    };
    let get_reasons = |calls: Vec<Value>| list_values(&build_profile(&calls), "reason").concat();

    for index in 0..4 {
        let one_account = (0..50).map(|n| build_calls("A7", n)[index].take());
        let many_accounts = (0..50).map(|n| build_calls(&format!("A{n}"), n)[index].take());
        assert_eq!(get_reasons(one_account.collect()), "", "{index}");
        assert_eq!(get_reasons(many_accounts.collect()), "fraud", "{index}");
    }
    assert_eq!(
        get_reasons((0..50).map(|n| build_call(json!({"requestId": 100 + n}))).collect()),
        ""
    );
}
