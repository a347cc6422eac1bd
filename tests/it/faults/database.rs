//! Tests with a corrupt database and with a database from a newer version.

use std::fs;

use rusqlite::Connection;

use super::{CALL_ARGUMENTS, assert_fails};
use crate::support::project::TestProject;

const DATABASE_PATH: &str = ".mockwright/mockwright.db";

async fn create_project_with_run() -> TestProject {
    let project = TestProject::shop();
    assert_eq!(project.run_cli(&CALL_ARGUMENTS).await.code, 0);
    // Closing the last connection checkpoints the write-ahead log into the database file.
    execute_sql(&project, "PRAGMA wal_checkpoint(TRUNCATE)");
    project
}

fn execute_sql(project: &TestProject, sql: &str) {
    Connection::open(project.resolve_path(DATABASE_PATH)).unwrap().execute_batch(sql).unwrap();
}

async fn assert_rejected_and_unmodified(project: &TestProject, expected_message: &str) {
    let before = fs::read(project.resolve_path(DATABASE_PATH)).unwrap();
    for command in [&["runs"][..], &CALL_ARGUMENTS] {
        assert_fails(&project.run_cli(command).await, 1, expected_message);
    }
    assert!(
        fs::read(project.resolve_path(DATABASE_PATH)).unwrap() == before,
        "the database file was modified"
    );
}

#[tokio::test]
async fn a_corrupt_database_is_not_modified_and_the_error_explains_recovery() {
    let project = create_project_with_run().await;
    let original = fs::read(project.resolve_path(DATABASE_PATH)).unwrap();
    let overwritten = [&original[..4096], &vec![0xaa; original.len() - 4096]].concat();

    for damaged in [&original[..10_000], &original[100..], &overwritten] {
        project.write(DATABASE_PATH, damaged);
        assert_rejected_and_unmodified(&project, "Move .mockwright/ aside").await;
    }

    fs::rename(project.resolve_path(".mockwright"), project.resolve_path("aside")).unwrap();
    assert_eq!(project.run_cli(&CALL_ARGUMENTS).await.code, 0);
}

#[tokio::test]
async fn a_database_from_a_newer_version_is_not_modified() {
    let project = create_project_with_run().await;

    execute_sql(&project, "PRAGMA user_version = 1000");

    assert_rejected_and_unmodified(&project, "written by a newer Mockwright").await;
}

#[tokio::test]
async fn one_unreadable_run_does_not_affect_other_runs() {
    let project = create_project_with_run().await;

    execute_sql(&project, "UPDATE events SET body = '{' WHERE seq = 2");

    assert_fails(&project.run_cli(&["show", "latest"]).await, 1, "unreadable");
    assert_eq!(project.run_cli(&CALL_ARGUMENTS).await.code, 0);
    assert_eq!(project.run_cli(&["show", "latest"]).await.code, 0);
    assert_eq!(
        project.run_cli(&["prune", "--older-than", "0s", "--json"]).await.parse_json()["deleted"],
        2
    );
}
