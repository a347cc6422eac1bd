//! Builds mock cases, adds them to sets, and moves them to a renamed tool.

use serde_json::{Value, json};

use super::{
    MockSetRef,
    attachment::{list_attachments, list_set_owners, save_definition},
    dependents::rename_key,
    session::{self, with_editor},
};
use crate::{
    check::find_response_problem,
    engine::{Engine, EngineError, Outcome, Trace},
    json,
    project::{
        Case, Conditions, OneOrMany, Predicates, Response, ResponseSpec, ToolMocks,
        ValidationError,
        edit::{DefinitionEditor, DefinitionKind, StoredDefinition},
    },
    world::Reply,
};

/// Builds a case that returns `response` for calls with these `arguments`.
pub fn build_case(arguments: &Value, response: Response) -> Result<Case, ValidationError> {
    let to_equality = |(name, value): (&str, &Value)| {
        (name.to_owned(), Predicates { is: Some(value.clone()), ..Predicates::default() })
    };
    let when = Conditions::new(json::iter_entries(arguments).map(to_equality))
        .map_err(|e| ValidationError::new("", e))?;
    Ok(Case {
        label: None,
        when,
        arguments_contain: None,
        respond: OneOrMany(vec![response]),
        optional: false,
    })
}

/// Returns the tool name of call `number` in `trace`, and a case that replays the call.
///
/// A run's first live answer and every later call can contain real data. Such a call requires
/// `keep_live`, and its hidden outputs are still omitted.
pub fn build_case_from_call(
    trace: &Trace,
    number: u64,
    keep_live: bool,
) -> Result<(String, Case), EngineError> {
    let position = trace.calls.iter().position(|call| call.record.answer.call == number);
    let position = position.ok_or_else(|| EngineError::not_found("call", &number.to_string()))?;
    let record = &trace.calls[position].record;
    let answer = &record.answer;
    if !matches!(answer.outcome, Outcome::Mocked | Outcome::Live | Outcome::Simulated) {
        return Err(ValidationError::new(
            "",
            format!("call {number} has no mocked, live or simulated answer to save"),
        )
        .into());
    }
    let may_contain_live_data = trace.calls[..=position]
        .iter()
        .any(|c| matches!(c.record.answer.outcome, Outcome::Live | Outcome::Client));
    if may_contain_live_data && !keep_live {
        let message = format!(
            "call {number} may contain values from a live answer, and mock sets are committed to git"
        );
        return Err(ValidationError::new("", message)
            .with_fix("to save the call anyway, set --keep-live".into())
            .into());
    }
    let masked_reply = || {
        record
            .masked
            .clone()
            .unwrap_or(Reply { status: answer.status, result: answer.result.clone() })
    };
    let response = build_literal_response(if may_contain_live_data {
        masked_reply()
    } else {
        record.to_reply()
    })?;
    Ok((record.tool.clone(), build_case(&record.arguments, response)?))
}

/// Builds a response with this `status` and `result`, with template syntax escaped.
pub(super) fn build_literal_response(
    Reply { status, result }: Reply,
) -> Result<Response, ValidationError> {
    let status = Some(status).filter(|status| *status != 200);
    let spec = match result {
        Value::String(text) => ResponseSpec { text: Some(text), status, ..Default::default() },
        result => ResponseSpec { json: Some(result), status, ..Default::default() },
    };
    spec.escape_templates().try_into().map_err(|problem| ValidationError::new("", problem))
}

