//! Converts the answers given at stops to inline mock cases.

use std::{cmp::Reverse, sync::Arc};

use indexmap::IndexMap;
use jiff::ZonedDateTime;
use serde_json::json;

use super::run_capture::CapturedEvent;
use crate::{
    engine::{CallRecord, Event, Outcome, Route, Source, State},
    json,
    project::{
        Action, Conditions, MockSet, NameOr, ResponseSpec, Scenario, StopRules, ToolMocks,
        ValidationError,
    },
    tool::{Tool, to_output_pointer},
    world::Reply,
};

/// Adds the mock cases to `scenario`, and marks the matching calls in `events` as scripted.
pub(super) fn convert_stop_answers_to_mocks(
    scenario: &mut Scenario,
    events: &mut [CapturedEvent],
    state: &State,
    now: &ZonedDateTime,
) -> Result<(), ValidationError> {
    let mut calls: Vec<_> = events
        .iter_mut()
        .filter_map(|event| match &mut event.replayed {
            Some(Event::Answered(record)) => Some((event.step_index, &mut **record)),
            _ => None,
        })
        .collect();
    let is_live =
        |record: &CallRecord| matches!(record.answer.outcome, Outcome::Live | Outcome::Client);
    let first_live_index = calls.iter().position(|(_, record)| is_live(record));
    match first_live_index {
        // Later answers can contain live data, and the stop rules must still guard the live tools.
        Some(index) => calls.truncate(index),
        None => {
            remove_answered_stops(scenario, calls.iter().map(|(_, it)| &**it).collect(), state, now)
        }
    }
    let mut groups: IndexMap<_, IndexMap<String, Vec<&mut CallRecord>>> = IndexMap::new();
    for (step_index, record) in calls {
        if matches!(record.answer.outcome, Outcome::Mocked | Outcome::Simulated) {
            // A step's own mocks would take precedence over the scenario's.
            let scope = step_index.filter(|index| !scenario.steps[*index].mocks.is_empty());
            groups.entry(scope).or_default().entry(record.tool.clone()).or_default().push(record);
        }
    }
    for (scope, calls_by_tool) in groups {
        let mut set = MockSet { optional: first_live_index.is_some(), ..MockSet::default() };
        for (name, records) in calls_by_tool {
            let mocks = build_mocks(
                &state.run_config.tool_registry.get_or_placeholder(&name),
                records,
                now,
            )
            .map_err(|error| {
                ValidationError::new(
                    "/mocks",
                    format!("failed to convert an answer of tool `{name}` to a mock: {error}"),
                )
            })?;
            set.tools.extend((!mocks.cases.is_empty()).then_some((name, mocks)));
        }
        if !set.tools.is_empty() {
            let sets = match scope {
                Some(index) => &mut scenario.steps[index].mocks,
                None => &mut scenario.mocks,
            };
            sets.insert(0, NameOr::Inline(Arc::new(set)));
        }
    }
    Ok(())
}

/// Removes the `stop_on` rules that match `records`. Stop rules are evaluated before mocks, so a
/// replay would otherwise stop again.
fn remove_answered_stops(
    scenario: &mut Scenario,
    records: Vec<&CallRecord>,
    state: &State,
    now: &ZonedDateTime,
) {
    let rule_count = scenario.stop_on.0.len();
    scenario.stop_on.0.retain(|rule| {
        let rule = StopRules(vec![rule.clone()]);
        records.iter().all(|it| rule.find_matching_rule(&it.tool, &it.arguments, now).is_none())
    });
    if scenario.stop_on.0.len() < rule_count {
        // Sets `no_live`, since a removed rule may have been the only guard on a live tool.
        scenario.no_live |= state.run_config.tool_registry.tools.values().any(|tool| {
            matches!(
                Route::for_tool(&state.run_config, tool, state.get_bindings()).action,
                Action::Live | Action::Client
            )
        });
    }
}

/// Builds mock cases from the stop answers in `records`. A case cannot skip a call, so each case
/// lists the answers to all matching calls, regardless of source.
fn build_mocks(
    tool: &Tool,
    mut records: Vec<&mut CallRecord>,
    now: &ZonedDateTime,
) -> serde_json::Result<ToolMocks> {
    let mut fragments = Vec::new();
    for record in
        records.iter().filter(|it| matches!(it.answer.source, Source::Person | Source::Stop))
    {
        let mut fragment = record.arguments.clone();
        for name in &tool.ignore_arguments {
            json::remove_value(&mut fragment, &to_output_pointer(name));
        }
        fragments.push(fragment);
    }
    // The first matching case is used, so `fragments` is sorted by descending specificity.
    fragments.sort_by_key(|fragment| Reverse(json::collect_leaves(fragment).len()));
    let mut mocks = ToolMocks::default();
    for fragment in fragments {
        let matching = records.extract_if(.., |record| {
            Conditions::default().is_match(Some(&fragment), &record.arguments, now)
        });
        let mut responses = Vec::new();
        for record in matching {
            responses.push(build_response(tool, record)?);
            record.answer.source = Source::MockSet;
        }
        if !responses.is_empty() {
            let case = json!({"arguments_contain": fragment, "respond": responses});
            mocks.cases.push(serde_json::from_value(case)?);
        }
    }
    Ok(mocks)
}

fn build_response(tool: &Tool, record: &CallRecord) -> serde_json::Result<ResponseSpec> {
    let Reply { status, result } = record.to_reply();
    let delay = (record.delay_ms > 0).then(|| format!("{}ms", record.delay_ms));
    let response = ResponseSpec {
        json: Some(result),
        status: Some(status).filter(|status| *status != tool.get_success_status()),
        delay: serde_json::from_value(delay.into())?,
        ..ResponseSpec::default()
    };
    Ok(response.escape_templates())
}
