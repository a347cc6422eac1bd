//! Executes a `tools/call` request and converts its answer to an MCP result.

use std::time::Duration;

use futures_util::{Stream, stream};
use rmcp::{
    ErrorData,
    model::{CallToolResult, ContentBlock, ProgressNotificationParam, ProgressToken},
};
use serde_json::{Value, json};

use crate::{
    engine::{Answer, Call, EngineError, Outcome, Run, TraceParent},
    json::{self, Object},
    server::headers,
};

/// The interval between progress notifications. The shortest client timeout is 5 seconds.
pub const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Builds a call from request parameters. A `traceparent` in `meta` overrides `transport`.
pub fn build_call(
    name: String,
    arguments: Option<Object>,
    meta: &Object,
    transport: Option<TraceParent>,
) -> Call {
    let meta_parent = meta.get("traceparent").and_then(Value::as_str).and_then(TraceParent::parse);
    Call {
        traceparent: meta_parent.or(transport),
        ..Call::new(name, arguments.unwrap_or_default().into())
    }
}

/// Executes `call` in `run`. If the future is dropped, the call continues, and a retry can join it.
pub async fn execute_call(run: &Run, call: Call) -> Result<CallToolResult, ErrorData> {
    let answer =
        super::retries::call_tool_with_retry_delay(run, call).await.map_err(to_protocol_error)?;
    let reason = || answer.reason.clone().unwrap_or_default();
    match (answer.outcome, answer.status) {
        (Outcome::Invalid, 404) => Err(ErrorData::invalid_params(reason(), None)),
        (Outcome::Unanswered, _) => Err(ErrorData::internal_error(
            headers::format_unanswered_error(&reason()),
            Some(json!({"outcome": answer.outcome, "run": run.id(), "call": answer.call})),
        )),
        _ => Ok(to_tool_result(answer)),
    }
}

/// Returns an infinite stream of one notification per `PROGRESS_INTERVAL`, or no notifications if
/// `token` is `None`.
pub fn stream_progress(
    token: Option<ProgressToken>,
) -> impl Stream<Item = ProgressNotificationParam> {
    stream::unfold((token, 1.0), |(token, count)| async move {
        let Some(token) = token else { return std::future::pending().await };
        tokio::time::sleep(PROGRESS_INTERVAL).await;
        let notification = ProgressNotificationParam::new(token.clone(), count)
            .with_message("waiting for a model or a reviewer to answer");
        Some((notification, (Some(token), count + 1.0)))
    })
}

/// Builds the MCP result. Errors omit `structuredContent`, since some clients validate it
/// against the output schema.
fn to_tool_result(Answer { result, note, is_error, .. }: Answer) -> CallToolResult {
    let content =
        [json::to_text(&result)].into_iter().chain(note).map(ContentBlock::text).collect();
    if is_error {
        return CallToolResult::error(content);
    }
    let mut success = CallToolResult::success(content);
    success.structured_content = Some(result);
    success
}

fn to_protocol_error(error: EngineError) -> ErrorData {
    match error {
        EngineError::ValidationError(_) => ErrorData::invalid_params(error.to_string(), None),
        _ => ErrorData::internal_error(error.to_string(), None),
    }
}
