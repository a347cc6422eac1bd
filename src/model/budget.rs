//! Request and token limits for remote models, enforced in the transport.
//!
//! A task that exceeds a limit is cancelled instead of failed. Its event log is then the same as
//! after a kill, so it can be resumed and the limit never affects a verdict.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

tokio::task_local! {
    static CURRENT_SCOPE: Arc<BudgetScope>;
}

/// The request and token limits, and the usage counted against them.
pub struct ModelBudget {
    max_requests: Option<u64>,
    max_tokens: Option<u64>,
    usage: watch::Sender<BudgetUsage>,
}

#[derive(Default)]
struct BudgetUsage {
    requests: u64,
    in_flight: u64,
    tokens: u64,
    /// The highest token count of any request so far, used to estimate the next request's count.
    max_request_tokens: Option<u64>,
}

/// A cancellation scope for the tasks whose requests count against `budget`.
pub struct BudgetScope {
    budget: Arc<ModelBudget>,
    cancellation: CancellationToken,
}

/// A permit for one in-flight request.
pub(super) struct RequestPermit(Arc<ModelBudget>);

impl ModelBudget {
    /// Returns `None` if neither `max_requests` nor `max_tokens` is set.
    pub fn new(max_requests: Option<u64>, max_tokens: Option<u64>) -> Option<Arc<Self>> {
        let usage = watch::Sender::default();
        max_requests.or(max_tokens).map(|_| Arc::new(Self { max_requests, max_tokens, usage }))
    }

    pub fn create_scope(self: &Arc<Self>) -> Arc<BudgetScope> {
        Arc::new(BudgetScope { budget: self.clone(), cancellation: CancellationToken::new() })
    }

    /// Whether another request fits the limits, or `None` if that depends on in-flight requests.
    fn check_admission(&self, usage: &BudgetUsage) -> Option<bool> {
        let fits = |limit: u64| match usage.max_request_tokens {
            None => usage.in_flight == 0 && limit > 0,
            Some(estimate) => {
                estimate.saturating_mul(usage.in_flight + 1).saturating_add(usage.tokens) <= limit
            }
        };
        match self.max_tokens.is_none_or(fits) {
            _ if self.max_requests.is_some_and(|limit| usage.requests >= limit) => Some(false),
            false if usage.in_flight > 0 => None,
            fits => Some(fits),
        }
    }

    async fn reserve_request(&self) -> bool {
        let (mut changes, mut admitted) = (self.usage.subscribe(), None);
        loop {
            self.usage.send_if_modified(|usage| {
                admitted = self.check_admission(usage);
                let increment = u64::from(admitted == Some(true));
                (usage.requests, usage.in_flight) =
                    (usage.requests + increment, usage.in_flight + increment);
                false
            });
            match admitted {
                Some(admitted) => return admitted,
                None => _ = changes.changed().await,
            }
        }
    }
}

impl BudgetScope {
    /// Returns the budget scope of the calling task.
    pub fn current() -> Option<Arc<Self>> {
        CURRENT_SCOPE.try_with(Arc::clone).ok()
    }

    /// Runs `future`, or returns `None` once any request in this scope exceeds the budget.
    pub async fn run_future_within_budget<T>(
        self: Arc<Self>,
        future: impl Future<Output = T>,
    ) -> Option<T> {
        tokio::select! {
            // Poll cancellation first, so that `future` never observes a cancelled subtask's
            // failure.
            biased;
            () = self.cancellation.cancelled() => None,
            output = CURRENT_SCOPE.scope(self.clone(), future) => Some(output),
        }
    }
}

impl RequestPermit {
    /// Reserves one request, or returns `None` if the task has no budget. If a limit is exceeded,
    /// cancels the `BudgetScope` and never returns.
    pub async fn acquire() -> Option<Self> {
        let scope = BudgetScope::current()?;
        if scope.budget.reserve_request().await {
            return Some(Self(scope.budget.clone()));
        }
        scope.cancellation.cancel();
        std::future::pending().await
    }

    /// Adds the token counts in the response body `reply` to the budget's usage.
    pub fn record_usage(&self, reply: &str) {
        let reply: Value = serde_json::from_str(reply).unwrap_or_default();
        let count = |name: &str| reply["usage"][name].as_u64().unwrap_or(0);
        let usage_keys = ["prompt_tokens", "completion_tokens", "input_tokens", "output_tokens"];
        let tokens = usage_keys.map(count).into_iter().fold(0, u64::saturating_add);
        let tokens = tokens.max(count("total_tokens"));
        self.0.usage.send_modify(|usage| {
            usage.tokens = usage.tokens.saturating_add(tokens);
            usage.max_request_tokens = usage.max_request_tokens.max(Some(tokens));
        });
    }
}

impl Drop for RequestPermit {
    fn drop(&mut self) {
        self.0.usage.send_modify(|usage| usage.in_flight -= 1);
    }
}
