//! Formats a run as the transcript that the judge reads.

use super::unmocked_calls::list_unmocked_calls;
use crate::{
    engine::{CallRecord, Event, Outcome, TimelineEntry, Trace},
    project::ChatRole,
};

/// Formats one entry. Continuation lines are indented, so that `text` cannot forge another entry.
pub fn format_entry(label: &str, text: &str) -> String {
    format!("{label}: {}\n", text.trim().lines().collect::<Vec<_>>().join("\n    "))
}

/// Formats the conversation, including every call and the result that the agent received.
pub fn format_transcript(trace: &Trace) -> String {
    let steps = trace.events.iter().filter_map(|stored| match stored.event {
        Event::StepBegan { step, .. } if trace.scenario.steps.len() > 1 => {
            Some((stored.seq, format!("[Step {}]\n", step + 1)))
        }
        _ => None,
    });
    let timeline = trace
        .timeline
        .iter()
        .map(|timeline_entry| (timeline_entry.seq(), format_timeline_entry(timeline_entry, trace)));
    let unmocked = list_unmocked_calls(trace).map(|call| {
        (call.seq, format_entry("Call", &format!("{} {}", call.tool, call.format_input())))
    });
    let mut entries: Vec<_> = unmocked.chain(timeline).chain(steps).collect();
    entries.sort_by_key(|(seq, _)| *seq);
    entries.into_iter().map(|(_, text)| text).collect()
}

fn format_timeline_entry(timeline_entry: &TimelineEntry, trace: &Trace) -> String {
    match timeline_entry {
        TimelineEntry::Earlier { message } => {
            let speaker = match message.role {
                ChatRole::User => "User",
                ChatRole::Assistant => "Agent",
                ChatRole::Tool => "Tool",
            };
            format_entry(&format!("{speaker}, before the test"), message.as_text())
        }
        TimelineEntry::User { text, .. } => format_entry("User", text),
        TimelineEntry::Agent { text, .. } if !text.trim().is_empty() => format_entry("Agent", text),
        TimelineEntry::Call { index, .. } => format_call(&trace.calls[*index].record),
        TimelineEntry::Agent { .. } | TimelineEntry::TurnEnded { .. } => String::new(),
    }
}

fn format_call(CallRecord { tool, arguments, answer, .. }: &CallRecord) -> String {
    let label = match answer.outcome {
        Outcome::Waiting | Outcome::Unanswered => "No result".to_owned(),
        _ if answer.is_error => format!("Error {}", answer.status),
        _ => "Result".to_owned(),
    };
    format_entry("Call", &format!("{tool} {arguments}"))
        + &format_entry(&label, &answer.to_agent_text())
}
