//! Creates and revokes tokens.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Role,
    token::{TOKEN_PREFIX, generate_secret, hash_secret},
};
use crate::{
    clock::CalendarDuration,
    engine::{Engine, EngineError},
    project::ValidationError,
    store::AccessToken,
};

const MAX_NAME_CHARS: usize = 80;

/// A new token and its secret, which cannot be retrieved later.
#[derive(Serialize, JsonSchema)]
pub struct Invitation {
    #[serde(flatten)]
    pub details: AccessToken,
    /// The secret that a client sends as `Authorization: Bearer TOKEN`.
    pub token: String,
    /// The sign-in link for a browser.
    pub link: String,
}

impl Invitation {
    /// Creates a token and stores its hash. `url` is the base URL of the sign-in link.
    pub async fn new(
        engine: &Engine,
        name: &str,
        role: Role,
        expires_in: Option<CalendarDuration>,
        url: &str,
    ) -> Result<Self, EngineError> {
        let created_at = engine.clock_and_ids().now();
        let details = AccessToken {
            id: hex::encode(rand::random::<[u8; 6]>()),
            name: validate_name(name)?,
            role: role.to_string(),
            created_at,
            expires_at: expires_in.map(|period| compute_expiry(created_at, period)).transpose()?,
        };
        let token = TOKEN_PREFIX.to_owned() + &generate_secret();
        engine.store().add_token(details.clone(), hash_secret(&token)).await?;
        let link = format!("{}/sign-in?token={token}", url.trim_end_matches('/'));
        Ok(Self { details, token, link })
    }
}

/// Revokes the tokens whose id or name is `id_or_name`, and returns their count.
pub async fn revoke_tokens(engine: &Engine, id_or_name: &str) -> Result<usize, EngineError> {
    match engine.store().revoke_tokens(id_or_name.trim()).await? {
        0 => Err(EngineError::not_found("token", id_or_name)),
        revoked => Ok(revoked),
    }
}

fn validate_name(name: &str) -> Result<String, ValidationError> {
    let name = name.trim();
    if (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control) {
        return Ok(name.to_owned());
    }
    Err(ValidationError::new(
        "",
        format!("`name` must be one line of 1 to {MAX_NAME_CHARS} characters"),
    ))
}

fn compute_expiry(now: Timestamp, period: CalendarDuration) -> Result<Timestamp, ValidationError> {
    let expires_at = period.add_to_timestamp(now).filter(|expires_at| *expires_at > now);
    expires_at.ok_or_else(|| {
        ValidationError::new(
            "",
            format!("`expires_in` is {period}, so the token cannot expire at a valid future time"),
        )
    })
}
