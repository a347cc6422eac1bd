//! The benchmark fixture: a shop project and a stub model server with no latency.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use axum::{Json, Router, routing::post};
use mockwright::file::{write_file_atomically, write_json};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{BenchResult, loopback};

/// A shop project with `3 * size` tools and an order of `7 * size` fields.
pub struct ShopFixture {
    directory: TempDir,
    pub order: Value,
}

/// A `mockwright serve` process.
pub struct ServerProcess {
    pub child: Child,
    pub url: String,
}

impl ShopFixture {
    pub fn new(size: usize) -> BenchResult<Self> {
        let mut order = json!({
            "order_id": "A100", "customer": "Ines Varga", "item": "desk fan", "total": 42.5, "refunded": 0,
            "status": "delivered", "placed_on": "2027-02-11",
        });
        (7..7 * size).for_each(|n| order[format!("detail_{n}")] = format!("value {n}").into());
        let fields = order.as_object().into_iter().flatten();
        let typed = |(name, value): (&String, &Value)| {
            (name.clone(), json!({"type": if value.is_number() { "number" } else { "string" }}))
        };
        let schema = json!({"type": "object", "properties": fields.clone().map(typed).collect::<Value>(), "required": fields.map(|(name, _)| name).collect::<Vec<_>>()});
        let operation = |n: usize| {
            let (path, name) = if n == 0 {
                ("orders".into(), "get_order".into())
            } else {
                (format!("things{n}"), format!("get_thing{n}"))
            };
            let get = json!({
                "operationId": name,
                "parameters": [{"name": "order_id", "in": "path", "required": true, "schema": {"type": "string"}}],
                "responses": {"200": {"content": {"application/json": {"schema": schema}}}},
            });
            (format!("/{path}/{{order_id}}"), json!({ "get": get }))
        };
        let shop = Self { directory: tempfile::tempdir()?, order };
        let mut templated = shop.order.clone();
        templated["order_id"] = "{{ arguments.order_id }}".into();
        write_json(
            &shop.get_path().join("tools/shop.json"),
            &json!({"openapi": "3.1.0", "paths": (0..3 * size).map(operation).collect::<Value>()}),
        )?;
        write_json(
            &shop.get_path().join("mocks/orders.json"),
            &json!({"tools": {"get_order": {"otherwise": {"json": templated}}}}),
        )?;
        shop.write_file("mockwright.yaml", "clock: 2027-03-10")?;
        Ok(shop)
    }

    pub fn get_path(&self) -> &Path {
        self.directory.path()
    }

    pub fn write_file(&self, path: &str, text: &str) -> BenchResult {
        Ok(write_file_atomically(&self.get_path().join(path), text)?)
    }

    /// Builds a `mockwright` command that uses the model server at the base URL `model`.
    pub fn build_command(&self, model: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mockwright"));
        command
            .args(arguments)
            .current_dir(self.get_path())
            .env_clear()
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.env("MOCKWRIGHT_MODEL", "openai/instant").env("MOCKWRIGHT_BASE_URL", model);
        command
    }

    pub fn start_server(&self, model: &str) -> BenchResult<ServerProcess> {
        let mut child =
            self.build_command(model, &["serve", "--port", "0"]).stderr(Stdio::piped()).spawn()?;
        let mut lines =
            BufReader::new(child.stderr.take().ok_or("the child's stderr is not piped")?)
                .lines()
                .map_while(Result::ok);
        let url = lines
            .find_map(|line| Some(line.strip_prefix("Listening on ")?.to_owned()))
            .ok_or("`mockwright serve` exited without printing its URL")?;
        Ok(ServerProcess { child, url })
    }

    /// Starts a stub model server that calls a tool if the request declares one. Returns the base
    /// URL.
    pub async fn start_model_server(&self) -> BenchResult<String> {
        let answer = json!({"why": "", "status": 200, "result": self.order}).to_string();
        let reply = async move |Json(request): Json<Value>| {
            let has_tool_result = request["messages"]
                .as_array()
                .and_then(|all| all.last())
                .is_some_and(|last| last["role"] == "tool");
            let call = json!({"id": "a", "type": "function", "function": {"name": "get_order", "arguments": r#"{"order_id":"A100"}"#}});
            let message = match request["response_format"]["json_schema"]["name"].as_str() {
                Some(_) => json!({"role": "assistant", "content": answer}),
                None if request["tools"][0].is_null() || has_tool_result => {
                    json!({"role": "assistant", "content": "It was delivered; see placed_on."})
                }
                None => json!({"role": "assistant", "content": null, "tool_calls": [call]}),
            };
            Json(json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}))
        };
        let (origin, _) =
            loopback::serve_router(Router::new().route("/v1/chat/completions", post(reply))).await;
        Ok(format!("{origin}/v1"))
    }
}

impl ServerProcess {
    pub async fn post(
        &self,
        client: &reqwest::Client,
        path: &str,
        body: Value,
    ) -> BenchResult<Value> {
        Ok(client
            .post(format!("{}{path}", self.url))
            .json(&body)
            .send()
            .await?
            .error_for_status()?
            .json()
            .await?)
    }

    pub async fn start_run(
        &self,
        client: &reqwest::Client,
        scenario: Value,
    ) -> BenchResult<String> {
        Ok(self.post(client, "/api/runs", scenario).await?["id"]
            .as_str()
            .ok_or("the `/api/runs` response has no `id`")?
            .to_owned())
    }
}

impl Drop for ServerProcess {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// Returns the peak resident memory of the running process `child`, in MB. Linux only.
pub fn read_peak_memory(child: &Child) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let kilobytes: u64 = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .strip_suffix(" kB")?
        .parse()
        .ok()?;
    Some(kilobytes >> 10)
}

/// Runs `command`, and returns its duration and peak memory in MB. Fails on a non-zero exit status.
pub fn time_command(mut command: Command) -> BenchResult<(Duration, u64)> {
    let (started, mut child, mut memory) = (Instant::now(), command.spawn()?, 0);
    loop {
        memory = read_peak_memory(&child).unwrap_or(memory);
        match child.try_wait()? {
            Some(status) if status.success() => return Ok((started.elapsed(), memory)),
            Some(status) => return Err(format!("{command:?} exited with {status}").into()),
            None => std::thread::sleep(started.elapsed() / 200),
        }
    }
}

pub fn compute_median(mut durations: Vec<Duration>) -> Duration {
    durations.sort_unstable();
    durations[durations.len() / 2]
}
