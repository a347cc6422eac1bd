//! HTTP client helpers for user-configured URLs.

use std::error::Error;

use reqwest::{Client, ClientBuilder, Response, redirect::Policy};
use url::{Host, Url};

/// Parses `text` as a URL. Returns `None` unless the scheme is `http` or `https`.
pub fn parse_http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Creates a client builder for `url`. Redirects are disabled, since a redirect could leak an API
/// key or request data.
pub fn create_client_builder(url: &Url) -> ClientBuilder {
    let mut client = Client::builder().redirect(Policy::none());
    if url.scheme() == "http" {
        // Loading the system's certificates is most of the cost of a first request.
        client = client.tls_certs_only([]);
    }
    if is_local_url(url) { client.no_proxy() } else { client }
}

/// Returns the root cause of `error` without the URL, which may contain a secret.
pub fn describe_error(error: reqwest::Error) -> String {
    get_root_cause(&error.without_url())
}

/// Returns the innermost source of `error`, since the outer errors include URLs.
pub fn get_root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

/// Reads the response body as text. Returns `None` as soon as it exceeds `limit` bytes.
pub async fn read_text_with_limit(
    response: &mut Response,
    limit: usize,
) -> reqwest::Result<Option<String>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > limit {
            return Ok(None);
        }
    }
    Ok(Some(String::from_utf8_lossy(&body).into_owned()))
}

fn is_local_url(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
