//! Runs a job's unfinished rows with bounded concurrency.

use std::{collections::BTreeSet, sync::Arc};

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{Job, RowResult, cells::RowWorker};
use crate::{
    engine::{EngineError, STOP_POLL_INTERVAL},
    eval::table::CompiledColumns,
    model::ModelBudget,
    store::{RowQuery, StoreError},
};

/// Options for one execution of a job.
#[derive(Debug, Clone)]
pub struct RunOptions {
    /// The maximum number of concurrent rows. Each model's own limit and rate-limit back-off also
    /// apply.
    pub concurrency: usize,
    /// The maximum number of requests to model servers, including retries.
    pub max_requests: Option<u64>,
    /// The token budget. A request is not sent if the size of the largest earlier request exceeds
    /// the remaining budget.
    pub max_tokens: Option<u64>,
    /// Whether to wait until the stops of all rows have been answered.
    pub wait_for_stops: bool,
    pub cancel: CancellationToken,
}

/// The reason that a job stopped running. The job is resumable in every case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum HaltReason {
    /// Every row has a verdict, which may be `waiting`.
    Finished,
    Cancelled,
    OverBudget,
}

/// Counts the requests and tokens of finished rows. Jobs that share a tracker share its `budget`.
pub(crate) struct UsageTracker {
    budget: Option<Arc<ModelBudget>>,
    rows: u64,
    requests: u64,
    tokens: u64,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            concurrency: 8,
            max_requests: None,
            max_tokens: None,
            wait_for_stops: false,
            cancel: CancellationToken::new(),
        }
    }
}

impl Job {
    /// Runs the unfinished rows, and calls `on_row` when a row gets a verdict.
    pub async fn run_rows(
        &self,
        options: &RunOptions,
        on_row: impl FnMut(&RowResult),
    ) -> Result<HaltReason, EngineError> {
        self.run_rows_with_usage(&mut UsageTracker::new(options), options, on_row).await
    }

    pub(crate) async fn run_rows_with_usage(
        &self,
        usage: &mut UsageTracker,
        options: &RunOptions,
        mut on_row: impl FnMut(&RowResult),
    ) -> Result<HaltReason, EngineError> {
        let _lock = self.acquire_lock()?;
        let columns = if self.spec.scenarios.is_empty() {
            CompiledColumns::new(&self.spec.table)?
        } else {
            CompiledColumns::default()
        };
        let worker = Arc::new(RowWorker {
            job: self.clone(),
            columns,
            snapshot: self.engine.load_snapshot(&self.stored.snapshot)?,
        });
        let work = async {
            loop {
                self.engine.apply_due_stops(true).await?;
                let halt = run_unfinished_rows(&worker, options, usage, &mut on_row).await?;
                if halt != HaltReason::Finished
                    || !options.wait_for_stops
                    || self.count_unfinished_rows()? == 0
                {
                    return Ok(halt);
                }
                self.wait_for_answered_stop().await?;
            }
        };
        options.cancel.run_until_cancelled(work).await.unwrap_or(Ok(HaltReason::Cancelled))
    }

    async fn wait_for_answered_stop(&self) -> Result<(), EngineError> {
        let mut awaited = BTreeSet::new();
        for row in self.query_rows(RowQuery::for_unfinished_rows()) {
            let waiting = row?
                .cells
                .into_values()
                .filter(|cell| cell.verdict == Some(crate::Verdict::Waiting));
            awaited.extend(waiting.filter_map(|cell| cell.run));
        }
        loop {
            tokio::time::sleep(STOP_POLL_INTERVAL).await;
            self.engine.apply_due_stops(true).await?;
            let stopped: BTreeSet<_> =
                self.engine.list_stops()?.into_iter().map(|stop| stop.run).collect();
            if awaited.is_empty() || !awaited.is_subset(&stopped) {
                return Ok(());
            }
        }
    }
}

/// Runs each unfinished row once.
async fn run_unfinished_rows(
    worker: &Arc<RowWorker>,
    options: &RunOptions,
    usage: &mut UsageTracker,
    on_row: &mut impl FnMut(&RowResult),
) -> Result<HaltReason, EngineError> {
    let (mut rows, mut running) =
        (worker.job.query_rows(RowQuery::for_unfinished_rows()).peekable(), JoinSet::new());
    let mut was_refused = false;
    loop {
        while running.len() < options.concurrency.max(1)
            && !was_refused
            && usage.can_start_row(running.len() as u64, options)
        {
            let Some(row) = rows.next().transpose()? else { break };
            running.spawn(run_row(worker.clone(), row, usage.budget.clone()));
        }
        let Some(finished) = running.join_next().await else {
            let is_incomplete = was_refused || rows.peek().is_some();
            return Ok(if is_incomplete { HaltReason::OverBudget } else { HaltReason::Finished });
        };
        match finished.unwrap_or(Err(StoreError::Interrupted.into()))? {
            Some(row) => {
                usage.add_row(&row);
                on_row(&row);
            }
            None => was_refused = true,
        }
    }
}

/// Evaluates `row`. Returns `None`, and leaves `row` unfinished, if `budget` was exceeded.
async fn run_row(
    worker: Arc<RowWorker>,
    row: RowResult,
    budget: Option<Arc<ModelBudget>>,
) -> Result<Option<RowResult>, EngineError> {
    let evaluation = Box::pin(worker.evaluate_row(row));
    match budget {
        Some(budget) => {
            budget.create_scope().run_future_within_budget(evaluation).await.transpose()
        }
        None => evaluation.await.map(Some),
    }
}

impl UsageTracker {
    pub fn new(options: &RunOptions) -> Self {
        let budget = ModelBudget::new(options.max_requests, options.max_tokens);
        Self { budget, rows: 0, requests: 0, tokens: 0 }
    }

    fn add_row(&mut self, row: &RowResult) {
        self.rows += 1;
        self.requests += row.cells.values().map(|cell| cell.model_requests).sum::<u64>();
        self.tokens += row.cells.values().map(|cell| cell.tokens).sum::<u64>();
    }

    /// Whether another row, at the mean cost per row, fits within the limits in `options`. This
    /// minimises interrupted rows. If a limit is set, no other row runs concurrently with the
    /// first.
    fn can_start_row(&self, running_count: u64, options: &RunOptions) -> bool {
        let fits = |used: u64, limit: u64| match self.rows {
            0 => running_count == 0 && limit > 0,
            rows => used + (used * (running_count + 1)).div_ceil(rows) <= limit,
        };
        options.max_requests.is_none_or(|limit| fits(self.requests, limit))
            && options.max_tokens.is_none_or(|limit| fits(self.tokens, limit))
    }
}
