//! Merges a run's messages and calls in chronological order.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Event, TracedCall, Turn};
use crate::{model::TokenUsage, project::ChatMessage, store::StoredEvent};

/// One entry of a trace's timeline. `seq` is the event's sequence number in the log.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum TimelineEntry {
    /// A message from the scenario's `messages`, which precede the run.
    Earlier {
        message: ChatMessage,
    },
    /// A user message. `turn` is its one-based ordinal among the run's user messages.
    User {
        seq: u64,
        turn: usize,
        text: String,
    },
    /// A model turn. Its requested tool calls follow as `Call` entries.
    Agent {
        seq: u64,
        text: String,
        model: String,
        usage: TokenUsage,
        duration_ms: u64,
    },
    /// A tool call. `index` is the call's index in the trace's `calls`.
    Call {
        seq: u64,
        index: usize,
    },
    TurnEnded {
        seq: u64,
        turn: Turn,
    },
}

impl TimelineEntry {
    pub fn seq(&self) -> u64 {
        match self {
            Self::Earlier { .. } => 0,
            Self::User { seq, .. }
            | Self::Agent { seq, .. }
            | Self::Call { seq, .. }
            | Self::TurnEnded { seq, .. } => *seq,
        }
    }
}

pub(super) fn build_timeline(
    earlier: &[ChatMessage],
    calls: &[TracedCall],
    events: &[StoredEvent<Event>],
) -> Vec<TimelineEntry> {
    let mut turns = 0;
    let messages = events.iter().filter_map(|&StoredEvent { seq, ref event, .. }| match event {
        Event::UserSaid { text, .. } => {
            turns += 1;
            Some(TimelineEntry::User { seq, turn: turns, text: text.clone() })
        }
        Event::AgentSaid(turn) => Some(TimelineEntry::Agent {
            seq,
            text: turn.text.clone(),
            model: turn.model.clone(),
            usage: turn.usage,
            duration_ms: turn.duration_ms,
        }),
        Event::TurnEnded(turn) => Some(TimelineEntry::TurnEnded { seq, turn: turn.clone() }),
        _ => None,
    });
    let earlier = earlier.iter().map(|message| TimelineEntry::Earlier { message: message.clone() });
    let calls =
        calls.iter().enumerate().map(|(index, call)| TimelineEntry::Call { seq: call.seq, index });
    let mut entries: Vec<_> = earlier.chain(messages).chain(calls).collect();
    entries.sort_by_key(TimelineEntry::seq);
    entries
}
