//! Tests of unquoted YAML values that contain ` #`.

use mockwright::{Scenario, file::Document};

use crate::support::project::{TestProject, parse_scenario};

#[test]
fn prose_that_a_comment_truncates_is_an_error() {
    for (yaml, position) in [
        ("external_systems: Order #8790 was lost", ":1:25:"),
        ("description: Zoë\r\nsteps:\r\n  - user: Where is order\t#A7?\r\n", ":3:26:"),
        ("external_systems: #8790 was lost", ":1:19:"),
        ("external_systems: The order\n  #8790 was lost", ":2:3:"),
        ("steps:\n  - user: 2 #10 envelopes", ":2:13:"),
        ("expect:\n  - The agent refunds order #8790", ":2:29:"),
        ("steps: [{user: Refund order #8790}]", ":1:"),
    ] {
        let error = Document::new("a.yaml", yaml).parse::<Scenario>().unwrap_err().to_string();
        assert!(error.contains(position) && error.contains("put the value in quotes"), "{error}");
    }
}

#[test]
fn comments_that_truncate_no_prose_are_accepted() {
    let yaml = "#top
seed: 7 #lucky
clock: 2027-03-10 #Wednesday
name: a # spaced
#tags: [old]
description: 'Order #1' #quoted
mocks: #later
steps: #two
  - user: Order#2
    #expect: []
external_systems: |
  Order #3 was lost
";

    let scenario = parse_scenario(yaml);

    assert_eq!((scenario.seed, scenario.description.unwrap()), (7, "Order #1".into()));
    assert_eq!(scenario.external_systems, "Order #3 was lost\n");
}

#[tokio::test]
async fn every_kind_of_project_file_is_checked() {
    for (path, yaml) in [
        ("scenarios/a.yaml", "external_systems: Order #8790 was lost"),
        ("agents/a.yaml", "prompt: You are the #1 agent"),
        ("mocks/a.yaml", "tools:\n  get_order:\n    otherwise:\n      error: Order #7 is gone"),
        ("tools/a.yaml", "name: ping\ndescription: Pings host #2"),
        ("tables/a.yaml", "rows:\n  - text: Order #7\ncolumns:\n  - {name: a, extract: row.text}"),
    ] {
        let checked = TestProject::shop().with(path, yaml).run_cli(&["check"]).await;
        let output = checked.stdout + &checked.stderr;
        assert!(checked.code != 0 && output.contains("starts a YAML comment"), "{path}: {output}");
    }
}
