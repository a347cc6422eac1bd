//! Remote, embedded and sampling models behind the `Model` trait.

mod budget;
mod client;
mod connect;
#[cfg(feature = "embedded")]
mod embedded;
mod interface;
mod registry;
mod remote;
mod sampler;

pub(crate) use budget::{BudgetScope, ModelBudget};
pub use client::{ModelAttempt, ModelRequestError, TracedModelClient, parse_reply};
pub use connect::{
    DownloadProgress, EnvironmentLookup, ModelConnector, ModelSettings, get_variable,
    suggest_hosted_model,
};
pub use interface::{
    Api, Completion, Message, Model, ModelCapability, ModelError, Request, Role, TokenUsage,
};
pub use registry::{DEFAULT_MODEL, ModelRegistry, ModelRole};
