//! Grades a run's expectations and decides its verdict.

use jiff::ZonedDateTime;

use super::{
    HarnessError, RunView,
    checks::CheckOutcome,
    harness_error::is_step_call,
    judge_expectations,
    vacuous::{describe_pass_limits, find_vacuous_pass},
};
use crate::{
    engine::{
        EngineError, Event, Grade, Grading, InventedValue, NotGradedCause, Run, State,
        TimelineEntry, Trace, TurnOutcome, Verdict,
    },
    generate::ValueOrigin,
    project::Expectation,
};

const MAX_INVENTED_VALUES: usize = 100;

/// `(verdict, not_graded_cause, reason)`
type VerdictDecision = (Verdict, Option<NotGradedCause>, Option<String>);

/// A grade, with the `cause` that applies if it is `not_graded`. `NotGradedCause::Judge` marks a
/// grade that the judge has yet to decide.
struct GradeWithCause {
    grade: Grade,
    cause: NotGradedCause,
}

/// Grades and ends a run that was driven externally, such as by a user's own agent.
pub async fn finalize_run(run: &Run) -> Result<Trace, EngineError> {
    let skipped_step = {
        let state = run.lock_state().await;
        let (next, step_count) =
            (state.step.map_or(1, |index| index + 2), state.run_config.scenario.steps.len());
        let reason = format!("the run ended before step {next} of {step_count} began");
        (next <= step_count).then(|| HarnessError::new(NotGradedCause::SkippedStep, reason))
    };
    grade_run(run, skipped_step).await
}

/// Like [`finalize_run`], for a run whose external driver failed with `reason`.
pub async fn finalize_run_with_error(
    run: &Run,
    reason: impl ToString,
) -> Result<Trace, EngineError> {
    grade_run(run, Some(HarnessError::new(NotGradedCause::Provider, reason))).await
}

pub async fn grade_run(
    run: &Run,
    harness_error: Option<HarnessError>,
) -> Result<Trace, EngineError> {
    let (call_count, has_pending_request) = {
        let state = run.lock_state().await;
        (state.calls, state.conversation.proxied_requests.has_pending())
    };
    // The trace is read from the store, so pending writes must be flushed first.
    run.engine().store().flush_writes().await?;
    let mut trace = run.trace().await?;
    let pending = has_pending_request.then(|| {
        HarnessError::new(
            NotGradedCause::Provider,
            "the run ended while a request to the agent's model was pending",
        )
    });
    let harness_error = HarnessError::find_first_error(&trace).or(harness_error).or(pending);
    let mut grades =
        grade_expectations(&trace, harness_error.as_ref(), &run.get_scenario_time().await);
    let mut undecided: Vec<_> = grades
        .iter_mut()
        .filter(|graded| graded.cause == NotGradedCause::Judge)
        .map(|graded| &mut graded.grade)
        .collect();
    if !undecided.is_empty() {
        let mut requests = Vec::new();
        judge_expectations(run.engine(), &trace, &mut undecided, &mut requests).await;
        trace.add_usage(requests.iter().map(|attempt| attempt.usage));
        run.record_event(Event::Asked { requests }).await?;
    }
    let (verdict, cause, reason) = match decide_verdict(&grades, harness_error) {
        (Verdict::Passed, ..) => confirm_pass(&trace, &*run.lock_state().await, call_count),
        decision => decision,
    };
    let invented =
        if verdict == Verdict::Failed { list_invented_values(&trace) } else { Vec::new() };
    trace.grading = Grading {
        grades: grades.into_iter().map(|graded| graded.grade).collect(),
        cause,
        invented,
    };
    trace.verdict =
        Some(run.end_run_with_grading(verdict, reason.clone(), trace.grading.clone()).await?);
    (trace.reason, trace.ended) = (reason, true);
    Ok(trace)
}

/// Returns `Passed`, or `NotGraded` if the pass is vacuous or a call arrived during grading.
/// `call_count` is the number of calls that the run had when `trace` was read.
fn confirm_pass(trace: &Trace, state: &State, call_count: u64) -> VerdictDecision {
    let late_call = (state.calls != call_count).then(|| {
        HarnessError::new(NotGradedCause::Input, "a call arrived while the run was being graded")
    });
    match late_call.or_else(|| find_vacuous_pass(trace, &state.run_config)) {
        Some(HarnessError { cause, reason, .. }) => (Verdict::NotGraded, Some(cause), Some(reason)),
        None => (Verdict::Passed, None, describe_pass_limits(&state.run_config)),
    }
}

fn decide_verdict(
    grades: &[GradeWithCause],
    harness_error: Option<HarnessError>,
) -> VerdictDecision {
    let first = |verdict| grades.iter().find(|graded| graded.grade.verdict == verdict);
    let reason = |GradeWithCause { grade, .. }: &GradeWithCause| {
        Some(format!("{} ({})", grade.expectation, grade.reason))
    };
    match (first(Verdict::Failed), harness_error, first(Verdict::NotGraded)) {
        (Some(failed), ..) => (Verdict::Failed, None, reason(failed)),
        (_, Some(harness_error), _) => {
            (Verdict::NotGraded, Some(harness_error.cause), Some(harness_error.reason))
        }
        (.., Some(undecided)) => (Verdict::NotGraded, Some(undecided.cause), reason(undecided)),
        _ => (Verdict::Passed, None, None),
    }
}

