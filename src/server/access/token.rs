//! Authenticates a request from its bearer token or session cookie.

use axum::http::{HeaderMap, HeaderName, header};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};

use super::{Caller, Role, session::read_session_hashes};
use crate::{server::App, store::StoreError};

/// The prefix that distinguishes Mockwright tokens from provider API keys in the same header.
pub(super) const TOKEN_PREFIX: &str = "mw_";
static PROXY_HEADERS: [HeaderName; 3] = [
    header::FORWARDED,
    HeaderName::from_static("x-forwarded-for"),
    HeaderName::from_static("x-real-ip"),
];

/// The hash of the token or session secret that a caller presented.
#[derive(Clone, Copy)]
pub(super) enum Credential {
    TokenHash([u8; 32]),
    SessionHash([u8; 32]),
}

/// Returns the authenticated caller, if any, and the credential that the request presented.
pub(super) fn authenticate_request(
    app: &App,
    headers: &HeaderMap,
) -> Result<(Option<Caller>, Option<Credential>), StoreError> {
    // Requests through a local reverse proxy come from loopback, so they are not trusted.
    let is_trusted = !app.settings().require_token
        && !PROXY_HEADERS.iter().any(|name| headers.contains_key(name));
    if let Some(secret) =
        parse_bearer_token(headers).filter(|secret| !is_trusted || secret.starts_with(TOKEN_PREFIX))
    {
        let credential = Credential::TokenHash(hash_secret(secret));
        return Ok((credential.find_caller(app)?, Some(credential)));
    }
    // A browser also sends the cookies of other servers on the host, so unknown ones are ignored.
    for credential in read_session_hashes(headers).map(Credential::SessionHash) {
        if let Some(caller) = credential.find_caller(app)? {
            return Ok((Some(caller), Some(credential)));
        }
    }
    Ok((is_trusted.then_some(Caller::LOCAL), None))
}

impl Credential {
    /// Queries the database on every call, so revocation and sign-out take effect immediately.
    pub fn find_caller(self, app: &App) -> Result<Option<Caller>, StoreError> {
        let token_hash = match self {
            Self::TokenHash(hash) => Some(hash),
            Self::SessionHash(hash) => {
                app.engine().store().find_session_token(hash, app.engine().clock_and_ids().now())?
            }
        };
        token_hash.map_or(Ok(None), |hash| find_caller_by_token_hash(app, hash))
    }
}

fn find_caller_by_token_hash(
    app: &App,
    token_hash: [u8; 32],
) -> Result<Option<Caller>, StoreError> {
    let engine = app.engine();
    if app
        .settings()
        .owner_token
        .as_ref()
        .is_some_and(|owner_token| hash_secret(owner_token.expose_secret()) == token_hash)
    {
        return Ok(Some(Caller { name: "owner".into(), role: Role::Owner, has_token: true }));
    }
    let Some(token) = engine.store().find_token(token_hash, engine.clock_and_ids().now())? else {
        return Ok(None);
    };
    let role = serde_json::from_value(token.role.into())?;
    Ok(Some(Caller { name: token.name.into(), role, has_token: true }))
}

pub(super) fn generate_secret() -> String {
    BASE64_URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>())
}

/// Returns the SHA-256 of `secret`. A secret has 256 random bits, so a slow hash is unnecessary.
pub(super) fn hash_secret(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

fn parse_bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, secret) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(secret.trim())
}
