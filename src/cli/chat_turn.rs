//! Runs one chat turn, prints its events as they occur, and handles its stops.

use super::{
    exit::{CliError, Exit},
    input::StdinReader,
    output,
    review_dialog::{ReviewDialog, ReviewOutcome, ReviewerFlags},
    show,
};
use crate::{
    agent::{self, ReplyOptions, Turn, TurnOutcome},
    engine::{EngineError, Event, OnStop, Run},
    json,
    store::{StoreError, StoredEvent},
};

pub struct ChatSession {
    pub run: Run,
    pub input: StdinReader,
    reviewer: ReviewerFlags,
    json: bool,
    /// The sequence number of the last printed event.
    last_printed_seq: u64,
}

impl ChatSession {
    pub async fn new(run: Run, input: StdinReader, reviewer: ReviewerFlags, json: bool) -> Self {
        let last_printed_seq = run.lock_state().await.seq;
        Self { run, input, reviewer, json, last_printed_seq }
    }

    pub async fn switch_run(&mut self, run: Run) {
        self.last_printed_seq = run.lock_state().await.seq;
        self.run = run;
    }

    pub async fn is_waiting(&self) -> bool {
        self.run.lock_state().await.is_in_turn()
    }

    pub async fn send_message(&mut self, text: &str) -> Result<Exit, CliError> {
        agent::begin_turn(&self.run, text, ReplyOptions::default()).await?;
        self.run_open_turn().await
    }

    pub async fn run_open_turn(&mut self) -> Result<Exit, CliError> {
        if !self.is_waiting().await {
            return Ok(Exit::Success);
        }
        let mut turn = self.drive_turn().await?;
        while turn.ending == TurnOutcome::Waiting && self.resolve_stops(&turn.stops).await? {
            turn = self.drive_turn().await?;
        }
        if self.json {
            output::print_line(json::to_value(&turn));
        }
        Ok(match turn.ending {
            TurnOutcome::Replied | TurnOutcome::HandedOff | TurnOutcome::Cancelled => Exit::Success,
            TurnOutcome::Waiting => Exit::Waiting,
            TurnOutcome::TurnLimit | TurnOutcome::Unanswered | TurnOutcome::ProviderFailed => {
                Exit::ExecutionFailed
            }
        })
    }

    /// Runs the turn until it ends or reaches a stop. Ctrl-C cancels it.
    async fn drive_turn(&mut self) -> Result<Turn, EngineError> {
        let (run, mut changes) = (self.run.clone(), self.run.watch_events());
        let mut turn_task = tokio::spawn(async move { agent::resume_turn(&run).await });
        let turn = loop {
            tokio::select! {
                result = &mut turn_task => break result.map_err(|_| StoreError::Interrupted)?,
                _ = changes.changed() => self.print_new_events().await?,
                _ = tokio::signal::ctrl_c() => drop(agent::cancel_turn(&self.run).await),
            }
        };
        self.print_new_events().await?;
        turn
    }

    /// Returns whether all `stops` were answered, by this process or another process.
    async fn resolve_stops(&mut self, stops: &[String]) -> Result<bool, CliError> {
        let engine = self.run.engine();
        if engine.on_stop() == OnStop::Wait {
            output::print_note("Waiting for a reviewer.");
            return Ok(tokio::select! {
                () = self.run.wait_for_stops() => true,
                _ = tokio::signal::ctrl_c() => false,
            });
        }
        // Piped lines are user messages, so they must not be read as answers to stops.
        let interactive_stops = if self.input.is_terminal { stops } else { &[] };
        for id in interactive_stops {
            let dialog = ReviewDialog { engine, input: &mut self.input, reviewer: &self.reviewer };
            if matches!(dialog.prompt_for_answer(id).await?, ReviewOutcome::Quit) {
                break;
            }
        }
        self.run.apply_pending_decisions().await?;
        Ok(self.run.lock_state().await.list_waiting_stops().is_empty())
    }

    async fn print_new_events(&mut self) -> Result<(), EngineError> {
        let store = self.run.engine().store();
        store.flush_writes().await?;
        for StoredEvent { seq, event, .. } in
            store.list_events(self.run.id(), self.last_printed_seq)?
        {
            self.last_printed_seq = seq;
            match event {
                _ if self.json => {}
                Event::UserSaid { text, .. } if !self.input.is_terminal => {
                    show::print_message("user", &text)
                }
                Event::AgentSaid(message) => show::print_message("agent", &message.text),
                Event::Answered(record) | Event::Stopped { record, .. } => {
                    show::print_call(&record, false)
                }
                Event::TurnEnded(turn) => show::print_turn_outcome(&turn),
                _ => {}
            }
        }
        Ok(())
    }
}
