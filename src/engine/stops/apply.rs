//! Applies stop decisions to their runs.

use futures_util::{StreamExt, stream};

use super::{OnStop, StopDecision, queue::StopRecord};
use crate::engine::{
    CallRecord, Engine, EngineError, Event, Outcome, Run, Source, call_lock::CallLock, gate::Gate,
};

/// The maximum number of decisions that are applied concurrently. Each may require a slow model
/// request.
const MAX_CONCURRENT_DECISIONS: usize = 64;

impl Engine {
    /// Applies the decision on stop `id`, unless another process holds the run's lease. Returns the
    /// run if its state changed.
    pub async fn apply_stop(&self, id: &str) -> Result<Option<Run>, EngineError> {
        let StopRecord { stop, decision: Some(decision), .. } = self.get_stop(id)? else {
            return Ok(None);
        };
        match self.open_run(&stop.run).await {
            Ok(run) => Ok(run.apply_decision(stop.call, &decision).await?.then_some(run)),
            // The process that holds the run's lease polls for the decision.
            Err(EngineError::Conflict(_) | EngineError::NotFound { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Applies decisions from other processes and expired deadlines. If `adopt` is true, also
    /// acquires the lease on unleased runs.
    pub async fn apply_due_stops(&self, adopt: bool) -> Result<(), EngineError> {
        self.apply_stops(self.list_due_stops(adopt)?).await
    }

    /// Like [`Self::apply_due_stops`], but skips the stops that an earlier poll is still applying.
    /// Each poll runs in a separate task, so that a slow model request does not delay other runs'
    /// deadlines.
    pub async fn poll_due_stops(self, adopt: bool) {
        let apply = async {
            let (mut due, mut claims) = (self.list_due_stops(adopt)?, Vec::new());
            due.retain(|stored| {
                let claim =
                    self.0.stop_claims.get_or_create_value(stored.stop.id.clone()).try_lock_owned();
                claim.map(|claim| claims.push(claim)).is_ok()
            });
            self.apply_stops(due).await
        };
        if let Err(error) = apply.await {
            tracing::warn!(%error, "failed to poll for due stops");
        }
    }

    fn list_due_stops(&self, adopt: bool) -> Result<Vec<StopRecord>, EngineError> {
        let mut due: Vec<StopRecord> = self.store().list_due_stops(self.clock_and_ids().now())?;
        due.retain(|stored| adopt || self.find_loaded_run(&stored.stop.run).is_some());
        Ok(due)
    }

    async fn apply_stops(&self, due: Vec<StopRecord>) -> Result<(), EngineError> {
        let applying = stream::iter(due).map(|stored| self.apply_due_stop(stored));
        // An error is returned only after every stop has been processed.
        let applied: Vec<_> = applying.buffer_unordered(MAX_CONCURRENT_DECISIONS).collect().await;
        applied.into_iter().try_for_each(|result| result.map(drop))
    }

    async fn apply_due_stop(&self, stored: StopRecord) -> Result<Option<Run>, EngineError> {
        if stored.decision.is_none() {
            self.decide_overdue_stop(&stored.stop).await?;
        }
        self.apply_stop(&stored.stop.id).await
    }
}

impl Run {
    /// Applies decisions that were stored while the run was unleased, then applies the engine's
    /// [`OnStop`] mode to the remaining stops.
    pub async fn apply_pending_decisions(&self) -> Result<(), EngineError> {
        let mut due = self.engine.list_due_stops(false)?;
        due.retain(|stored| stored.stop.run == self.id());
        self.engine.apply_stops(due).await?;
        let Some(decision) = self.engine.on_stop().to_decision() else { return Ok(()) };
        let stops = self.lock_state().await.list_waiting_stops();
        for id in stops {
            self.engine.save_decision(&id, &decision).await?;
            self.engine.apply_stop(&id).await?;
        }
        Ok(())
    }

    /// Returns the record of a stopped call with `decision` applied.
    pub(in crate::engine) async fn build_decided_record<'r>(
        &'r self,
        state: &mut CallLock<'r>,
        mut record: CallRecord,
        decision: &StopDecision,
    ) -> Result<CallRecord, EngineError> {
        if decision.on_stop != Some(OnStop::Fail) {
            return Gate::from_record(self, state, record).apply_decision(decision).await;
        }
        let answer = &mut record.answer;
        (answer.outcome, answer.status) = (Outcome::Unanswered, 502);
        answer.decided_by = Some(decision.format_author());
        answer.reason = answer
            .reason
            .take()
            .map(|reason| format!("{reason}, and `--on-stop fail` skips review"));
        Ok(record)
    }

    /// Applies `decision` to call number `call`. Returns false if `decision` was already applied.
    async fn apply_decision(
        &self,
        call: u64,
        decision: &StopDecision,
    ) -> Result<bool, EngineError> {
        let mut state = self.lock_calls(None).await;
        let waiting = state.iter_waiting_calls().find(|record| record.answer.call == call).cloned();
        let Some(record) = waiting else { return Ok(false) };
        let record = self.build_decided_record(&mut state, record, decision).await?;
        // A cancelled turn withdraws the stop, but a live call's answer must still be logged.
        let is_withdrawn = state.iter_waiting_calls().all(|record| record.answer.call != call);
        if is_withdrawn && record.answer.source != Source::Live {
            return Ok(false);
        }
        self.commit_event(state, Event::Answered(record.into())).await?;
        Ok(true)
    }
}
