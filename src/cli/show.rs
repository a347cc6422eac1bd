//! `mockwright show`: prints a trace in a human-readable format.

use serde::Serialize;

use super::{
    exit::{CliError, Exit},
    flags::GlobalFlags,
    output::{
        self, BOLD, DIM, GREEN, RED, YELLOW, apply_style, format_count, print_line, sanitize_text,
    },
};
use crate::{
    engine::{
        Answer, CallRecord, Engine, Grade, InventedValue, Outcome, Source, TimelineEntry, Trace,
        Turn, TurnOutcome, UnspecifiedFields, Verdict,
    },
    json,
    model::{DEFAULT_MODEL, ModelRole},
    world::{ChangeType, RecordChange},
};

#[derive(clap::Args)]
pub struct ShowArgs {
    /// A run id, an id prefix, or `latest`.
    #[arg(default_value = "latest")]
    run: String,
    /// Also print the gate's reasons, each value's origin and the model requests.
    #[arg(short, long)]
    verbose: bool,
}

pub async fn execute_command(args: ShowArgs, globals: &GlobalFlags) -> Result<Exit, CliError> {
    let engine = globals.open_engine()?;
    let trace = engine.read_trace(&engine.resolve_run_id(&args.run)?).await?;
    if globals.json {
        output::print_json(&trace)
    } else {
        print_trace(&trace, args.verbose)
    }
    Ok(Exit::Success)
}

pub fn print_trace(trace: &Trace, verbose: bool) {
    let name = trace.name.as_deref().unwrap_or("unnamed");
    print_line(format_args!(
        "{}  {}",
        apply_style(BOLD, name),
        apply_style(DIM, format_args!("run {}, clock {}", trace.id, trace.clock))
    ));
    trace.timeline.iter().for_each(|entry| print_timeline_entry(trace, entry, verbose));
    for call in &trace.pending {
        print_line(output::sanitize_text(format_args!(
            "pending  {} {}",
            call.tool, call.arguments
        )));
    }
    trace.left_out.iter().for_each(print_unspecified_fields);
    trace.grading.grades.iter().for_each(print_grade);
    for InventedValue { call, pointer, value, .. } in &trace.grading.invented {
        print_detail(format_args!("invented in call {call}: {pointer} = {value}"));
    }
    let totals = [
        (trace.calls.len(), "call"),
        (trace.model_requests + trace.agent_requests, "model request"),
        (trace.count_tokens() as usize, "token"),
    ]
    .map(|(n, noun)| format_count(n, noun));
    print_line(format_args!(
        "  {}  {}",
        trace.verdict.map_or("open".into(), output::format_verdict),
        apply_style(DIM, totals.join(", "))
    ));
    trace.reason.iter().for_each(|reason| print_line(format_args!("  {}", sanitize_text(reason))));
    print_line("");
}

fn print_timeline_entry(trace: &Trace, entry: &TimelineEntry, verbose: bool) {
    match entry {
        TimelineEntry::Earlier { message } => {
            print_detail(format_args!(
                "earlier, {}: {}",
                format_variant(&message.role),
                message.as_text()
            ));
        }
        TimelineEntry::User { text, .. } => print_message("user", text),
        TimelineEntry::Agent { text, model, usage, duration_ms, .. } => {
            print_message("agent", text);
            if verbose {
                let (input_tokens, output_tokens) = (usage.input_tokens, usage.output_tokens);
                print_detail(format_args!(
                    "{model}, {duration_ms} ms, {input_tokens} tokens in, {output_tokens} out"
                ));
            }
        }
        TimelineEntry::Call { index, .. } => print_call(&trace.calls[*index].record, verbose),
        TimelineEntry::TurnEnded { turn, .. } => print_turn_outcome(turn),
    }
}

pub fn print_message(label: &str, text: &str) {
    if !text.is_empty() {
        let text = sanitize_text(text.trim_end()).replace('\n', "\n    ");
        print_line(format_args!("  {} {text}", apply_style(BOLD, format_args!("{label}:"))));
    }
}

/// Prints the ending and reason of a turn that has no complete reply.
pub fn print_turn_outcome(turn: &Turn) {
    if turn.ending != TurnOutcome::Replied || turn.reason.is_some() {
        let reason = turn.reason.as_deref().unwrap_or_default();
        print_line(format_args!(
            "  {}  {}",
            apply_style(YELLOW, format_variant(&turn.ending)),
            sanitize_text(reason)
        ));
    }
}

