//! Prints one stop and reads the reviewer's answer.

use serde_json::Value;

use super::{
    exit::CliError,
    input::{StdinReader, split_first_word},
    output::{self, BOLD, DIM, YELLOW, apply_style, print_line, sanitize_text},
    show,
};
use crate::{
    engine::{Engine, EngineError, Stop, StopReview},
    json,
    project::{ChatMessage, ResponseSpec, ValidationError},
};

const HELP: &str = "\
{…} or json VALUE       answer with JSON, on one line or several
text TEXT               answer with text
error [STATUS] MESSAGE  answer with an error
draft, then accept      preview the engine's answer, then submit it
engine                  let the engine answer
remember ANSWER         apply any answer above to every matching stop
skip, quit";

#[derive(Debug, Clone, clap::Args)]
pub struct ReviewerFlags {
    /// The reviewer name that answers to stops are attributed to.
    #[arg(long = "as", value_name = "NAME", env = "USER", default_value = "someone")]
    #[arg(id = "reviewer", hide_env_values = true, help_heading = "Stops")]
    name: String,
}

pub enum ReviewOutcome {
    Answered,
    /// The stop was skipped, or was already answered by another reviewer.
    Skipped,
    Quit,
}

pub struct ReviewDialog<'a> {
    pub engine: &'a Engine,
    pub input: &'a mut StdinReader,
    pub reviewer: &'a ReviewerFlags,
}

impl ReviewDialog<'_> {
    /// Prompts until stop `id` is answered or skipped. An empty line repeats the prompt.
    pub async fn prompt_for_answer(mut self, id: &str) -> Result<ReviewOutcome, CliError> {
        let review = self.engine.get_review(id).await?;
        if self.engine.decide_overdue_stop(&review.stop).await? {
            output::print_note(format_args!(
                "Stop {id} was answered automatically, since its `deadline` expired."
            ));
            return Ok(ReviewOutcome::Answered);
        }
        print_review(&review);
        output::print_note(apply_style(
            DIM,
            "Answer with JSON, or: text, error, draft, engine, skip, quit, help",
        ));
        let mut draft = None;
        while let Some(input_line) = self.input.read_line("answer>").await? {
            match self.handle_input(id, &input_line, &mut draft).await {
                Ok(Some(reviewed)) => return Ok(reviewed),
                Ok(None) => {}
                Err(CliError::Engine(EngineError::ValidationError(error))) => {
                    output::print_warning(error)
                }
                Err(CliError::Engine(
                    error @ (EngineError::Conflict(_) | EngineError::NotFound { .. }),
                )) => {
                    output::print_warning(error);
                    return Ok(ReviewOutcome::Skipped);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(ReviewOutcome::Quit)
    }

    async fn handle_input(
        &mut self,
        id: &str,
        input_line: &str,
        draft: &mut Option<ResponseSpec>,
    ) -> Result<Option<ReviewOutcome>, CliError> {
        let (remember, input_line) = match split_first_word(input_line) {
            ("remember", rest) => (true, rest),
            _ => (false, input_line),
        };
        let response = match split_first_word(input_line) {
            ("skip", "") => return Ok(Some(ReviewOutcome::Skipped)),
            ("quit", "") => return Ok(Some(ReviewOutcome::Quit)),
            ("draft", "") => {
                print_line(sanitize_text(json::to_value(
                    draft.insert(self.engine.draft_response(id).await?),
                )));
                return Ok(None);
            }
            ("engine", "") => None,
            ("accept", "") => Some(draft.clone().ok_or_else(|| {
                ValidationError::new("", "there is no draft to accept; enter `draft` first")
            })?),
            ("text", text) => Some(ResponseSpec { text: Some(text.into()), ..Default::default() }),
            ("error", rest) => Some(parse_error_response(rest)),
            ("json", start) => Some(self.read_json(start).await?),
            _ if input_line.starts_with(['{', '[']) => Some(self.read_json(input_line).await?),
            _ => {
                output::print_note(HELP);
                return Ok(None);
            }
        };
        self.engine.decide_stop(id, &self.reviewer.name, response, remember).await?;
        Ok(Some(ReviewOutcome::Answered))
    }

    /// Reads more lines until the JSON value is complete. An empty line aborts with an error.
    async fn read_json(&mut self, start: &str) -> Result<ResponseSpec, CliError> {
        let mut text = start.to_owned();
        loop {
            let error = match serde_json::from_str(&text) {
                Ok(value) => {
                    return Ok(ResponseSpec { json: Some(value), ..Default::default() });
                }
                Err(error) => error,
            };
            let next_line =
                if error.is_eof() { self.input.read_line("   ...>").await? } else { None };
            let next_line = next_line.filter(|next_line| !next_line.is_empty());
            text += "\n";
            text += &next_line.ok_or_else(|| {
                ValidationError::new("", format!("the answer is not JSON: {error}"))
            })?;
        }
    }
}

fn parse_error_response(input_line: &str) -> ResponseSpec {
    let (first, rest) = split_first_word(input_line);
    let status = first.parse().ok().filter(|status| (400..600).contains(status));
    let message =
        Some(if status.is_some() { rest } else { input_line }).filter(|text| !text.is_empty());
    let parse_body = |text: &str| {
        serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or(text.into())
    };
    ResponseSpec {
        error: message.map(parse_body),
        status: status.or(Some(400)),
        ..Default::default()
    }
}

fn print_review(StopReview { stop, caller_left, conversation, .. }: &StopReview) {
    let Stop { id, run, tool, arguments, definition, .. } = stop;
    let location =
        format!("stop {id}, run {run}, {}", stop.scenario.as_deref().unwrap_or("unnamed"));
    print_line(format_args!(
        "\n{} {}  {}",
        apply_style(BOLD, tool),
        sanitize_text(arguments),
        apply_style(DIM, location)
    ));
    let conversation: Vec<_> =
        conversation.iter().flatten().flat_map(format_message_lines).collect();
    let schema = definition
        .response_schema
        .as_ref()
        .map_or("any JSON or text", |schema| schema.get_description());
    let records = json::iter_entries(&stop.records).flat_map(|(kind, records)| {
        json::iter_entries(records).map(move |(id, record)| format!("{kind} {id}: {record}"))
    });
    show::print_message("why", &stop.reason);
    show::print_message("external systems", &stop.external_systems);
    show::print_message("conversation", &conversation.concat());
    show::print_message("records", &records.collect::<Vec<_>>().join("\n"));
    show::print_message("response schema", schema);
    show::print_message(
        "deadline",
        &stop.deadline.map(|deadline| format!("{deadline:.0}")).unwrap_or_default(),
    );
    let warnings = [
        (
            *caller_left,
            "The caller has disconnected, and receives the answer if it retries the call.",
        ),
        (stop.live, "This tool is live: `engine` can execute the call on the real system."),
    ];
    for (_, text) in warnings.into_iter().filter(|(applies, _)| *applies) {
        print_line(format_args!("  {}", apply_style(YELLOW, text)));
    }
}

fn format_message_lines(message: &ChatMessage) -> impl Iterator<Item = String> {
    let role = show::format_variant(&message.role);
    let text_line =
        (!message.as_text().is_empty()).then(|| format!("\n{role}: {}", message.as_text()));
    let functions = message.tool_calls.iter().map(|call| &call.function);
    text_line.into_iter().chain(
        functions.map(move |function| {
            format!("\n{role} calls {} {}", function.name, function.arguments)
        }),
    )
}
