//! Starts a new run from an earlier point of another run, with the records at that point.

use std::collections::HashSet;

use super::{Engine, EngineError, Event, Run, RunEdit, run::RunCore};
use crate::{project::ValidationError, store::StoredEvent};

/// The position in the source run's log at which a fork diverges.
#[derive(Debug, Clone, Copy, Default)]
pub enum ForkPoint {
    /// After the last event.
    #[default]
    End,
    /// Before the user message of the turn with this one-based number.
    Turn(usize),
    /// Before the user's message or the model turn with this `seq`.
    Before(u64),
}

/// The fork point, and the settings that differ from the source run.
#[derive(Debug, Clone, Default)]
pub struct ForkOptions {
    pub point: ForkPoint,
    pub edit: RunEdit,
    pub no_live: bool,
}

/// A forked run, and the user message that follows the fork point in the source run.
pub struct ForkedRun {
    pub run: Run,
    pub next_message: Option<String>,
}

impl Engine {
    /// Forks run `id` without modifying the source run or repeating any call. Does not require the
    /// source run's lease.
    pub async fn fork_run(&self, id: &str, options: ForkOptions) -> Result<ForkedRun, EngineError> {
        self.store().flush_writes().await?;
        let (source, mut retained) = self.read_run(id).await?;
        let remaining = retained.split_off(options.point.find_index(&retained)?);
        let forked = Event::Forked { run: id.to_owned(), seq: retained.len() as u64 };
        let Some(Event::Started(mut started)) = retained.first().map(|first| first.event.clone())
        else {
            return Err(EngineError::not_found("run", id));
        };
        // Live writes after the fork point would be sent twice, so live calls are disabled.
        let wrote_live =
            remaining.iter().any(|stored| matches!(stored.event, Event::Sending { .. }));
        let may_yet_write = source.is_in_turn();
        started.scenario.no_live |=
            wrote_live || may_yet_write || options.no_live || self.0.no_live;
        started.models = self.list_model_names();
        let copied_events = select_copied_events(retained);
        let mut trial_state = self.build_initial_state(&started)?;
        copied_events.iter().for_each(|event| trial_state.apply_event(event));
        let edited =
            options.edit.into_event(&trial_state.run_config, &self.project().definitions.agents)?;

        let run = self.register_run(RunCore::new(
            self.clock_and_ids().new_id().into(),
            self.build_initial_state(&started)?,
        ));
        let mut state = run.lock_state().await;
        drop(run.append_event(&mut state, Event::Started(started)));
        for event in copied_events.into_iter().chain([forked]) {
            drop(run.append_event_with_index(&mut state, event, None));
        }
        run.append_event(&mut state, edited).await?;
        drop(state);
        Ok(ForkedRun {
            run,
            next_message: remaining.into_iter().next().and_then(extract_user_message),
        })
    }
}

impl ForkPoint {
    fn find_index(self, log: &[StoredEvent<Event>]) -> Result<usize, ValidationError> {
        let is_user = |index: &usize| matches!(log[*index].event, Event::UserSaid { .. });
        let is_message =
            |event: &Event| matches!(event, Event::UserSaid { .. } | Event::AgentSaid(_));
        match self {
            Self::End => Ok(log.len()),
            Self::Turn(turn) => {
                let turns: Vec<_> = (0..log.len()).filter(is_user).collect();
                let message =
                    format!("turn {turn} is out of range; the run's turn count is {}", turns.len());
                let found = turn.checked_sub(1).and_then(|index| turns.get(index));
                found.copied().ok_or_else(|| ValidationError::new("/turn", message))
            }
            Self::Before(seq) => {
                let message = format!("event {seq} is neither a user message nor a model turn");
                let found =
                    log.iter().position(|stored| stored.seq == seq && is_message(&stored.event));
                found.ok_or_else(|| ValidationError::new("/before", message))
            }
        }
    }
}

/// Returns the events of `log` to copy to a fork, which starts open, with no playback and no
/// waiting stops.
fn select_copied_events(log: Vec<StoredEvent<Event>>) -> Vec<Event> {
    let answered: HashSet<_> = log
        .iter()
        .filter_map(|stored| match &stored.event {
            Event::Answered(record) => Some(record.answer.call),
            _ => None,
        })
        .collect();
    let is_copied = |event: &Event| match event {
        Event::Started(_) | Event::Played | Event::Graded(_) | Event::Ended { .. } => false,
        Event::Pending { .. } | Event::Undelivered { .. } => false,
        Event::Stopped { record, .. } => answered.contains(&record.answer.call),
        _ => true,
    };
    log.into_iter().map(|stored| stored.event).filter(is_copied).collect()
}

fn extract_user_message(stored: StoredEvent<Event>) -> Option<String> {
    match stored.event {
        Event::UserSaid { text, .. } => Some(text),
        _ => None,
    }
}
