//! Tests of matching a job's rows with those of a baseline job.

use super::*;

fn write_table(project: &TestProject, passing_questions: &str, rows: &str) {
    let columns =
        json!([{"name": "ok", "check": format!("row.question in '{passing_questions}'")}]);
    project.write("tables/t.yaml", json!({"rows": "rows.csv", "columns": columns}).to_string());
    project.write("tables/rows.csv", rows);
}

/// `before` and `after` are each `(passing questions, CSV rows)`.
async fn compare_with_baseline(before: (&str, &str), after: (&str, &str)) -> (i32, Vec<String>) {
    let project = create_project();
    write_table(&project, before.0, before.1);
    project.run_cli(&["run", "tables/t.yaml", "-o", "base.jsonl"]).await;
    write_table(&project, after.0, after.1);
    let run = project.run_cli(&["run", "tables/t.yaml", "--baseline", "base.jsonl"]).await;
    let lists =
        run.stderr.lines().rev().take(3).map(|line| line.rsplit(": ").next().unwrap().into());
    (run.code, lists.collect::<Vec<_>>().into_iter().rev().collect())
}

#[tokio::test]
async fn sorting_rows_without_ids_does_not_hide_a_regression() {
    let (code, lists) =
        compare_with_baseline(("a", "question\na\nb\n"), ("b", "question\nb\na\n")).await;

    assert_eq!((code, lists.join("/")), (100, "2/none/1".into()));
}

#[tokio::test]
async fn inserting_a_row_changes_no_other_row() {
    let before = ("a c new", "question\na\nb\nc\nd\n");

    let (code, lists) =
        compare_with_baseline(before, (before.0, "question\nnew\na\nb\nc\nd\n")).await;

    assert_eq!((code, lists.join("/")), (0, "none/none/none".into()));
}

#[tokio::test]
async fn an_edited_row_is_matched_only_by_an_explicit_id() {
    let with_ids =
        compare_with_baseline(("a", "id,question\n1,a\n2,b\n"), ("a", "id,question\n1,x\n2,y\n"))
            .await;
    let without_ids =
        compare_with_baseline(("a", "question\na\nb\n"), ("a", "question\na\ny\n")).await;

    assert_eq!(with_ids.1, ["1", "none", "none"]);
    assert_eq!((without_ids.0, without_ids.1.join("/")), (100, "none/2/none".into()));
}

#[tokio::test]
async fn rows_with_the_same_id_are_matched_by_content() {
    let (code, lists) =
        compare_with_baseline(("a", "id,question\nx,a\nx,b\n"), ("b", "id,question\nx,b\nx,a\n"))
            .await;

    assert_eq!((code, lists.join("/")), (100, "x (2)/none/x".into()));
}

#[tokio::test]
async fn a_flaky_row_that_now_fails_every_repeat_is_broken() {
    let mut replies = ["say"].into_iter();
    let model = ModelServer::start(move |_| Reply::text(replies.next().unwrap_or("no"))).await;
    let (project, run) = (create_echo_project(1), ["run", "tables/echo.yaml", "--repeat", "2"]);
    run_cli(&project, &model, &[&run[..], &["-o", "base.jsonl"]].concat()).await;

    let compared =
        run_cli(&project, &model, &[&run[..], &["--baseline", "base.jsonl"]].concat()).await;

    assert!(compared.code == 100 && compared.stderr.contains("Broke: r1\n"), "{compared:?}");
}
