//! Finds inline mocks that answered no call, such as a fault that was never injected.

use super::RunView;
use crate::{
    engine::{AttachedMockSet, CallRecord, CaseRef, RunConfig, Source, Trace},
    project::{Case, Conditions, ExpectationCheck, NameOr, ToolMocks},
};

/// One tool's mocks in an inline set, with the calls and checks in the set's scope.
struct MockUsage<'a> {
    set: &'a AttachedMockSet,
    mocks: &'a ToolMocks,
    calls: Vec<&'a CallRecord>,
    /// The conditions of each check that forbids calling the tool.
    forbidden: Vec<&'a Conditions>,
}

/// Describes the first required inline mock that answered no call.
pub fn find_unused_mock(trace: &Trace, run_config: &RunConfig) -> Option<String> {
    let scenario = &run_config.scenario;
    let steps = scenario.steps.iter().zip(&run_config.step_sets).enumerate();
    let steps = steps.map(|(index, (step, sets))| (Some(index), &step.mocks, sets));
    [(None, &scenario.mocks, &run_config.sets)].into_iter().chain(steps).find_map(
        |(step, sources, sets)| {
            let mut sets = sources.iter().zip(sets);
            sets.find_map(|(source, set)| match source {
                NameOr::Inline(inline) if !inline.optional => {
                    find_unused_mock_in_set(trace, step, set)
                }
                _ => None,
            })
        },
    )
}

fn find_unused_mock_in_set(
    trace: &Trace,
    step: Option<usize>,
    set: &AttachedMockSet,
) -> Option<String> {
    let span = step.map_or(Some(0..u64::MAX), |index| RunView::get_step_span(trace, index));
    let span = span.unwrap_or_default();
    let steps = trace.scenario.steps.iter().enumerate();
    let steps = steps.filter(|(index, _)| step.is_none_or(|step_index| step_index == *index));
    let expectations = steps.flat_map(|(_, step)| &step.expect).chain(&trace.scenario.expect);
    let checks: Vec<&ExpectationCheck> =
        expectations.filter_map(|expectation| expectation.as_check()).collect();
    set.set.tools.iter().filter(|(_, mocks)| !mocks.optional).find_map(|(tool, mocks)| {
        let calls = trace.calls.iter().filter(|call| span.contains(&call.seq));
        let calls = calls.map(|call| &call.record).filter(|call| call.tool == *tool).collect();
        let forbidding = checks.iter().filter(|check| check.get_forbidden_tool() == Some(tool));
        let forbidden = forbidding.map(|check| &check.when).collect();
        let unused = MockUsage { set, mocks, calls, forbidden }.describe_unused_mock()?;
        Some(format!(
            "no call reached {unused} of `{tool}` in the inline mock set `{}`; if that is \
             intended, expect `not_called: {tool}` or set `optional: true` on the mock",
            set.name()
        ))
    })
}

impl MockUsage<'_> {
    fn describe_unused_mock(&self) -> Option<String> {
        if self.calls.is_empty() && self.forbidden.iter().any(|when| when.is_empty()) {
            return None;
        }
        let ToolMocks { faults, cases, otherwise, .. } = self.mocks;
        if faults.iter().any(|fault| fault.rate > 0.0) && !self.has_answered("fault") {
            return Some("the `faults`".into());
        }
        // With `cases` or `faults`, `otherwise` is only a fallback and need not be used.
        let is_only_mock = otherwise.0.is_some() && cases.is_empty() && faults.is_empty();
        if is_only_mock && !self.has_answered("otherwise") {
            return Some("the `otherwise` response".into());
        }
        cases.iter().enumerate().find_map(|(index, case)| self.find_unused_response(index, case))
    }

    /// Describes the first required response of `case` that was not served. Responses are required
    /// up to the first error response, which is the failure under test.
    fn find_unused_response(&self, index: usize, case: &Case) -> Option<String> {
        let reference = Some(CaseRef { set: self.set.id.clone(), index });
        let call_count = self.calls.iter().filter(|call| call.case == reference).count();
        let first_error = case.respond.iter().position(|response| response.status >= Some(400));
        let required_count = first_error.unwrap_or_default() + 1;
        match call_count {
            _ if case.optional || call_count >= required_count => None,
            0 if !case.when.is_empty() && self.forbidden.contains(&&case.when) => None,
            0 => Some(format!("`{}`", case.get_display_name(index))),
            _ => Some(format!("response {required_count} in `{}`", case.get_display_name(index))),
        }
    }

    fn has_answered(&self, mock_label: &str) -> bool {
        let author = Some(format!("{}: {mock_label}", self.set.name()));
        let mut answers = self.calls.iter().map(|call| &call.answer);
        answers.any(|answer| answer.source == Source::MockSet && answer.decided_by == author)
    }
}
