//! The model requests that answer one call, or several queued calls together.

use futures_util::future::join_all;
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    CallContext, RecordedAnswer, RunContext,
    reply::{ModelReply, ReplyFormat},
    small_model::{compute_seed, get_result_schema},
};
use crate::{
    clock, json,
    model::{
        Model, ModelAttempt, ModelCapability, ModelError, ModelRequestError, Request,
        TracedModelClient,
    },
    profile::ResponseProfile,
    prompts::PromptTemplates,
    schema::{Schema, build_closed_object},
    text::collapse_whitespace,
    tool::Tool,
};

/// The maximum number of calls in one model request.
pub const MAX_BATCH_SIZE: usize = 16;
const MAX_PREFIX_TOOLS: usize = 8;
const MAX_PREFIX_TOOL_BYTES: usize = 3000;
const MAX_DESCRIPTION_CHARS: usize = 4000;
const MAX_PARAMETER_CHARS: usize = 400;

/// Model requests that do not borrow the run, so they can be sent without holding its lock.
pub struct AnswerRequests {
    format: ReplyFormat,
    requests: Vec<AnswerRequest>,
}

struct AnswerRequest {
    request: Request,
    /// The tool of each call that the request answers.
    tools: Vec<Tool>,
    /// The traffic profile whose value formats are applied to a sampled result.
    traffic_profile: Option<ResponseProfile>,
}

impl AnswerRequests {
    /// Builds one request for each of `batches`. Only a capable model supports multi-call batches.
    pub fn build<'a>(
        run: &RunContext,
        batches: impl Iterator<Item = &'a [CallContext<'a>]>,
        other_reads: &[(RecordedAnswer, bool)],
        ability: ModelCapability,
        prompts: &PromptTemplates,
    ) -> Result<Self, ModelError> {
        let format = ReplyFormat {
            strict: run.scenario.strict,
            has_text: run.scenario.has_external_systems(),
            needs_changes: run.inputs.needs_changes,
            now: run.now.clone(),
        };
        let build = |calls: &[CallContext]| {
            let (messages, schema) = match ability {
                ModelCapability::Interprets => {
                    let values = build_prompt_values(run, calls, other_reads);
                    (prompts.render_messages("answer", &values)?, build_schema(&format, calls))
                }
                ModelCapability::Invents => {
                    let values = build_small_model_values(calls[0]);
                    (prompts.render_messages("invent", &values)?, get_result_schema(calls[0]))
                }
                ModelCapability::Samples => (Vec::new(), get_result_schema(calls[0])),
            };
            let (seed, now) = (compute_seed(calls[0]), run.now.timestamp());
            let profile = calls[0].get_profile().filter(|_| ability == ModelCapability::Samples);
            Ok(AnswerRequest {
                request: Request { purpose: "answer", messages, schema, seed, now },
                tools: calls.iter().map(|call| call.bound_call.tool.clone()).collect(),
                traffic_profile: profile.and_then(|profile| profile.success.clone()),
            })
        };
        Ok(Self { requests: batches.map(build).collect::<Result<_, ModelError>>()?, format })
    }

    /// Sends the requests concurrently. Returns the replies in call order, up to the first call
    /// without a valid reply. Returns an error only if the first request fails.
    pub async fn send(
        self,
        model: &dyn Model,
        prompts: &PromptTemplates,
        attempts: &mut Vec<ModelAttempt>,
    ) -> Result<Vec<ModelReply>, ModelRequestError> {
        let send = async |request: AnswerRequest| {
            let mut attempts = Vec::new();
            let client = TracedModelClient { model, prompts, attempts: &mut attempts };
            (request.send(&self.format, client).await, attempts)
        };
        let (results, all_attempts): (Vec<_>, Vec<_>) =
            join_all(self.requests.into_iter().map(send)).await.into_iter().unzip();
        attempts.extend(all_attempts.into_iter().flatten());
        let mut results = results.into_iter();
        let first = results.next().transpose()?;
        Ok(first.into_iter().chain(results.map_while(Result::ok)).flatten().collect())
    }
}

impl AnswerRequest {
    async fn send(
        self,
        format: &ReplyFormat,
        mut client: TracedModelClient<'_>,
    ) -> Result<Vec<ModelReply>, ModelRequestError> {
        let Self { request, tools, traffic_profile } = self;
        let (ability, schema) = (client.model.ability(), request.schema.clone());
        let (seed, now) = (request.seed, request.now);
        let parse = |mut value: Value| match &tools[..] {
            [tool] if ability == ModelCapability::Interprets => {
                Ok(vec![format.parse(tool, value)?])
            }
            [tool] => {
                if let Some(traffic_profile) = &traffic_profile {
                    value = traffic_profile.apply_to_sample(value, &schema, seed, now);
                }
                let mut reply = ModelReply::from_result(value);
                reply.validate(tool, false, false).map_err(|it| vec![it.to_string()])?;
                Ok(vec![reply])
            }
            // A call with an invalid reply is retried in its own request, which supports repairs.
            tools => {
                let parse_reply = |(index, tool)| {
                    format.parse(tool, value.get_mut(format_batch_key(index))?.take()).ok()
                };
                Ok(tools.iter().enumerate().map_while(parse_reply).collect())
            }
        };
        client.request_value(request, parse).await
    }
}

fn format_batch_key(index: usize) -> String {
    format!("call_{}", index + 1)
}

fn build_schema(format: &ReplyFormat, calls: &[CallContext]) -> Schema {
    if let [call] = calls {
        return format.build_schema(call.bound_call.tool);
    }
    let keys: Vec<_> = (0..calls.len()).map(format_batch_key).collect();
    let empty = Schema::from(build_closed_object(json!({}), &keys));
    keys.iter().zip(calls).fold(empty, |outer, (key, call)| {
        let reply = format.build_schema(call.bound_call.tool);
        Schema::nest_schema(outer.json().clone(), &format!("/properties/{key}"), &reply)
    })
}

