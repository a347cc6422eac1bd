//! The compile loop: generates a draft, validates it, requests repairs and keeps the valid tools.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::{
    CompileInput, CompileReport, CompiledScenario, SourceFingerprint, ToolAnswerSource, ToolReport,
    draft::{CompileDraft, DraftRevision},
    prediction::PredictionSet,
    review::DraftReview,
};
use crate::{
    generate::{AnswerGenerator, RecordingMode},
    json,
    model::{
        Message, Model, ModelCapability, ModelError, ModelRequestError, ModelRole, Request, Role,
        TracedModelClient,
    },
    prompts::PromptTemplates,
    schema::Schema,
    tool::Tool,
    world::handler::TYPE_DECLARATIONS,
};

const MAX_REPAIRS: usize = 2;

/// The result of a compilation, before it is saved.
#[derive(Debug, Clone)]
pub struct CompilationResult {
    /// The accepted records and handlers. Empty if no tool passed validation.
    pub compiled: CompiledScenario,
    /// `compiled` with its date placeholders resolved.
    pub resolved: CompiledScenario,
    pub fingerprint: SourceFingerprint,
    pub report: CompileReport,
}

struct ScenarioCompiler<'a> {
    input: &'a CompileInput<'a>,
    tools: &'a [Arc<Tool>],
    client: TracedModelClient<'a>,
    draft: CompileDraft,
    predictions: Option<PredictionSet>,
    repairs: usize,
}

impl AnswerGenerator {
    /// Requests the scenario's records and a handler for each of `tools` from the mock model.
    pub async fn compile(
        &self,
        input: &CompileInput<'_>,
        tools: &[Arc<Tool>],
        prompts: &PromptTemplates,
    ) -> Result<CompilationResult, ModelRequestError> {
        let (model, mut attempts) = (self.get_compile_model()?, Vec::new());
        let client = TracedModelClient { model: &*model, prompts, attempts: &mut attempts };
        let (draft, predictions, repairs) = Default::default();
        let mut compiler = ScenarioCompiler { input, tools, client, draft, predictions, repairs };
        let review = compiler.generate_and_repair_draft().await?;
        Ok(compiler.build_compilation(review))
    }

    fn get_compile_model(&self) -> Result<Arc<dyn Model>, ModelError> {
        if self.recordings.mode == RecordingMode::Replay {
            return Err(ModelError::Setup(
                "compilation requires a model, so it cannot be used with --replay".into(),
            ));
        }
        let named = self
            .models
            .get_model_name(ModelRole::Mock)
            .map(|name| self.models.get_model(name))
            .transpose()?;
        named.filter(|model| model.ability() == ModelCapability::Interprets).ok_or_else(|| {
            ModelError::Setup(
                "compilation requires a model that can write code, which excludes `local` and \
                 `none`: pass `--model openai/NAME`, or `--model ollama/NAME`, which \
                 requires no API key"
                    .into(),
            )
        })
    }
}

