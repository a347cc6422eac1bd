//! Rebuilds a project's traffic profiles from its logs and stored live calls.

use std::{iter, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{CallRecord, Engine, EngineError, Event};
use crate::{
    file::FileError,
    profile::{self, BuildOutput, LiveCall, ProfileBuilder, RebuildTask, TimeFilter},
    project::STATE_DIRECTORY,
    store::{Store, StoredEvent},
    tool::Tool,
};

/// The polling interval for the wall clock, to detect system sleep and clock changes.
const SCHEDULE_POLL_INTERVAL: Duration = Duration::from_secs(20);

impl Engine {
    /// Rebuilds profiles on the project's schedule, in an infinite loop.
    pub async fn run_profile_scheduler(self) {
        loop {
            let engine = self.clone();
            match tokio::task::spawn_blocking(move || engine.rebuild_profiles_if_due()).await {
                Ok(Err(error)) => tracing::warn!("failed to rebuild the traffic profiles: {error}"),
                Ok(Ok(Some(built))) => log_rebuild_result(&built),
                Ok(Ok(None)) | Err(_) => {}
            }
            tokio::time::sleep(SCHEDULE_POLL_INTERVAL).await;
        }
    }

    /// Rebuilds profiles if a scheduled rebuild is due. Runs that have already started are
    /// unaffected.
    pub fn rebuild_profiles_if_due(&self) -> Result<Option<BuildOutput>, EngineError> {
        let project = self.project();
        let (settings, root) = (&project.config.profiles, &project.root);
        let Ok(schedule) = settings.schedule.parse() else { return Ok(None) };
        let tools = project.definitions.tools.values().map(|tool| Tool::clone(tool));
        let (tools, now) = (tools.collect::<Vec<_>>(), self.clock_and_ids().now());
        let rebuild = RebuildTask {
            schedule: &schedule,
            build: ProfileBuilder { tools: &tools, settings, now, since: TimeFilter::Window },
            root,
            output_directory: &root.join(profile::PROFILES_DIRECTORY),
            state_file: &root.join(STATE_DIRECTORY).join("profiles.json"),
        };
        if !rebuild.is_due() {
            return Ok(None);
        }
        let built = rebuild.rebuild_profiles(list_live_calls(self.store(), rebuild.build))?;
        project.back_up_replaced_profiles(&built.profiles)?;
        self.reload_project().map(|()| Some(built))
    }
}

fn log_rebuild_result(built: &BuildOutput) {
    match built.skipped.iter().max_by_key(|skipped| skipped.count) {
        Some(most_common) if built.profiles.is_empty() => {
            tracing::warn!(
                "the traffic profiles are unchanged, as every call was skipped: {}",
                most_common.reason
            );
        }
        _ => tracing::info!("rebuilt {} traffic profiles", built.profiles.len()),
    }
}

/// Returns the stored live calls as traffic log entries.
pub fn list_live_calls<'s>(
    store: &'s Store,
    build: ProfileBuilder<'s>,
) -> impl Iterator<Item = LiveCall> + 's {
    let (since, mut cursor) = (build.get_window_start().unwrap_or(Timestamp::UNIX_EPOCH), 0);
    let logged = move |stored: StoredEvent<Event>| match stored.event {
        Event::Answered(record) => Some(Ok(to_log_entry(*record, stored.at, build.tools))),
        _ => None,
    };
    let page = move || match store.list_live_answers(since, &mut cursor) {
        Ok(page) if page.is_empty() => None,
        Ok(page) => Some(page.into_iter().filter_map(logged).collect()),
        Err(error) => Some(vec![Err(FileError::new(STATE_DIRECTORY, error))]),
    };
    iter::from_fn(page).flatten()
}

fn to_log_entry(mut record: CallRecord, timestamp: Timestamp, tools: &[Tool]) -> Value {
    // A hidden output is restored only if the tool's definition in `tools` also marks the output as
    // hidden.
    let tool = tools.iter().find(|tool| tool.name == record.tool);
    record.hidden.retain(|name, _| tool.is_some_and(|tool| tool.hidden_outputs.contains(name)));
    let reply = record.to_reply();
    json!({
        "tool": record.tool,
        "arguments": record.arguments,
        "status": reply.status,
        "is_error": reply.is_error(),
        "result": reply.result,
        "latency_ms": record.duration_us as f64 / 1e3,
        "timestamp": timestamp,
    })
}