fn build_prompt_values(
    run: &RunContext,
    calls: &[CallContext],
    other_reads: &[(RecordedAnswer, bool)],
) -> Value {
    let (inputs, log) = (run.inputs, &run.log.text);
    let described_tools = describe_all_tools(run);
    let called_tools = calls.iter().map(|call| call.bound_call.tool);
    let called_tools: IndexMap<_, _> = called_tools
        .filter(|tool| described_tools.is_none() || !run.tools.contains_key(&tool.name))
        .map(|tool| (&tool.name, describe_tool(run, tool)))
        .collect();
    let find_named = |call: &CallContext| run.store.find_related_records(call.bound_call);
    let named_records =
        inputs.records.is_none().then(|| calls.iter().map(find_named).collect::<Vec<_>>());
    let format_call = |call: &CallContext| {
        format!("{} {}", call.bound_call.tool.name, json::to_string(call.bound_call.arguments))
    };
    let mut remaining_bytes = log.budget() / 8;
    let mut reads: [Vec<String>; 2] = Default::default();
    for (RecordedAnswer { call, reply, .. }, is_before_mutation) in other_reads {
        let line = match reply.status {
            ..400 => format!("{} {} -> {}", call.tool, call.arguments, reply.result),
            status => {
                format!("{} {} -> error {status} {:?}", call.tool, call.arguments, reply.error)
            }
        };
        if let Some(remaining) = remaining_bytes.checked_sub(line.len()) {
            remaining_bytes = remaining;
            reads[usize::from(*is_before_mutation)].insert(0, line);
        }
    }
    let kinds =
        calls.iter().flat_map(|call| call.bound_call.list_kinds()).map(|kind| kind.to_string());
    let is_undeclared = |kind: &String| !run.store.is_declared(&kind.clone().into());
    let kinds: indexmap::IndexSet<_> =
        inputs.expected_kinds.iter().cloned().chain(kinds.filter(is_undeclared)).collect();
    json!({
        "strict": run.scenario.strict,
        "needs_changes": inputs.needs_changes,
        "external_systems": run.scenario.external_systems.trim(),
        "start_clock": inputs.key.clock,
        "time_zone": clock::get_zone_name(&run.now),
        "has_records": !run.scenario.records.is_empty(),
        "records": inputs.records,
        "open_kinds": run.scenario.open_kinds,
        "tool_list": inputs.tool_list,
        "described_tools": described_tools,
        "summary": log.summary(),
        "dropped_read_count": log.dropped_read_count(),
        "log": log.format_for_prompt().trim_end(),
        "current_reads": reads[0],
        "earlier_reads": reads[1],
        "named_records": named_records,
        "kinds": kinds,
        "clock": (run.has_clock_moved || run.has_real_time_clock).then(|| clock::format_rfc3339(&run.now)),
        "weekday": run.now.strftime("%A").to_string(),
        "tools": called_tools.into_values().collect::<Vec<_>>(),
        "calls": calls.iter().map(format_call).collect::<Vec<_>>(),
    })
}

/// Describes all tools if they are within [`MAX_PREFIX_TOOLS`] and [`MAX_PREFIX_TOOL_BYTES`]. All
/// descriptions in the cached prompt prefix cost less than one uncached description.
fn describe_all_tools(run: &RunContext) -> Option<Vec<Value>> {
    let describe_all = || run.tools.values().map(|tool| describe_tool(run, tool)).collect();
    let tools = (run.tools.len() <= MAX_PREFIX_TOOLS).then(describe_all);
    tools.filter(|tools| json::to_string(tools).len() <= MAX_PREFIX_TOOL_BYTES)
}

fn describe_tool(run: &RunContext, tool: &Tool) -> Value {
    let description = collapse_whitespace(&tool.description);
    let is_listed = run.inputs.tool_list.contains(&format!("{}: {description}", tool.name));
    // Omitted parameters are described too, since their defaults determine the result.
    let describe_parameter = |(name, schema): (&str, &Value)| {
        let default = schema.get("default").map(|value| format!(" (default {value})"));
        let text = schema["description"].as_str().map(collapse_whitespace).unwrap_or_default();
        let text = format!("{text:.MAX_PARAMETER_CHARS$}{}", default.unwrap_or_default());
        (!text.is_empty()).then(|| format!("{name}: {}", text.trim()))
    };
    let parameters = json::iter_entries(&tool.parameters.normalized()["properties"]);
    json!({
        "name": tool.name,
        "description": (!is_listed).then(|| format!("{description:.MAX_DESCRIPTION_CHARS$}")),
        "parameters": parameters.filter_map(describe_parameter).collect::<Vec<_>>(),
        "effect": tool.get_declared_effect(),
        "shape": tool.response_schema.as_ref().map(Schema::get_description),
        "hidden_outputs": tool.hidden_outputs,
        "profile": run.profiles.get(&tool.name).map(|profile| profile.format_guidance()),
    })
}

fn build_small_model_values(call: CallContext) -> Value {
    let CallContext { bound_call, run } = call;
    json!({
        "tool": bound_call.tool.name,
        "description": format!("{:.1500}", bound_call.tool.description.trim()),
        "profile": call.get_profile().map(|profile| profile.format_guidance()),
        "arguments": bound_call.arguments,
        "writes": bound_call.is_write(),
        "external_systems": run.scenario.external_systems.trim(),
        "clock": clock::format_rfc3339(&run.now),
        "records": run.store.find_related_records(bound_call),
    })
}
