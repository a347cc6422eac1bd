//! A project in a temporary directory, used through the library or the command line.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use mockwright::{
    Answer, Call, Engine, Project, Run, Scenario, engine::EngineBuilder, file::Document,
};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::model_server::{ModelServer, create_connector_with_env};

pub const SHOP_TOOLS: &str = include_str!("../../../examples/shop/tools/shop.yaml");

pub struct TestProject(TempDir);

/// The exit code, stdout and stderr of a finished command.
#[derive(Debug)]
pub struct CommandOutput {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A `mockwright serve` process, which is killed when this is dropped.
pub struct ServerProcess {
    pub url: String,
    pub child: Child,
    client: reqwest::Client,
}

impl TestProject {
    pub fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// Creates a project with the example shop's tools and a fixed clock.
    pub fn shop() -> Self {
        Self::empty()
            .with("mockwright.yaml", "clock: 2027-03-10T09:00:00Z")
            .with("tools/shop.yaml", SHOP_TOOLS)
    }

    pub fn with(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        mockwright::file::write_file_atomically(&self.resolve_path(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.resolve_path(path)).unwrap()
    }

    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn resolve_path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    /// Lists the files under `directory` recursively. A missing directory gives an empty list.
    pub fn list_files(&self, directory: &str) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.resolve_path(directory))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
    }

    /// Creates an engine builder with an empty environment, so no developer API key is used.
    pub fn create_builder(&self) -> EngineBuilder {
        Engine::builder(Project::load(self.root()).unwrap())
            .connector(create_connector_with_env(&[]))
    }

    /// Opens an engine whose model is `none`.
    pub fn open_engine(&self) -> Engine {
        self.create_builder().model("none").open().unwrap()
    }

    /// Creates an engine builder that uses `server` as its model.
    pub fn create_builder_with_model(&self, server: &ModelServer) -> EngineBuilder {
        self.create_builder().connector(server.create_connector()).model(ModelServer::MODEL)
    }

    /// Builds a `mockwright` command that runs in the project root and inherits only `PATH`.
    pub fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mockwright"));
        command
            .args(arguments)
            .current_dir(self.root())
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    /// Builds a `mockwright` command that uses `server` as its model.
    pub fn build_command_with_model(&self, server: &ModelServer, arguments: &[&str]) -> Command {
        let mut command = self.build_command(arguments);
        command
            .env("MOCKWRIGHT_MODEL", ModelServer::MODEL)
            .env("MOCKWRIGHT_BASE_URL", server.format_base_url());
        command
    }

    pub async fn run_cli(&self, arguments: &[&str]) -> CommandOutput {
        CommandOutput::from_command(self.build_command(arguments)).await
    }

    /// Starts `mockwright serve` on a free port, with the model `none`.
    pub async fn start_server(&self) -> ServerProcess {
        ServerProcess::start(self.build_command(&["serve", "--port", "0", "--model", "none"])).await
    }
}

impl CommandOutput {
    pub async fn from_command(mut command: Command) -> Self {
        let output = command.output().await.unwrap();
        let decode_utf8 = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: decode_utf8(output.stdout),
            stderr: decode_utf8(output.stderr),
        }
    }

    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl ServerProcess {
    /// Spawns `command` and waits for the `Listening on URL` line on its stderr.
    pub async fn start(mut command: Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let url = loop {
            let line = lines
                .next_line()
                .await
                .unwrap()
                .expect("the server exited before printing its URL");
            match line.strip_prefix("Listening on ") {
                Some(url) => break url.to_owned(),
                None => eprintln!("{line}"),
            }
        };
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Self {
            url,
            child,
            client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
        }
    }

    pub fn build_request(&self, method: reqwest::Method, path: &str) -> reqwest::RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub async fn get(&self, path: &str) -> (u16, Value) {
        send_request(self.build_request(reqwest::Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> (u16, Value) {
        send_request(self.build_request(reqwest::Method::POST, path).json(&body)).await
    }

    /// Starts a run, and returns its id.
    pub async fn start_run(&self, scenario: Value) -> String {
        let (status, body) = self.post("/api/runs", scenario).await;
        assert_eq!(status, 201, "{body}");
        body["id"].as_str().unwrap().to_owned()
    }
}

/// Sends `request` and returns the status and JSON body. A non-JSON body is returned as a string.
pub async fn send_request(request: reqwest::RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let (status, text) = (response.status().as_u16(), response.text().await.unwrap());
    (status, serde_json::from_str(&text).unwrap_or(text.into()))
}

pub fn parse_scenario(yaml: &str) -> Scenario {
    Document::new("scenario.yaml", yaml)
        .parse::<Option<_>>()
        .unwrap_or_else(|error| panic!("{error}"))
        .unwrap_or_default()
}

pub async fn start(engine: &Engine, yaml: &str) -> Run {
    engine.start(parse_scenario(yaml)).await.unwrap()
}

pub async fn call(run: &Run, tool: &str, arguments: Value) -> Answer {
    run.call(Call::new(tool, arguments)).await.unwrap()
}