/// Inserts `case` before any case that would shadow it. Creates a missing library set.
pub fn add_case(
    engine: &Engine,
    set: &MockSetRef,
    tool: &str,
    case: &Case,
) -> Result<StoredDefinition, EngineError> {
    with_editor(engine, |editor, project| {
        let defined = session::find_tool(engine, tool).ok();
        let find_problem = |response| find_response_problem(defined.as_ref()?, response);
        if let Some(problem) = case.respond.iter().find_map(find_problem) {
            return Err(ValidationError::new(
                "",
                format!("invalid response for tool `{tool}`: {problem}"),
            )
            .into());
        }
        if set.scenario.is_none() && !project.definitions.mock_sets.contains_key(&set.name) {
            let value = json!({"tools": {tool: {"cases": [case]}}});
            return Ok(editor.create_definition(DefinitionKind::MOCK_SET, &set.name, value)?);
        }
        let located = set.locate_set(editor)?;
        let mut value = located.get_set();
        let mocks = &mut value["tools"][tool];
        let mut cases = json::as_list(&mocks["cases"]).to_vec();
        let existing = serde_json::from_value(json!({ "cases": cases })).unwrap_or_default();
        cases.insert(find_insertion_index(case, &existing, engine)?, json::to_value(case));
        mocks["cases"] = cases.into();
        located.save_set(editor, value)
    })
}

fn find_insertion_index(
    case: &Case,
    existing: &ToolMocks,
    engine: &Engine,
) -> Result<usize, EngineError> {
    let is_same =
        |other: &Case| other.when == case.when && other.arguments_contain == case.arguments_contain;
    if let Some(index) = existing.cases.iter().position(is_same) {
        let name = existing.cases[index].get_display_name(index);
        return Err(EngineError::Conflict(format!(
            "existing case `{name}` has the same conditions"
        )));
    }
    let exact = case.when.iter().filter_map(|(name, tests)| Some((name, tests.is.clone()?)));
    let now = engine.clock_and_ids().now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    let shadowing_index =
        existing.find_matching_case(&exact.collect(), &now).filter(|_| !case.is_catch_all());
    Ok(shadowing_index.unwrap_or(existing.cases.len()))
}

/// Renames the tool `from` to `to` in the set `only`, or in every set if `only` is `None`. Returns
/// the changed definitions.
pub fn rebind_tool(
    engine: &Engine,
    from: &str,
    to: &str,
    only: Option<&MockSetRef>,
) -> Result<Vec<StoredDefinition>, EngineError> {
    with_editor(engine, |editor, _| {
        session::find_tool(engine, to)?;
        let owners = match only.map(|set| set.locate_set(editor)).transpose()? {
            Some(located) => vec![(located.kind, located.owner, vec![located.pointer])],
            None => list_set_locations(editor)?,
        };
        let mut changed = Vec::new();
        for (kind, mut owner, sets) in owners {
            let mut renamed = false;
            for pointer in sets {
                renamed |= rename_tool(&mut owner, &pointer, from, to)?;
            }
            changed.extend(renamed.then_some((kind, owner)));
        }
        if changed.is_empty() {
            return Err(ValidationError::new(
                "",
                format!("no mock set has cases for tool `{from}`"),
            )
            .into());
        }
        editor.run_transaction(|| {
            changed.into_iter().map(|(kind, owner)| save_definition(editor, kind, owner)).collect()
        })
    })
}

/// Lists each definition that contains sets, with their JSON Pointers.
fn list_set_locations(
    editor: &DefinitionEditor,
) -> Result<Vec<(DefinitionKind, StoredDefinition, Vec<String>)>, EngineError> {
    let shared = editor.list_definitions(DefinitionKind::MOCK_SET)?.into_iter();
    let private = list_set_owners(editor)?.into_iter().map(|(kind, owner)| {
        let pointers = list_attachments(&owner.value).into_iter().map(|a| a.pointer).collect();
        (kind, owner, pointers)
    });
    Ok(shared
        .map(|set| (DefinitionKind::MOCK_SET, set, vec![String::new()]))
        .chain(private)
        .collect())
}

fn rename_tool(
    owner: &mut StoredDefinition,
    set: &str,
    from: &str,
    to: &str,
) -> Result<bool, EngineError> {
    let tools = owner.value.pointer_mut(&format!("{set}/tools")).and_then(Value::as_object_mut);
    let Some(tools) = tools.filter(|tools| tools.contains_key(from)) else { return Ok(false) };
    if !rename_key(tools, from, to) {
        let file = owner.file.display();
        return Err(EngineError::Conflict(format!(
            "a mock set in {file} already has cases for `{to}`"
        )));
    }
    Ok(true)
}
