//! Compatibility tests for earlier releases' projects and databases, in `tests/fixtures/format-N`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mockwright::{eval::Job, json};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    agents::{build_command, create_shop_project, start_server, start_tool_calling_model},
    support::{
        model_server::{ModelServer, Reply},
        poll_until_some,
        project::{CommandOutput, TestProject, send_request},
    },
};

const DATABASE_PATH: &str = ".mockwright/mockwright.db";

const PROJECT_FILES: [(&str, &str); 5] = [
    ("mocks/outage.yaml", "tools: {get_order: {otherwise: service_down}}\n"),
    (
        "scenarios/scripted.yaml",
        "mocks: [outage]\nsteps: [{call: {tool: get_order, arguments: {order_id: '1'}}}]\n",
    ),
    (
        "scenarios/generated.yaml",
        "external_systems: The Oslo store opens at nine.\nsteps: [{call: {tool: get_store_hours, arguments: {city: Oslo}}}]\n",
    ),
    (
        "scenarios/stopped.yaml",
        "stop_on: refund_order\nsteps:\n  - user: get_order 7\n  - {user: refund_order 7, expect: [{reply_contains: R-1}]}\n",
    ),
    (
        "tables/orders.yaml",
        "rows: [{id: '1'}, {id: '2'}]\nscenario: {steps: [{user: 'get_order {{ row.id }}'}]}\ncolumns:\n  - {name: reply, agent: support}\n  - {name: first, check: row.id == '1'}\n",
    ),
];

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Copies a project's files, excluding the `.mockwright` state directory.
fn copy_project(source_directory: &Path, target_directory: &Path) {
    let entries = walkdir::WalkDir::new(source_directory)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".mockwright");
    for file in entries.flatten().filter(|entry| entry.file_type().is_file()) {
        let target = target_directory.join(file.path().strip_prefix(source_directory).unwrap());
        mockwright::file::write_file_atomically(&target, fs::read(file.path()).unwrap()).unwrap();
    }
}

/// Returns a copy of a fixture's project, and the contents of its `expected.json`.
fn load_fixture(name: &str) -> (TestProject, Value) {
    let (directory, project) = (get_fixture_path(name), TestProject::empty());
    copy_project(&directory.join("project"), project.root());
    project.write(DATABASE_PATH, fs::read(directory.join("mockwright.db")).unwrap());
    (project, serde_json::from_slice(&fs::read(directory.join("expected.json")).unwrap()).unwrap())
}

/// Returns the stored runs, rows and profiles that every later release must read identically.
async fn dump_store(project: &TestProject) -> Value {
    let (engine, mut runs) = (project.open_engine(), json::Object::new());
    for run in engine.list_runs(&Default::default()).unwrap() {
        let trace = engine.read_trace(&run.id).await.unwrap();
        let calls: Vec<_> = trace
            .calls
            .iter()
            .map(|call| &call.record)
            .map(|call| {
                json!([
                    call.tool,
                    call.arguments,
                    call.answer.outcome,
                    call.answer.source,
                    call.answer.result
                ])
            })
            .collect();
        let messages = engine.read_run(&run.id).await.unwrap().0.list_messages();
        let texts: Vec<_> =
            messages.iter().map(|message| json::to_value(message)["content"].take()).collect();
        runs.insert(run.id, json!({"verdict": trace.verdict, "calls": calls, "messages": texts}));
    }
    let jobs = Job::list_jobs(&engine, None, 100).unwrap();
    let rows: Vec<_> = jobs
        .iter()
        .flat_map(Job::iter_rows)
        .map(Result::unwrap)
        .map(|row| {
            json!([
                row.id,
                row.verdict,
                row.cells.values().map(|cell| &cell.value).collect::<Vec<_>>()
            ])
        })
        .collect();
    let profiles: Vec<_> = engine.project().definitions.profiles.keys().cloned().collect();
    json!({"runs": runs, "rows": rows, "profiles": profiles})
}

