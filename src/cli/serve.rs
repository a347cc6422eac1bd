//! `mockwright serve`: starts the HTTP server.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use secrecy::SecretString;
use serde_json::json;
use tokio::net::TcpListener;

use super::{
    exit::{CliError, Exit},
    flags::{self, EngineFlags, GlobalFlags},
    output,
};
use crate::{
    clock::CalendarDuration,
    file::write_file_atomically,
    project::{Project, STATE_DIRECTORY},
    schema::Schema,
    server::{self, AllowedHosts, App, ServerSettings},
};

const DEFAULT_PORT: u16 = 7357;
/// The file in the state directory from which `invite` reads the server's URL.
const URL_FILE: &str = "server-url";
const TOKEN_VARIABLE: &str = "MOCKWRIGHT_TOKEN";
const MIN_TOKEN_CHARS: usize = 20;

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The port to listen on. 0 selects a free port.
    #[arg(long, default_value_t = DEFAULT_PORT)]
    port: u16,
    /// The address to listen on. On a non-loopback address, every request requires a token.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = parse_ip_address)]
    host: IpAddr,
    /// A host name that clients use to reach the server, such as behind a proxy or in Docker.
    /// Every request then requires a token. Can be repeated.
    #[arg(long, value_name = "NAME", value_parser = parse_host_name, value_delimiter = ',')]
    #[arg(env = "MOCKWRIGHT_ALLOW_HOST")]
    allow_host: Vec<String>,
    /// Require a token on loopback too.
    #[arg(long)]
    require_token: bool,
    /// Allow a request with the owner role to set a tool's policy to `live`.
    #[arg(long, conflicts_with = "no_live")]
    allow_live: bool,
    /// The maximum number of open runs. New runs are rejected at this limit.
    #[arg(long, value_name = "N", default_value_t = ServerSettings::default().max_open_runs)]
    max_open_runs: usize,
    /// Delete runs and jobs that have been inactive for this duration, such as 30d.
    #[arg(long, value_name = "AGE")]
    keep_runs: Option<CalendarDuration>,
    #[command(flatten)]
    engine: EngineFlags,
}

pub async fn execute_command(args: ServeArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    // The first schema check builds the meta-schema validator. Building it at startup avoids
    // delaying the first tool call.
    tokio::spawn(async { Schema::from(json!({})).check_validity() });
    let project = globals.load_project()?;
    let settings = args.build_settings(&project)?;
    let app = App::new(args.engine.open_engine(project)?, settings);
    let address = SocketAddr::new(args.host, args.port);
    let to_serve_error = |error| CliError::Failed(format!("cannot serve on {address}: {error}"));
    let listener = TcpListener::bind(address).await.map_err(to_serve_error)?;
    super::signals::cancel_on_signals(app.shutdown().clone()).map_err(to_serve_error)?;
    warn_if_no_token(&app)?;
    server::start_background_tasks(&app);
    let router = server::router(&app);
    let address = listener.local_addr().map_err(to_serve_error)?;
    save_server_url(&app, address)?;
    output::print_note(format_args!("Listening on http://{address}"));
    server::serve_router(&app, router, listener).await.map_err(to_serve_error)?;
    Ok(Exit::Success)
}

impl ServeArgs {
    fn build_settings(&self, project: &Project) -> Result<ServerSettings, CliError> {
        let owner_token = read_owner_token(project)?;
        let is_shared = !self.host.is_loopback() || !self.allow_host.is_empty();
        Ok(ServerSettings {
            require_token: self.require_token || is_shared || owner_token.is_some(),
            owner_token,
            hosts: AllowedHosts(self.allow_host.clone()),
            allow_live: self.allow_live,
            max_open_runs: self.max_open_runs,
            keep_runs: self.keep_runs,
        })
    }
}

/// Returns the URL that the project's server last listened on.
pub fn read_last_url(project: &Project) -> String {
    let saved_url = std::fs::read_to_string(project.root.join(STATE_DIRECTORY).join(URL_FILE));
    saved_url.unwrap_or_else(|_| format!("http://127.0.0.1:{DEFAULT_PORT}"))
}

fn save_server_url(app: &App, mut address: SocketAddr) -> Result<(), CliError> {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let path = app.engine().project().root.join(STATE_DIRECTORY).join(URL_FILE);
    Ok(write_file_atomically(&path, format!("http://{address}"))?)
}

fn read_owner_token(project: &Project) -> Result<Option<SecretString>, CliError> {
    let token = flags::load_environment(&project.root)?(TOKEN_VARIABLE).unwrap_or_default();
    let is_url_safe = |c: char| c.is_ascii_alphanumeric() || "-_.~".contains(c);
    match token.trim() {
        "" => Ok(None),
        token if token.len() >= MIN_TOKEN_CHARS && token.chars().all(is_url_safe) => {
            Ok(Some(token.into()))
        }
        _ => Err(CliError::Usage(format!(
            "{TOKEN_VARIABLE} must contain {MIN_TOKEN_CHARS} or more letters, digits, - or _; \
            `openssl rand -hex 32` generates one"
        ))),
    }
}

fn warn_if_no_token(app: &App) -> Result<(), CliError> {
    let ServerSettings { require_token, owner_token, .. } = app.settings();
    if *require_token && owner_token.is_none() && app.engine().store().list_tokens()?.is_empty() {
        output::print_warning(
            "every request requires a token, and no token exists; \
            `mockwright invite NAME --role owner` creates one",
        );
    }
    Ok(())
}

fn parse_ip_address(text: &str) -> Result<IpAddr, String> {
    match text {
        "localhost" => Ok(Ipv4Addr::LOCALHOST.into()),
        _ => text.parse().map_err(|_| "expected an IP address, such as 0.0.0.0".into()),
    }
}

/// Parses a host name with an optional port, or extracts both from a URL.
fn parse_host_name(text: &str) -> Result<String, String> {
    let url =
        if text.contains("://") { text.to_owned() } else { format!("http://{}", text.trim()) };
    let url = url::Url::parse(&url).ok().filter(|url| url.has_host() && !text.contains('*'));
    url.map(|url| url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()).ok_or_else(
        || "expected one host name, such as mocks.example.com or mockwright:7357".into(),
    )
}