impl ScenarioCompiler<'_> {
    async fn generate_and_repair_draft(&mut self) -> Result<DraftReview, ModelRequestError> {
        let existing: Vec<_> = self.input.list_handwritten_scripts().collect();
        let mut messages = self.render_messages(
            "compile",
            json!({"types": TYPE_DECLARATIONS, "existing": existing}),
        )?;
        self.request_revision(&mut messages).await?;
        loop {
            let mut review = self.review_draft(self.tools);
            let has_text = self.input.scenario.has_external_systems();
            if has_text && self.predictions.is_none() && !review.probes.is_empty() {
                self.request_predictions(PredictionSet::from_probes(&review.probes)).await?;
                review = self.review_draft(self.tools);
            }
            if review.is_valid() || self.repairs == MAX_REPAIRS {
                return Ok(review);
            }
            self.repairs += 1;
            messages.extend(self.client.prompts.render_messages("compile_repair", &review)?);
            match self.request_revision(&mut messages).await {
                Err(ModelRequestError::Invalid { .. }) => return Ok(review),
                result => result?,
            }
        }
    }

    /// Revises the draft, and adds the model's reply to the conversation.
    async fn request_revision(
        &mut self,
        messages: &mut Vec<Message>,
    ) -> Result<(), ModelRequestError> {
        let request =
            self.build_request("compile", messages.clone(), DraftRevision::build_schema());
        self.draft.apply_revision(self.client.request_value(request, DraftRevision::parse).await?);
        let reply = self.client.attempts.last().and_then(|attempt| attempt.reply.clone());
        messages.extend(reply.map(|content| Message { role: Role::Assistant, content }));
        Ok(())
    }

    async fn request_predictions(
        &mut self,
        mut predictions: PredictionSet,
    ) -> Result<(), ModelRequestError> {
        let values =
            json!({"sequences": predictions.format_sequences(), "samples": self.draft.samples});
        let request = self.build_request(
            "predict",
            self.render_messages("predict", values)?,
            PredictionSet::build_schema(),
        );
        self.client.request_value(request, |reply| predictions.parse_predictions(reply)).await?;
        self.predictions = Some(predictions);
        Ok(())
    }

    fn render_messages(
        &self,
        prompt: &str,
        extra_values: Value,
    ) -> Result<Vec<Message>, ModelError> {
        let mut values = self.input.build_prompt_values(self.tools);
        json::iter_entries(&extra_values).for_each(|(name, value)| values[name] = value.clone());
        self.client.prompts.render_messages(prompt, &values)
    }

    fn build_request(
        &self,
        purpose: &'static str,
        messages: Vec<Message>,
        schema: Schema,
    ) -> Request {
        let (seed, now) = (self.input.scenario.seed, self.input.now.timestamp());
        Request { purpose, messages, schema, seed, now }
    }

    fn review_draft(&self, tools: &[Arc<Tool>]) -> DraftReview {
        DraftReview::new(self.input, tools, &self.draft, self.predictions.as_ref())
    }

    /// Removes the tools that failed validation, and repeats until the remaining tools pass.
    fn remove_failed_tools(
        &self,
        mut review: DraftReview,
    ) -> (DraftReview, IndexMap<String, Vec<String>>) {
        let mut failures = review.list_failures();
        if !review.missing.is_empty() {
            for tool in self.tools {
                let message =
                    "the draft omits values from `external_systems`, so no handler was accepted"
                        .to_owned();
                failures.entry(tool.name.clone()).or_default().push(message);
            }
        }
        let mut remaining = self.tools.to_vec();
        while remaining.iter().any(|tool| failures.contains_key(&tool.name)) {
            remaining.retain(|tool| !failures.contains_key(&tool.name));
            review = self.review_draft(&remaining);
            for (tool, problems) in review.list_failures() {
                failures.entry(tool).or_insert(problems);
            }
        }
        (review, failures)
    }

    fn build_compilation(self, review: DraftReview) -> CompilationResult {
        let (review, failures) = self.remove_failed_tools(review);
        let tools =
            self.tools.iter().map(|tool| self.build_tool_report(&tool.name, &review, &failures));
        let report = CompileReport {
            model: self.client.model.name().to_owned(),
            tools: tools.collect(),
            predicted_calls: self
                .predictions
                .as_ref()
                .map_or(0, PredictionSet::count_confident_predictions),
            upheld: review.upheld,
            missing_values: review.missing,
            left_out: self.draft.unused,
            unused_sentences: review.unused_sentences,
            repairs: self.repairs,
            requests: std::mem::take(self.client.attempts),
        };
        let CompileDraft { records, open_kinds, .. } = self.draft;
        let compiled = CompiledScenario { records, open_kinds, handlers: review.script };
        let compiled = if report.is_accepted() { compiled } else { CompiledScenario::default() };
        CompilationResult {
            // An invalid date placeholder has already failed every tool, so the error can be
            // ignored.
            resolved: compiled.resolve_dates(&self.input.now).unwrap_or_default(),
            compiled,
            fingerprint: self.input.compute_fingerprint(self.tools.iter().map(|tool| &tool.name)),
            report,
        }
    }

    fn build_tool_report(
        &self,
        tool: &str,
        review: &DraftReview,
        failures: &IndexMap<String, Vec<String>>,
    ) -> ToolReport {
        let (probe_calls, passed_on) = review.calls.get(tool).copied().unwrap_or_default();
        let problems = failures.get(tool).cloned().unwrap_or_default();
        let answered_by = if problems.is_empty() && review.script.find_handler(tool).is_some() {
            ToolAnswerSource::CompiledHandler
        } else if self
            .input
            .list_handwritten_scripts()
            .any(|script| script.find_handler(tool).is_some())
        {
            ToolAnswerSource::ProjectHandler
        } else {
            ToolAnswerSource::Model
        };
        ToolReport { tool: tool.to_owned(), answered_by, probe_calls, passed_on, problems }
    }
}
