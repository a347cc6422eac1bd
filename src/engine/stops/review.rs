//! The reviewer's view of a stop, readable from any process.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Stop, StopDecision, queue::StopRecord};
use crate::{
    engine::{CallRecord, Engine, EngineError, Outcome, Run, run::RunCore},
    project::{ChatMessage, ResponseSpec, ValidationError},
    store::StopFilter,
};

/// A stop and its current status.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct StopReview {
    #[serde(flatten)]
    pub stop: Stop,
    pub status: StopStatus,
    pub answered_by: Option<String>,
    /// Whether a waiting caller has disconnected. If true, the answer is delivered when the caller
    /// retries.
    pub caller_left: bool,
    /// The run's current conversation. Omitted in lists of stops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conversation: Option<Vec<ChatMessage>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopStatus {
    Waiting,
    Answered,
    /// The stop's turn was cancelled, or its run ended.
    Withdrawn,
}

impl From<StopRecord> for StopReview {
    fn from(StopRecord { stop, decision, applied, caller_left }: StopRecord) -> Self {
        let status = match (&decision, applied) {
            (Some(_), _) => StopStatus::Answered,
            (None, true) => StopStatus::Withdrawn,
            (None, false) => StopStatus::Waiting,
        };
        let answered_by = decision.as_ref().map(StopDecision::format_author);
        Self { stop, status, answered_by, caller_left, conversation: None }
    }
}

impl Engine {
    /// Returns the waiting stops that match `filter`, oldest first.
    pub fn list_reviews(&self, filter: &StopFilter) -> Result<Vec<StopReview>, EngineError> {
        Ok(self.store().list_waiting_stops(filter)?.into_iter().map(StopReview::from).collect())
    }

    /// Returns stop `id` with the conversation and, if the stop is still waiting, the current
    /// records.
    pub async fn get_review(&self, id: &str) -> Result<StopReview, EngineError> {
        let mut review = StopReview::from(self.get_stop(id)?);
        let (state, _) = self.read_run(&review.stop.run).await?;
        if review.status == StopStatus::Waiting {
            review.stop.refresh_records(&state);
        }
        Ok(StopReview { conversation: Some(state.list_messages()), ..review })
    }

    /// Returns the engine's response for stop `id`, without making a live call or modifying the
    /// run.
    pub async fn draft_response(&self, id: &str) -> Result<ResponseSpec, EngineError> {
        let stop = self.get_waiting_stop(id)?;
        let record = self.dry_run_decision(&stop, &StopDecision::default()).await?;
        if record.answer.outcome == Outcome::Unanswered {
            let reason = record.answer.reason.unwrap_or_default();
            return Err(ValidationError::new(
                "",
                format!("failed to draft a response for stop `{id}`: {reason}"),
            )
            .into());
        }
        let reply = record.to_reply();
        let status =
            Some(reply.status).filter(|status| *status != stop.definition.get_success_status());
        Ok(ResponseSpec { json: Some(reply.result), status, ..ResponseSpec::default() })
    }

    /// Returns the record that `decision` would produce, computed on a copy of the run.
    pub(super) async fn dry_run_decision(
        &self,
        stop: &Stop,
        decision: &StopDecision,
    ) -> Result<CallRecord, EngineError> {
        let (state, _) = self.read_run(&stop.run).await?;
        let waiting =
            state.iter_waiting_calls().find(|record| record.answer.call == stop.call).cloned();
        let waiting = waiting.ok_or_else(|| {
            EngineError::Conflict(format!("stop `{}` is no longer pending", stop.id))
        })?;
        let copy = Run {
            engine: self.clone(),
            core: Arc::new(RunCore::new(stop.run.clone().into(), state)),
        };
        copy.poison_run();
        let mut state = copy.lock_calls(None).await;
        copy.build_decided_record(&mut state, waiting, decision).await
    }
}
