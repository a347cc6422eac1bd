//! Simulates the user with a model, which reads the brief and the chat but not `external_systems`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    grade::{HarnessError, format_entry},
    play::{PlaybackHalt, check_turn_ending},
    suggestions::query_model,
};
use crate::{
    agent::{self, ReplyOptions},
    clock,
    engine::{ConversationMessage, Event, NotGradedCause, Run},
    model::ModelRole,
    project::{ChatRole, SimulatedUser},
};

const DEFAULT_MAX_TURNS: usize = 20;

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Next")]
struct SimulatedUserReply {
    message: String,
}

/// Alternates messages from `user` with agent replies, until `user` sends an empty message. The
/// agent replies to every non-empty message.
pub(super) async fn run_conversation(run: &Run, user: &SimulatedUser) -> Result<(), PlaybackHalt> {
    let max_turns = user.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
    let to_harness_error = |reason: String| {
        PlaybackHalt::HarnessError(HarnessError::new(
            NotGradedCause::SimulatedUser,
            format!("the simulated user {reason}"),
        ))
    };
    if count_simulated_messages(run).await.is_some() {
        check_turn_ending(agent::resume_turn(run).await?)?;
    }
    loop {
        let sent_count = count_simulated_messages(run).await.unwrap_or_default();
        let text = match user.opening.clone().filter(|_| sent_count == 0) {
            Some(opening) => opening,
            None => generate_message(run, user)
                .await?
                .map_err(|error| to_harness_error(format!("failed: {error}")))?,
        };
        match (text.trim().is_empty(), sent_count) {
            (true, 0) => return Err(to_harness_error("sent an empty first message".into())),
            (true, _) => return Ok(()),
            (false, _) if sent_count >= max_turns => {
                return Err(to_harness_error(format!(
                    "had not finished after {max_turns} messages (`max_turns`)"
                )));
            }
            _ => check_turn_ending(
                agent::reply(run, &text, ReplyOptions { brief: Some(user.brief.clone()) }).await?,
            )?,
        }
    }
}

/// Counts the messages that the simulated user has sent. `None` if the run has no user message.
async fn count_simulated_messages(run: &Run) -> Option<usize> {
    let state = run.lock_state().await;
    let total_count = state
        .conversation
        .messages
        .iter()
        .filter(|message| matches!(message, ConversationMessage::User(_)))
        .count();
    let scripted_count =
        state.run_config.scenario.steps.iter().filter(|step| step.user.is_some()).count();
    (total_count > 0).then(|| total_count.saturating_sub(scripted_count))
}

async fn generate_message(
    run: &Run,
    user: &SimulatedUser,
) -> Result<Result<String, String>, PlaybackHalt> {
    let (now, messages) = (run.get_scenario_time().await, run.lock_state().await.list_messages());
    let spoken = messages
        .iter()
        .filter(|message| message.role != ChatRole::Tool && !message.as_text().trim().is_empty());
    let chat: String = spoken
        .map(|message| {
            format_entry(
                if message.role == ChatRole::User { "You" } else { "Agent" },
                message.as_text(),
            )
        })
        .collect();
    let values = json!({"brief": user.brief, "chat": chat, "clock": clock::format_rfc3339(&now), "time_zone": now.time_zone().iana_name()});
    let mut requests = Vec::new();
    let reply = query_model(
        run.engine(),
        ModelRole::User,
        "user",
        &values,
        &mut requests,
        |reply: SimulatedUserReply| Ok(reply.message),
    )
    .await;
    run.record_event(Event::Asked { requests }).await?;
    Ok(reply.map_err(|error| error.to_string()))
}
