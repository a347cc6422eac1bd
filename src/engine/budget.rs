//! Enforces a job's budget on its runs, regardless of which task sends the model request.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};

use super::{EngineError, Run};
use crate::model::BudgetScope;

impl Run {
    /// Charges an external agent's model requests for this run to the current task's `BudgetScope`,
    /// until that scope is dropped.
    pub(crate) fn with_task_budget(self) -> Self {
        *self.core.budget_scope.lock() =
            BudgetScope::current().as_ref().map(Arc::downgrade).unwrap_or_default();
        self
    }

    /// Wraps `work` so that its model requests fail instead of exceeding the run's budget.
    pub(crate) fn with_budget<'w, T: Send + 'w, E: From<EngineError> + Send + 'w>(
        &self,
        work: BoxFuture<'w, Result<T, E>>,
    ) -> BoxFuture<'w, Result<T, E>> {
        let Some(budget_scope) = self.core.budget_scope.lock().upgrade() else { return work };
        let budget_error = || {
            Err(EngineError::Conflict(
                "the job has reached its `--max-requests` or `--max-tokens` limit".into(),
            )
            .into())
        };
        budget_scope
            .run_future_within_budget(work)
            .map(move |result| result.unwrap_or_else(budget_error))
            .boxed()
    }
}
