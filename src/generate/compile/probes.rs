//! Builds the calls that test a draft: each record's id, an unknown id, and each write twice.

use std::sync::Arc;

use serde_json::Value;

use super::draft::{CompileDraft, ToolCode};
use crate::{
    json::{self, Object},
    project::ToolCall,
    tool::Tool,
    world::{RecordKey, RecordKind, RecordStore},
};

const MAX_RECORDS: usize = 200;
const MAX_TRIALS: usize = 24;
const MAX_TRIAL_CALLS: usize = 24;

/// A sequence of calls that starts from the initial records.
pub type ProbeSequence = Vec<ToolCall>;

/// Returns `draft.trials`, then the tools' probes interleaved, so that a truncated list still
/// covers several tools.
pub fn build_probes(
    draft: &CompileDraft,
    tools: &[Arc<Tool>],
    store: &RecordStore,
) -> Vec<ProbeSequence> {
    let is_valid = |call: &&ToolCall| {
        tools.iter().any(|tool| tool.name == call.tool && tool.parameters.accepts(&call.arguments))
    };
    let valid = |probe: &ProbeSequence| {
        probe.iter().take_while(is_valid).take(MAX_TRIAL_CALLS).cloned().collect()
    };
    let mut generated: Vec<(usize, ProbeSequence)> = Vec::new();
    for tool in tools {
        let tool_probes =
            draft.handlers.get(&tool.name).map(|code| build_tool_probes(tool, code, store));
        generated.extend(tool_probes.into_iter().flatten().enumerate());
    }
    generated.sort_by_key(|(round, _)| *round);
    let all = draft.trials.iter().take(MAX_TRIALS).chain(generated.iter().map(|(_, probe)| probe));
    let mut probes: Vec<ProbeSequence> = Vec::new();
    for probe in all.map(valid) {
        let probe: ProbeSequence = probe;
        if !probe.is_empty() && !probes.iter().any(|earlier| earlier.starts_with(&probe)) {
            probes.push(probe);
        }
    }
    probes
}

/// Returns `code.example` if it is valid, or else a sample of the parameter schema.
fn build_example_arguments(tool: &Tool, code: &ToolCode) -> Object {
    let model_example =
        code.example.clone().map(Value::Object).filter(|it| tool.parameters.accepts(it));
    let example = model_example.or_else(|| tool.parameters.sample_value_with_seed(0).ok());
    example.and_then(|it| it.as_object().cloned()).unwrap_or_default()
}

fn build_tool_probes(tool: &Tool, code: &ToolCode, store: &RecordStore) -> Vec<ProbeSequence> {
    let example = build_example_arguments(tool, code);
    let mut required_only = example.clone();
    required_only.retain(|name, _| tool.parameters.shape().required.contains(name));
    let mut variants = vec![example.clone()];
    if let Some((name, kind)) =
        code.id_argument.as_ref().zip(code.kind.as_deref().map(RecordKind::new))
    {
        let example_id = example.get(name).unwrap_or_default();
        let known = store.list_records(&kind).map(|(id, _)| id.clone()).take(MAX_RECORDS);
        variants.extend(
            generate_unknown_id(example_id, &kind, store).into_iter().chain(known).map(|id| {
                let number = id.parse().ok().filter(|_| example_id.is_number());
                let mut arguments = example.clone();
                arguments.insert(name.clone(), number.map_or(id.into(), Value::Number));
                arguments
            }),
        );
    }
    variants.push(required_only);
    let call_count = if code.writes.unwrap_or(tool.effect.may_write()) { 2 } else { 1 };
    let call =
        |arguments: Object| ToolCall { tool: tool.name.clone(), arguments: arguments.into() };
    variants.into_iter().map(|arguments| vec![call(arguments); call_count]).collect()
}

/// Returns an id in the format of `example_id` that matches no record of `kind` in `store`.
fn generate_unknown_id(
    example_id: &Value,
    kind: &RecordKind,
    store: &RecordStore,
) -> Option<String> {
    let example_id = json::to_text(example_id);
    let is_digit = |c: char| c.is_ascii_digit();
    let index = example_id.rfind(is_digit).or(example_id.find(|c: char| c.is_ascii_alphabetic()))?;
    let others = if example_id.contains(is_digit) { "9876543210" } else { "ZQXzqx" };
    let mut ids = others
        .chars()
        .map(|other| format!("{}{other}{}", &example_id[..index], &example_id[index + 1..]));
    let is_unused = |id: &String| {
        *id != example_id
            && store.get_record(&RecordKey { kind: kind.clone(), id: id.clone() }).is_none()
    };
    ids.find(is_unused).or(Some(format!("{example_id}999")))
}
