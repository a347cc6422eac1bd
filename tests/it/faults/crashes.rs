//! Tests that acknowledged writes survive killing the server under load.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use mockwright::{eval::Job, json};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Method;
use serde_json::{Value, json};

use super::build_order_call;
use crate::support::project::{ServerProcess, TestProject};

const KILL_COUNT: usize = 100;

/// The writes that the server has acknowledged.
#[derive(Default)]
struct AcknowledgedWrites {
    /// Call results, keyed by run id and call number.
    results: BTreeMap<(String, u64), Value>,
    /// Cell values, keyed by row number.
    cells: BTreeMap<u64, Value>,
    stop_answer_count: usize,
}

struct LoadGenerator<'a> {
    server: &'a ServerProcess,
    acknowledged: &'a RefCell<AcknowledgedWrites>,
}

/// Each request loop runs until the connection to the server fails.
impl LoadGenerator<'_> {
    async fn send_json(&self, method: Method, path: &str, body: Value) -> Option<Value> {
        let response = self.server.build_request(method, path).json(&body).send().await.ok()?;
        let (status, body) = (response.status(), response.json().await.ok()?);
        assert!(status.is_success(), "{path}: {status} {body}");
        Some(body)
    }

    async fn call_tool(&self, run: &str, tool: &str) -> Option<Value> {
        let call = build_order_call(tool, self.acknowledged.borrow().results.len());
        self.send_json(Method::POST, &format!("/api/runs/{run}/calls"), call).await
    }

    fn record_result(&self, run: &str, answer: &Value, result: Value) {
        let key = (run.to_owned(), answer["call"].as_u64().unwrap());
        assert_eq!(
            self.acknowledged.borrow_mut().results.insert(key, result),
            None,
            "duplicate call number in one run"
        );
    }

    async fn make_calls(&self, run: &str) -> Option<()> {
        loop {
            let answer = self.call_tool(run, "get_order").await?;
            self.record_result(run, &answer, answer["result"].clone());
        }
    }

    async fn answer_stops(&self) -> Option<()> {
        let run =
            self.send_json(Method::POST, "/api/runs", json!({"stop_on": "refund_order"})).await?;
        let run = run["id"].as_str().unwrap();
        loop {
            let waiting = self.call_tool(run, "refund_order").await?;
            let stop = waiting["stop"].as_str().unwrap();
            let result = json!({"refund_id": stop, "order_id": "7", "amount": 1});
            let path = format!("/api/stops/{stop}/answer");
            self.send_json(Method::POST, &path, json!({"json": result})).await?;
            self.record_result(run, &waiting, result);
            self.acknowledged.borrow_mut().stop_answer_count += 1;
        }
    }

    async fn fill_cells(&self, job: &str) -> Option<()> {
        self.send_json(Method::POST, &format!("/api/jobs/{job}/resume"), json!({"concurrency": 1}))
            .await?;
        loop {
            let offset = self.acknowledged.borrow().cells.len();
            let path = format!("/api/jobs/{job}/rows?verdict=passed&offset={offset}");
            for row in json::as_list(&self.send_json(Method::GET, &path, json!({})).await?["rows"])
            {
                let value = row["cells"]["order"]["value"].clone();
                self.acknowledged.borrow_mut().cells.insert(row["number"].as_u64().unwrap(), value);
            }
        }
    }
}

fn create_project() -> TestProject {
    let table = "
        rows: rows.csv
        columns: [{name: order, call: {tool: get_order, arguments: {order_id: '{{ row.id }}'}}}]";
    let rows: String = (0..5000).map(|id| format!("{id}\n")).collect();
    TestProject::shop()
        .with("tables/orders.yaml", table)
        .with("tables/rows.csv", format!("id\n{rows}"))
}

#[tokio::test]
async fn acknowledged_writes_survive_a_hundred_kills() {
    let (project, acknowledged) = (create_project(), RefCell::<AcknowledgedWrites>::default());
    let table = &project.open_engine().project().load_tables().unwrap()[0];
    let job = Job::from_table(&project.open_engine(), table, Default::default())
        .await
        .unwrap()
        .id()
        .to_owned();
    let (mut rng, mut run) = (StdRng::seed_from_u64(1), String::new());

    for kill in 0..KILL_COUNT {
        let server = project.start_server().await;
        // Resuming would recompute a lost cell, so check the cell count before the job resumes.
        let passed = server
            .get(&format!(
                "/api/jobs/{job}/rows?verdict=passed&limit=1&offset={}",
                acknowledged.borrow().cells.len().saturating_sub(1)
            ))
            .await
            .1;
        assert!(
            acknowledged.borrow().cells.is_empty() || passed["rows"][0].is_object(),
            "an acknowledged cell is missing after the restart"
        );
        if kill % 10 == 0 {
            run = server.start_run(json!({})).await;
        }
        let load = LoadGenerator { server: &server, acknowledged: &acknowledged };
        let target_count = acknowledged.borrow().results.len() + rng.random_range(1..16);
        let kill_trigger = async {
            while acknowledged.borrow().results.len() < target_count {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        let workload = async {
            let calls = futures_util::future::join_all([(); 2].map(|()| load.make_calls(&run)));
            tokio::join!(calls, load.answer_stops(), load.fill_cells(&job))
        };
        tokio::select! {
            () = kill_trigger => {}
            _ = workload => panic!("the server exited before it was killed"),
        }
        let mut child = server.child;
        child.kill().await.unwrap();
    }

    assert_nothing_lost(&project, &job, acknowledged.take()).await;
}

async fn assert_nothing_lost(
    project: &TestProject,
    job: &str,
    mut acknowledged: AcknowledgedWrites,
) {
    assert!(
        acknowledged.stop_answer_count > 0 && !acknowledged.cells.is_empty(),
        "the workload produced no stop answers or no cells"
    );
    let engine = project.open_engine();
    engine.apply_due_stops(true).await.unwrap();
    while let Some(((run, _), _)) = acknowledged.results.first_key_value() {
        let trace = engine.read_trace(run).await.unwrap();
        for answer in trace.calls.iter().map(|call| &call.record.answer) {
            let result = acknowledged.results.remove(&(trace.id.clone(), answer.call));
            result.inspect(|result| assert_eq!(*result, answer.result));
        }
        assert!(
            acknowledged.results.keys().all(|(run, _)| *run != trace.id),
            "an acknowledged call is missing from the trace"
        );
    }
    let rows = Job::open(&engine, job).unwrap().iter_rows().map(Result::unwrap);
    let filled = rows
        .take(acknowledged.cells.len())
        .map(|row| (row.number, row.cells["order"].value.clone()));
    assert_eq!(filled.collect::<BTreeMap<_, _>>(), acknowledged.cells);
    let database =
        rusqlite::Connection::open(project.resolve_path(".mockwright/mockwright.db")).unwrap();
    let integrity: String =
        database.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(integrity, "ok");
}
