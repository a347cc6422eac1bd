//! Tests of result formats (CSV, XLSX, JUnit, Markdown), thresholds and baselines.

use calamine::{Data, Reader};

use super::*;

#[tokio::test]
async fn text_is_escaped_in_every_output_format() {
    let rows = "id,message,expected\n<b>|1,=1+1,never\nfine,-5,5\n";
    let (project, server) = (
        create_echo_project(0).with("tables/rows.csv", rows),
        ModelServer::start(build_echo_reply).await,
    );

    run_cli(
        &project,
        &server,
        &["run", "tables/echo.yaml", "-o", "r.csv", "-o", "r.xlsx", "-o", "r.xml", "-o", "r.md"],
    )
    .await;

    let csv = project.read("r.csv");
    assert!(
        csv.contains(",'=1+1,never,'=1+1,failed,") && csv.contains(",-5,5,-5,passed,"),
        "{csv}"
    );
    let mut workbook = calamine::open_workbook_auto(project.resolve_path("r.xlsx")).unwrap();
    assert_eq!(
        workbook.worksheet_range("Sheet1").unwrap().get((1, 5)),
        Some(&Data::String("=1+1".into()))
    );
    assert!(workbook.worksheet_formula("Sheet1").unwrap().is_empty());
    let junit = project.read("r.xml");
    assert!(
        junit.contains(r#"tests="2""#)
            && junit.contains(r#"failures="1""#)
            && junit.contains("&lt;b&gt;|1"),
        "{junit}"
    );
    assert!(project.read("r.md").contains(r"| \<b\>\|1 | failed |"));
}

#[tokio::test]
async fn thresholds_decide_the_exit_code() {
    let server = ModelServer::start(|request| {
        if get_last_text(request) == "say 1" {
            Reply::error(400, "no")
        } else {
            build_echo_reply(request)
        }
    })
    .await;
    // Three rows pass, one fails and one is not graded.
    let project = create_echo_project(5);
    let cases: [(&[&str], i32); 5] = [
        (&[], 100),
        (&["--min-pass-rate", "80%", "--max-not-graded", "1"], 100),
        (&["--min-pass-rate", "0.75"], 1),
        (&["--min-pass-rate", "0.75", "--max-not-graded", "20%"], 0),
        (&["--min-pass-rate", "75"], 2),
    ];
    for (flags, code) in cases {
        assert_eq!(
            run_cli(&project, &server, &[&["run", "tables/echo.yaml"], flags].concat()).await.code,
            code,
            "{flags:?}"
        );
    }
}

#[tokio::test]
async fn a_baseline_comparison_reports_regressions_and_fixes() {
    let (project, server) = (create_echo_project(6), ModelServer::start(build_echo_reply).await);
    run_cli(&project, &server, &["run", "tables/echo.yaml", "-o", "base.jsonl"]).await;
    let baseline_arguments = ["run", "tables/echo.yaml", "--baseline", "base.jsonl"];
    assert_eq!(run_cli(&project, &server, &baseline_arguments).await.code, 0);
    let changed = ModelServer::start(|request| {
        if ["say 2", "say 3"].contains(&get_last_text(request)) {
            Reply::text("no")
        } else {
            build_echo_reply(request)
        }
    })
    .await;

    let run = run_cli(&project, &changed, &baseline_arguments).await;

    assert!(
        run.code == 100 && run.stderr.contains("Broke: r2\n") && run.stderr.contains("Fixed: r3\n"),
        "{run:?}"
    );
}

#[tokio::test]
async fn a_workbook_keeps_a_separate_id_field_and_marks_truncated_cells() {
    let rows = json!([{"case": "a", "id": "A-7", "text": "x".repeat(40_000)}]);
    let table = json!({"id": "case", "rows": rows, "columns": [{"name": "n", "extract": "1"}]});
    let project = create_project().with("tables/t.json", table.to_string());

    project.run_cli(&["run", "tables/t.json", "-o", "r.xlsx"]).await;

    let mut workbook = calamine::open_workbook_auto(project.resolve_path("r.xlsx")).unwrap();
    let sheet = workbook.worksheet_range("Sheet1").unwrap();
    assert_eq!([&sheet[(0, 6)], &sheet[(1, 6)]], ["row.id", "A-7"]);
    assert!(sheet[(1, 7)].to_string().ends_with("x [truncated]"));
}
