//! Serves `/runs/{id}/v1/…`: parses a request, runs the proxy loop and returns the final reply.

use std::sync::LazyLock;

use axum::{
    body::Bytes,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use serde_json::Value;
use tokio::sync::Mutex;

use super::{error::ProxyError, pending_request::PendingRequest, relay::ProxyLoop, stream};
use crate::{
    engine::{Engine, Event},
    in_flight::InFlightMap,
    json,
    model::Api,
    server::{App, FastJson, Path, Role, Route, headers},
};

/// The maximum nesting depth of a request body. It is below the log's deserialisation limit.
const MAX_REQUEST_DEPTH: usize = 100;

/// A lock per in-flight request, keyed by run and fingerprint. A retry waits for the original.
static REQUEST_LOCKS: LazyLock<InFlightMap<(String, u64), Mutex<()>>> =
    LazyLock::new(InFlightMap::new);

pub fn build_routes() -> Vec<Route> {
    let (role, summary) = (Role::Contributor, "Use a run as an OpenAI-compatible endpoint");
    let build_handler = |api| {
        move |State(app): State<App>, Path(id): Path<String>, headers: HeaderMap, body: Bytes| async move {
            app.run_until_shutdown(handle_request(api, app.engine(), &id, &headers, &body)).await?
        }
    };
    let routes = [
        Route::post("/runs/{id}/v1/chat/completions", role, summary, build_handler(Api::Chat)),
        Route::post("/runs/{id}/v1/responses", role, summary, build_handler(Api::Responses)),
        Route::any("/runs/{id}/v1/{*other}", role, summary, || async { ProxyError::Unsupported }),
    ];
    routes
        .map(|route| {
            route.with_rejection_renderer(|problem| ProxyError::from(problem).into_response())
        })
        .into()
}

async fn handle_request(
    api: Api,
    engine: &Engine,
    id: &str,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Response, ProxyError> {
    let (run, body) = (engine.open_run(id).await?, parse_body(body)?);
    let key = headers::get_idempotency_key(headers);
    let request = json::derive_seed(&(api, &body, &key));
    let retry_lock = REQUEST_LOCKS.get_or_create_value((id.to_owned(), request)).lock_owned().await;
    let pending = PendingRequest::new(&run, request, retry_lock).await;
    // OpenAI's clients send a retry count. For other clients, an identical request counts as a
    // retry.
    let is_first_attempt =
        key.is_none() && headers.get("x-stainless-retry-count").is_some_and(|n| n == "0");
    let result = match ProxyLoop::start_exchange(&run, api, &body, request, is_first_attempt).await
    {
        Ok(proxy_loop) => {
            run.with_budget(Box::pin(
                proxy_loop.complete_exchange(headers::parse_traceparent(headers)),
            ))
            .await
        }
        Err(error) => Err(error),
    };
    // Log the error, so that the run cannot pass even if the agent ignores it.
    if let Err(error) = &result
        && let Some(cause) = error.get_cause()
    {
        run.record_event(Event::ProxyFailed { request, cause, reason: error.to_string() }).await?;
    }
    pending.mark_completed();
    let reply = result?;
    if body["stream"] != true {
        return Ok(FastJson(reply).into_response());
    }
    let events = stream::format_events(api, &body, &reply);
    Ok(([(header::CONTENT_TYPE, "text/event-stream")], events).into_response())
}

fn parse_body(body: &[u8]) -> Result<Value, ProxyError> {
    let body: Value = serde_json::from_slice::<json::Object>(body)
        .map_err(|error| {
            ProxyError::BadRequest(format!("the request body must be a JSON object: {error}"))
        })?
        .into();
    if json::is_deeper_than(&body, MAX_REQUEST_DEPTH) {
        let message =
            format!("the request body exceeds the maximum nesting depth of {MAX_REQUEST_DEPTH}");
        return Err(ProxyError::BadRequest(message));
    }
    Ok(body)
}
