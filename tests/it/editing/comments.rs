//! Comments survive edits to a mock set's responses and to the order of its cases.

use serde_json::{Value, json};

use super::layout::apply_edit;

const FIRST_CASE: &str = "\
- when: {id: 1}
  respond:  # as in production
    # Copied from the incident.
    json:
      total: 61.4  # in EUR
      state: lost
      # TODO: add the carrier.
";
const SECOND_CASE: &str = "\
- when: {id: 2}
  respond:
    json: {total: 5}  # the minimum
";

fn format_cases(cases: &[&str]) -> String {
    let lines = cases.iter().flat_map(|case| case.lines());
    lines.fold("cases:\n".to_owned(), |text, line| format!("{text}  {line}\n"))
}

fn edit_cases(text: &str, edit: impl FnOnce(&mut Vec<Value>)) -> String {
    apply_edit("a.yaml", text, |set| edit(set["cases"].as_array_mut().unwrap()))
}

#[test]
fn a_replaced_response_keeps_every_comment() {
    let text = format_cases(&[FIRST_CASE, SECOND_CASE]);
    for response in [
        json!("not_found"),
        json!({"error": "Unavailable", "status": 503}),
        json!({"json": {"other": true}}),
        json!({"json": [1, 2]}),
        json!({"text": "Two\nlines\n"}),
        json!(["service_down", "not_found"]),
    ] {
        let edited = edit_cases(&text, |cases| cases[0]["respond"] = response);

        for comment in text.lines().filter_map(|line| Some(&line[line.find('#')?..])) {
            assert_eq!(edited.matches(comment).count(), 1, "{comment} in\n{edited}");
        }
    }
}

#[test]
fn comments_stay_on_their_lines_when_a_response_becomes_a_list_and_back() {
    let text = format_cases(&[FIRST_CASE, SECOND_CASE]);

    let as_list = edit_cases(&text, |cases| {
        cases[0]["respond"] = json!([cases[0]["respond"], "not_found"]);
    });
    let restored =
        edit_cases(&as_list, |cases| cases[0]["respond"] = cases[0]["respond"][0].take());

    assert!(as_list.contains("total: 61.4  # in EUR"), "{as_list}");
    assert_eq!(restored, text);
}

#[test]
fn an_unlabelled_case_that_is_moved_and_changed_keeps_its_comments() {
    for (pointer, old_text, new_text) in
        [("/respond/json/state", "state: lost", "state: 9"), ("/when/id", "id: 1", "id: 9")]
    {
        let edited = edit_cases(&format_cases(&[FIRST_CASE, SECOND_CASE]), |cases| {
            *cases[0].pointer_mut(pointer).unwrap() = 9.into();
            cases.reverse();
        });

        assert_eq!(edited, format_cases(&[SECOND_CASE, &FIRST_CASE.replace(old_text, new_text)]));
    }
}

#[test]
fn removing_a_case_keeps_the_comments_of_the_case_before_it_and_a_heading() {
    let text = format_cases(&[FIRST_CASE, SECOND_CASE]);
    assert_eq!(edit_cases(&text, |cases| drop(cases.pop())), format_cases(&[FIRST_CASE]));

    let text = "cases:\n  - a\n  # Errors\n\n  # About b.\n  - b\n  - c\n";
    let edited = edit_cases(text, |cases| drop(cases.remove(1)));
    assert_eq!(edited, "cases:\n  - a\n  # Errors\n\n  - c\n");
}

#[test]
fn comments_inside_brackets_follow_their_entries() {
    let text = "cases: [\n  a,  # first\n  b  # second\n  ]\n";

    assert_eq!(
        edit_cases(text, |cases| cases.reverse()),
        "cases: [\n  b,  # second\n  a  # first\n  ]\n"
    );
    assert_eq!(edit_cases(text, |cases| drop(cases.pop())), "cases: [\n  a  # first\n  ]\n");
}
