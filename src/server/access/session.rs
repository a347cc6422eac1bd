//! Browser sessions. The cookie stores a separate random secret, so signing out can invalidate it.

use std::path::Path;

use axum::http::{HeaderMap, header};
use jiff::{SignedDuration, Timestamp};

use super::token::{Credential, generate_secret, hash_secret};
use crate::{json, server::App, store::StoreError};

const COOKIE_PREFIX: &str = "mockwright_session_";
/// The name of the cookie in which release 0.1.0 stored the token.
const LEGACY_COOKIE: &str = "mockwright_token";
const SESSION_LIFETIME: SignedDuration = SignedDuration::from_hours(90 * 24);
/// The maximum number of session cookies read per request, since each requires a database query. It
/// approximates a browser's per-host cookie limit.
const MAX_COOKIES: usize = 180;

/// Starts a session and returns its `Set-Cookie` values, or `None` if `token` is invalid.
pub async fn start_session(
    app: &App,
    headers: &HeaderMap,
    token: &str,
) -> Result<Option<Vec<String>>, StoreError> {
    if Credential::TokenHash(hash_secret(token)).find_caller(app)?.is_none() {
        return Ok(None);
    }
    delete_sessions(app, headers).await?;
    let (secret, now) = (generate_secret(), app.engine().clock_and_ids().now());
    let expires_at = now.checked_add(SESSION_LIFETIME).unwrap_or(Timestamp::MAX);
    app.engine()
        .store()
        .create_session(hash_secret(&secret), hash_secret(token), now, expires_at)
        .await?;
    Ok(Some(build_cookies(app, headers, &secret, SESSION_LIFETIME)))
}

/// Invalidates the request's sessions, and returns the `Set-Cookie` values.
pub async fn end_sessions(app: &App, headers: &HeaderMap) -> Result<Vec<String>, StoreError> {
    delete_sessions(app, headers).await?;
    Ok(build_cookies(app, headers, "", SignedDuration::ZERO))
}

/// Hashes every `COOKIE_PREFIX` cookie, so that a session survives a restart on another port.
pub(super) fn read_session_hashes(headers: &HeaderMap) -> impl Iterator<Item = [u8; 32]> {
    let sessions = read_cookies(headers).filter(|(name, _)| name.starts_with(COOKIE_PREFIX));
    sessions.take(MAX_COOKIES).map(|(_, secret)| hash_secret(secret))
}

async fn delete_sessions(app: &App, headers: &HeaderMap) -> Result<(), StoreError> {
    let hashes: Vec<_> = read_session_hashes(headers).collect();
    for hash in hashes {
        app.engine().store().delete_session(hash).await?;
    }
    Ok(())
}

/// Builds `Set-Cookie` values with `SameSite=Lax`, so that links from other sites are
/// authenticated. The `Origin` check protects write requests.
fn build_cookies(
    app: &App,
    headers: &HeaderMap,
    secret: &str,
    max_age: SignedDuration,
) -> Vec<String> {
    let is_https = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let (name, secure) = (build_cookie_name(app, headers), if is_https { "; Secure" } else { "" });
    let seconds = max_age.as_secs();
    let mut cookies =
        vec![format!("{name}={secret}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")];
    if read_cookies(headers).any(|(name, _)| name == LEGACY_COOKIE) {
        cookies.push(format!("{LEGACY_COOKIE}=; Path=/; Max-Age=0"));
    }
    cookies
}

/// Builds a cookie name unique to this server, since browsers share cookies across a host's ports.
fn build_cookie_name(app: &App, headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    let root = Path::new(".").join(&app.engine().project().root).canonicalize().unwrap_or_default();
    format!("{COOKIE_PREFIX}{:016x}", json::derive_seed(&(host, root.to_string_lossy())))
}

fn read_cookies(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    // Parse the headers as bytes, since other programs' cookies on the same host may not be ASCII.
    let lines = headers.get_all(header::COOKIE).iter();
    let pairs = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
    pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='))
}
