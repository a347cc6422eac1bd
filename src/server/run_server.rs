//! A loopback server for one run, used while an external agent executes.

use std::{
    io,
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use axum::{extract::Request, middleware::Next, response::Response};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio_util::sync::DropGuard;

use super::{
    App, Route, ServerSettings, build_router, build_routes, headers::OUTCOME_HEADER, serve_router,
};
use crate::engine::Run;

/// A handle to a server, which shuts down when the handle is dropped.
pub struct ServerHandle {
    pub origin: String,
    pub urls: RunUrls,
    reached: Arc<AtomicBool>,
    _stop: DropGuard,
}

/// The URLs of a run's endpoints.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RunUrls {
    /// The URL of the run's page, which is also the prefix of `openai_url`, `mcp_url` and
    /// `http_url`.
    pub run_url: String,
    pub openai_url: String,
    pub mcp_url: String,
    pub http_url: String,
    pub calls_url: String,
}

impl ServerHandle {
    /// Starts a server with every route, including the web pages.
    pub async fn serve_all_routes(run: &Run) -> io::Result<Self> {
        Self::start_server(run, build_routes()).await
    }

    /// Starts a server with only the tool-call routes. No token is required, so no route may list
    /// runs or read files.
    pub async fn serve_call_routes(run: &Run) -> io::Result<Self> {
        let is_call_route = |route: &Route| {
            let transport =
                route.path.strip_prefix("/runs/{id}/").and_then(|rest| rest.split('/').next());
            matches!(transport, Some("mcp" | "v1" | "http"))
                || route.path.starts_with("/api/runs/{id}/calls")
        };
        Self::start_server(run, build_routes().into_iter().filter(is_call_route).collect()).await
    }

    /// Whether the run has served any request.
    pub fn has_served_request(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }

    async fn start_server(run: &Run, routes: Vec<Route>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let app = App::new(run.engine().clone(), ServerSettings::default());
        let (reached, run_prefix) = (Arc::<AtomicBool>::default(), format!("/runs/{}/", run.id()));
        let reached_flag = reached.clone();
        let track_request = move |request: Request, next: Next| {
            let reached_flag =
                request.uri().path().contains(&run_prefix).then(|| reached_flag.clone());
            async move {
                let response = next.run(request).await;
                reached_flag
                    .filter(|_| is_served_response(&response))
                    .inspect(|n| n.store(true, Ordering::Relaxed));
                response
            }
        };
        let router = build_router(&app, routes).layer(axum::middleware::from_fn(track_request));
        let _stop = app.shutdown().clone().drop_guard();
        tokio::spawn(async move { serve_router(&app, router, listener).await });
        Ok(Self { urls: RunUrls::new(&origin, run.id()), origin, reached, _stop })
    }
}

impl RunUrls {
    pub fn new(origin: &str, run: &str) -> Self {
        let run_url = format!("{origin}/runs/{run}");
        Self {
            openai_url: format!("{run_url}/v1"),
            mcp_url: format!("{run_url}/mcp"),
            http_url: format!("{run_url}/http"),
            calls_url: format!("{origin}/api/runs/{run}/calls"),
            run_url,
        }
    }
}

/// Whether `response` is a success or a mocked API error, rather than a rejection.
fn is_served_response(response: &Response) -> bool {
    response.status().is_success()
        || response.headers().get(OUTCOME_HEADER).is_some_and(|outcome| outcome != "invalid")
}
