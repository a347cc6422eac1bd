//! Errors in handler scripts are reported before a run starts.

use super::build_bank_scenario;
use crate::support::project::TestProject;

#[tokio::test]
async fn a_script_that_fails_to_load_is_rejected_at_start_with_its_line_number() {
    let project = TestProject::empty();
    for (handlers, fragments) in [
        ("function act() {\n  return 1 +;\n}", ["line 2", "SyntaxError"]),
        ("function act() {\n  return 1\n", ["line 2", "SyntaxError"]),
        ("\n\nconst rate = missing * 2", ["line 3", "missing"]),
        ("import fs from 'fs'", ["/handlers", "fs"]),
        ("\nfunction lok() { return 1 }", ["line 2", "did you mean `look`?"]),
    ] {
        let error = project
            .open_engine()
            .start(build_bank_scenario(handlers))
            .await
            .err()
            .unwrap()
            .to_string();
        assert!(fragments.iter().all(|fragment| error.contains(fragment)), "{error}");
    }
}

#[tokio::test]
async fn check_reports_the_line_number_in_a_handler_file() {
    let project = TestProject::shop().with("handlers/shop.js", "\u{feff}// Orders\r\nlet = ;\r\n");
    let check_output = project.run_cli(&["check"]).await;
    assert_eq!(check_output.code, 2, "{check_output:?}");
    assert!(check_output.stderr.contains("shop.js:2:"), "{check_output:?}");
}

#[tokio::test]
async fn two_files_cannot_define_a_handler_for_the_same_tool() {
    let handler = "function get_order() {}";
    let project = TestProject::shop().with("handlers/a.js", handler).with("handlers/b.js", handler);
    let check_output = project.run_cli(&["check"]).await;
    assert!(
        check_output.stderr.contains("also has a handler in handlers/a.js"),
        "{check_output:?}"
    );
}
