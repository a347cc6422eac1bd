//! Detects `keep_env` variables that let a command bypass the run's proxy and call a model
//! directly.

use std::{collections::BTreeSet, sync::LazyLock};

use parking_lot::Mutex;

use super::environment::{BASE_URL_VARIABLES, PROVIDER_KEYS};
use crate::{engine::RunConfig, project::ValidationError};

/// The warnings already logged, for deduplication, since a job spawns its command once per turn.
static LOGGED_WARNINGS: LazyLock<Mutex<BTreeSet<String>>> = LazyLock::new(Mutex::default);

/// Returns a warning if `keep_env` lists a provider's API key or base URL variable.
pub fn describe_bypass(run_config: &RunConfig) -> Option<String> {
    let agent = run_config.get_agent().ok().filter(|agent| agent.command.is_some())?;
    let kept = agent.keep_env.iter().flatten().map(String::as_str);
    let names: Vec<_> = kept
        .filter(|name| PROVIDER_KEYS.contains(name) || BASE_URL_VARIABLES.contains(name))
        .collect();
    (!names.is_empty()).then(|| {
        format!(
            "`keep_env` passes {} to the agent, so it can call its model directly; tools in its own process then \
             run unmocked and are not in the trace",
            names.join(", ")
        )
    })
}

/// Returns an error if `keep_env` allows a proxy bypass and `no_live` is set. Without `no_live`,
/// logs the bypass as a warning.
pub fn check_bypass(run_config: &RunConfig) -> Result<(), ValidationError> {
    let Some(description) = describe_bypass(run_config) else { return Ok(()) };
    if run_config.scenario.no_live {
        return Err(ValidationError::new(
            "",
            format!("`no_live` cannot be enforced: {description}"),
        ));
    }
    if LOGGED_WARNINGS.lock().insert(description.clone()) {
        tracing::warn!("{description}");
    }
    Ok(())
}