pub fn print_call(record: &CallRecord, verbose: bool) {
    let CallRecord { tool, arguments, answer, .. } = record;
    let flag = if record.invented_tool {
        apply_style(YELLOW, "  no such tool is defined")
    } else {
        String::new()
    };
    print_line(format_args!(
        "{:>3} {} {}{flag}",
        answer.call,
        apply_style(BOLD, tool),
        sanitize_text(arguments)
    ));
    let time = std::time::Duration::from_micros(record.duration_us);
    print_line(format_args!(
        "    {}  {}",
        format_headline(answer),
        apply_style(DIM, format_args!("{time:.1?}"))
    ));
    match answer.outcome {
        Outcome::Waiting | Outcome::Unanswered => answer.reason.iter().for_each(print_detail),
        Outcome::Client => {}
        _ => print_line(format_args!("    {}", sanitize_text(&answer.result))),
    }
    let changes =
        record.effects.changes.iter().filter(|change| verbose || change.how != ChangeType::Seen);
    changes.for_each(|change| print_detail(format_change(change)));
    record.hidden.iter().for_each(|(name, value)| {
        print_detail(format_args!("hidden from the agent: {name} = {value}"))
    });
    record.masked.iter().for_each(|reply| {
        print_detail(format_args!("in place of a {}: {}", reply.status, reply.result))
    });
    for miss in &record.near_misses {
        let reasons: Vec<_> = miss
            .mismatches
            .iter()
            .map(|mismatch| {
                format!(
                    "{} expected {}, got {}",
                    mismatch.argument, mismatch.wanted, mismatch.actual
                )
            })
            .collect();
        print_detail(format_args!("missed {}: {}: {}", miss.set, miss.case, reasons.join("; ")));
    }
    if verbose {
        print_reasons(record);
    }
}

/// Formats the outcome, status and source of `answer`.
pub fn format_headline(answer: &Answer) -> String {
    let style = match answer.outcome {
        Outcome::Unanswered => RED,
        Outcome::Mocked | Outcome::Simulated if !answer.is_error => GREEN,
        _ => YELLOW,
    };
    let status = if answer.is_error { format!(" {}", answer.status) } else { String::new() };
    let decided_by =
        answer.decided_by.as_ref().map(|decided_by| format!(" ({decided_by})")).unwrap_or_default();
    format!(
        "{} {}",
        apply_style(style, format_args!("{}{status}", format_variant(&answer.outcome))),
        apply_style(DIM, format_args!("by {}{decided_by}", format_variant(&answer.source)))
    )
}

/// Prints a note if no model is configured and the embedded model generated any of `answers`.
pub fn print_default_model_note<'a>(
    engine: &Engine,
    answers: impl IntoIterator<Item = &'a Answer>,
) {
    let is_from_default_model = |answer: &Answer| {
        answer.outcome == Outcome::Mocked
            && answer.source == Source::Model
            && answer.decided_by.as_deref() == Some(DEFAULT_MODEL)
    };
    if engine.model_registry().get_model_name(ModelRole::Mock).is_none()
        && answers.into_iter().any(is_from_default_model)
    {
        output::print_note(apply_style(
            DIM,
            "No model is configured, so the embedded model answered. It cannot follow `external_systems`; pass --model to select a model that can.",
        ));
    }
}

fn print_reasons(record: &CallRecord) {
    let generation = &record.generation;
    record.passed.iter().for_each(|pass| {
        print_detail(format_args!("passed {}: {}", format_variant(&pass.line), pass.why))
    });
    generation.origins.iter().for_each(|(pointer, origin)| {
        print_detail(format_args!("{pointer}: {}", format_variant(origin)))
    });
    for attempt in &generation.requests {
        let outcome = if attempt.problems.is_empty() {
            generation.why.clone()
        } else {
            attempt.problems.join("; ")
        };
        print_detail(format_args!(
            "asked {}, {} ms: {outcome}",
            attempt.model, attempt.duration_ms
        ));
    }
    generation.recording.iter().for_each(|path| print_detail(format_args!("recording: {path}")));
    generation.profile.iter().for_each(|label| print_detail(format_args!("profile: {label}")));
}

fn print_grade(Grade { expectation, step, verdict, reason, quote }: &Grade) {
    let step = step.map(|step| format!("step {step}: ")).unwrap_or_default();
    print_line(format_args!(
        "  {}  {step}{}",
        output::format_verdict(*verdict),
        sanitize_text(expectation)
    ));
    if *verdict != Verdict::Passed {
        print_detail(reason);
    }
    quote.iter().for_each(|quote| print_detail(format_args!("“{quote}”")));
}

fn print_unspecified_fields(UnspecifiedFields { tool, arguments, fields }: &UnspecifiedFields) {
    let subject = if fields.is_empty() { "the answer".into() } else { fields.join(", ") };
    print_line(format_args!(
        "  {} {}",
        apply_style(YELLOW, "add to the text:"),
        sanitize_text(format_args!("{subject} of {tool} {arguments}"))
    ));
}

fn format_change(change: &RecordChange) -> String {
    let set = change.fields.iter().map(|(name, new)| match change.was.get(name) {
        Some(old) => format!("{name} {old} -> {new}"),
        None => format!("{name} = {new}"),
    });
    let parts: Vec<_> = set.chain(change.stale.iter().cloned()).collect();
    format!(
        "{} {}{}{}",
        format_variant(&change.how),
        change.key(),
        if parts.is_empty() { "" } else { ": " },
        parts.join(", ")
    )
}

fn print_detail(text: impl std::fmt::Display) {
    print_line(format_args!("    {}", apply_style(DIM, text)));
}

/// Returns the serialised name of an enum variant, with spaces instead of underscores.
pub fn format_variant(variant: &impl Serialize) -> String {
    json::to_variant_name(variant).replace('_', " ")
}
