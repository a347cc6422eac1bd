//! Lines of a CSV file that are not cases are reported, and cases are never skipped.

use super::*;

async fn run_rows(rows: &str) -> (TestProject, CommandOutput) {
    let table = "{rows: rows.csv, columns: [{name: name, extract: row.name}]}";
    let project = create_project().with("tables/t.yaml", table).with("tables/rows.csv", rows);
    let run = project.run_cli(&["run", "tables/t.yaml", "--json"]).await;
    (project, run)
}

fn list_names(run: &CommandOutput) -> Vec<Value> {
    run.parse_json().as_array().unwrap().iter().map(|row| row["input"]["name"].clone()).collect()
}

#[tokio::test]
async fn cases_named_like_totals_run() {
    let rows =
        "name,expected,retries,note\nmin,1,0,\nmax,9,0,x\nsum,15,0,\naverage,5,0,\ntotal,3,0,\n";

    let (_, run) = run_rows(rows).await;

    assert_eq!(list_names(&run), ["min", "max", "sum", "average", "total"]);
}

#[tokio::test]
async fn a_row_that_may_be_a_case_or_a_total_is_an_error() {
    for rows in ["name,n\na,1\nb,9\ntotal,10\n", "name,n,note\na,1,x\nb,9,y\nsum,10,\n"] {
        let (_, run) = run_rows(rows).await;

        assert!(run.code == 2 && run.stderr.contains("line 4 looks like a total"), "{run:?}");
    }
}

#[tokio::test]
async fn a_header_with_one_named_column_is_not_a_title() {
    for (rows, expected) in [
        ("name,,\nfirst,a,b\nsecond,c,d\nthird,e,f\n", ["first", "second", "third"]),
        ("name\n1,2,3\n4,5,6\n7,8,9\n", ["1,2,3", "4,5,6", "7,8,9"]),
    ] {
        assert_eq!(list_names(&run_rows(rows).await.1), expected);
    }
}

#[tokio::test]
async fn every_skipped_line_is_reported_with_its_number() {
    let lines = ["Cases", "name,n,note", "a,1,\"x\ny\"", "", "name,n,note", "b,2,z", "Total,3,"];
    for line_ending in ["\n", "\r\n", "\r"] {
        let (project, run) = run_rows(&lines.join(line_ending)).await;

        let expected = [
            "rows.csv: skipped a title above the header on line 1",
            "rows.csv: skipped a repeated header on line 6",
            "rows.csv: skipped a total row on line 8",
        ];
        assert_eq!(list_names(&run), ["a", "b"]);
        assert!(expected.iter().all(|message| run.stderr.contains(message)), "{run:?}");
        let jobs = project.start_server().await.get("/api/jobs").await.1;
        assert_eq!(jobs["jobs"][0]["skipped_lines"], json!(expected));
    }
}
