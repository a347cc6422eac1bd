//! Replays errors and latency from traffic profiles, for a scenario with `from_profiles`.

use reqwest::StatusCode;

use super::Gate;
use crate::{
    engine::{Outcome, Source},
    generate::build_error_reply,
    json,
    profile::{Profile, ReplayedBehavior, ResponseProfile},
    tool::Tool,
    world::Reply,
};

/// The HTTP status for a profiled error that was logged without one.
const DEFAULT_ERROR_STATUS: u16 = 400;

impl Gate<'_, '_> {
    /// Samples a latency and an error from the tool's profile. Returns true if an error was served.
    pub(super) fn replay_traffic(&mut self) -> bool {
        let (run_config, name) = (&self.state.run_config, &self.tool.name);
        let enabled = &run_config.scenario.from_profiles;
        let profile = run_config.snapshot.definitions.profiles.get(name);
        let Some(profile) = profile.filter(|_| !enabled.is_empty()) else { return false };
        let seed =
            json::derive_seed(&(run_config.scenario.seed, name, self.state.get_next_ordinal(name)));
        let delay =
            profile.sample_latency(seed).filter(|_| enabled.contains(&ReplayedBehavior::Latency));
        self.record.delay_ms = delay.unwrap_or_default().as_millis() as u64;
        let error =
            profile.sample_error(seed).filter(|_| enabled.contains(&ReplayedBehavior::Errors));
        let Some(error) = error else { return false };
        let (reply, label) =
            (build_sampled_error(&self.tool, profile, error, seed), profile.format_label());
        self.record.generation.profile = Some(label.clone());
        self.serve_reply(Outcome::Mocked, Source::Profile, Some(label), reply);
        true
    }
}

fn build_sampled_error(
    tool: &Tool,
    profile: &Profile,
    error: &ResponseProfile,
    seed: u64,
) -> Reply {
    let status = error.status.unwrap_or(DEFAULT_ERROR_STATUS);
    let reason = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    let message =
        error.sample_message(seed).unwrap_or_else(|| reason.unwrap_or("Error").to_owned());
    build_error_reply(tool, Some(profile), status, &message)
}