#[tokio::test]
async fn a_project_in_each_released_format_loads_completely_and_its_recordings_replay() {
    assert_readable("format-1").await;
    assert_readable("format-2").await;
}

async fn assert_readable(fixture_name: &str) {
    let (project, expected) = load_fixture(fixture_name);

    assert_eq!(dump_store(&project).await, expected["contents"]);
    for arguments in [
        &["check"][..],
        &["run", "scenarios/generated.yaml", "scenarios/scripted.yaml", "--replay"],
    ] {
        let finished = project.run_cli(arguments).await;
        assert_eq!(finished.code, 0, "{finished:?}");
    }
}

#[tokio::test]
async fn a_format_1_token_answers_the_pending_stop_and_its_run_resumes() {
    let ((project, expected), model) = (load_fixture("format-1"), start_tool_calling_model().await);
    let server = start_server(&project, &model).await;
    let stop = server.get("/api/stops").await.1["stops"][0].take();
    let refund = json!({"json": {"refund_id": "R-1", "order_id": "7", "amount": 5}});

    let answer = server
        .build_request(Method::POST, &format!("/api/stops/{}/answer", json::to_text(&stop["id"])));
    let answered =
        send_request(answer.bearer_auth(json::to_text(&expected["token"])).json(&refund)).await;

    assert_eq!(answered.0, 200, "{answered:?}");
    let run = format!("/api/runs/{}", json::to_text(&stop["run"]));
    let trace = poll_until_some(async || {
        Some(server.get(&run).await.1).filter(|trace| trace["ended"] == true)
    })
    .await;
    assert_eq!(
        (&trace["verdict"], &trace["calls"][1]["decided_by"]),
        (&json!("passed"), &json!("Ada"))
    );
}

async fn start_store_hours_model() -> ModelServer {
    let hours = json!({"city": "Oslo", "opens_at": "09:00", "closes_at": "17:00", "open_on_sundays": false});
    let reply =
        json!({"why": "It opens at nine.", "status": 200, "result": hours, "mutated": false});
    ModelServer::with_replies([Reply::json(reply)]).await
}

#[tokio::test]
#[ignore = "run once for a new format, with NEW_FIXTURE=format-N"]
async fn generate_format_fixture() {
    let Ok(directory) = std::env::var("NEW_FIXTURE").map(|name| get_fixture_path(&name)) else {
        return;
    };
    let project = PROJECT_FILES
        .iter()
        .fold(create_shop_project(), |project, (path, text)| project.with(path, text));
    let (mocks, agent) = (start_store_hours_model().await, start_tool_calling_model().await);
    let log = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop/logs/calls.jsonl");
    for (command, code) in [
        (project.build_command(&["profile", "build", log, "--since", "2020-01-01"]), 0),
        (project.build_command_with_model(&mocks, &["run", "scenarios/generated.yaml"]), 0),
        (
            build_command(
                &project,
                &agent,
                &["run", "scenarios/scripted.yaml", "scenarios/stopped.yaml"],
            ),
            3,
        ),
        (build_command(&project, &agent, &["run", "tables/orders.yaml"]), 100),
    ] {
        let finished = CommandOutput::from_command(command).await;
        assert_eq!(finished.code, code, "{finished:?}");
    }
    let token = project.run_cli(&["invite", "Ada", "--json"]).await.parse_json()["token"].take();

    fs::create_dir(&directory).unwrap();
    copy_project(project.root(), &directory.join("project"));
    let expected = json!({"token": token, "contents": dump_store(&project).await});
    mockwright::file::write_json(&directory.join("expected.json"), &expected).unwrap();
    let database = rusqlite::Connection::open(project.resolve_path(DATABASE_PATH)).unwrap();
    database.execute("VACUUM INTO ?", [directory.join("mockwright.db").to_str()]).unwrap();
}
