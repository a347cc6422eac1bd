//! Routes for the project's files: tools, agents, mock sets, scenarios and the policy.
//!
//! `files` has the generic handlers. Every save goes through `editing`, where `save_validator`
//! rejects unauthorised live changes. Each kind adds its own routes for the web pages.

pub mod agents;
pub mod cases;
pub mod checks;
pub mod drift;
mod editing;
mod files;
pub mod mock_sets;
pub mod policy;
mod save_validator;
pub mod scenarios;
pub mod tool_versions;
pub mod tools;