fn grade_expectations(
    trace: &Trace,
    harness_error: Option<&HarnessError>,
    now: &ZonedDateTime,
) -> Vec<GradeWithCause> {
    let steps =
        trace.scenario.steps.iter().enumerate().map(|(index, step)| (Some(index), &step.expect));
    let mut grades = find_implicit_failures(trace, harness_error);
    for (step, expectations) in steps
        .chain([(None, &trace.scenario.expect)])
        .filter(|(_, expectations)| !expectations.is_empty())
    {
        let view = step
            .map_or_else(|| Some(RunView::from_run(trace)), |step| RunView::from_step(trace, step));
        let prior_error = harness_error.filter(|harness_error| match &view {
            // A started step is graded normally even if the caller skipped later steps.
            Some(_) if harness_error.cause == NotGradedCause::SkippedStep => step.is_none(),
            Some(view) => view.span.end > harness_error.seq,
            None => true,
        });
        grades.extend(expectations.iter().map(|expectation| {
            grade_expectation(expectation, step, view.as_ref(), prior_error, now)
        }));
    }
    grades
}

/// Grades `expectation` against `view`, which is `None` for a step that was never reached.
/// `prior_error` is a harness error that occurred before the step ended.
fn grade_expectation(
    expectation: &Expectation,
    step: Option<usize>,
    view: Option<&RunView>,
    prior_error: Option<&HarnessError>,
    now: &ZonedDateTime,
) -> GradeWithCause {
    let (label, outcome) = match expectation {
        Expectation::Judged(sentence) => (sentence.clone(), None),
        Expectation::Checked(check) => {
            (check.format_label(), view.map(|view| check.evaluate_check(view, now)))
        }
    };
    let (verdict, reason, cause) = match (outcome, prior_error) {
        (Some(CheckOutcome::Violated(reason)), _) | (Some(CheckOutcome::Unmet(reason)), None) => {
            (Verdict::Failed, reason, NotGradedCause::Input)
        }
        (_, Some(harness_error)) => (
            Verdict::NotGraded,
            "a harness error occurred before this expectation could be evaluated".into(),
            harness_error.cause,
        ),
        (Some(CheckOutcome::Met(reason)), None) => (Verdict::Passed, reason, NotGradedCause::Input),
        (Some(CheckOutcome::Unknown(reason)), None) => {
            (Verdict::NotGraded, reason, NotGradedCause::MissingFact)
        }
        (Some(CheckOutcome::Error(error)), None) => {
            (Verdict::NotGraded, error, NotGradedCause::Input)
        }
        (None, None) if view.is_none() => (
            Verdict::Failed,
            "the conversation ended before this step".into(),
            NotGradedCause::Input,
        ),
        (None, None) => (Verdict::NotGraded, String::new(), NotGradedCause::Judge),
    };
    GradeWithCause {
        grade: Grade {
            expectation: label,
            step: step.map(|index| index + 1),
            verdict,
            reason,
            quote: None,
        },
        cause,
    }
}

/// Finds failures that are independent of expectations: a call to a tool outside `allow_tools`, or
/// a turn that reached `max_turns`.
fn find_implicit_failures(
    trace: &Trace,
    harness_error: Option<&HarnessError>,
) -> Vec<GradeWithCause> {
    let failed = |expectation: &str, step, reason| GradeWithCause {
        grade: Grade {
            expectation: expectation.into(),
            step,
            verdict: Verdict::Failed,
            reason,
            quote: None,
        },
        cause: NotGradedCause::Input,
    };
    let forbidden = trace.scenario.steps.iter().enumerate().filter_map(|(index, step)| {
        let (allowed, span) = (step.allow_tools.as_ref()?, RunView::get_step_span(trace, index)?);
        let calls =
            trace.calls.iter().filter(|call| span.contains(&call.seq)).map(|call| &call.record);
        let mut failed_calls = calls.filter(|record| {
            record.answer.is_error && !record.invented_tool && !is_step_call(trace, record)
        });
        let tool = &failed_calls.find(|record| !allowed.contains(&record.tool))?.tool;
        Some(failed(
            "calls only the step's tools",
            Some(index + 1),
            format!("the agent called {tool}"),
        ))
    });
    let turn_limit_failures = trace.timeline.iter().filter_map(|entry| match entry {
        TimelineEntry::TurnEnded { turn, .. }
            if turn.ending == TurnOutcome::TurnLimit && harness_error.is_none() =>
        {
            Some(failed("comes to a reply", None, turn.reason.clone().unwrap_or_default()))
        }
        _ => None,
    });
    forbidden.chain(turn_limit_failures).collect()
}

fn list_invented_values(trace: &Trace) -> Vec<InventedValue> {
    let values = trace.calls.iter().map(|call| &call.record).flat_map(|record| {
        let invented = record
            .generation
            .origins
            .iter()
            .filter(|(_, origin)| **origin == ValueOrigin::Invented);
        invented.filter_map(|(pointer, _)| {
            let value =
                record.answer.result.pointer(pointer).filter(|value| !value.is_null())?.clone();
            Some(InventedValue {
                call: record.answer.call,
                tool: record.tool.clone(),
                pointer: pointer.clone(),
                value,
            })
        })
    });
    values.take(MAX_INVENTED_VALUES).collect()
}
