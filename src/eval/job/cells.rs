//! Evaluates the cells of one row, in column order.

use std::{collections::HashMap, sync::Arc};

use serde_json::Value;

use super::{CellResult, Job, RowResult};
use crate::{
    engine::{EngineError, Grade, NotGradedCause, Snapshot, StartOptions, Trace, Verdict},
    eval::{
        condition::evaluate_condition,
        grade::{RunView, StaleRecords, judge_expectations},
        play::play_and_get_trace,
        table::{ColumnOperation, CompiledColumn, CompiledColumns},
    },
    json::{self, Object},
    project::Scenario,
    template::{self, ValueTemplate},
};

/// The state that all rows of a running job share.
pub struct RowWorker {
    pub job: Job,
    pub columns: CompiledColumns,
    pub snapshot: Arc<Snapshot>,
}

/// The state of a row while its cells are evaluated.
struct RowEvaluation<'w> {
    worker: &'w RowWorker,
    row: RowResult,
    /// The template variables: `row`, and each finished column.
    values: Object,
    traces: HashMap<&'w str, Trace>,
}

impl RowWorker {
    /// Evaluates and saves the cells of `row`. Returns an error only if the store fails; any other
    /// failure makes a cell `not_graded`.
    pub async fn evaluate_row(&self, row: RowResult) -> Result<RowResult, EngineError> {
        let values = Object::from_iter([("row".to_owned(), row.input.clone().into())]);
        let mut evaluation = RowEvaluation { worker: self, row, values, traces: HashMap::new() };
        if let Some(scenario) = self.job.spec.scenarios.get(evaluation.row.number as usize - 1) {
            let cell = convert_error_to_cell(
                evaluation.play_cell(Job::SCENARIOS, scenario.clone(), false).await,
            )?;
            evaluation.row.cells.insert(Job::SCENARIOS.into(), cell);
        }
        for (name, column) in &self.columns.0 {
            let cell = convert_error_to_cell(evaluation.evaluate_cell(name, column).await)?;
            let has_judge_cost = matches!(column.operation, ColumnOperation::Judge { .. })
                && cell.model_requests > 0;
            evaluation.row.cells.insert(name.clone(), cell);
            // A run resumes from its event log, but a judge's result is stored only in the row.
            if has_judge_cost {
                self.save_row(&evaluation.row).await?;
            }
        }
        evaluation.row.update_verdict();
        self.save_row(&evaluation.row).await?;
        Ok(evaluation.row)
    }

    async fn save_row(&self, row: &RowResult) -> Result<(), EngineError> {
        let (store, now) = (self.job.engine.store(), self.job.engine.clock_and_ids().now());
        Ok(store.save_job_rows(self.job.id(), vec![row.into()], now).await?)
    }
}

impl<'w> RowEvaluation<'w> {
    async fn evaluate_cell(
        &mut self,
        name: &'w str,
        column: &CompiledColumn,
    ) -> Result<CellResult, EngineError> {
        if let Some(blocked) = self.find_blocking_cell(column) {
            return Ok(blocked);
        }
        let scope = template::build_scope(&self.values);
        if let Some(reason) = self.find_stale_read(column, &scope) {
            return Ok(CellResult::not_graded(NotGradedCause::MissingFact, reason));
        }
        let evaluate = |template: &ValueTemplate| {
            template
                .render_value(&scope)
                .map_err(|error| crate::project::ValidationError::new("", error))
        };
        let cell = match &column.operation {
            ColumnOperation::Play(play) => {
                let scenario = Scenario {
                    row: self.row.input.clone(),
                    ..play.render_scenario(&scope, &self.worker.snapshot)?
                };
                return self.play_cell(name, scenario, play.call.is_some()).await;
            }
            ColumnOperation::Extract(expression) => {
                CellResult { value: evaluate(expression)?, ..CellResult::default() }
            }
            ColumnOperation::Check(expression) => {
                match evaluate_condition(expression, &self.values.clone().into()) {
                    Ok(is_met) => build_check_cell(is_met, expression),
                    Err(reason) => CellResult::not_graded(NotGradedCause::Input, reason),
                }
            }
            ColumnOperation::Judge { sentence, of } => {
                self.evaluate_judge_cell(name, json::to_text(&evaluate(sentence)?), of).await
            }
        };
        let passed = cell.verdict.map(|verdict| Value::from(verdict == Verdict::Passed));
        self.values.insert(name.to_owned(), passed.unwrap_or_else(|| cell.value.clone()));
        Ok(cell)
    }

    fn find_stale_read(
        &self,
        column: &CompiledColumn,
        scope: &template::TemplateScope,
    ) -> Option<String> {
        let (ColumnOperation::Extract(template)
        | ColumnOperation::Check(template)
        | ColumnOperation::Judge { sentence: template, .. }) = &column.operation
        else {
            return None;
        };
        column.reads.iter().find_map(|name| {
            let Trace { records, stale, .. } = self.traces.get(name.as_str())?;
            StaleRecords { records, stale }.find_stale_read(template, Some(name), scope)
        })
    }

