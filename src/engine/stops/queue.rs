//! Lists stops and stores their decisions, from any process.

use super::{Stop, StopDecision};
use crate::{
    engine::{
        Engine, EngineError, Run,
        gate::{render_response, validate_reply},
    },
    json,
    project::{Response, ResponseSpec, ValidationError},
    store::{StopFilter, StoredStop},
};

pub(super) type StopRecord = StoredStop<Stop, StopDecision>;

impl Engine {
    /// Returns the waiting stops, oldest first.
    pub fn list_stops(&self) -> Result<Vec<Stop>, EngineError> {
        let waiting = self.store().list_waiting_stops(&StopFilter::default())?;
        Ok(waiting.into_iter().map(|stored: StopRecord| stored.stop).collect())
    }

    /// Returns stop `id`, regardless of its status.
    pub fn get_stop(&self, id: &str) -> Result<StopRecord, EngineError> {
        self.store().get_stop(id)?.ok_or_else(|| EngineError::not_found("stop", id))
    }

    /// Decides stop `id`, and applies the decision unless another process holds the run's lease.
    /// Returns the run if this method changed its state.
    pub async fn answer_stop(
        &self,
        id: &str,
        by: &str,
        response: Option<ResponseSpec>,
    ) -> Result<Option<Run>, EngineError> {
        self.decide_stop(id, by, response, false).await?;
        self.apply_stop(id).await
    }

    /// Stores a decision by the reviewer `by`. If `response` is `None`, the engine answers. Returns
    /// a conflict error if the stop is already decided. If `remember` is true, the decision also
    /// applies to every stop with the same `likeness` fingerprint.
    pub async fn decide_stop(
        &self,
        id: &str,
        by: &str,
        response: Option<ResponseSpec>,
        remember: bool,
    ) -> Result<(), EngineError> {
        let stop = self.get_waiting_stop(id)?;
        if self.decide_overdue_stop(&stop).await? {
            return Err(build_stop_conflict(&self.get_stop(id)?));
        }
        let decision = StopDecision {
            by: Some(by.to_owned()),
            response: response
                .map(|response_spec| parse_literal_response(&stop, response_spec))
                .transpose()?,
            ..StopDecision::default()
        };
        if remember && stop.live {
            let reason = "`remember` is not allowed for a call that could run live";
            return Err(ValidationError::new("/remember", reason).into());
        }
        if !self.save_decision(id, &decision).await? {
            return Err(build_stop_conflict(&self.get_stop(id)?));
        }
        let remembered_decision =
            StopDecision { by: Some(format!("{by}, remembered")), ..decision };
        // A new decision replaces the remembered decision for the same `likeness`.
        let saved = match remember {
            true => self
                .store()
                .remember_decision(&stop.likeness, json::to_string(&remembered_decision)),
            false => self.store().forget_decision(&stop.likeness),
        };
        Ok(saved.await?)
    }

    /// Returns whether the deadline of `stop` has expired. If so, and `stop` is undecided, stores
    /// its `on_deadline` response as the decision.
    pub async fn decide_overdue_stop(&self, stop: &Stop) -> Result<bool, EngineError> {
        let overdue = stop.deadline.is_some_and(|deadline| deadline <= self.clock_and_ids().now());
        if overdue {
            let decision =
                StopDecision { response: stop.on_deadline.clone(), ..StopDecision::default() };
            self.save_decision(&stop.id, &decision).await?;
        }
        Ok(overdue)
    }

    pub(super) fn get_waiting_stop(&self, id: &str) -> Result<Stop, EngineError> {
        match self.get_stop(id)? {
            stored if stored.decision.is_some() || stored.applied => {
                Err(build_stop_conflict(&stored))
            }
            stored => Ok(stored.stop),
        }
    }

    /// Stores `decision` for stop `id`. Returns false if the stop was already decided.
    pub(super) async fn save_decision(
        &self,
        id: &str,
        decision: &StopDecision,
    ) -> Result<bool, EngineError> {
        Ok(self.store().decide_stop(id, json::to_string(decision)).await?)
    }

    /// Returns the remembered or `--on-stop` decision for a new stop, if there is one.
    pub(in crate::engine) fn find_automatic_decision(
        &self,
        stop: &Stop,
    ) -> Result<Option<StopDecision>, EngineError> {
        let must_prompt = self.0.stops.ask_again || stop.live;
        let remembered = if must_prompt {
            None
        } else {
            self.store().find_remembered_decision(&stop.likeness)?
        };
        // The tool's schema may have changed since the decision was stored.
        let is_valid = |decision: &StopDecision| {
            decision.response.iter().all(|r| validate_response(stop, r).is_ok())
        };
        Ok(remembered.filter(is_valid).or_else(|| self.on_stop().to_decision()))
    }
}

/// Parses a reviewer's response as a literal, not a template, and validates it against the tool.
pub(super) fn parse_literal_response(
    stop: &Stop,
    response_spec: ResponseSpec,
) -> Result<Response, ValidationError> {
    let response = Response::try_from(response_spec.escape_templates())
        .map_err(|error| ValidationError::new("", error))?;
    validate_response(stop, &response).map(|()| response)
}

fn validate_response(stop: &Stop, response: &Response) -> Result<(), ValidationError> {
    let reply = render_response(response, &stop.definition, None, &Default::default)
        .map_err(|error| ValidationError::new("", error))?;
    validate_reply(&stop.definition, &reply)
        .map_err(|error| ValidationError::new("", format!("invalid response: {error}")))
}

fn build_stop_conflict(stored: &StopRecord) -> EngineError {
    EngineError::Conflict(match &stored.decision {
        Some(decision) => format!(
            "stop `{}` was already answered by {}",
            stored.stop.id,
            decision.format_author()
        ),
        None => {
            format!(
                "stop `{}` is no longer pending: its turn was cancelled, or its run has ended",
                stored.stop.id
            )
        }
    })
}
