//! The authenticated caller of a request, and its role.

use std::{borrow::Cow, convert::Infallible, fmt};

use axum::{
    extract::{FromRequestParts, OptionalFromRequestParts},
    http::{StatusCode, request::Parts},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{json, server::Problem};

/// A caller's access level. Each role includes the permissions of the roles before it.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads runs and definitions, and answers stops.
    Reviewer,
    /// Also starts runs, and edits tools, agents, mock sets and scenarios.
    Contributor,
    /// Also edits the policy, and manages tokens.
    Owner,
}

/// An extractor for the caller. A route that needs no token takes `Option<Caller>`.
#[derive(Debug, Clone)]
pub struct Caller {
    pub name: Cow<'static, str>,
    pub role: Role,
    /// Whether the request had a token. Only a loopback server accepts requests without one.
    pub has_token: bool,
}

impl Caller {
    pub(super) const LOCAL: Self =
        Self { name: Cow::Borrowed("someone"), role: Role::Owner, has_token: false };

    /// Returns 403 if the caller's role is lower than `role`.
    pub fn require_role(&self, role: Role) -> Result<(), Problem> {
        if self.role >= role {
            return Ok(());
        }
        let detail = format!("role {role} is required, but {} is a {}", self.name, self.role);
        Err(Problem::new(StatusCode::FORBIDDEN, detail))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&json::to_variant_name(self))
    }
}

pub(super) fn build_unauthorized_problem() -> Problem {
    let detail = "authentication requires a valid token, as `Authorization: Bearer TOKEN` or from a \
        sign-in link; `mockwright invite NAME` creates one";
    Problem::new(StatusCode::UNAUTHORIZED, detail)
}

impl<S: Send + Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        parts.extensions.get().cloned().ok_or_else(build_unauthorized_problem)
    }
}

impl<S: Send + Sync> OptionalFromRequestParts<S> for Caller {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Option<Self>, Infallible> {
        Ok(parts.extensions.get().cloned())
    }
}
