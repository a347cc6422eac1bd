//! Tests that a save rewrites only the changed values and preserves formatting and comments.

use mockwright::{file::Document, json, project::edit::rewrite_document};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use crate::support::project::SHOP_TOOLS;

const MOCK_SET: &str = "\
# yaml-language-server: $schema=mock-set.json
name: outages   # as support knows it
tags: [slow, 'eu']

tools:
  # The carrier.
  track_parcel:
    cases:
      # Lost for good.
      - label: lost
        when: {parcel_id: {is: P-17}, depot: north}
        respond:
          text: |
            # Not a comment
            Gone.

      # Comes tomorrow.
      - label: late
        respond: {json: {state: late}}  # no date yet
    # Anything else.
    otherwise: not_found
# The end.
";

pub(super) fn apply_edit(path: &str, text: &str, change: impl FnOnce(&mut Value)) -> String {
    let document = Document::new(path, text);
    let mut value = document.parse_values().unwrap().remove(0).1;
    change(&mut value);
    let text = rewrite_document(&document, 0, &value).unwrap();
    assert!(
        json::is_equal(&Document::new(path, &text).parse_values().unwrap()[0].1, &value),
        "{text}"
    );
    text
}

fn get_cases_mut(set: &mut Value) -> &mut Vec<Value> {
    set["tools"]["track_parcel"]["cases"].as_array_mut().unwrap()
}

#[test]
fn a_changed_value_is_the_only_change() {
    let text = apply_edit("a.yaml", MOCK_SET, |set| {
        set["name"] = "trouble".into();
        set["tags"].as_array_mut().unwrap().push("new".into());
        get_cases_mut(set)[0]["when"]["parcel_id"]["is"] = "00123".into();
        json::remove_value(&mut get_cases_mut(set)[0], "/when/depot");
    });
    let expected = MOCK_SET.replace("outages", "trouble").replace("'eu'", "'eu', new");
    assert_eq!(text, expected.replace("P-17}, depot: north", "\"00123\"}"));
}

#[test]
fn comments_are_moved_and_removed_with_their_items() {
    let text = apply_edit("a.yaml", MOCK_SET, |set| get_cases_mut(set).reverse());
    assert!(text.contains("cases:\n      # Comes tomorrow.\n      - label: late\n"), "{text}");
    assert!(
        text.contains("# no date yet\n      # Lost for good.\n      - label: lost\n"),
        "{text}"
    );
    let text = apply_edit("a.yaml", MOCK_SET, |set| drop(get_cases_mut(set).remove(0)));
    assert!(!text.contains("Lost for good") && text.contains("# Anything else."), "{text}");
}

#[test]
fn a_renamed_key_keeps_its_subtree() {
    let text = apply_edit("a.yaml", MOCK_SET, |set| {
        set["tools"] = json!({"find_parcel": set["tools"]["track_parcel"]});
    });
    assert_eq!(text, MOCK_SET.replace("track_parcel", "find_parcel"));
}

#[test]
fn crlf_line_endings_are_preserved() {
    let text = apply_edit("a.yaml", &MOCK_SET.replace('\n', "\r\n"), |set| {
        set["description"] = "One.\nTwo.\n".into();
    });
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    assert!(text.contains("# The end.") && text.contains("  Two.\r\n"), "{text}");
}

#[test]
fn changing_or_removing_an_anchored_value_preserves_its_aliases_values() {
    let commented = SHOP_TOOLS.replace("- name: refund", "# Writes.\n- name: refund");
    let text = apply_edit("a.yaml", &commented, |tools| {
        tools[0]["response_schema"]["properties"]["item"]["maxLength"] = 9.into();
    });
    assert!(text.contains("# Writes.") && text.matches("maxLength").count() == 1, "{text}");
    let text = apply_edit("a.yaml", &commented, |tools| drop(json::remove_value(tools, "/0")));
    assert!(text.contains("# Writes."), "{text}");
}

#[test]
fn a_json_file_keeps_its_format_and_indentation() {
    let text = "{\n    \"name\": \"a\",\n    \"tags\": [\"x\"]\n}\n";
    let text = apply_edit("a.json", text, |set| {
        set["tags"] = json!(["x", "y"]);
        set["description"] = "no".into();
    });
    let expected =
        "{\n    \"name\": \"a\",\n    \"tags\": [\"x\", \"y\"],\n    \"description\": \"no\"\n}\n";
    assert_eq!(text, expected);
}

#[test]
fn a_comment_only_file_keeps_its_comments() {
    let text = apply_edit("a.yaml", "# Nothing yet", |set| *set = json!({"name": "a"}));
    assert_eq!(text, "# Nothing yet\nname: a\n");
}

fn arbitrary_value() -> impl Strategy<Value = Value> {
    let edge_cases = [
        "no", "null", "~", "1e3", "0x1F", "007", "- a", "a: b", " # c", "*a", "<<", "", "a\n\n",
        " a\nb",
    ];
    let text = prop_oneof![
        prop::sample::select(edge_cases.to_vec()).prop_map(str::to_owned),
        "[ -~\n\t\u{85}\u{2028}é]{0,12}",
        "[a-z ]{70,120}",
    ];
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        (-1e9..1e9).prop_map(Value::from),
        text.clone().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((text.clone(), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_value_can_replace_any_leaf(value in arbitrary_value(), index in any::<prop::sample::Index>()) {
        let text = apply_edit("a.yaml", MOCK_SET, |set| {
            let pointers: Vec<_> = json::collect_leaves(set).into_iter().map(|(pointer, _)| pointer).collect();
            json::set_value(set, index.get::<String>(&pointers), value);
        });
        for comment in ["support knows", "# Lost", "# Comes", "# no date", "# Anything", "# The end"] {
            prop_assert!(text.contains(comment), "{text}");
        }
    }
}