    /// If `column` reads a cell that is `not_graded` or `waiting`, returns a cell with that
    /// verdict.
    fn find_blocking_cell(&self, column: &CompiledColumn) -> Option<CellResult> {
        let mut dependencies =
            column.reads.iter().filter_map(|name| Some((name, self.row.cells.get(name)?)));
        let (name, cell) = dependencies.find(|(_, cell)| {
            matches!(cell.verdict, Some(Verdict::NotGraded | Verdict::Waiting))
        })?;
        Some(CellResult {
            verdict: cell.verdict,
            cause: cell.cause,
            reason: Some(format!("the cell depends on column `{name}`")),
            ..CellResult::default()
        })
    }

    async fn play_cell(
        &mut self,
        name: &'w str,
        scenario: Scenario,
        is_call: bool,
    ) -> Result<CellResult, EngineError> {
        let trace = self.run_scenario(name, scenario).await?;
        let view = RunView::from_run(&trace);
        let answer = trace.calls.last().map(|call| &call.record.answer).filter(|_| is_call);
        let verdict = trace.verdict.filter(|_| trace.ended).unwrap_or(Verdict::Waiting);
        let cell = CellResult {
            value: answer.map_or_else(|| view.text.into(), |answer| answer.result.clone()),
            verdict: Some(verdict),
            cause: trace.grading.cause,
            reason: if verdict == Verdict::Waiting {
                Some("a call is waiting for a reviewer".into())
            } else {
                trace.reason.clone()
            },
            run: Some(trace.id.clone()),
            model_requests: (trace.model_requests + trace.agent_requests) as u64,
            tokens: trace.count_tokens(),
        };
        self.values
            .insert(name.to_owned(), answer.map_or_else(|| json::to_value(&view), json::to_value));
        self.traces.insert(name, trace);
        Ok(cell)
    }

    /// Plays `scenario` and returns its trace. The run id is a hash of the job, row, repeat and
    /// `column`, so a resumed job resumes the same run.
    async fn run_scenario(
        &self,
        column: &str,
        mut scenario: Scenario,
    ) -> Result<Trace, EngineError> {
        let RowWorker { job, snapshot, .. } = self.worker;
        let id = format!(
            "{:016x}",
            json::derive_seed(&(job.id(), self.row.number, self.row.repeat, column))
        );
        scenario.variables.extend(job.spec.variables.clone());
        scenario.no_live |= job.spec.no_live;
        let run = match job.engine.store().find_run_ids(&id)?.is_empty() {
            true => {
                if job.spec.table.compile {
                    scenario = job.engine.with_compiled(scenario).await?;
                }
                job.engine
                    .start_run_with_options(
                        scenario,
                        StartOptions {
                            snapshot: Some(snapshot.clone()),
                            id: Some(id.clone()),
                            ..StartOptions::default()
                        },
                    )
                    .await
            }
            false => job.engine.open_run(&id).await,
        };
        match run {
            // A reviewer's process holds the run's lock and will resume the run.
            Err(EngineError::Conflict(_)) => job.engine.read_trace(&id).await,
            run => play_and_get_trace(&run?.with_task_budget()).await,
        }
    }

    async fn evaluate_judge_cell(&self, name: &str, sentence: String, of: &str) -> CellResult {
        if let Some(earlier) = self.row.cells.get(name).filter(|cell| cell.model_requests > 0) {
            return earlier.clone();
        }
        let Some(trace) = self.traces.get(of) else {
            return CellResult::not_graded(
                NotGradedCause::Input,
                format!("column `{of}` has no run to judge"),
            );
        };
        let mut grade = Grade {
            expectation: sentence,
            step: None,
            verdict: Verdict::NotGraded,
            reason: String::new(),
            quote: None,
        };
        let mut requests = Vec::new();
        judge_expectations(&self.worker.job.engine, trace, &mut [&mut grade], &mut requests).await;
        CellResult {
            value: grade.quote.into(),
            verdict: Some(grade.verdict),
            cause: (grade.verdict == Verdict::NotGraded).then_some(NotGradedCause::Judge),
            reason: Some(grade.reason),
            run: None,
            model_requests: requests.len() as u64,
            tokens: requests.iter().map(|attempt| attempt.usage.sum_tokens()).sum(),
        }
    }
}

fn build_check_cell(is_met: bool, expression: &ValueTemplate) -> CellResult {
    let (verdict, reason) = if is_met {
        (Verdict::Passed, None)
    } else {
        (Verdict::Failed, Some(format!("`{}` is false", expression.get_source())))
    };
    CellResult { value: is_met.into(), verdict: Some(verdict), reason, ..CellResult::default() }
}

fn convert_error_to_cell(cell: Result<CellResult, EngineError>) -> Result<CellResult, EngineError> {
    match cell {
        Err(EngineError::Store(error)) => Err(error.into()),
        Err(EngineError::Model(error)) => {
            Ok(CellResult::not_graded(NotGradedCause::Provider, error))
        }
        Err(error) => Ok(CellResult::not_graded(NotGradedCause::Input, error)),
        result => result,
    }
}
