//! Answers the tool calls of one model turn.

use crate::{
    engine::{Answer, Call, EngineError, Outcome, RequestedCall, Run},
    generate::MAX_BATCH_SIZE,
    project::ToolCall,
};

/// The outcome of a model turn's calls.
#[derive(Debug, Clone)]
pub enum CallBatchOutcome {
    /// One answer per call, in call order.
    All(Vec<Answer>),
    /// The answers of the calls that are pending at stops.
    Waiting(Vec<Answer>),
    Unanswered(Answer),
}

/// Sends `calls` through the gate in order, applying `adapt` to each. Idempotent: a repeated
/// invocation resumes at the first unanswered call.
///
/// Calls after a stop are not answered, since they may depend on the stop's answer. Consecutive
/// stops are raised together, so that a reviewer receives them as one batch.
pub async fn answer_calls(
    run: &Run,
    calls: &[RequestedCall],
    adapt: impl Fn(Call) -> Call,
) -> Result<CallBatchOutcome, EngineError> {
    let (mut answers, mut waiting) = (Vec::new(), Vec::new());
    for (index, RequestedCall { key, tool, arguments, .. }) in calls.iter().enumerate() {
        let next = calls[index + 1..].iter().take(MAX_BATCH_SIZE - 1);
        let next_calls = next
            .map(|call| ToolCall { tool: call.tool.clone(), arguments: call.arguments.clone() })
            .collect();
        let call = adapt(Call {
            improvise: true,
            next_calls,
            ..Call::new(tool, arguments.clone()).with_key(key)
        });
        if !waiting.is_empty() && !run.matches_stop_rule(&call).await {
            break;
        }
        let answer = run.call(call).await?;
        match answer.outcome {
            Outcome::Unanswered => return Ok(CallBatchOutcome::Unanswered(answer)),
            Outcome::Waiting => waiting.push(answer),
            _ => answers.push(answer),
        }
    }
    Ok(if waiting.is_empty() {
        CallBatchOutcome::All(answers)
    } else {
        CallBatchOutcome::Waiting(waiting)
    })
}
