//! Plays a run's scenario: the scripted steps, then the simulated user.

use super::{
    grade::{HarnessError, grade_run},
    simulated_user,
};
use crate::{
    agent::{self, ReplyOptions, Turn, TurnOutcome},
    engine::{Call, EngineError, NotGradedCause, Outcome, Run, Trace, Verdict},
    project::Step,
};

const NOTHING_TO_PLAY: &str =
    "the scenario cannot be played: it requires `steps` or a `simulated_user`";

/// The reason that scenario playback ended early.
pub(super) enum PlaybackHalt {
    Waiting,
    /// Playback cannot continue, and the trace records the reason.
    Ended,
    HarnessError(HarnessError),
    Error(EngineError),
}

/// Plays the remaining steps, then grades and ends the run unless it is waiting for a reviewer.
pub async fn play(run: &Run) -> Result<Verdict, EngineError> {
    Ok(play_and_get_trace(run).await?.verdict.unwrap_or(Verdict::Waiting))
}

pub(super) async fn play_and_get_trace(run: &Run) -> Result<Trace, EngineError> {
    let _runner_lock = run.lock_runner().await;
    if run.lock_state().await.ended.is_some() {
        return run.trace().await;
    }
    let harness_error = match play_scenario(run).await {
        Ok(()) if has_empty_scenario(run).await => {
            Some(HarnessError::new(NotGradedCause::Input, NOTHING_TO_PLAY))
        }
        Ok(()) | Err(PlaybackHalt::Ended) => None,
        Err(PlaybackHalt::Waiting) => return run.trace().await,
        Err(PlaybackHalt::HarnessError(harness_error)) => Some(harness_error),
        Err(PlaybackHalt::Error(EngineError::ValidationError(error))) => {
            Some(HarnessError::new(NotGradedCause::Input, error))
        }
        Err(PlaybackHalt::Error(error)) => return Err(error),
    };
    grade_run(run, harness_error).await
}

/// Plays the steps, and leaves `run` open at the last step for an external agent to drive. Returns
/// false if a step failed.
pub async fn play_setup_steps(run: &Run) -> Result<bool, EngineError> {
    loop {
        match play_scenario(run).await {
            Err(PlaybackHalt::Waiting) => run.wait_for_stops().await,
            Err(PlaybackHalt::Error(error)) => return Err(error),
            played => return Ok(played.is_ok()),
        }
    }
}

/// Returns the idempotency key of a step's `call`, so that a resumed run does not repeat the call.
pub(super) fn build_step_call_key(step: usize) -> String {
    format!("step {}", step + 1)
}

async fn has_empty_scenario(run: &Run) -> bool {
    let scenario = &run.lock_state().await.run_config.scenario;
    scenario.steps.is_empty() && scenario.simulated_user.is_none()
}

async fn play_scenario(run: &Run) -> Result<(), PlaybackHalt> {
    let (steps, user, current_step) = {
        let state = run.lock_state().await;
        (
            state.run_config.scenario.steps.clone(),
            state.run_config.scenario.simulated_user.clone(),
            state.step,
        )
    };
    for (index, step) in steps.into_iter().enumerate().skip(current_step.unwrap_or_default()) {
        if current_step != Some(index) {
            run.begin_step(index).await?;
        }
        play_step(run, index, step).await?;
    }
    match user {
        Some(user) => simulated_user::run_conversation(run, &user).await,
        None => Ok(()),
    }
}

async fn play_step(run: &Run, index: usize, step: Step) -> Result<(), PlaybackHalt> {
    if let Some(call) = step.call {
        match run.call(Call::from(call).with_key(build_step_call_key(index))).await?.outcome {
            Outcome::Waiting => return Err(PlaybackHalt::Waiting),
            Outcome::Unanswered => return Err(PlaybackHalt::Ended),
            _ => {}
        }
    }
    let Some(text) = step.user else { return Ok(()) };
    // A resumed run may have sent the step's message already.
    let has_sent_message = run.lock_state().await.conversation.has_user_message_in_step;
    check_turn_ending(if has_sent_message {
        agent::resume_turn(run).await?
    } else {
        agent::reply(run, &text, ReplyOptions::default()).await?
    })
}

pub(super) fn check_turn_ending(turn: Turn) -> Result<(), PlaybackHalt> {
    match turn.ending {
        TurnOutcome::Replied => Ok(()),
        TurnOutcome::Waiting => Err(PlaybackHalt::Waiting),
        _ => Err(PlaybackHalt::Ended),
    }
}

impl From<EngineError> for PlaybackHalt {
    fn from(error: EngineError) -> Self {
        Self::Error(error)
    }
}
