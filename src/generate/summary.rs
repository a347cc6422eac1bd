//! Requests a model summary of the oldest part of a call log that exceeds its budget.

use serde_json::{Value, json};

use super::RunContext;
use crate::{
    model::{ModelError, ModelRequestError, Request, TracedModelClient},
    prompts::PromptTemplates,
    schema::build_closed_object,
    text::truncate_middle,
};

/// A summary request that does not borrow the run, so it can be sent without holding its lock.
pub struct SummaryRequest {
    request: Request,
    max_bytes: usize,
    /// The number of the last log entry that the summary replaces.
    pub last_entry: u64,
}

impl SummaryRequest {
    /// Builds the request, or returns `None` if the call log is within its budget.
    pub fn build(run: &RunContext, prompts: &PromptTemplates) -> Result<Option<Self>, ModelError> {
        let text = &run.log.text;
        let oldest = text.find_lines_to_summarize().map_err(ModelError::Setup)?;
        let Some((lines, last_entry)) = oldest else { return Ok(None) };
        let max_bytes = text.budget() / 4;
        let values = json!({
            "external_systems": run.scenario.external_systems.trim(),
            "summary": text.summary(),
            "log": lines.trim_end(),
            "max_bytes": max_bytes,
        });
        let request = Request {
            purpose: "summary",
            messages: prompts.render_messages("summarize", &values)?,
            schema: build_closed_object(json!({"summary": {"type": "string"}}), &["summary"])
                .into(),
            seed: 0,
            now: run.now.timestamp(),
        };
        Ok(Some(Self { request, max_bytes, last_entry }))
    }

    pub async fn send(
        self,
        mut client: TracedModelClient<'_>,
    ) -> Result<String, ModelRequestError> {
        let parse = |reply: Value| match reply["summary"].as_str().map(str::trim) {
            None | Some("") => Err(vec!["`summary` must be a non-empty string".to_owned()]),
            // Allow twice `max_bytes`, since models cannot count bytes exactly.
            Some(summary) => Ok(truncate_middle(summary, self.max_bytes * 2).into_owned()),
        };
        client.request_value(self.request, parse).await
    }
}
