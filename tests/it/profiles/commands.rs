//! The `profile` subcommands: `build`, `show`, `suggest` and `diff`.

use std::path::Path;

use mockwright::profile::load_profiles;
use serde_json::json;

use super::logs::{build_order_calls, merge_fields, to_jsonl};
use crate::support::project::TestProject;

fn create_project() -> TestProject {
    let build_order =
        |n: usize| json!({"status": "paid", "depot": (["Ashby", "main"][n % 2]), "gift": "no"});
    TestProject::empty()
        .with("calls.jsonl", to_jsonl(&build_order_calls(20, build_order)) + "{\"Ida Voss\n")
}

#[tokio::test]
async fn build_writes_only_one_file_per_tool() {
    let project = create_project();
    let output = project.run_cli(&["profile", "build", "calls.jsonl", "--out", "out"]).await;
    assert_eq!(output.code, 0, "{output:?}");
    assert!(
        output.stderr.contains("1 skipped: the record is not valid JSON (first in calls.jsonl:21)"),
        "{output:?}"
    );
    assert!(!format!("{output:?}").contains("Voss"));
    assert_eq!(
        project.list_files(""),
        ["calls.jsonl", "out/get_order.json"].map(|file| project.resolve_path(file))
    );
    let shown = project.run_cli(&["profile", "show", "out"]).await.stdout;
    assert!(
        shown.contains("success keys: status | depot | gift\n  success status values: paid\n"),
        "{shown}"
    );
}

#[tokio::test]
async fn suggest_writes_no_files_and_withholds_values_outside_the_vocabulary() {
    let project = create_project();
    let suggested = project.run_cli(&["profile", "suggest", "calls.jsonl"]).await.stdout;
    assert!(suggested.contains("get_order.gift") && !suggested.contains("Ashby"), "{suggested}");
    let revealed = project.run_cli(&["profile", "suggest", "calls.jsonl", "--reveal"]).await;
    assert!(revealed.stdout.contains("Ashby"));
    assert_eq!(project.list_files("").len(), 1);
}

#[tokio::test]
async fn build_defaults_to_configured_sources_and_diff_shows_drift() {
    let config = "profiles: {sources: [calls.jsonl], keep: {fields: [depot]}}";
    let project = create_project().with("mockwright.yaml", config);
    assert_eq!(project.run_cli(&["profile", "build"]).await.code, 0);
    assert!(project.read("traffic_profiles/get_order.json").contains("Ashby"));
    assert_eq!(project.run_cli(&["profile", "diff", "--check"]).await.code, 0);
    project.write("calls.jsonl", to_jsonl(&build_order_calls(20, |_| json!({"status": 7}))));
    let drift = project.run_cli(&["profile", "diff", "--check"]).await;
    assert!(drift.code == 100 && drift.stdout.contains("status (string -> integer)"), "{drift:?}");
}

#[tokio::test]
async fn a_log_entirely_outside_the_window_is_an_error_that_suggests_since() {
    let old_calls =
        merge_fields(build_order_calls(3, |_| json!(1)), json!({"timestamp": "2020-01-01"}));
    let project = TestProject::empty().with("old.jsonl", to_jsonl(&old_calls));
    let without_since = project.run_cli(&["profile", "build", "old.jsonl"]).await;
    assert!(
        without_since.code == 1
            && without_since
                .stderr
                .contains("3 skipped: `timestamp` is outside the time window; pass --since"),
        "{without_since:?}"
    );
    let with_since = project
        .run_cli(&["profile", "build", "old.jsonl", "--since", "2019-12-31", "--json"])
        .await;
    assert_eq!(with_since.parse_json()["profiles"][0]["calls"], 3);
}

#[tokio::test]
async fn invalid_input_is_reported() {
    let project = create_project();
    let mapping = project.run_cli(&["profile", "build", "calls.jsonl", "--field", "tol=x"]).await;
    assert!(mapping.code == 2 && mapping.stderr.contains("`tol`"), "{mapping:?}");
    assert_eq!(project.run_cli(&["profile", "build", "missing.jsonl"]).await.code, 2);
    project.write("mockwright.yaml", "profiles:\n  schedule: sometimes\n");
    assert!(
        project
            .run_cli(&["profile", "build"])
            .await
            .stderr
            .contains("invalid schedule `sometimes`")
    );
}

#[tokio::test]
async fn the_example_profiles_match_a_build_of_the_example_log() {
    let (root, output_project) = (Path::new(env!("CARGO_MANIFEST_DIR")), TestProject::empty());
    let [shop, log] =
        ["examples/shop", "examples/shop/logs"].map(|path| root.join(path).display().to_string());
    output_project.run_cli(&["profile", "build", &log, "--all", "-C", &shop, "--out", "."]).await;
    let load_without_end_date = |directory: &Path| {
        let mut profiles = load_profiles(directory).unwrap();
        profiles.values_mut().for_each(|profile| profile.window.to.clear());
        profiles
    };
    assert_eq!(load_without_end_date(output_project.root()).len(), 3);
    assert_eq!(
        load_without_end_date(output_project.root()),
        load_without_end_date(&root.join("traffic_profiles"))
    );
}
