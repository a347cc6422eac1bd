//! Routes that list, create and revoke tokens.

use axum::{Json, extract::State, http::StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Body, Invitation, Path, Problem, Role, Route};
use crate::{clock::CalendarDuration, engine::Engine, store::AccessToken};

pub fn build_routes() -> Vec<Route> {
    vec![
        Route::get("/api/tokens", Role::Owner, "List tokens", list_tokens).reply::<TokenList>(200),
        Route::post("/api/tokens", Role::Owner, "Invite someone", create_invitation)
            .body::<InviteRequest>()
            .reply::<Invitation>(201),
        Route::delete("/api/tokens/{id}", Role::Owner, "Revoke a token", revoke_token)
            .reply_empty(204),
    ]
}

#[derive(Serialize, JsonSchema)]
struct TokenList {
    tokens: Vec<AccessToken>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct InviteRequest {
    name: String,
    /// The token's role. Default: `reviewer`.
    role: Option<Role>,
    expires_in: Option<CalendarDuration>,
}

async fn list_tokens(State(engine): State<Engine>) -> Result<Json<TokenList>, Problem> {
    Ok(Json(TokenList { tokens: engine.store().list_tokens()? }))
}

/// Creates a token. `link` is a path, since only the caller knows the server's external URL.
async fn create_invitation(
    State(engine): State<Engine>,
    Body(InviteRequest { name, role, expires_in }): Body<InviteRequest>,
) -> Result<(StatusCode, Json<Invitation>), Problem> {
    let role = role.unwrap_or(Role::Reviewer);
    Ok((StatusCode::CREATED, Json(Invitation::new(&engine, &name, role, expires_in, "").await?)))
}

async fn revoke_token(
    State(engine): State<Engine>,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    super::revoke_tokens(&engine, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
