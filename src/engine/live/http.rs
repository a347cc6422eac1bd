//! Sends an HTTP request to the configured host, without retries.

use std::{collections::HashMap, time::Duration};

use parking_lot::Mutex;
use reqwest::{
    Client, Request,
    header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION},
    redirect,
};
use url::{Origin, Url};

use super::{LiveError, reply::parse_result};
use crate::{http, project::LiveTargetSpec, world::Reply};

const MAX_REDIRECTS: usize = 5;
/// The idle timeout for pooled connections. The value is below typical server keep-alive timeouts,
/// since a call fails if the server has closed the connection.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(1);

/// A cache of HTTP clients, keyed by origin (scheme, host and port).
#[derive(Default)]
pub(super) struct HttpClientCache(Mutex<HashMap<Origin, Client>>);

impl HttpClientCache {
    pub fn get_client(&self, url: &Url) -> Result<Client, LiveError> {
        let mut clients = self.0.lock();
        if let Some(client) = clients.get(&url.origin()) {
            return Ok(client.clone());
        }
        let client = build_client(url).map_err(|error| LiveError::from_cause(&error))?;
        clients.insert(url.origin(), client.clone());
        Ok(client)
    }
}

fn build_client(url: &Url) -> reqwest::Result<Client> {
    let origin = url.origin();
    let redirects = redirect::Policy::custom(move |attempt| {
        // Following a redirect to an already visited URL would duplicate the call.
        let is_new = !attempt.previous().contains(attempt.url());
        let is_same_origin =
            attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
        if is_same_origin && is_new { attempt.follow() } else { attempt.stop() }
    });
    http::create_client_builder(url)
        .redirect(redirects)
        .retry(reqwest::retry::never())
        .pool_idle_timeout(POOL_IDLE_TIMEOUT)
        .user_agent(concat!("mockwright/", env!("CARGO_PKG_VERSION")))
        .build()
}

pub(super) fn parse_url(text: &str) -> Result<Url, LiveError> {
    let message = match http::parse_http_url(text) {
        Some(url) if url.username().is_empty() && url.password().is_none() => return Ok(url),
        Some(_) => "the target URL must not contain credentials; set them in `headers`",
        None => "the target's `http` or `mcp` value must be a URL, as in https://host/path",
    };
    Err(LiveError::Setup(message.into()))
}

pub(super) fn build_headers(target: &LiveTargetSpec) -> Result<HeaderMap, LiveError> {
    let header = |(name, value): (&String, &String)| {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        let (name, mut value) = parsed.ok_or_else(|| {
            LiveError::Setup(format!("header `{name}` has an invalid name or value"))
        })?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    target.headers.iter().map(header).collect()
}

pub(super) async fn send_request(
    client: Client,
    request: Request,
    limit: usize,
) -> Result<Reply, LiveError> {
    let failed = |error: reqwest::Error| LiveError::from_cause(&error.without_url());
    let mut response = client.execute(request).await.map_err(failed)?;
    if response.status().is_redirection() && response.headers().contains_key(LOCATION) {
        let reason = "cross-host redirect or redirect loop; set the target to the final URL";
        return Err(LiveError::NoResponse(reason.into()));
    }
    let text = http::read_text_with_limit(&mut response, limit).await.map_err(failed)?;
    let text = text.ok_or_else(|| LiveError::from_size_limit(limit))?;
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let is_json = media_type.is_some_and(|media_type| media_type.contains("json"));
    Ok(Reply { status: response.status().as_u16(), result: parse_result(&text, is_json) })
}
